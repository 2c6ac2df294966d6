"""The words, tables and figures of a forecast."""

from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.counts import with_interval
from hpcmdf.core.result import Chart, Section
from hpcmdf.satellites.forecast.counts import TOGETHER, UNITS, Axis, Forecasts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXIS_LABELS = {"m_v": "$M_V$", "distance": "Distance (kpc)", "size": "Half-light radius (pc)"}
_AXIS_WORDS = {"m_v": "magnitude", "distance": "distance from the Sun", "size": "size"}


def survey_title(name: str) -> str:
    """Return a survey's name for display, with an acronym in capitals, as in DES-Y6."""
    return "-".join(
        word.upper() if word.islower() and len(word) <= (3 if later else 5) else word
        for later, word in enumerate(name.split("-"))
    )


def _title(name: str) -> str:
    return "All together" if name == TOGETHER else survey_title(name)


class ForecastViews(Forecasts):
    """Forecasts, with what a result shows of them."""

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
        if "observed/forecast_known" not in self.data:
            return []
        return [
            f"The forecast is of satellites brighter than M_V = {self.forecast_grid.m_v[-1]:g},"
            f" beyond the {self.n_known} in the catalogue. Any found since are among them."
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
            low, high, median = (
                np.array(rows[c]) for c in (f"{by}_from", f"{by}_to", "new_median")
            )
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
