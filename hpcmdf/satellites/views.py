"""The words, tables and figures that a census and a population fit have in common.

They cover the sample of satellites, the comparison of a sweep's cases, and the forecasts.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, cycle, product
from typing import Any

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.captions import captioned, finish_figure
from hpcmdf.core.counts import percentiles, with_interval
from hpcmdf.core.result import Chart, Section
from hpcmdf.hints import Axes, Table
from hpcmdf.satellites.forecast import TOGETHER, UNITS, Axis
from hpcmdf.satellites.observed.sample import SUSPECT
from hpcmdf.satellites.result import SatelliteCounts

_AXIS_LABELS = {"m_v": "$M_V$", "distance": "Distance (kpc)", "size": "Half-light radius (pc)"}
_AXIS_WORDS = {"m_v": "magnitude", "distance": "distance from the Sun", "size": "size"}

_DASHES = ("-", "--")
MOST_CURVES, MOST_BANDS = 12, 4

type Cases = Sequence[tuple[Mapping[str, Any], Any]]
"""The results of a sweep, each with its swept values."""


def survey_title(name: str) -> str:
    """Return a survey's name for display, taking short words as acronyms, as in DELVE-DR3."""
    return "-".join(
        word.upper() if word.islower() and len(word) <= (3 if place else 5) else word
        for place, word in enumerate(name.split("-"))
    )


def _title(name: str) -> str:
    return "All together" if name == TOGETHER else survey_title(name)


class SatelliteViews(SatelliteCounts):
    """The base class of `Census` and `PopulationFit`, with what they both show."""

    @property
    def survey_titles(self) -> list[str]:
        """The surveys that found the satellites, as they are named in text and figures."""
        return [survey_title(survey["name"]) for survey in self.settings["surveys"]]

    def _satellite_table(self, found_by: np.ndarray, **more: np.ndarray) -> Table:
        titles = np.array(self.survey_titles)
        columns = {
            "name": [name.decode() for name in self.observed("name")],
            "m_v": self.observed("m_v"),
            "distance_kpc": self.observed("distance"),
            **more,
            "found_by": ["+".join(titles[found]) or "classical" for found in found_by],
            "p_lmc": self.observed("p_lmc"),
            "p_galaxy": self.observed("p_galaxy"),
        }
        caption = "The observed satellites that the count used."
        return captioned(columns, caption, distance_kpc=".0f", size_pc=".0f")

    def _section(
        self, findings: list[str], charts: dict[str, Chart], tables: dict[str, Table]
    ) -> Section:
        """Complete the report's section with the forecast, and the rows that were left out."""
        rows = _dropped_rows(self)
        dropped = captioned(rows, "Rows of input that were left out.") if rows else None
        return Section(findings, charts, tables, dropped) + self.forecast_section()

    @classmethod
    def compare(cls, cases: Cases) -> Section:
        bands = ", with its 68% interval" if len(cases) <= MOST_BANDS else ""
        chart = sweep_chart(f"The median count in each case{bands}.", _draw_counts, cases)
        return Section(charts={"luminosity-functions": chart})

    def forecast_sentence(self) -> str:
        """Return the forecast as it follows a result's answer, or "" if there is none."""
        return "".join(
            f" {_title(name)} would add {with_interval(self.n_new(name))}."
            for name in self.forecast_names
        )

    def forecast_row(self) -> dict[str, float]:
        """Return the forecast's columns in a sweep's table: those of all the surveys together."""
        return self.new_interval() if self.forecast_names else {}

    def forecast_cautions(self) -> list[str]:
        """Say what the forecast counts, and which published selection each survey stands for."""
        if "observed/forecast_known" not in self.data:
            return []
        selections = [
            f" {_title(survey['name'])} has the selection `{published}`."
            for survey in self.settings["forecast"]
            if (published := survey["response"].get("published")) not in (None, survey["name"])
        ]
        return [
            f"The forecast is of satellites brighter than M_V = {self.forecast_grid.m_v[-1]:g},"
            f" beyond the {self.n_known} in the catalogue. Any found since are among them."
            + "".join(selections)
        ]

    def forecast_section(self) -> Section:
        """Return the forecast's figures and tables for the report."""
        if "observed/forecast_known" not in self.data:
            return Section()
        charts, tables = {}, {"forecast": self.forecast_table()}
        for axis in UNITS:
            name = f"forecast-by-{axis.replace('m_v', 'magnitude')}"
            caption = f"New satellites by {_AXIS_WORDS[axis]}: the median and 68% interval."
            charts[name] = Chart.of_axes(caption, partial(self.plot_forecast, by=axis))
            tables[name] = self.forecast_table(axis)
        return Section(charts=charts, tables=tables)

    def plot_forecast(self, ax: Axes | None = None, by: Axis = "m_v") -> Axes:
        """Draw how many new satellites each planned survey would find, in bins.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.
        by : "m_v", "distance" or "size"
            The quantity that is binned.

        Returns
        -------
        matplotlib.axes.Axes
        """
        table, names = self.forecast_table(by), self.forecast_names
        ax = plotting.axes_or_new(ax)
        for place, (name, colour) in enumerate(zip(names, cycle(plotting.COLOURS)), start=1):
            rows = table[table["survey"] == name]
            low, high = np.array(rows[f"{by}_from"]), np.array(rows[f"{by}_to"])
            median = np.array(rows["new_median"])
            # Each survey's error bars stand at their own place in the bin, so that none is hidden.
            across = place / (len(names) + 1)
            x = low * (high / low) ** across if by == "size" else low + across * (high - low)
            errors = [median - rows["new_p16"], rows["new_p84"] - median]
            ax.stairs(median, [low[0], *high], baseline=None, color=colour, lw=0.8)
            label = plotting.literal(_title(name))
            ax.errorbar(x, median, errors, fmt="o", ms=3, lw=1, color=colour, label=label)
        ax.set(xlabel=_AXIS_LABELS[by], ylabel="New satellites in each bin")
        if by == "size":
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xlim((high[-1], low[0]) if by == "m_v" else (low[0], high[-1]))
        ax.set_ylim(0, max(1, (1.15 + 0.08 * len(names)) * table["new_p84"].max()))
        ax.legend(title="Median and 68% interval", title_fontsize="small")
        plotting.corner_label(ax, *self.stamps())
        return ax


def sweep_chart(caption: str, draw: Callable[[Cases, Axes], object], cases: Cases) -> Chart:
    """Return a figure of a sweep's cases. Its caption says so if some are not drawn."""
    shown = f" The first {MOST_CURVES} cases are drawn." if len(cases) > MOST_CURVES else ""
    return Chart.of_axes(caption + shown, partial(draw, cases))


def _label(swept: Mapping[str, Any]) -> str:
    """Return a short label for a case, from its swept values."""

    def short(value: Any) -> str:
        if isinstance(value, Mapping):
            return " ".join(map(short, value.values()))
        if isinstance(value, list | tuple):
            return " + ".join(map(short, value))
        return f"{value:g}" if isinstance(value, float) else str(value).rpartition("/")[2]

    need_no_name = ("surveys", "hosts", "method", "hosts.table")
    text = ", ".join(
        short(value) if key in need_no_name else f"{key.rpartition('.')[2]} {short(value)}"
        for key, value in swept.items()
    )
    return plotting.literal(text if len(text) < 50 else text[:47] + "...")


def styled(cases: Cases) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield each result that is to be drawn, with the label, colour and dashes of its line."""
    styles = product(_DASHES, plotting.COLOURS)
    for (swept, result), (dashes, colour) in zip(cases[:MOST_CURVES], styles, strict=False):
        label = _label(swept) or " + ".join(result.survey_titles)
        yield result, {"label": label, "color": colour, "ls": dashes}


def _draw_counts(cases: Cases, ax: Axes) -> None:
    for result, style in styled(cases):
        m_v, counts = result.plotted_counts()
        low, median, high = percentiles(counts)
        ax.plot(m_v, median, **style)
        if len(cases) <= MOST_BANDS:
            ax.fill_between(m_v, low, high, color=style["color"], alpha=0.15, lw=0)
    bottom = ax.dataLim.y0
    if len(cases) <= MOST_BANDS:
        ax.fill_between([], [], color=plotting.MUTED, alpha=0.15, lw=0, label="68% intervals")
    plotting.label_luminosity_function(ax)
    ax.set_ylim(bottom=max(0.7, 0.8 * bottom))
    ax.margins(x=0)
    finish_figure(ax, *(result for _, result in cases), legend="upper right")


def _dropped_rows(result: SatelliteViews) -> list[dict[str, Any]]:
    """Return the source, reason and number of each set of input rows that was left out."""
    stored = [result.data.get(f"{group}/dropped") for group in ("observed", "hosts")]
    records = [json.loads(text) for each in stored if each is not None for text in each[()]]
    return [
        {"source": source, "reason": reason, "rows": rows}
        for source, reason, rows in chain(*records)
    ]


def left_out_cautions(result: SatelliteViews) -> list[str]:
    """Name the satellites that were left out for a reason that suggests a faulty table."""
    reasons = [row["reason"] for row in _dropped_rows(result) if row["source"] == "satellites"]
    return [f"Left out, {reason}." for reason in reasons if reason.startswith(SUSPECT)]
