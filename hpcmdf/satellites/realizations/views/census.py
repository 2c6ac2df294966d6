"""The result of a census as users meet it: its counts, with words, tables and figures."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from hpcmdf.core.result import Section
from hpcmdf.core.work import unpack_json
from hpcmdf.plotting import axes_or_new
from hpcmdf.satellites import paper
from hpcmdf.satellites.forecast.views import ForecastViews
from hpcmdf.satellites.realizations.result import CensusCounts
from hpcmdf.satellites.realizations.views import plots, sections, tables, wording

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes


class Census(CensusCounts, ForecastViews):
    """The Milky Way's satellite luminosity function, by the method of Newton et al. (2018).

    `hpcmdf.count_satellites` and `hpcmdf.load` return it. Print it to see the answer and the
    cautions that go with it.
    """

    def answer(self) -> str:
        return f"{wording.answer(self)}{self.forecast_sentence()} Ranges are 68% intervals."

    def cautions(self) -> list[str]:
        return [*wording.cautions(self), *self.forecast_cautions()]

    def stamps(self) -> list[str]:
        return ["profile rejected"] * self.profile_is_rejected + [
            "synthetic hosts"
        ] * self.synthetic

    def row(self) -> dict[str, float | str | bool]:
        low, median, high = map(float, self.total)
        return {
            "m_v": self.limit,
            "n_median": median,
            "n_p16": low,
            "n_p84": high,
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
        return tables.luminosity_table(self)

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
        return tables.host_table(self, self.limit if m_v is None else m_v)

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
        return sections.census_section(self, self.forecast_section())

    @classmethod
    def compare(cls, cases: Sequence[tuple[Mapping[str, Any], Self]]) -> Section:
        return sections.sweep_section(cases)

    def citations(self) -> list[str]:
        cited = [paper.CITATION]
        if self.settings["method"] == "tollerud":
            cited.append(paper.TOLLERUD_CITATION)
        if self.of_hosts("depleted").any():
            cited.append("Sawala et al. (2017), MNRAS 467, 4383")
        if "observed/citations" in self.data:
            cited += unpack_json(self.data["observed/citations"])
        return list(dict.fromkeys(cited))
