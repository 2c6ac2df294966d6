"""A population fit as users meet it: its numbers, with words, tables and figures."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from hpcmdf.core.counts import percentiles, with_interval
from hpcmdf.core.draws import Draws
from hpcmdf.core.result import Chart, Section
from hpcmdf.core.work import unpack_json
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.inference.verdict import DYNESTY
from hpcmdf.plotting import axes_or_new
from hpcmdf.satellites import paper
from hpcmdf.satellites.forecast.views import ForecastViews
from hpcmdf.satellites.population.result import PopulationPosterior
from hpcmdf.satellites.population.views import plots, tables, wording
from hpcmdf.satellites.surveys.published import TAN

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes

_DISTRIBUTIONS: dict[Any, str] = {"m_v": "magnitudes", "radius": "radial-profile", "size": "sizes"}
"""The name of the report's figure for each quantity."""


class PopulationFit(PopulationPosterior, ForecastViews):
    """The number, radial profile and sizes of the Milky Way's satellites, fitted together.

    `hpcmdf.fit_population` and `hpcmdf.load` return it. Print it to see the answer and the
    cautions that go with it.
    """

    def answer(self) -> str:
        return wording.answer(self) + self.forecast_sentence()

    def cautions(self) -> list[str]:
        return [*wording.cautions(self), *self.forecast_cautions()]

    def stamps(self) -> list[str]:
        marks = {
            "fails its check": self.failed_checks,
            "presses on its prior": self.pressing_on_prior,
            "satellites of 2018": not self.settings["satellites"],
        }
        return [*super().stamps(), *(mark for mark, applies in marks.items() if applies)]

    def row(self) -> dict[str, float | str | bool]:
        row: dict[str, float | str | bool] = {"m_v": self.domain.faintest}
        total = self.n_brighter_than(self.domain.faintest)
        for name, draws in {"n": total, "slope": self.shape.slope, "core": self.shape.core}.items():
            low, median, high = map(float, percentiles(draws))
            row |= {f"{name}_median": median, f"{name}_p16": low, f"{name}_p84": high}
        checks = {"predictive_p": min(self.predictive_p.values()), "converged": self.converged}
        return row | checks | self.forecast_row()

    def table(self) -> Table:
        """Tabulate N(<M_V) at every whole magnitude.

        Returns
        -------
        astropy.table.Table
            The columns are `m_v`, the number `observed` in the fitted sample, and the `median`
            and percentiles from `p025` to `p975` of the total.
        """
        return tables.luminosity_function(self)

    def parameter_table(self) -> Table:
        """Tabulate the five parameters of the population's shape.

        Returns
        -------
        astropy.table.Table
            A row for each, with its `median` and its 68% interval from `p16` to `p84`.
        """
        return tables.parameters(self)

    def draws(self) -> Draws:
        """Return the posterior draws, labelled, in a form that ArviZ and corner take as it is.

        Returns
        -------
        Draws
            The `total` number of satellites, and each of these that was fitted: the `slope` of
            log10 dN/dM_V, the `core` in kpc, `log_size` (of pc, at M_V = -6), `size_slope` and
            `size_scatter`.
        """
        total = self.n_brighter_than(self.domain.faintest)
        fitted = {name: getattr(self.shape, name) for name in self.free_parameters}
        return Draws.of_chains({"total": total} | fitted, self.data["replica_draws"][()])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw N(<M_V) with its 68% and 95% intervals, beside the published counts.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.luminosity_function(self, axes_or_new(ax))

    def plot_distribution(
        self, ax: Axes | None = None, by: Literal["m_v", "radius", "size"] = "m_v"
    ) -> Axes:
        """Draw all the satellites in bins, with the detections that are predicted and observed.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.
        by : "m_v", "radius" or "size"
            The quantity that is binned.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if by not in _DISTRIBUTIONS:
            raise InputError(f"There is no quantity {by!r}. {did_you_mean(by, _DISTRIBUTIONS)}")
        return plots.distribution(self, by, axes_or_new(ax))

    def plot_size_relation(self, ax: Axes | None = None) -> Axes:
        """Draw size against M_V: the fitted line, and the predicted and observed detections.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.size_relation(self, axes_or_new(ax))

    def section(self) -> Section:
        charts = {
            "luminosity-function": Chart.of_axes(
                f"The number of satellites {wording.definition(self)}. The published counts are"
                " all at M_V = 0, and are set apart for clarity.",
                self.plot,
            )
        }
        has_sizes = not self.observed("sizes_assumed")[0]
        for quantity, name in list(_DISTRIBUTIONS.items())[: 2 + has_sizes]:
            caption = (
                f"The {name.replace('-', ' ')} of all the satellites, and of those that the surveys"
                " find, as predicted and as observed."
            )
            charts[name] = Chart.of_axes(caption, partial(self.plot_distribution, by=quantity))
        if has_sizes:
            caption = "Size against magnitude. Surveys miss the faint satellites that are diffuse."
            charts["size-relation"] = Chart.of_axes(caption, self.plot_size_relation)
        own_tables = {
            "luminosity-function": self.table(),
            "parameters": self.parameter_table(),
            "surveys": tables.surveys(self),
            "predictive-checks": tables.predictive_checks(self),
            "satellites": tables.satellites(self),
        }
        found = np.sum(self.data["is_galaxy"][()], axis=1) / self.n_brighter_than(
            self.domain.faintest
        )
        findings = [
            f"dN/dM_V rises by {with_interval(self.shape.slope, '.3f')} dex a magnitude, and the"
            f" profile has a core of {with_interval(self.shape.core)} kpc. The sample holds"
            f" {with_interval(found, '.0%')} of the satellites.",
            self.verdict,
        ]
        forecast = self.forecast_section()
        all_charts, all_tables = {**charts, **forecast.charts}, {**own_tables, **forecast.tables}
        return Section(findings, all_charts, all_tables, tables.dropped(self))

    @classmethod
    def compare(cls, cases: Sequence[tuple[Mapping[str, Any], Self]]) -> Section:
        shown = f" The first {plots.MOST_CURVES} are drawn." * (len(cases) > plots.MOST_CURVES)
        chart = Chart.of_axes(f"The count in each case.{shown}", partial(plots.sweep, cases))
        return Section(charts={"luminosity-functions": chart})

    def citations(self) -> list[str]:
        of_2018 = [] if self.settings["satellites"] else [paper.CITATION]
        cited = [TAN, *of_2018, *unpack_json(self.data["observed/citations"]), DYNESTY]
        return list(dict.fromkeys(cited))
