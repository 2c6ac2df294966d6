"""A fit in a few sentences, which lead with what the stars measure."""

from dataclasses import dataclass

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.relation import log_luminosity
from hpcmdf.mdf.result import FitResult, merger_chance

MERGER_RATIO = 0.1
_FEWEST_STARS = 5
"""With fewer, the answer is said to be the prior's."""
_STARS_TO_COUNT = 3
"""A count is stated only for galaxies that each give at least this many stars."""
_LIKE_THE_PRIOR = 0.1
"""The stars have told little if they change no chance in the answer by more than this."""
_PERCENTS = (5, 16, 50, 84, 95)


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

    @classmethod
    def of(cls, fit: FitResult) -> Headline:
        drawn, host = fit.posterior, fit.settings["m_v"]
        faint, bright = drawn.bin_edges[[0, -2]]
        limit = min(round(host + 5), np.floor(fit.one_star_m_v - 2.5 * np.log10(_STARS_TO_COUNT)))
        m_v = float(np.clip(max(limit, np.ceil(host + 1)), bright, faint)) + 0.0  # Never -0.
        count, whole = drawn.n_brighter_than([m_v, faint]).T
        main, light = drawn.brightest_m_v(), drawn.luminosity()
        columns = [count, whole, main, 10 ** log_luminosity(main) / light, light]
        found = percentiles(columns, _PERCENTS, axis=1).T
        found[-1] /= 10 ** log_luminosity(host)
        chance = merger_chance(drawn, MERGER_RATIO)
        is_like_prior = fit.n_effective < _FEWEST_STARS or (
            not fit.is_mock and _is_like(fit.prior, m_v, count, chance)
        )
        count, whole, main, share, light = found.tolist()
        return cls(m_v, count, float(faint) + 0.0, whole, main, share, light, chance, is_like_prior)


def _is_like(prior: Progenitors, m_v: float, count: np.ndarray, chance: float) -> bool:
    levels = percentiles(count, _PERCENTS)
    below = [
        np.mean(drawn[:, None] <= levels, axis=0) for drawn in (count, prior.n_brighter_than(m_v))
    ]
    gaps = np.append(below[0] - below[1], chance - merger_chance(prior, MERGER_RATIO))
    return bool(np.abs(gaps).max() < _LIKE_THE_PRIOR)


def answer(fit: FitResult, found: Headline) -> str:
    stars = "this one star" if fit.n_stars == 1 else f"these {fit.n_stars:,} stars"
    sentences = []
    if found.is_like_prior:
        sentences.append(f"The counts here are the prior's, which {stars} can hardly change.")
    sentences.append(
        f"The brightest progenitor of {stars} has {_with_range(found.main_share, '.0%')} of the "
        f"light, at M_V = {_with_range(found.main_m_v, '.1f')}; ranges are 68%."
    )
    sentences.append(
        f"The chance of any merger above 1:{1 / MERGER_RATIO:g} in light is "
        f"{_chance(found.merger_chance)}."
    )
    _, low, median, _, most = found.count
    if low > 1:
        count = (
            f"{_with_range(found.count, ',.0f')} galaxies are brighter than M_V = {found.m_v:g}."
        )
    else:
        count = (
            f"No other galaxy is detected: brighter than M_V = {found.m_v:g}, the 95% upper limit "
            f"is {most:,.0f} in all, and the median {median:,.0f}."
        )
    sentences.append(count)
    if fit.one_star_m_v < found.faintest_m_v and not found.is_like_prior:
        sentences.append(
            f"A galaxy fainter than {fit.one_star_m_v:.1f} gives less than one star, so counts "
            "there are the prior's extrapolation."
        )
    strayed = abs(2.5 * np.log10(found.light[2]))
    if strayed > min(0.75, max(0.25, 2 * fit.settings["m_v_err"])):
        sentences.append(
            f"The fitted total light is {_with_range(found.light, '.2g')} times that of the M_V "
            "that was given. Check `m_v` and `relation`."
        )
    return " ".join(sentences)


def _with_range(found: list[float], style: str) -> str:
    _, low, median, high, _ = (f"{value:{style}}" for value in found)
    return median if low == high else f"{median} ({low} to {high})"


def _chance(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
