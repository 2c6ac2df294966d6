"""What the report shows of one fit."""

from typing import TYPE_CHECKING

import numpy as np

from hpcmdf.core.captions import captioned
from hpcmdf.core.counts import with_interval
from hpcmdf.core.result import Chart, Section

if TYPE_CHECKING:
    from astropy.table import Table

    from hpcmdf.mdf.result import MdfFit


def fit_section(fit: MdfFit) -> Section:
    bands = "the median, with the 16-84 and 1-99 percentile bands"
    charts = {
        "cumulative": Chart.of_axes(
            f"Galaxies brighter than M_V: {bands}. The prior knows only the host's light.",
            fit.plot,
        ),
        "differential": Chart.of_axes(
            f"Galaxies in each magnitude: {bands}. None is drawn at the foot of the axis.",
            fit.plot_differential,
        ),
        "mdf": Chart.of_axes(
            f"The stars with Poisson errors, and the fitted MDF: {bands}.",
            fit.plot_mdf,
        ),
    }
    return Section(_findings(fit), charts, {"counts": fit.table()}, _rows(fit))


def _findings(fit: MdfFit) -> list[str]:
    faintest = fit.faintest_constrained_m_v
    chance = f"= {fit.predictive_p:.2g}" if fit.predictive_p >= 0.001 else "< 0.001"
    findings = [
        f"All progenitors together have {with_interval(fit.total_luminosity, '.3g')} Lsun, "
        f"and the brightest has {with_interval(fit.main_luminosity, '.3g')} Lsun. "
        "A galaxy in a bin has the light of the bin's centre.",
        "The stars move no bin's count from the prior."
        if faintest is None
        else f"The faintest bin whose count the stars move from the prior, if only by an upper "
        f"limit, is at M_V = {faintest:g}.",
        f"ln Z = {fit.log_evidence:.2f} ± {fit.log_evidence_err:.2f}. {fit.verdict}",
        f"The posterior predictive check of the histogram gives p {chance}.",
    ]
    for name, draws in zip(("intercept", "slope"), fit.array("relation").T, strict=True):
        if np.ptp(draws) > 0:
            findings.append(f"The relation's {name} is {with_interval(draws, '.2f')}.")
    if round(fit.n_effective) != fit.n_stars:
        findings.append(f"The weights make the stars worth {fit.n_effective:,.0f} equal ones.")
    return findings


def _rows(fit: MdfFit) -> Table:
    from astropy.table import Table

    dropped = [(f"dropped: {rule}", n) for rule, n in fit.sample["dropped"].items()]
    rows = [("read", fit.sample["rows"]), *dropped, ("fitted", fit.n_stars)]
    table = Table(rows=rows, names=("stars", "rows"))
    return captioned(table, f"The stars of {fit.sample['source']}.")
