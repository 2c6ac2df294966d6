"""A finished MDF fit."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.captions import stamp_text
from hpcmdf.core.counts import is_counted, percentiles, with_interval
from hpcmdf.core.result import Result, Section
from hpcmdf.core.work import unpack_json
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.relation import log_luminosity
from hpcmdf.mdf.views import cautions, plots
from hpcmdf.mdf.views.section import fit_section

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes

PERCENTS = {"p01": 1, "p16": 16, "median": 50, "p84": 84, "p99": 99}

MOVED = 0.15
"""A gap between two cumulative distributions that is well above the noise of converged draws."""

DEASON = "Deason, Koposov et al. (2023), MNRAS 520, 6091"


class MdfFit(Result):
    """How many galaxies of each luminosity made a sample of stars."""

    kind = "mdf"

    def n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """Equally weighted posterior draws of N(<M_V), the main progenitor included."""
        return self.posterior.n_brighter_than(m_v)

    @property
    def posterior(self) -> Progenitors:
        """Read afresh each time, so that a sweep of thousands of fits stays small in memory."""
        return Progenitors(*map(self.array, ("bin_edges", "counts", "main_m_v")))

    @property
    def prior(self) -> Progenitors:
        """What the host's light alone allows."""
        return Progenitors(*map(self.array, ("bin_edges", "prior_counts", "prior_main_m_v")))

    @property
    def log_evidence(self) -> float:
        return self._number("log_evidence")

    @property
    def log_evidence_err(self) -> float:
        return self._number("log_evidence_err")

    @property
    def predictive_p(self) -> float:
        """The chance that the fitted model gives a histogram as discrepant as the stars'."""
        return self._number("predictive_p")

    @property
    def n_stars(self) -> int:
        return int(self._number("n_stars"))

    @property
    def n_effective(self) -> float:
        """The sample size that the stars' weights imply."""
        return self._number("n_effective")

    @property
    def total_luminosity(self) -> np.ndarray:
        """Posterior draws of all progenitors' light, in Lsun."""
        return self.posterior.luminosity()

    @property
    def main_luminosity(self) -> np.ndarray:
        """Posterior draws of the brightest progenitor's light, in Lsun."""
        return 10 ** log_luminosity(self.posterior.brightest_m_v())

    @property
    def one_star_m_v(self) -> float:
        """A galaxy of this M_V gives the sample one star."""
        return float(self.settings["m_v"] + 2.5 * np.log10(self.n_effective))

    @cached_property
    def faintest_constrained_m_v(self) -> float | None:
        """The centre of the faintest bin whose count the stars move from the prior, if any."""
        bins = self.posterior.differential().T, self.prior.differential().T
        for centre, posterior, prior in zip(self.posterior.centres, *bins, strict=True):
            if _largest_gap(posterior, prior) > MOVED:
                return float(centre)
        return None

    @property
    def verdict(self) -> str:
        """How well the independent replicas agree."""
        return unpack_json(self.array("verdict"))["text"]

    @cached_property
    def sample(self) -> dict[str, Any]:
        """Where the stars came from, the rows read, and the rows that each rule dropped."""
        return unpack_json(self.array("sample"))

    @property
    def is_mock(self) -> bool:
        return bool(self.sample["mock"])

    @property
    def has_truth(self) -> bool:
        return "true_m_v" in self.data

    def true_n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """N(<M_V) of the galaxies that a mock or a simulated halo was made from."""
        return self.array("true_number") @ is_counted(self.array("true_m_v"), m_v)

    def array(self, name: str) -> np.ndarray:
        return np.asarray(self.data[name][()])

    def answer(self) -> str:
        posterior = self.posterior
        counts = " and ".join(
            f"{with_interval(posterior.n_brighter_than(m_v))} brighter than M_V = {m_v:g}"
            for m_v in self._headline_magnitudes()
        )
        brightest = posterior.brightest_m_v()
        in_a_bin = "is in the bin at" if np.median(brightest) in posterior.centres else "has"
        text = (
            f"{stamp_text(self)}Galaxies that made these {self.n_stars:,} stars, with 68% ranges: "
            f"{counts}. The brightest {in_a_bin} M_V = {with_interval(brightest, '.1f')}."
        )
        if self.one_star_m_v < posterior.bin_edges[0]:
            text += (
                f" A galaxy fainter than {self.one_star_m_v:.1f} gives the sample less than one "
                "star, so counts there are upper limits that the prior fills in."
            )
        return text

    def _headline_magnitudes(self) -> list[float]:
        """Where a galaxy has about 1% of the host's light, and the faint end of the bins."""
        faint, bright = self.array("bin_edges")[[0, -2]]
        hundredth = np.clip(round(self.settings["m_v"] + 5), bright, faint)
        return sorted({float(hundredth) + 0.0, float(faint) + 0.0})  # Adding 0 turns -0 into 0.

    def stamps(self) -> list[str]:
        return ["mock"] * self.is_mock + super().stamps()

    def cautions(self) -> list[str]:
        return cautions.of_fit(self)

    def row(self) -> dict[str, float | str | bool]:
        posterior, magnitudes = self.posterior, self._headline_magnitudes()
        row: dict[str, float | str | bool] = {"n_stars": self.n_stars}
        for name, m_v in (("bright", magnitudes[0]), ("all", magnitudes[-1])):
            low, median, high = percentiles(posterior.n_brighter_than(m_v)).tolist()
            row[f"m_v_{name}"] = m_v
            row |= {f"n_{name}": median, f"n_{name}_p16": low, f"n_{name}_p84": high}
        return row | {
            "main_m_v": float(np.median(posterior.brightest_m_v())),
            "log_evidence": self.log_evidence,
            "log_evidence_err": self.log_evidence_err,
            "predictive_p": self.predictive_p,
            "converged": self.converged,
            "mock": self.is_mock,
        }

    def table(self) -> Table:
        """From bright to faint: N(<m_v), the count in the bin that ends at m_v, and the prior."""
        from astropy.table import Table

        table = Table({"m_v": self.posterior.bin_edges[:-1] + 0.0}, units={"m_v": "mag"})
        for prefix, draws, names in (
            ("", self.posterior.cumulative(), PERCENTS),
            ("bin_", self.posterior.differential(), PERCENTS),
            ("prior_", self.prior.cumulative(), ("p16", "median", "p84")),
        ):
            for name in names:
                table[prefix + name] = percentiles(draws, PERCENTS[name])
        if self.has_truth:
            table["true"] = self.true_n_brighter_than(table["m_v"])
        table.meta["caption"] = (
            f"{stamp_text(self)}Percentiles of the number of galaxies brighter than m_v, of "
            "the number in the magnitude that ends at m_v (bin_), and of the first under the prior."
        )
        table.meta.update(converged=self.converged, mock=self.is_mock)
        table.reverse()
        return table

    def plot(self, ax: Axes | None = None) -> Axes:
        """Cumulative counts, as in Figure 3 of Deason et al."""
        return plots.cumulative(self, ax)

    def plot_differential(self, ax: Axes | None = None) -> Axes:
        """Counts in each bin, as in Figure 2 of Deason et al."""
        return plots.differential(self, ax)

    def plot_mdf(self, ax: Axes | None = None) -> Axes:
        """The fitted MDF over the stars' histogram."""
        return plots.fitted_mdf(self, ax)

    def section(self) -> Section:
        return fit_section(self)

    def citations(self) -> list[str]:
        return [DEASON, "Speagle (2020) and Koposov et al. (2022), for dynesty"]

    @classmethod
    def compare(cls, cases: Sequence[tuple[Mapping[str, Any], Self]]) -> Section:
        from hpcmdf.mdf.views.comparison import compare

        return compare(cases)

    def _number(self, name: str) -> float:
        return float(self.array(name).item())


def _largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance between two samples."""
    values = np.union1d(first, second)
    below = [np.searchsorted(np.sort(x), values, side="right") / len(x) for x in (first, second)]
    return float(np.abs(below[0] - below[1]).max())
