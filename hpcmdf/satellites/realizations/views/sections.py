"""What the report shows of a census, and of a sweep of them."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.counts import percentiles
from hpcmdf.core.result import Chart, Section
from hpcmdf.satellites.realizations.result import CensusCounts
from hpcmdf.satellites.realizations.views import plots, tables
from hpcmdf.satellites.realizations.views.wording import p_value_text, survey_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


type Cases = Sequence[tuple[Mapping[str, Any], CensusCounts]]
MOST_CURVES = 12
_DASHES = ("-", "--", ":", "-.")


def census_section(census: CensusCounts, forecast: Section) -> Section:
    hosts = len(census.of_hosts("own"))
    width, height = plotting.INCHES
    charts = {
        "luminosity-function": Chart.of_axes(
            f"The total number of satellites from {survey_names(census)}: the median, with 68% and"
            " 95% intervals. The dashed line is the observed satellites that the count used.",
            partial(plots.luminosity_function, census),
        ),
        "by-host": Chart.of_axes(
            "The count from each host's tracers alone: the median and 68% interval.",
            partial(plots.by_host, census),
            (width, max(height, 0.12 * hosts + 0.8) if hosts <= plots.MOST_NAMED_HOSTS else height),
        ),
        "tracer-profile": Chart.of_axes(
            "The density of tracers over its mean within R200 (200 kpc if that is not known).",
            partial(plots.density_profile, census),
        ),
        "radial-distribution": Chart.of_axes(
            "The distances of the satellites used, roughly corrected for what the surveys miss, and"
            " the 68% and 95% ranges of equally small samples of tracers. A test that allows for"
            f" the selection gives {p_value_text(census.profile_p_values[-1])}.",
            partial(plots.radial_distribution, census),
        ),
        "apparent-magnitudes": Chart.of_axes(
            "Ultrafaint (-8 < M_V <= -3) and hyperfaint (-3 < M_V <= 0) dwarfs by apparent"
            " magnitude, with 68% intervals and the limits of four surveys.",
            partial(plots.apparent_magnitudes, census),
        ),
        "outer-radius": Chart.of_axes(
            "How the count scales with radius.", partial(plots.outer_radius, census)
        ),
    }
    if census.synthetic or hosts == 1:
        del charts["by-host"]
    tabulated = {
        "luminosity-function": tables.luminosity_table(census),
        "classes": tables.range_table(census),
        "by-host": tables.host_table(census, census.limit),
        "satellites": tables.satellite_table(census),
    }
    law, counts = census.broken_power_law(), tabulated["luminosity-function"]
    misfit = np.max(abs(law(np.array(counts["m_v"])) / counts["median"].clip(1) - 1))
    findings = [f"A broken power law follows the median to within {misfit:.0%}: {law}."]
    if hosts > 1 and not census.synthetic:
        medians = tabulated["by-host"]["median"]
        findings.append(f"Host by host, the median is {medians.min():.0f} to {medians.max():.0f}.")
    charts |= forecast.charts
    tabulated |= forecast.tables
    return Section(findings, charts, tabulated, tables.dropped_table(census))


def _label(at: Mapping[str, Any], census: CensusCounts) -> str:
    def short(value: Any) -> str:
        if isinstance(value, Mapping):
            return " ".join(short(each).rpartition("/")[2] for each in value.values())
        if isinstance(value, list | tuple):
            return " + ".join(map(short, value))
        return f"{value:g}" if isinstance(value, float) else str(value)

    named = ("surveys", "hosts", "method", "hosts.table")
    parts = [short(value) if key in named else f"{key} {short(value)}" for key, value in at.items()]
    text = ", ".join(parts) or survey_names(census)
    return plotting.literal(text if len(text) < 50 else text[:47] + "...")


def _styled(cases: Cases) -> list[tuple[CensusCounts, dict[str, Any]]]:
    colours = cycle(plotting.COLOURS)
    return [
        (census, {"label": _label(at, census), "color": next(colours), "ls": _DASHES[i // 7]})
        for i, (at, census) in enumerate(cases[:MOST_CURVES])
    ]


def _luminosity_functions(cases: Cases, ax: Axes) -> None:
    for census, style in _styled(cases):
        m_v = plots.magnitudes_of(census)
        low, median, high = percentiles(census.thinned_curves.at(m_v), axis=1)
        ax.plot(m_v, median, **style)
        if len(cases) <= 4:
            ax.fill_between(m_v, low, high, color=style["color"], alpha=0.15, lw=0)
    bottom = ax.dataLim.y0
    if len(cases) <= 4:
        ax.fill_between([], [], color=plotting.MUTED, alpha=0.15, lw=0, label="68% intervals")
    plotting.label_luminosity_function(ax)
    ax.set_ylim(bottom=max(0.7, 0.8 * bottom))
    ax.margins(x=0)
    plots.finish(ax, *(census for _, census in cases), legend="upper right")


def _profiles(cases: Cases, ax: Axes) -> None:
    for census, style in _styled(cases):
        radii, density, _, _ = plots.mean_profile(census)
        ax.plot(radii, density.mean(axis=0), **style)
    plots.label_profile(ax)
    plots.finish(ax, *(census for _, census in cases), legend="lower left")


def _enclosed(cases: Cases, ax: Axes) -> None:
    for census, style in _styled(cases):
        plots.enclosed_fraction(census, ax, style["label"], style["color"])
    plots.finish(ax, *(census for _, census in cases), legend="lower right")


def sweep_section(cases: Cases) -> Section:
    shown = f" The first {MOST_CURVES} cases are drawn." if len(cases) > MOST_CURVES else ""
    bands = ", with its 68% interval" if len(cases) <= 4 else ""
    charts = {
        "luminosity-functions": Chart.of_axes(
            f"The median count in each case{bands}.{shown}", partial(_luminosity_functions, cases)
        )
    }
    swept = {key.partition(".")[0] for at, _ in cases for key in at}
    if swept & {"hosts", "synthetic", "v_peak", "depletion", "halo_mass"}:
        charts["tracer-profiles"] = Chart.of_axes(
            f"The mean profile of tracers.{shown}", partial(_profiles, cases)
        )
    if "halo_mass" in swept:
        caption = f"How the count scales with radius, by the hosts' Einasto fits.{shown}"
        charts["outer-radius"] = Chart.of_axes(caption, partial(_enclosed, cases))
    return Section(charts=charts)
