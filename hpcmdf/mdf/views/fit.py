"""A finished fit, as users see it: its numbers with their words, tables and figures."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from hpcmdf.core.captions import stamp_text
from hpcmdf.core.counts import with_interval
from hpcmdf.core.names import by_dotted_key
from hpcmdf.core.result import Chart, Section
from hpcmdf.hints import Axes, Table
from hpcmdf.inference.verdict import DYNESTY
from hpcmdf.mdf.relation import RELATIONS
from hpcmdf.mdf.result import FitResult
from hpcmdf.mdf.views import cautions, plots, tables
from hpcmdf.mdf.views.answer import answer
from hpcmdf.mdf.views.sweeps.coverage import coverage_section
from hpcmdf.mdf.views.sweeps.evidence import evidence_section
from hpcmdf.mdf.views.sweeps.forecast import forecast_section, is_toy

DEASON = "Deason, Koposov et al. (2023), MNRAS 520, 6091"


class MdfFit(FitResult):
    """How many galaxies of each luminosity made a sample of stars. `fit_mdf` returns one."""

    def answer(self) -> str:
        """The result in a few sentences."""
        return stamp_text(self) + answer(self)

    def cautions(self) -> list[str]:
        """What a reader must know before quoting the fit."""
        return cautions.of_fit(self)

    def row(self) -> dict[str, float | str | bool]:
        """The fit's main numbers, as one row of a sweep's table."""
        found = self.headline
        row: dict[str, float | str | bool] = {"n_stars": self.n_stars}
        for name, m_v, count in (
            ("bright", found.m_v, found.count),
            ("all", found.faintest_m_v, found.whole_count),
        ):
            low, median, high = map(int, count[1:4])
            row[f"m_v_{name}"] = m_v
            row |= {f"n_{name}": median, f"n_{name}_p16": low, f"n_{name}_p84": high}
        return row | {
            "main_m_v": found.main_m_v[2],
            "merger_chance": found.merger_chance,
            "log_evidence": self.log_evidence,
            "log_evidence_err": self.log_evidence_err,
            "predictive_p": self.predictive_p,
            "converged": self.converged,
            "mock": self.is_mock,
        }

    def table(self) -> Table:
        """Tabulate percentiles of N(<m_v), of the count in each bin, and of the prior's N(<m_v)."""
        return tables.counts_table(self)

    def progenitor_table(self) -> Table:
        """M_V (mag), mean [Fe/H] and width (dex) of each bright or known progenitor."""
        return tables.progenitor_table(self)

    def group_table(self) -> Table:
        """Each group's light, its brightest galaxy and its number of galaxies."""
        return tables.group_table(self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the cumulative counts on `ax`, or on new axes, and return those axes."""
        return plots.cumulative(self, ax)

    def plot_differential(self, ax: Axes | None = None) -> Axes:
        """Draw the counts in each magnitude on `ax`, or on new axes, and return those axes."""
        return plots.differential(self, ax)

    def plot_mdf(self, ax: Axes | None = None) -> Axes:
        """Draw the fitted MDF and its components over the stars' histogram, and return the axes."""
        return plots.fitted_mdf(self, ax)

    def section(self) -> Section:
        """All its figures and tables, for the report."""
        bands = "the median, with the 68% and 98% intervals"
        charts = {
            "cumulative": Chart.of_axes(
                f"Galaxies brighter than M_V: {bands}. The prior knows only the host's light.",
                self.plot,
            ),
            "differential": Chart.of_axes(
                f"Galaxies in each magnitude: {bands}. A count of 0 is at the foot of the axis.",
                self.plot_differential,
            ),
            "mdf": Chart.of_axes(
                f"The stars with Poisson errors, and the fitted galaxies' MDF: {bands}."
                + " The thin line adds the departures that the model allows, which it does not "
                "take for galaxies." * (self.model == "flexible"),
                self.plot_mdf,
            ),
        }
        shown = {"counts": self.table()}
        if self.model == "flexible":
            shown["progenitors"] = self.progenitor_table()
        if self.groups:
            shown["groups"] = self.group_table()
        return Section(self._findings(), charts, shown, tables.rows_read(self))

    def citations(self) -> list[str]:
        """Return the papers to cite for this fit."""
        relation = self.settings.get("relation") == RELATIONS["destroyed"].model_dump()
        return [DEASON, DYNESTY] + ["Naidu et al. (2022), for the relation"] * relation

    @classmethod
    def compare(cls, cases: Sequence[tuple[Mapping[str, Any], Self]]) -> Section:
        """The report's section on a sweep of fits: evidence, calibration or a forecast."""
        cases = [(by_dotted_key(values), fit) for values, fit in cases]
        mocks = [(values, fit) for values, fit in cases if fit.has_truth]
        from_prior = [case for case in mocks if not is_toy(case[1])]
        toys = [case for case in mocks if is_toy(case[1])]
        return coverage_section(from_prior) + evidence_section(cases) + forecast_section(toys)

    def _findings(self) -> list[str]:
        faintest = self.faintest_constrained_m_v
        chance = f"= {self.predictive_p:.2g}" if self.predictive_p >= 0.002 else "< 0.002"
        findings = [
            f"Under model: {self.model}, all progenitors together have "
            f"{with_interval(self.total_luminosity, '.3g')} Lsun, "
            f"and the brightest has {with_interval(self.main_luminosity, '.3g')} Lsun.",
            "The stars move no bin's count far from the prior."
            if faintest is None
            else f"The faintest bin whose count the stars move from the prior, if only by an upper "
            f"limit, is at M_V = {faintest:g}.",
            f"ln Z = {self.log_evidence:.2f} ± {self.log_evidence_err:.2f}. {self.verdict}",
            f"The posterior predictive check of the histogram gives p {chance}.",
        ]
        names = "The relation's intercept", "The relation's slope"
        fitted = dict(zip(names, self.array("relation").T, strict=True))
        if self.model == "flexible":
            fitted["The luminosity function's slope, which mostly follows its prior,"] = self.slope
            fitted |= {f"The zero point of {name}": each for name, each in self.zero_points.items()}
        findings += [
            f"{name} is {with_interval(draws, '.2f')}."
            for name, draws in fitted.items()
            if np.ptp(draws) > 0
        ]
        if round(self.n_effective) != self.n_stars:
            findings.append(f"The weights make the stars worth {self.n_effective:,.0f} equal ones.")
        return findings
