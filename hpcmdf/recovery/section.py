"""What the report shows of a recovery test."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from hpcmdf.core.captions import captioned, stamp_text
from hpcmdf.core.result import Chart, Section
from hpcmdf.recovery import calibration, plots
from hpcmdf.recovery.scores import LEVELS, PAPER_RATIO, PAPER_SHARES

if TYPE_CHECKING:
    from astropy.table import Table

    from hpcmdf.recovery.result import Recovery


def suite_section(suite: Recovery) -> Section:
    shown = min(len(suite.fits), plots.MOST_PANELS)
    charts = {
        "haloes": Chart(
            f"Progenitors brighter than M_V in {shown} of {len(suite.fits)} haloes, as in "
            "Figure 7 of Deason et al.: the median, the 16-84 and 1-99 bands, and the truth "
            "with Poisson errors. The dashed line is the halo's light.",
            partial(plots.haloes, suite),
            plots.grid_inches(shown),
        ),
        "shares": Chart.of_axes(
            "The share of bins whose truth is inside each interval, as in their Figure 8. "
            "Lines are the medians.",
            suite.plot,
            (7, 3.75),
        ),
        "ratios": Chart(
            "Estimated against true counts, as in their Figure 9. Left: the median over the "
            "haloes, with the 16-84 and 1-99 bands. Right: each halo, with 68% errors.",
            partial(plots.ratios, suite),
            (10, 3.75),
        ),
        "relation": Chart.of_axes(
            "The progenitors, and the relation that the fits used, with its scatter.",
            partial(plots.relation, suite),
        ),
    }
    tables = {
        "scores": _beside_paper(suite),
        "haloes": suite.halo_table(),
        "ratios": suite.table(),
    }
    findings = [calibration.describe(suite.calibration)] if suite.calibration else []
    return Section(findings, charts, tables, _dropped(suite))


def _beside_paper(suite: Recovery) -> Table:
    row = suite.row()
    rows = [(f"inside {n}%", row[f"inside_{n}"], PAPER_SHARES[n]) for n in LEVELS]
    names = [f"estimated / true, {part}" for part in ("16th", "median", "84th")]
    rows += zip(names, suite.scores.ratio_percentiles(), PAPER_RATIO, strict=True)
    caption = "This suite's scores, beside those of Deason et al. on 28 real Auriga haloes."
    return marked_table(suite, rows, ("score", "this_suite", "paper"), caption)


def _dropped(suite: Recovery) -> Table:
    totals: Counter[str] = Counter()
    for fit in suite.fits.values():
        totals["read"] += fit.sample["rows"]
        totals.update({f"dropped: {rule}": n for rule, n in fit.sample["dropped"].items()})
    totals["fitted"] = sum(fit.n_stars for fit in suite.fits.values())
    caption = "The accreted particles of all the haloes, and why some were left out."
    return marked_table(suite, list(totals.items()), ("particles", "rows"), caption)


def marked_table(suite: Recovery, rows: Sequence[Any], names: Sequence[str], caption: str) -> Table:
    from astropy.table import Table

    return captioned(Table(rows=rows, names=names), stamp_text(suite) + caption)
