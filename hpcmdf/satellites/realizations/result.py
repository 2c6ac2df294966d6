"""The result of a census."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hpcmdf.core.result import Result, Section
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.profile import Einasto
from hpcmdf.satellites.realizations import radial
from hpcmdf.satellites.realizations.curves import Curves
from hpcmdf.satellites.realizations.power_law import BrokenPowerLaw
from hpcmdf.satellites.views import cautions

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

_SAMPLE = 60_000


def _with_interval(percentiles: np.ndarray) -> str:
    low, median, high = percentiles
    return f"{median:.0f} (68%: {low:.0f} to {high:.0f})"


class Census(Result):
    """The Milky Way's satellite luminosity function, once for each realization."""

    kind = "satellites"

    def observed(self, name: str) -> np.ndarray:
        """An array about the known satellites or the surveys, such as "m_v"."""
        return self.data[f"observed/{name}"][()]

    def of_hosts(self, name: str) -> np.ndarray:
        """An array about the hosts, such as "r200"."""
        return self.data[f"hosts/{name}"][()]

    @cached_property
    def curves(self) -> Curves:
        m_v, classical = self.observed("m_v").round(6), self.observed("classical")
        brightest, faintest, _ = self.observed("limits")
        fixed = np.array([[brightest, *m_v[~classical], faintest]], np.float32)
        drawn = self.data.get("drawn_m_v", fixed)
        return Curves(self.data["counts"], drawn, m_v[classical].astype(np.float32))

    @cached_property
    def sample(self) -> Curves:
        """Enough evenly spaced realizations for a figure."""
        return self.curves.thinned(_SAMPLE)

    @property
    def synthetic(self) -> bool:
        return not self.settings["hosts"]

    @property
    def limit(self) -> float:
        """The magnitude of the headline count: 0, unless the census ends before that."""
        return min(0.0, self.settings["faintest"])

    @property
    def host_names(self) -> list[str]:
        return [name.decode() for name in self.of_hosts("name")]

    @property
    def host(self) -> np.ndarray:
        """The number of each realization's host."""
        return np.repeat(self.data["block_host"][()].astype(np.int32), self.data["block_size"][()])

    @property
    def ran_out(self) -> float:
        """The fraction of realizations that needed more tracers than their host has."""
        return float(self.data["block_ran_out"][()].sum() / len(self.curves))

    def n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """The number of satellites at least this bright, in each realization.

        For several magnitudes, each has a column.
        """
        m_v = np.asarray(m_v, float)
        if np.isnan(m_v).any():
            raise InputError("m_v must be a magnitude, not NaN.")
        if np.max(m_v) > self.settings["faintest"] + 1e-6:
            warnings.warn(
                f"The census ends at M_V = {self.settings['faintest']:g}, so this is the count"
                " there. To go further, set `faintest`.",
                stacklevel=2,
            )
        values = self.curves.at(m_v)
        return values.T if np.ndim(m_v) else values[0]

    def n_between(self, brightest: float, faintest: float) -> np.ndarray:
        """The number with brightest < M_V <= faintest, in each realization."""
        brightest, faintest = sorted([brightest, faintest])
        return self.n_brighter_than(faintest) - self.n_brighter_than(brightest)

    def n_new(self) -> np.ndarray:
        """The number that the planned survey sees and the others did not, in each realization."""
        if "new" not in self.data:
            raise InputError("This census has no forecast. Run it with, say, forecast='lsst'.")
        return self.data["new"][()].astype(int)

    def n_observed(self, m_v: np.ndarray) -> np.ndarray:
        """How many of the known satellites that went in are at least this bright."""
        inside = self.observed("distance") <= self.settings["outer_radius"]
        return np.searchsorted(self.observed("m_v")[inside].round(6), np.round(m_v, 6), "right")

    def profiles(self) -> list[Einasto]:
        """Each host's fitted Einasto profile."""
        return [Einasto(*map(float, row)) for row in self.of_hosts("einasto")]

    @cached_property
    def _total(self) -> np.ndarray:
        return self.curves.percentiles(np.array([self.limit]), [16, 50, 84])[0]

    @cached_property
    def _new(self) -> np.ndarray:
        return np.percentile(self.n_new(), [16, 50, 84])

    def answer(self) -> str:
        hosts = len(self.of_hosts("own"))
        kind = ("synthetic host" if self.synthetic else "host") + "s" * (hosts > 1)
        text = (
            f"The Milky Way has {_with_interval(self._total)} satellites brighter than"
            f" M_V = {self.limit:g} within {self.settings['outer_radius']:g} kpc, from"
            f" {self.survey_names} and {hosts:,} {kind}."
        )
        if planned := self.settings["forecast"]:
            text += f" {_title(planned['name'])} would add {_with_interval(self._new)}."
        return text

    @property
    def survey_names(self) -> str:
        return " + ".join(_title(survey["name"]) for survey in self.settings["surveys"])

    def cautions(self) -> list[str]:
        return [*cautions.about_hosts(self), *cautions.about_surveys(self)]

    def stamps(self) -> list[str]:
        return ["synthetic hosts"] if self.synthetic else []

    def row(self) -> dict[str, float | str | bool]:
        low, median, high = map(float, self._total)
        row: dict[str, float | str | bool] = {
            "m_v": self.limit,
            "n_median": median,
            "n_p16": low,
            "n_p84": high,
            "hosts": len(self.of_hosts("own")),
            "synthetic": self.synthetic,
            "ran_out": self.ran_out,
        }
        if self.settings["forecast"]:
            low, median, high = map(float, self._new)
            row |= {"new_median": median, "new_p16": low, "new_p84": high}
        return row

    def table(self) -> Table:
        """As the paper's Table 5."""
        from hpcmdf.satellites.realizations.summaries import luminosity_table

        return luminosity_table(self)

    def by_host(self, m_v: float | None = None) -> Table:
        """Each host's count, with its tracers and fitted profile."""
        from hpcmdf.satellites.realizations.summaries import host_table

        return host_table(self, self.limit if m_v is None else m_v)

    def n_by_apparent_magnitude(
        self, apparent: ArrayLike, m_v: tuple[float, float] = paper.ULTRAFAINT
    ) -> np.ndarray:
        """Dwarfs in a range of M_V that are brighter than each of these rising apparent magnitudes.

        There is a row for each of up to 2,000 realizations.
        """
        return radial.apparent_counts(self, m_v, np.atleast_1d(apparent))

    def broken_power_law(self) -> BrokenPowerLaw:
        """The form of equation 10, fitted to the median."""
        return BrokenPowerLaw.fit(self.sample, self.settings["complete_to"], self.limit)

    def plot(self, ax: Axes | None = None) -> Axes:
        from hpcmdf.plotting import axes_or_new
        from hpcmdf.satellites.views.plots import luminosity_function

        return luminosity_function(self, axes_or_new(ax))

    def section(self) -> Section:
        from hpcmdf.satellites.views.sections import census_section

        return census_section(self)

    @classmethod
    def compare(cls, cases: Sequence[tuple[Mapping[str, Any], Self]]) -> Section:
        from hpcmdf.satellites.views.sections import sweep_section

        return sweep_section(cases)

    def citations(self) -> list[str]:
        cited = [paper.CITATION]
        if self.settings["method"] == "tollerud":
            cited.append(paper.TOLLERUD_CITATION)
        if self.of_hosts("depleted").any():
            cited.append("Sawala et al. (2017), MNRAS 467, 4383")
        return cited


def _title(name: str) -> str:
    return name.upper() if name.islower() and len(name) <= 5 else name
