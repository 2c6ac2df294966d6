"""`Census`, the result that users get: the counts of `result`, with words, tables and figures."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.captions import captioned
from hpcmdf.core.counts import (
    column_name,
    interval_columns,
    interval_row,
    percentiles,
    with_interval,
)
from hpcmdf.core.result import Chart, Section
from hpcmdf.core.work import unpack_json
from hpcmdf.hints import Axes, Table
from hpcmdf.plotting import axes_or_new
from hpcmdf.satellites import paper
from hpcmdf.satellites.realizations import plots
from hpcmdf.satellites.realizations.radial import REJECTED_BELOW
from hpcmdf.satellites.realizations.result import CensusCounts
from hpcmdf.satellites.views import Cases, SatelliteViews, left_out_cautions, sweep_chart

_PERCENTS = (1, 2.5, 16, 50, 84, 97.5, 99)


class Census(CensusCounts, SatelliteViews):
    """The Milky Way's satellite luminosity function, by the method of Newton et al. (2018).

    `hpcmdf.count_satellites` and `hpcmdf.load` return it. Print it to see the answer and the
    cautions that go with it.
    """

    def answer(self) -> str:
        known = "in the catalogue" if self.settings["satellites"] else "known in 2018"
        sample = f"{self.n_observed(np.inf)} satellites {known} (classical, {_survey_text(self)})"
        count = (
            f"{with_interval(self.total)} satellites brighter than"
            f" M_V = {self.limit:g} within {self.settings['outer_radius']:g} kpc"
        )
        text = f"From the {sample}, on {_profile_text(self)}, the Milky Way has {count}."
        if self.profile_is_rejected:
            text = (
                f"The satellites' distances reject {_profile_text(self)} ({_p_value_text(self)}),"
                " so this is not an estimate for the Milky Way. On that profile, the"
                f" {sample} would stand for {count}."
            )
        return f"{text}{self.forecast_sentence()} Ranges are 68% intervals."

    def cautions(self) -> list[str]:
        own = [*_profile_cautions(self), *_host_cautions(self), *_satellite_cautions(self)]
        return own + self.forecast_cautions()

    def stamps(self) -> list[str]:
        marks = {"profile rejected": self.profile_is_rejected, "synthetic hosts": self.synthetic}
        return [mark for mark, applies in marks.items() if applies]

    def row(self) -> dict[str, float | str | bool]:
        return {
            "m_v": self.limit,
            **interval_row(self.total, "n"),
            "hosts": len(self.host_names),
            "synthetic": self.synthetic,
            "ran_out": self.ran_out,
            "profile_p": float(self.profile_p_values[-1]),
            **self.forecast_row(),
        }

    def table(self) -> Table:
        """Tabulate N(<M_V) at every half magnitude, as the paper's Table 5 does.

        Returns
        -------
        astropy.table.Table
            The columns are `m_v`, the number of satellites `observed` that the census used, and
            the `median` and percentiles from `p01` to `p99` of the total.
        """
        brightest, faintest = self.settings["complete_to"], self.settings["faintest"]
        steps = np.arange(np.floor(2 * brightest) + 1, np.floor(2 * faintest) + 1) / 2
        m_v = np.append(brightest, steps)
        limits = self.curves.percentiles(m_v, _PERCENTS)
        columns = {"m_v": m_v, "observed": self.n_observed(m_v)}
        columns.update(zip(map(column_name, _PERCENTS), limits.T, strict=True))
        caption = f"Satellites at least as bright as M_V {_scope_text(self)}{_observed_text(self)}"
        return captioned(columns, caption, ".1f")

    def by_host(self, m_v: float | None = None) -> Table:
        """Tabulate the count from each host's tracers alone.

        Parameters
        ----------
        m_v : float, optional
            Count the satellites at least this bright. By default, those of the headline.

        Returns
        -------
        astropy.table.Table
            Each host's median and 68% interval, its tracers, and its Einasto fit in kpc.
        """
        m_v = self.limit if m_v is None else m_v
        host, sizes = self.array("block_host"), self.array("block_size")
        realizations = np.bincount(host, sizes).astype(int)
        counts = np.split(self.n_brighter_than(m_v), np.cumsum(realizations)[:-1])
        alpha, scale_radius = self.of_hosts("einasto").T
        columns = {
            "host": self.host_names,
            **interval_columns(np.transpose([percentiles(each) for each in counts])),
            "ran_out": np.bincount(host, self.array("block_ran_out")) / realizations,
            "profile_p": self.profile_p_values[:-1],
            "tracers": self.of_hosts("own"),
            "filled": self.of_hosts("filled"),
            "extent_kpc": self.of_hosts("extent"),
            "alpha": alpha,
            "r_2_kpc": scale_radius,
        }
        if np.isfinite(r200 := self.of_hosts("r200")).all():
            columns["c200"] = r200 / scale_radius
        caption = (
            f"Each host's count at M_V = {m_v:g} {_scope_text(self)} Also given are the fraction"
            " of realizations in which its tracers ran out, the p-value of the satellites'"
            " distances on its profile, how many tracers were filled in beyond its extent, and its"
            " Einasto fit."
        )
        formats = {"ran_out": ".3f", "profile_p": ".3f", "alpha": ".2f", "c200": ".2f"}
        return _count_table(columns, caption, **formats)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the luminosity function, with its 68% and 95% intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.luminosity_function(self, axes_or_new(ax))

    def section(self) -> Section:
        by_host = self.by_host()
        tables = {
            "luminosity-function": self.table(),
            "classes": _class_table(self),
            "by-host": by_host,
            "satellites": self._satellite_table(self.observed("member")),
        }
        law, counts = self.broken_power_law(), tables["luminosity-function"]
        misfit = np.max(abs(law(np.array(counts["m_v"])) / counts["median"].clip(1) - 1))
        findings = [f"A broken power law follows the median to within {misfit:.0%}: {law}."]
        if len(by_host) > 1 and not self.synthetic:
            least, most = by_host["median"].min(), by_host["median"].max()
            findings.append(f"Host by host, the median is {least:.0f} to {most:.0f}.")
        return self._section(findings, _charts(self, by_host), tables)

    @classmethod
    def compare(cls, cases: Cases) -> Section:
        charts = dict(super().compare(cases).charts)
        swept = {key.partition(".")[0] for at, _ in cases for key in at}
        if swept & {"hosts", "synthetic", "v_peak", "depletion", "halo_mass"}:
            caption = "The mean profile of tracers."
            charts["tracer-profiles"] = sweep_chart(caption, plots.mean_profiles, cases)
        if "halo_mass" in swept:
            caption = "How the count scales with radius, by the hosts' Einasto fits."
            charts["outer-radius"] = sweep_chart(caption, plots.enclosed_fractions, cases)
        return Section(charts=charts)

    def citations(self) -> list[str]:
        cited = [paper.CITATION]
        if self.settings["method"] == "tollerud":
            cited.append(paper.TOLLERUD_CITATION)
        if self.of_hosts("depleted").any():
            cited.append("Sawala et al. (2017), MNRAS 467, 4383")
        if "observed/citations" in self.data:
            cited += unpack_json(self.data["observed/citations"])
        return list(dict.fromkeys(cited))


def _charts(census: Census, by_host: Table) -> dict[str, Chart]:
    hosts = len(by_host)
    width, height = plotting.INCHES
    charts = {
        "luminosity-function": Chart.of_axes(
            f"The total number of satellites from {_survey_text(census)}: the median, with 68% and"
            " 95% intervals. The dashed line is the observed satellites that the count used.",
            census.plot,
        ),
        "by-host": Chart.of_axes(
            "The count from each host's tracers alone: the median and 68% interval.",
            partial(plots.by_host, census, by_host),
            (width, max(height, 0.12 * hosts + 0.8) if hosts <= plots.MOST_NAMED_HOSTS else height),
        ),
        "tracer-profile": Chart.of_axes(
            "The density of tracers over its mean within R200 (200 kpc if that is not known).",
            partial(plots.density_profile, census),
        ),
        "radial-distribution": Chart.of_axes(
            "The distances of the satellites used, roughly corrected for what the surveys miss, and"
            " the 68% and 95% ranges of equally small samples of tracers. A test that allows for"
            f" the selection gives {_p_value_text(census)}.",
            partial(plots.radial_distribution, census),
        ),
        "apparent-magnitudes": Chart.of_axes(
            "Ultrafaint (-8 < M_V <= -3) and hyperfaint (-3 < M_V <= 0) dwarfs by apparent"
            " magnitude, with 68% intervals and the limits of four surveys.",
            partial(plots.apparent_magnitudes, census),
        ),
        "outer-radius": Chart.of_axes(
            "How the count scales with radius.", partial(plots.enclosed_fractions, [({}, census)])
        ),
    }
    if census.synthetic or hosts == 1:
        del charts["by-host"]
    return charts


def _class_table(census: Census) -> Table:
    ranges = {"ultrafaint": paper.ULTRAFAINT, "hyperfaint": paper.HYPERFAINT}
    bright, faint = np.minimum(list(ranges.values()), census.settings["faintest"]).T
    counts = [census.n_between(*pair) for pair in zip(bright, faint, strict=True)]
    columns = {"dwarfs": list(ranges), "fainter_than": bright, "to_m_v": faint}
    columns["observed"] = census.n_observed(faint) - census.n_observed(bright)
    return _count_table(
        columns | interval_columns(np.transpose(counts)),
        f"Dwarfs by class {_scope_text(census)}{_observed_text(census)}",
    )


def _count_table(columns: dict[str, Any], caption: str, **formats: str) -> Table:
    table = captioned(columns, caption, ".1f", **formats)
    table["median"].meta["heading"] = "$N$"
    return table


def _scope_text(census: Census) -> str:
    notes = " The hosts are synthetic." if census.synthetic else ""
    if census.profile_is_rejected:
        notes += " The satellites' distances reject the hosts' profile."
    return f"within {census.settings['outer_radius']:g} kpc, from {_survey_text(census)}.{notes}"


def _observed_text(census: Census) -> str:
    used, known = census.n_observed(np.inf), len(census.known_m_v)
    text = f" Observed are only the {used} used, of {known} in the catalogue."
    return text if used < known else ""


def _survey_text(census: Census) -> str:
    return " + ".join(census.survey_titles)


def _p_value_text(census: Census) -> str:
    p = census.profile_p_values[-1]
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _profile_text(census: Census) -> str:
    hosts = len(census.host_names)
    counted = f"{hosts:,} {'synthetic ' * census.synthetic}host{'s' * (hosts > 1)}"
    shape = census.settings["synthetic"]["concentration"], census.settings["synthetic"]["alpha"]
    if census.synthetic and shape == (paper.CONCENTRATION, paper.ALPHA):
        return f"the radial profile of Newton et al. ({counted})"
    return f"the radial profile of {counted}"


def _profile_cautions(census: Census) -> Iterator[str]:
    if census.profile_is_rejected:
        side, effect = ("less", "raises") if census.distance_excess[-1] < 0 else ("more", "lowers")
        yield (
            f"The tracers are {side} concentrated than the satellites, allowing for what the"
            f" surveys miss. That {effect} the faint counts. Wrong responses can look the same."
        )
    elif not census.synthetic and (rejected := census.profile_p_values[:-1] < REJECTED_BELOW).any():
        yield (
            f"The satellites' distances reject the profiles of {rejected.sum()} of the"
            f" {len(rejected)} hosts, whose counts are included. See `by_host`."
        )
    yield (
        "The interval leaves out the choice of radial profile, which can move the faint count by"
        " a factor of 3. For today's catalogues, `fit_population` fits the profile instead."
    )


def _host_cautions(census: Census) -> Iterator[str]:
    if census.synthetic:
        yield (
            "The hosts are synthetic: isotropic tracers on an Einasto profile, not simulated"
            " haloes, so the intervals leave out the scatter from host to host."
        )
    if census.ran_out >= 0.001:
        yield (
            f"In {census.ran_out:.1%} of realizations the host's tracers ran out, and isotropic"
            " ones from its fitted profile were added."
        )
    extent = census.of_hosts("extent")
    short = extent < 0.98 * census.settings["outer_radius"]
    if (filled := short & (census.of_hosts("filled") > 0)).any():
        yield (
            f"{filled.sum()} of {len(extent)} hosts stop short of the outer radius, the shortest"
            f" at {extent[filled].min():.0f} kpc. The rest was filled from their fitted profiles."
        )
    elif short.any() and not census.settings["fill_shell"]:
        yield f"Hosts stop as near as {extent.min():.0f} kpc, and nothing beyond that is counted."


def _satellite_cautions(census: Census) -> Iterator[str]:
    settings = census.settings
    if settings["method"] == "tollerud":
        yield "Tollerud's estimator leaves out counting noise, so its intervals are too narrow."
    for survey, found in zip(settings["surveys"], census.observed("member").T, strict=True):
        if not found.any():
            yield (
                f"No satellite is listed as found by {survey['name']}, which lowers the count. If"
                " it did find some, check its name against the satellites' survey column."
            )
    if settings["satellites"]:
        yield from left_out_cautions(census)
        yield from _catalogue_cautions(census)
    if not census.observed("classical").any():
        yield (
            f"No satellite is as bright as M_V = {settings['complete_to']:g}, so the count lacks"
            " the classical ones. Add them to the table."
        )
    median, slope, scatter = census.observed("sizes")
    if not np.isnan(median):
        yield (
            f"Sizes are taken to follow log10(size / {median:.0f} pc) = {slope:.2f} (M_V + 6),"
            f" scattered by {scatter:.2f} dex. The interval leaves out the error of that relation."
        )


def _catalogue_cautions(census: Census) -> Iterator[str]:
    """Name the two choices that make catalogues of the same sky give different counts."""
    if of_lmc := census.observed("p_lmc").sum():
        yield (
            f"The catalogue gives {of_lmc:.3g} of these satellites to the LMC. They count once and"
            " are not extrapolated, which lowers the count. `lmc: false` extrapolates them."
        )
    elif census.settings["lmc"]:
        yield (
            "The catalogue gives none of these satellites to the LMC, so all are extrapolated."
            " That raises the count over a catalogue that does. A column `p_lmc` can mark them."
        )
    if np.any(census.data.get("observed/by_position", np.zeros(1))[()]):
        unused = len(census.known_m_v) - census.n_observed(np.inf)
        yield (
            "The catalogue does not say which survey found each satellite. A survey is given those"
            f" in its footprint that it had an even chance to see, which leaves out {unused}."
            " A list of its own finds, with a survey column, is better."
        )
