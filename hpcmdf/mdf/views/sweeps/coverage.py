"""Do a fit's intervals hold the truth as often as they claim? Tested on mocks from the prior."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from hpcmdf.core.captions import captioned, stamps
from hpcmdf.core.result import Chart, Section
from hpcmdf.core.scoring import coverage_error, is_covered, rank_of_truth
from hpcmdf.hints import Figure
from hpcmdf.mdf.result import FitResult
from hpcmdf.mdf.views.sweeps.grouping import SweptFit, grouped
from hpcmdf.plotting import MUTED, corner_label, literal

LEVELS = (68, 90)
TESTED_M_V = ("host + 3", "host + 6", "0")
"""The M_V at which counts are tested: 3 and 6 magnitudes fainter than the host, and 0."""
TIE_SEED = 0
"""Ties in rank are broken at random. A fixed seed keeps the report the same each time."""


def coverage_section(cases: Sequence[SweptFit]) -> Section:
    studies = {
        name or "all": [fit for _, fit in group]
        for name, group in grouped(cases, ["stars.mock"]).items()
        if len(group) > 1
    }
    if not studies:
        return Section()
    ranks = {name: _ranks(fits) for name, fits in studies.items()}
    rows = {name: _rows(name, fits, ranks[name]) for name, fits in studies.items()}
    table = captioned(
        [row for study in rows.values() for row in study],
        "The share of mocks from the prior whose true N(<M_V) is inside the 68% and 90% intervals, "
        "with ties broken at random, and the standard error expected of an exact fit. "
        "Fits that did not converge are included.",
        floats=".3f",
    )
    chart = Chart(
        "Where the truth ranks among the posterior's draws of N(<M_V), at three magnitudes. "
        "An exact fit follows the diagonal.",
        partial(_draw, ranks, stamps(*(fit for _, fit in cases))),
        inches=(10, 3.75),
    )
    findings = [_finding(name, study) for name, study in rows.items()]
    return Section(findings, {"calibration": chart}, {"calibration": table})


def _ranks(fits: Sequence[FitResult]) -> np.ndarray:
    """Return the truth's rank among the posterior draws, by (mock, each of `TESTED_M_V`).

    Fits that did not converge stay in, because dropping them could hide a bias.
    """
    rng = np.random.default_rng(TIE_SEED)
    ranks = []
    for fit in fits:
        m_v = [fit.settings["m_v"] + 3, fit.settings["m_v"] + 6, 0]
        m_v = np.minimum(np.round(m_v), fit.posterior.bin_edges[0]).tolist()
        ranks.append(rank_of_truth(fit.n_brighter_than(m_v), fit.true_n_brighter_than(m_v), rng))
    return np.array(ranks)


def _rows(study: str, fits: Sequence[FitResult], ranks: np.ndarray) -> list[dict[str, Any]]:
    converged = float(np.mean([fit.converged for fit in fits]))
    rows = []
    for m_v, rank in zip(TESTED_M_V, ranks.T, strict=True):
        row: dict[str, Any] = {"study": study, "mocks": len(fits), "m_v": m_v}
        for level in LEVELS:
            row[f"covered_{level}"] = is_covered(rank, level).mean()
            row[f"err_{level}"] = coverage_error(level, len(fits))
        rows.append(row | {"converged": converged})
    return rows


def _finding(study: str, rows: Sequence[Mapping[str, Any]]) -> str:
    worst = max(
        abs(row[f"covered_{level}"] - level / 100) / row[f"err_{level}"]
        for row in rows
        for level in LEVELS
    )
    verdict = "pass" if worst <= 3 and rows[0]["converged"] >= 0.95 else "FAIL"
    return (
        f"The intervals {verdict} the test on {rows[0]['mocks']} mocks ({study}): coverage is at "
        f"worst {worst:.1f} standard errors from nominal, where 3 are allowed, and "
        f"{rows[0]['converged']:.0%} of the fits converged, where 95% must."
    )


def _draw(ranks: Mapping[str, np.ndarray], marks: Sequence[str], figure: Figure) -> None:
    axes = figure.subplots(1, len(TESTED_M_V), sharey=True)
    for column, (ax, m_v) in enumerate(zip(axes, TESTED_M_V, strict=True)):
        ax.plot([0, 1], [0, 1], color=MUTED, ls="--", lw=1)
        for study, rank in ranks.items():
            ax.ecdf(rank[:, column], label=literal(study))
        ax.set(xlabel=f"rank of the truth at $M_V$ = {m_v}", xlim=(0, 1), ylim=(0, 1))
    axes[0].set_ylabel("share of mocks below")
    axes[0].legend(loc="upper left", fontsize="x-small")
    corner_label(axes[-1], *marks)
