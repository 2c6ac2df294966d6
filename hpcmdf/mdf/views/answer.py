"""A fit in a few sentences, which lead with what the stars measure."""

import numpy as np

from hpcmdf.core.counts import with_interval
from hpcmdf.mdf.flexible.priors import halo_chance
from hpcmdf.mdf.headline import MERGER_RATIO
from hpcmdf.mdf.result import FitResult


def answer(fit: FitResult) -> str:
    """Describe the brightest progenitor, the chance of a merger and the count, with their limits.

    Each range in `fit.headline` holds five percentiles. The middle three are the 16th, 50th and
    84th, and the last is the 95% upper limit.
    """
    found = fit.headline
    stars = "this one star" if fit.n_stars == 1 else f"these {fit.n_stars:,} stars"
    sentences = []
    if found.is_like_prior:
        sentences.append(f"The counts here are the prior's, which {stars} can hardly change.")
    share = with_interval(found.main_share[1:4], ".0%")
    sentences.append(
        f"The brightest progenitor of {stars} has {share} of the light, at M_V = "
        f"{with_interval(found.main_m_v[1:4], '.1f')}; ranges are 68%."
    )
    sentences.append(
        f"The chance of any merger above 1:{1 / MERGER_RATIO:g} in light is "
        f"{_chance(found.merger_chance)}."
    )
    _, low, median, _, most = found.count
    if low > 1:
        number = with_interval(found.count[1:4])
        count = f"There are {number} galaxies brighter than M_V = {found.m_v:g}"
        if not fit.is_mock:  # A reader of a real result must see how much of it the stars decided.
            prior = with_interval(fit.prior.n_brighter_than(found.m_v))
            count += f", where the prior alone gives {prior}"
    else:
        count = (
            f"No other galaxy is detected: brighter than M_V = {found.m_v:g}, the 95% upper limit "
            f"is {most:,.0f} in all, and the median {median:,.0f}"
        )
    sentences.append(f"{count}.")
    if _is_guessed_to_be_halo(fit):
        sentences.append(
            "The prior takes so bright a system for a stellar halo. If it is one galaxy, such as "
            "the LMC, set `halo_chance: 0`."
        )
    if fit.one_star_m_v < found.faintest_m_v and not found.is_like_prior:
        sentences.append(
            f"A galaxy fainter than {fit.one_star_m_v:.1f} gives less than one star, so counts "
            "there are the prior's extrapolation."
        )
    strayed = abs(2.5 * np.log10(found.light[2]))
    if strayed > min(0.75, max(0.25, 2 * fit.settings["m_v_err"])):
        sentences.append(
            f"The fitted total light is {with_interval(found.light[1:4], '.2g')} times that of "
            "the M_V that was given. Check `m_v` and `relation`."
        )
    return " ".join(sentences)


def _is_guessed_to_be_halo(fit: FitResult) -> bool:
    is_default = fit.model == "flexible" and fit.settings.get("halo_chance", 0) is None
    return is_default and not fit.is_mock and halo_chance(fit.settings["m_v"]) > 0.5


def _chance(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
