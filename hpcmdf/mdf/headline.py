"""The few numbers that a fit's answer states. They are stored, so a report need not redo them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import Arrays, pack_json, unpack_json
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
_NEAR_MOST_IN_BIN, _NEAR_HIGHEST_AMPLITUDE = 5000, 7
_PRESSING = 0.25
"""The share of draws near the prior's ceiling at which a fit presses on it."""


@dataclass(frozen=True)
class Headline:
    """A fit's few main numbers. Each list holds the `_PERCENTS` of a quantity."""

    m_v: float
    """Where a galaxy has about 1% of the host's light, or brighter if the stars are few."""
    count: list[float]
    faintest_m_v: float
    whole_count: list[float]
    main_m_v: list[float]
    main_share: list[float]
    light: list[float]
    """All the progenitors' light, over the host's as it was given."""
    merger_chance: float
    is_like_prior: bool
    presses_on_prior: bool

    @classmethod
    def of(cls, arrays: Mapping[str, Any], host: float) -> Headline:
        """From a fit's arrays and its host's M_V, or as it was stored among those arrays."""
        if "headline" in arrays:
            return cls(**unpack_json(arrays["headline"][()]))
        drawn, n_stars = stored_progenitors(arrays), np.asarray(arrays["n_effective"][()]).item()
        faint, bright = drawn.bin_edges[[0, -2]]
        limit = min(round(host + 5), np.floor(host + 2.5 * np.log10(n_stars / _STARS_TO_COUNT)))
        m_v = float(np.clip(max(limit, np.ceil(host + 1)), bright, faint)) + 0.0  # Never -0.
        count, whole = drawn.n_brighter_than([m_v, faint]).T
        main, light = drawn.brightest_m_v(), drawn.luminosity()
        columns = [count, whole, main, 10 ** log_luminosity(main) / light, light]
        found = percentiles(columns, _PERCENTS, axis=1).T
        found[-1] /= 10 ** log_luminosity(host)
        chance = merger_chance(drawn, MERGER_RATIO)
        prior = stored_progenitors(arrays, "prior_")
        like_prior = n_stars < _FEWEST_STARS or _is_like(prior, m_v, count, chance)
        if "amplitude" in arrays:
            near_ceiling = arrays["amplitude"][()] > _NEAR_HIGHEST_AMPLITUDE
        else:
            near_ceiling = drawn.counts > _NEAR_MOST_IN_BIN
        flags = like_prior, bool(np.max(np.mean(near_ceiling, axis=0)) > _PRESSING)
        count, whole, main, share, light = found.tolist()
        return cls(m_v, count, float(faint) + 0.0, whole, main, share, light, chance, *flags)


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
