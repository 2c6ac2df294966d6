"""What a reader must be told before quoting a fit."""

from typing import TYPE_CHECKING

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import unpack_json

if TYPE_CHECKING:
    from hpcmdf.mdf.result import MdfFit

POOR_FIT = 0.01
"""The posterior predictive p below which the model does not describe the stars."""

NEAR_CEILING = 5_000
PRESSING = 0.25
"""The share of draws above `NEAR_CEILING` that is a warning. A count's own prior has 0.06."""

OUTLIER = 3.5
"""Standard deviations from the relation at which a bright galaxy is a warning."""

AS_GOOD = -3.0
BETTER = 5.0
"""Gains in mean ln L at which another shape fits the stars as well, and clearly better."""
STRONG = 2.0
DRASTIC = 5.0
"""Factors between two shapes' counts that are a warning: if both fit, and even if one does not."""


def of_fit(fit: MdfFit) -> list[str]:
    found = [
        None if fit.converged else f"Not converged: do not quote these numbers. {fit.verdict}",
        "These stars are a mock, not observations." if fit.is_mock else None,
        poor_fit(fit),
        at_ceiling(fit),
        _rests_on_outlier(fit),
        _rests_on_shape(fit),
    ]
    return [text for text in found if text]


def poor_fit(fit: MdfFit) -> str | None:
    if fit.predictive_p >= POOR_FIT:
        return None
    return (
        "The model does not describe these stars: it would rarely give a histogram like theirs "
        f"(p < {POOR_FIT:g}). The counts and their intervals may be far off. "
        "Look at the fitted MDF, and try another shape, relation or window."
    )


def at_ceiling(fit: MdfFit) -> str | None:
    pressing = (fit.posterior.counts > NEAR_CEILING).mean(axis=0) > PRESSING
    if not pressing.any():
        return None
    where = " and ".join(f"{m_v:g}" for m_v in fit.posterior.centres[pressing])
    return (
        f"The count at M_V = {where} presses on the prior's ceiling of 10,000 galaxies in a bin. "
        "So the prior limits it, not the stars: they would take still more galaxies like these."
    )


def _rests_on_outlier(fit: MdfFit) -> str | None:
    offset = fit.array("largest_offset").item() if "largest_offset" in fit.data else 0.0
    if abs(offset) < OUTLIER:
        return None
    return (
        f"The fit needs a bright galaxy whose mean [Fe/H] is {abs(offset):.1f} standard deviations "
        f"{'below' if offset < 0 else 'above'} the relation. These stars do not suit that relation "
        "at this luminosity, so the counts may be far off. Check `m_v`, and try another `relation`."
    )


def _rests_on_shape(fit: MdfFit) -> str | None:
    trials = unpack_json(fit.array("other_shapes"))
    if not trials:
        return None
    rival = max(trials, key=lambda trial: trial["log_likelihood_gain"])
    gain, other = rival["log_likelihood_gain"], np.array(rival["median"])
    low, median, high = percentiles(fit.posterior.cumulative())
    factor = np.maximum(median, 1) / np.maximum(other, 1)
    factor = np.maximum(factor, 1 / factor) * ((other < low) | (other > high))
    worst = factor.argmax()
    differs = factor[worst] >= (STRONG if gain > AS_GOOD else DRASTIC)
    if not differs and gain < BETTER:
        return None
    text = (
        "The answer depends on the shape assumed for one galaxy's MDF. In a short trial, "
        f"`shape: {rival['shape']}` fitted these stars "
    )
    if AS_GOOD < gain < BETTER:
        text += "as well"
    else:
        text += f"{'better' if gain > 0 else 'worse'} (by {abs(gain):.0f} in ln L)"
    if differs:
        text += (
            f" with N(<{fit.posterior.bin_edges[worst]:g}) about {other[worst]:,}, "
            f"where this fit has {median[worst]:,}"
        )
    return text + ". Compare them with `sweep: {shape: [gaussian, leaky-box, extra-gas]}`."
