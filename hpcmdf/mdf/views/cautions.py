"""What a reader must be told before quoting a fit."""

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import unpack_json
from hpcmdf.mdf.relation import OUTLIER_SIGMAS
from hpcmdf.mdf.result import POOR_FIT, FitResult

MOST_SHIFT_SIGMAS = 2.0
"""A caution is given if the relation's zero point moves by this many of its standard errors."""

GAIN_IF_AS_GOOD = -3.0
"""Another shape of MDF fits the stars as well if its gain in mean ln L is above this."""
GAIN_IF_BETTER = 5.0
"""It fits them clearly better if its gain is at least this."""
FACTOR_IF_AS_GOOD = 2.0
"""A caution is given if another shape fits as well, and its count differs by this factor."""
FACTOR_IF_WORSE = 5.0
"""If its count differs by this factor, the caution is given even if that shape fits worse."""


def of_fit(fit: FitResult) -> list[str]:
    found = [
        None if fit.converged else f"Not converged: do not quote these numbers. {fit.verdict}",
        "These stars are a mock, not observations." if fit.is_mock else None,
        poor_fit(fit),
        at_ceiling(fit),
        *fit.sample.get("cautions", ()),
        _shifts_relation(fit),
        _rests_on_outlier(fit),
        _rests_on_shape(fit),
    ]
    return [text for text in found if text]


def poor_fit(fit: FitResult) -> str | None:
    if not fit.fails_check:
        return None
    return (
        "The model does not describe these stars: it would rarely give a histogram like theirs "
        f"(p < {POOR_FIT:g}). The counts and their intervals may be far off. "
        "Look at the fitted MDF, and try "
        + ("`model: flexible`." if fit.model == "deason" else "another relation or window.")
    )


def at_ceiling(fit: FitResult) -> str | None:
    if not fit.presses_on_prior:
        return None
    ceiling = "10,000 galaxies in a bin" if fit.model == "deason" else "the luminosity function"
    return (
        f"The count presses on the prior's ceiling of {ceiling}. So the prior limits it, not the "
        "stars: they would take still more galaxies. Check `m_v` and `relation`."
    )


def _shifts_relation(fit: FitResult) -> str | None:
    allowed = fit.settings["intercept_err"]
    if not allowed:
        return None
    shift = float(np.mean(fit.array("relation")[:, 0])) - fit.settings["relation"]["intercept"]
    if abs(shift) < MOST_SHIFT_SIGMAS * allowed:
        return None
    return (
        f"These stars move the relation's zero point by {shift:+.2f} dex, where its prior is "
        f"±{allowed:g}, and the counts lean on it. Check `m_v`, and try another `relation`."
    )


def _rests_on_outlier(fit: FitResult) -> str | None:
    offset = fit.array("largest_offset").item() if "largest_offset" in fit.data else 0.0
    if abs(offset) < OUTLIER_SIGMAS:
        return None
    return (
        f"The fit needs a bright galaxy whose mean [Fe/H] is {abs(offset):.1f} standard deviations "
        f"{'below' if offset < 0 else 'above'} the relation. These stars do not suit that relation "
        "at this luminosity, so the counts may be far off. Check `m_v`, and try another `relation`."
    )


def _rests_on_shape(fit: FitResult) -> str | None:
    """Warn if a short trial with another shape of MDF fitted better, or gave other counts."""
    trials = unpack_json(fit.array("other_shapes")) if fit.model == "deason" else []
    if not trials:
        return None
    rival = max(trials, key=lambda trial: trial["log_likelihood_gain"])
    gain, other = rival["log_likelihood_gain"], np.array(rival["median"])
    low, median, high = percentiles(fit.posterior.cumulative())
    factor = np.maximum(median, 1) / np.maximum(other, 1)
    factor = np.maximum(factor, 1 / factor) * ((other < low) | (other > high))
    worst = factor.argmax()
    differs = factor[worst] >= (FACTOR_IF_AS_GOOD if gain > GAIN_IF_AS_GOOD else FACTOR_IF_WORSE)
    if not differs and gain < GAIN_IF_BETTER:
        return None
    text = (
        "The answer depends on the shape assumed for one galaxy's MDF. In a short trial, "
        f"`shape: {rival['shape']}` fitted these stars "
    )
    if GAIN_IF_AS_GOOD < gain < GAIN_IF_BETTER:
        text += "as well"
    else:
        text += f"{'better' if gain > 0 else 'worse'} (by {abs(gain):.0f} in ln L)"
    if differs:
        text += (
            f" with N(<{fit.posterior.bin_edges[worst]:g}) about {other[worst]:,}, "
            f"where this fit has {median[worst]:,}"
        )
    return text + ". Compare them with `sweep: {shape: [gaussian, leaky-box, extra-gas]}`."
