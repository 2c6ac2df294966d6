"""`Recovery`, the result that users get: the scores of `result`, with words, tables and figures."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from hpcmdf.core.captions import captioned, stamp_text
from hpcmdf.core.result import Chart, Section
from hpcmdf.hints import Axes, Table
from hpcmdf.mdf.views import cautions
from hpcmdf.mdf.views.fit import MdfFit
from hpcmdf.mdf.views.tables import row_counts
from hpcmdf.plotting import axes_or_new
from hpcmdf.recovery import calibration, plots
from hpcmdf.recovery.result import LEVELS, ScoredSuite

PAPER_SHARES = {68: 0.61, 90: 0.77, 98: 0.83}
"""Deason et al.'s share of bins whose truth is inside each interval, on 28 Auriga haloes."""
PAPER_RATIO = (0.5, 0.9, 1.5)
"""Their 16th, 50th and 84th percentiles of the estimated over the true count."""
MOST_NAMED = 5


class Recovery(ScoredSuite):
    """How well the MDF fit recovers the known progenitors of a suite of haloes."""

    def stamps(self) -> list[str]:
        return ["mock"] * self.is_mock + super().stamps()

    def answer(self) -> str:
        row = self.row()
        shares = ", ".join(f"{row[f'inside_{level}']:.2f}" for level in LEVELS)
        low, median, high = self.ratio_percentiles()
        return (
            f"{stamp_text(self)}In the median of {len(self.fits)} haloes, the true N(<M_V) is "
            f"inside the 68, 90 and 98% intervals in {shares} of the bins. "
            f"Estimated over true counts: {median:.2f} +{high - median:.2f} -{median - low:.2f}."
        )

    def cautions(self) -> list[str]:
        found = [
            self._caution(lambda fit: not fit.converged, "Not converged, but in the scores"),
            "These haloes are mocks, not a simulation." if self.is_mock else None,
            self._caution(cautions.poor_fit, "The model does not describe the stars"),
            self._caution(cautions.at_ceiling, "A bin's count presses on the prior's ceiling"),
        ]
        return [text for text in found if text]

    def table(self) -> Table:
        """Tabulate the estimated over the true N(<M_V), by magnitude.

        Returns
        -------
        astropy.table.Table
            For each `m_v`: the number of haloes with a progenitor that bright; the 16th, 50th and
            84th percentiles of the ratio over those haloes; and the share of them whose truth is
            inside the 90% interval.
        """
        scores = self.scores
        rows = [
            (m_v, used.sum(), *np.percentile(ratios[used], (16, 50, 84)), inside[used].mean())
            for m_v, used, ratios, inside in zip(
                self.m_v, scores.true.T > 0, scores.ratios().T, scores.inside(90).T, strict=True
            )
            if used.any()
        ]
        names = ("m_v", "haloes", "p16", "median", "p84", "inside_90")
        caption = (
            "The estimated over the true N(<M_V) of the haloes, and the share of them whose truth "
            "is inside the 90% interval."
        )
        table = self._table(rows[::-1], names, caption)
        table["median"].meta["heading"] = r"$N_\mathrm{fit} / N_\mathrm{true}$"
        return table

    def halo_table(self) -> Table:
        """Tabulate the scores by halo.

        Returns
        -------
        astropy.table.Table
            Each halo's M_V and number of stars, its true and median estimated number of
            progenitors, and the share of its bins whose truth is inside each interval.
        """
        shares = np.transpose([self.scores.shares_inside(level) for level in LEVELS])
        rows = [
            (name, fit.settings["m_v"], fit.n_stars, true[0], median[0], *share, fit.converged)
            for (name, fit), true, median, share in zip(
                self.fits.items(), self.scores.true, self.scores.by_percent[50], shares, strict=True
            )
        ]
        names = ["halo", "m_v", "n_stars", "true", "estimated"]
        names += [*(f"inside_{level}" for level in LEVELS), "converged"]
        caption = "Each halo's progenitors in all bins, and its share of bins inside each interval."
        return self._table(rows, names, caption)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each halo's share of bins inside the intervals, as Figure 8 of Deason et al. does.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.shares(self, axes_or_new(ax))

    def citations(self) -> list[str]:
        auriga = ["Grand et al. (2017, 2024), for the Auriga simulations"]
        cited = next(iter(self.fits.values())).citations()
        histories = ["Riley et al. (2025) and Shipp et al. (2025), for Auriga's progenitors"]
        if (self.settings["mocks"] or {}).get("histories"):
            return cited + auriga + histories
        return cited + auriga if self.settings["auriga"] and not self.is_mock else cited

    def section(self) -> Section:
        shown = min(len(self.fits), plots.MOST_PANELS)
        charts = {
            "haloes": Chart(
                f"Progenitors brighter than M_V in {shown} of {len(self.fits)} haloes, as in "
                "Figure 7 of Deason et al.: the median, the 16-84 and 1-99 bands, and the truth "
                "with Poisson errors. The dashed line is the halo's light.",
                partial(plots.haloes, self),
                plots.grid_inches(shown),
            ),
            "shares": Chart.of_axes(
                "The share of bins whose truth is inside each interval, as in their Figure 8. "
                "Lines are the medians.",
                self.plot,
                (7, 3.75),
            ),
            "ratios": Chart(
                "Estimated against true counts, as in their Figure 9. Left: the median over the "
                "haloes, with the 16-84 and 1-99 bands. Right: each halo, with 68% errors.",
                partial(plots.ratios, self),
                (10, 3.75),
            ),
            "relation": Chart.of_axes(
                "The progenitors, and the relation that the fits used, with its scatter.",
                partial(plots.relation, self),
            ),
        }
        tables = {
            "scores": self._beside_paper(),
            "haloes": self.halo_table(),
            "ratios": self.table(),
        }
        findings = [calibration.describe(self.calibration)] if self.calibration else []
        return Section(findings, charts, tables, self._dropped())

    def _beside_paper(self) -> Table:
        row = self.row()
        rows = [(f"inside {n}%", row[f"inside_{n}"], PAPER_SHARES[n]) for n in LEVELS]
        names = [f"estimated / true, {part}" for part in ("16th", "median", "84th")]
        rows += zip(names, self.ratio_percentiles(), PAPER_RATIO, strict=True)
        caption = "This suite's scores, beside those of Deason et al. on 28 real Auriga haloes."
        return self._table(rows, ("score", "this_suite", "paper"), caption)

    def _dropped(self) -> Table:
        totals: Counter[str] = Counter()
        for fit in self.fits.values():
            totals.update(row_counts(fit))
        caption = "The accreted particles of all the haloes, and why some were left out."
        return self._table(list(totals.items()), ("particles", "rows"), caption)

    def _table(self, rows: Sequence[Any], names: Sequence[str], caption: str) -> Table:
        named = [dict(zip(names, row, strict=True)) for row in rows]
        return captioned(named, stamp_text(self) + caption)

    def _caution(self, applies: Callable[[MdfFit], object], text: str) -> str | None:
        """Return a caution that names the first haloes to which it applies, if there are any."""
        names = [name for name, fit in self.fits.items() if applies(fit)]
        listed = ", ".join(names[:MOST_NAMED]) + (", ..." if len(names) > MOST_NAMED else "")
        return f"{text}: {len(names)} of {len(self.fits)} haloes ({listed})." if names else None
