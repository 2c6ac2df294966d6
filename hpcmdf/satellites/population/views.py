"""`PopulationFit`, the result that users get: the draws of `result`, with words and figures."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import numpy as np

from hpcmdf.core.captions import captioned
from hpcmdf.core.counts import interval_columns, interval_row, percentiles, with_interval
from hpcmdf.core.draws import Draws
from hpcmdf.core.result import Chart, Section
from hpcmdf.core.work import unpack_json
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.hints import Axes, Table
from hpcmdf.inference.verdict import DYNESTY
from hpcmdf.plotting import axes_or_new
from hpcmdf.satellites import paper
from hpcmdf.satellites.observed.sample import LIKELY
from hpcmdf.satellites.population import plots
from hpcmdf.satellites.population.result import FAILING_P, PopulationPosterior
from hpcmdf.satellites.surveys.responses import TAN
from hpcmdf.satellites.views import SatelliteViews, left_out_cautions

_PERCENTS = (2.5, 16, 50, 84, 97.5)
_PARAMETER_NAMES = {
    "slope": "Luminosity slope (dex/mag)",
    "core": "Core radius (kpc)",
    "log_size": "Size at magnitude -6 (log pc)",
    "size_slope": "Size slope (dex/mag)",
    "size_scatter": "Size scatter (dex)",
}

_DISTRIBUTIONS: dict[Any, str] = {"m_v": "magnitudes", "radius": "radial-profile", "size": "sizes"}
"""The name of the report's figure for each quantity."""


class PopulationFit(PopulationPosterior, SatelliteViews):
    """The number, radial profile and sizes of the Milky Way's satellites, fitted together.

    `hpcmdf.fit_population` and `hpcmdf.load` return it. Print it to see the answer and the
    cautions that go with it.
    """

    @property
    def _total(self) -> np.ndarray:
        return self.n_brighter_than(self.domain.faintest)

    def answer(self) -> str:
        low, median, high = percentiles(self._total)
        known = "" if self.settings["satellites"] else " known in 2018"
        subject = "A model that fits badly gives" if self.failed_checks else "The Milky Way has"
        return (
            f"{subject} {median:,} (68%: {low:,} to {high:,}) satellites brighter than"
            f" M_V = {self.domain.faintest:g}, {_scope_text(self)}. This is fitted to"
            f" {len(self.observed('m_v'))}{known} through the selection of"
            f" {' + '.join(self.survey_titles)}.{self.forecast_sentence()}"
        )

    def cautions(self) -> list[str]:
        own = [*_fit_cautions(self), *_sample_cautions(self), *_survey_cautions(self)]
        return own + self.forecast_cautions()

    def stamps(self) -> list[str]:
        marks = {
            "fails its check": self.failed_checks,
            "presses on its prior": self.pressing_on_prior,
            "satellites of 2018": not self.settings["satellites"],
        }
        return [*super().stamps(), *(mark for mark, applies in marks.items() if applies)]

    def row(self) -> dict[str, float | str | bool]:
        return {
            "m_v": self.domain.faintest,
            **interval_row(self._total, "n"),
            **interval_row(self.shape.slope, "slope"),
            **interval_row(self.shape.core, "core"),
            "predictive_p": min(self.predictive_p.values()),
            "converged": self.converged,
            **self.forecast_row(),
        }

    def table(self) -> Table:
        """Tabulate N(<M_V) at every whole magnitude.

        Returns
        -------
        astropy.table.Table
            The columns are `m_v`, the number `observed` in the fitted sample, and the `median`
            and percentiles from `p025` to `p975` of the total.
        """
        domain = self.domain
        m_v = np.append(np.arange(np.ceil(domain.complete_to), domain.faintest), domain.faintest)
        columns = {"m_v": m_v, "observed": self.n_observed(m_v)}
        columns |= interval_columns(self.n_brighter_than(m_v), percents=_PERCENTS)
        caption = (
            f"Satellites at least as bright as M_V, {_scope_text(self)}. Those observed are the"
            " fitted sample, and not all that are known."
        )
        return captioned(columns, caption, m_v=".1f")

    def parameter_table(self) -> Table:
        """Tabulate the five parameters of the population's shape.

        Returns
        -------
        astropy.table.Table
            A row for each, with its `median` and its 68% interval from `p16` to `p84`.
        """
        columns = {
            "parameter": [_PARAMETER_NAMES[name] for name in self.shape._fields],
            **interval_columns(np.transpose(self.shape)),
            "fitted": [name in self.free_parameters for name in self.shape._fields],
        }
        return captioned(columns, "The shape of the population.", ".3f")

    def draws(self) -> Draws:
        """Return the posterior draws, labelled, in a form that ArviZ and corner take as it is.

        Returns
        -------
        Draws
            The `total` number of satellites, and each of these that was fitted: the `slope` of
            log10 dN/dM_V, the `core` in kpc, `log_size` (of pc, at M_V = -6), `size_slope` and
            `size_scatter`.
        """
        fitted = {name: getattr(self.shape, name) for name in self.free_parameters}
        return Draws.of_chains({"total": self._total} | fitted, self.array("replica_draws"))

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
                f"The number of satellites {_scope_text(self)}. The published counts are"
                " all at M_V = 0, and are set apart for clarity.",
                self.plot,
            )
        }
        has_sizes = not self.observed("sizes_assumed")[0]
        for quantity, name in _DISTRIBUTIONS.items():
            if quantity == "size" and not has_sizes:
                continue
            caption = (
                f"The {name.replace('-', ' ')} of all the satellites, and of those that the surveys"
                " find, as predicted and as observed."
            )
            charts[name] = Chart.of_axes(caption, partial(self.plot_distribution, by=quantity))
        if has_sizes:
            caption = "Size against magnitude. Surveys miss the faint satellites that are diffuse."
            charts["size-relation"] = Chart.of_axes(caption, self.plot_size_relation)
        checks = [{"check": check, "p_value": p} for check, p in self.predictive_p.items()]
        caption = "The share of simulated samples that lie as far from the model as the real one."
        sample = self._satellite_table(self.observed("found_by"), size_pc=self.observed("size"))
        tables = {
            "luminosity-function": self.table(),
            "parameters": self.parameter_table(),
            "surveys": _survey_table(self),
            "predictive-checks": captioned(checks, caption, ".3f"),
            "satellites": sample,
        }
        found = np.sum(self.array("is_galaxy"), axis=1) / self._total
        findings = [
            f"dN/dM_V rises by {with_interval(self.shape.slope, '.3f')} dex a magnitude, and the"
            f" profile has a core of {with_interval(self.shape.core)} kpc. The sample holds"
            f" {with_interval(found, '.0%')} of the satellites.",
            self.verdict,
        ]
        return self._section(findings, charts, tables)

    def citations(self) -> list[str]:
        of_2018 = [] if self.settings["satellites"] else [paper.CITATION]
        cited = [TAN, *of_2018, *unpack_json(self.data["observed/citations"]), DYNESTY]
        return list(dict.fromkeys(cited))


def _survey_table(fit: PopulationFit) -> Table:
    names = fit.survey_titles
    columns = {
        "survey": names,
        "area": fit.observed("area")[: len(names)],
        "observed": fit.observed("found_by").sum(axis=0),
        **interval_columns(fit.array("predicted_finds"), "predicted_"),
    }
    caption = (
        f"Each survey's area in square degrees, and its finds fainter than M_V ="
        f" {fit.domain.complete_to:g}: those observed, and those that the fit predicts."
    )
    return captioned(columns, caption, area=".0f")


def _scope_text(fit: PopulationFit) -> str:
    """Return the words that say which satellites are counted, apart from their magnitudes."""
    domain = fit.domain
    return (
        f"{domain.inner_radius:g} to {domain.outer_radius:g} kpc from the Galactic centre, with"
        f" half-light radii of {domain.smallest:g} to {domain.largest:g} pc"
    )


def _fit_cautions(fit: PopulationFit) -> Iterator[str]:
    if not fit.converged:
        yield f"Not converged. {fit.verdict}"
    for check in fit.failed_checks:
        yield (
            f"The model does not reproduce the satellites' {check} (p < {FAILING_P}), so the"
            " count's interval is too narrow. Check that the surveys are those that found this"
            " sample."
        )
    for name in fit.pressing_on_prior:
        key = name.removeprefix("log_")
        yield f"The fit presses on the ends of `priors.{key}`. Widen it, and compare the counts."


def _sample_cautions(fit: PopulationFit) -> Iterator[str]:
    if not fit.settings["satellites"]:
        yield "These are the satellites known in 2018. For today's count, give `satellites`."
    if (of_lmc := fit.observed("p_lmc") @ fit.observed("p_galaxy")) > 0:
        yield (
            f"{of_lmc:.2g} satellites are given to the LMC. They count once, and none is added for"
            " those of the LMC that were missed. `lmc: false` fits them too, and raises the count."
        )
    if (p_galaxy := fit.observed("p_galaxy")).min() < 1:
        yield (
            f"{np.sum(p_galaxy < 1)} satellites are candidates, of which"
            f" {p_galaxy[p_galaxy < 1].sum():.2g} are taken to be galaxies."
        )
    if fit.observed("sizes_assumed")[0] and fit.observed("sizes_matter")[0]:
        yield (
            "Detection depends on size, but the table has under five sizes. Those of the DELVE"
            " census are assumed where `priors` sets none. Give the table a `size` column."
        )
    if fit.domain.brightest < fit.domain.complete_to < fit.observed("m_v").min():
        yield (
            f"No satellite is as bright as M_V = {fit.domain.complete_to:g}, though all such are"
            " taken to be known. Add the classical ones to the table, or set `brightest`."
        )
    yield from left_out_cautions(fit)


def _survey_cautions(fit: PopulationFit) -> Iterator[str]:
    expected = fit.array("predicted_finds").mean(axis=0)
    found_by = fit.observed("found_by").T
    for name, found, mean in zip(fit.survey_titles, found_by, expected, strict=True):
        if not found.any() and mean > 3:
            yield (
                f"No satellite is listed as found by {name}, where {mean:.0f} are expected. If it"
                " did find some, check its name against the satellites' survey column."
            )
    if (outside := fit.observed("outside")).sum() >= 4:
        names = ", ".join(name.decode() for name in fit.observed("name")[outside])
        yield (
            f"These lie outside the surveys that are said to have found them: {names}. The count"
            " is too high if the footprints are too small."
        )
    if len(overlooked := unpack_json(fit.data["observed/overlooked"])) >= 3:
        yield (
            f"The surveys would almost surely have found {', '.join(overlooked)}, but the table"
            " does not say that they did. Fill in the survey column, or set `complete_to`."
        )
    if fit.observed("by_position").any():
        yield (
            "The table does not say which survey found each satellite, so the sample is those that"
            f" a survey had a {LIKELY:.0%} chance or more to find."
        )
