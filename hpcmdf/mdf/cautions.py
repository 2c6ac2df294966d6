"""What a reader must be told before quoting a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from hpcmdf.mdf.result import MdfFit

POOR_FIT = 0.01
"""The posterior predictive p below which the model does not describe the stars."""

NEAR_CEILING = 5_000
PRESSING = 0.25
"""The share of draws above `NEAR_CEILING` that is a warning. A count's own prior has 0.06."""

LOPSIDED = -0.3
"""A skewness that matters. A leaky box has -1.14."""


def of_fit(fit: MdfFit) -> list[str]:
    found = [
        None if fit.converged else f"Not converged: do not quote these numbers. {fit.verdict}",
        "These stars are a mock, not observations." if fit.is_mock else None,
        poor_fit(fit),
        at_ceiling(fit),
        _rests_on_tail(fit),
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


def _rests_on_tail(fit: MdfFit) -> str | None:
    if fit.settings.get("shape") != "gaussian" or fit.is_mock:
        return None
    edges, stars = fit.array("histogram_edges"), fit.array("histogram")
    feh = (edges[:-1] + edges[1:]) / 2
    offset = feh - np.average(feh, weights=stars)
    variance, third = (np.average(offset**power, weights=stars) for power in (2, 3))
    skewness = third / variance**1.5 if variance else 0.0
    three_sigma = 3 * np.sqrt(6 / fit.n_effective)
    if skewness > min(LOPSIDED, -three_sigma):
        return None
    return (
        "The faint counts depend on the shape assumed for one galaxy's MDF. These stars have a "
        f"metal-poor tail (skewness {skewness:.1f}), which Gaussians can only make from faint "
        "galaxies, though one galaxy can have such a tail of its own. Read the counts as upper "
        "limits, and compare shapes with `sweep: {shape: [gaussian, leaky-box, extra-gas]}`."
    )
