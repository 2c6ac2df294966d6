"""The few numbers that a fit's answer states. They are stored, so a report need not redo them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import Arrays, pack_json, unpack_json
from hpcmdf.mdf.flexible.priors import AMPLITUDES
from hpcmdf.mdf.progenitors import Progenitors, stored_progenitors
from hpcmdf.mdf.relation import log_luminosity

MERGER_RATIO = 0.1
_FEWEST_STARS = 5
"""With fewer, the answer is said to be the prior's."""
_STARS_TO_COUNT = 3
"""A count is stated only for galaxies that each give at least this many stars."""
_LIKE_THE_PRIOR = 0.1
"""The stars have told little if they change no chance in the answer by more than this."""
_PERCENTS = (5, 16, 50, 84, 95)
_NEAR_MOST_AMPLITUDE = 0.7 * AMPLITUDES[1]
_NEAR_MOST_IN_BIN = 5000
"""Half of the count in one bin that the paper's prior allows."""
_PRESSING = 0.25
"""The share of draws near the prior's ceiling at which a fit presses on it."""


@dataclass(frozen=True)
class Headline:
    """A fit's few main numbers. Each list holds the `_PERCENTS` of a quantity.

    Archives store these fields, so a new one needs a default.
    """

    m_v: float
    """The magnitude at which the answer quotes its count."""
    count: list[float]
    """The number of progenitors brighter than `m_v`."""
    faintest_m_v: float
    whole_count: list[float]
    """The number brighter than `faintest_m_v`, which is the faint end of the bins."""
    main_m_v: list[float]
    main_share: list[float]
    """The brightest progenitor's share of the light."""
    light: list[float]
    """All the progenitors' light, over the host's as it was given."""
    merger_chance: float
    """The chance that the second brightest has at least `MERGER_RATIO` of the brightest's light."""
    is_like_prior: bool
    """Whether the stars hardly change the count and the chance of a merger."""
    presses_on_prior: bool
    """Whether the stars would take more galaxies than the prior allows."""

    @classmethod
    def of(cls, arrays: Mapping[str, Any], host_m_v: float) -> Headline:
        """From a fit's arrays and its host's M_V, or as it was stored among those arrays."""
        if "headline" in arrays:
            return cls(**unpack_json(arrays["headline"][()]))
        drawn, n_stars = stored_progenitors(arrays), np.asarray(arrays["n_effective"][()]).item()
        m_v = _quoted_m_v(host_m_v, n_stars, drawn.bin_edges)
        faintest = float(drawn.bin_edges[0]) + 0.0
        count, main, light = drawn.n_brighter_than(m_v), drawn.brightest_m_v(), drawn.luminosity()
        chance, prior = merger_chance(drawn, MERGER_RATIO), stored_progenitors(arrays, "prior_")
        if "amplitude" in arrays:  # Only the flexible model has one.
            near_ceiling = arrays["amplitude"][()] > _NEAR_MOST_AMPLITUDE
        else:
            near_ceiling = drawn.counts > _NEAR_MOST_IN_BIN
        return cls(
            m_v=m_v,
            count=_spread(count),
            faintest_m_v=faintest,
            whole_count=_spread(drawn.n_brighter_than(faintest)),
            main_m_v=_spread(main),
            main_share=_spread(10 ** log_luminosity(main) / light),
            light=_spread(light / 10 ** log_luminosity(host_m_v)),
            merger_chance=chance,
            is_like_prior=n_stars < _FEWEST_STARS or _is_like(prior, m_v, count, chance),
            presses_on_prior=bool(np.max(np.mean(near_ceiling, axis=0)) > _PRESSING),
        )


def _quoted_m_v(host_m_v: float, n_stars: float, bin_edges: np.ndarray) -> float:
    """Return the whole M_V at which to quote a count. `bin_edges` run from faint to bright.

    It is 5 mag below the host. With few stars it is nearer, but never within 1 mag.
    """
    at_one_percent = round(host_m_v + 5)
    with_enough_stars = np.floor(host_m_v + 2.5 * np.log10(n_stars / _STARS_TO_COUNT))
    m_v = max(min(at_one_percent, with_enough_stars), np.ceil(host_m_v + 1))
    return float(np.clip(m_v, bin_edges[-2], bin_edges[0])) + 0.0  # Adding 0 turns -0 into 0.


def _spread(draws: np.ndarray) -> list[float]:
    return percentiles(draws, _PERCENTS).astype(float).tolist()


def _is_like(prior: Progenitors, m_v: float, count: np.ndarray, chance: float) -> bool:
    levels = percentiles(count, _PERCENTS)
    below = [
        np.mean(drawn[:, None] <= levels, axis=0) for drawn in (count, prior.n_brighter_than(m_v))
    ]
    gaps = np.append(below[0] - below[1], chance - merger_chance(prior, MERGER_RATIO))
    return bool(np.abs(gaps).max() < _LIKE_THE_PRIOR)


def with_headline(arrays: Arrays, host_m_v: float) -> Arrays:
    return {**arrays, "headline": pack_json(asdict(Headline.of(arrays, host_m_v)))}


def merger_chance(drawn: Progenitors, ratio: float) -> float:
    return float(np.mean(drawn.brightest_m_v(2) - drawn.brightest_m_v() <= -2.5 * np.log10(ratio)))
