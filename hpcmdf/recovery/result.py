"""A finished recovery test."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hpcmdf.core.captions import stamp_text
from hpcmdf.core.names import natural_order
from hpcmdf.core.result import Result, Section, Stored
from hpcmdf.core.work import Arrays, unpack_json
from hpcmdf.mdf.relation import Relation
from hpcmdf.mdf.result import MdfFit
from hpcmdf.mdf.views import cautions
from hpcmdf.recovery import plots
from hpcmdf.recovery.scores import LEVELS, PERCENTS, Scores
from hpcmdf.recovery.section import marked_table, suite_section

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes

NAMED = 5
"""A caution names this many haloes at most."""


class _Group(Mapping[str, Stored]):
    """One halo's part of a suite's arrays, which are still read only when asked for."""

    def __init__(self, suite: Mapping[str, Stored], halo: str, names: Sequence[str]) -> None:
        self._suite = suite
        self._paths = {name: f"{halo}/{name}" for name in names}

    def __getitem__(self, name: str) -> Stored:
        return self._suite[self._paths[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


class Recovery(Result):
    """How well the MDF fit recovers the known progenitors of a suite of haloes."""

    kind = "recovery"

    @cached_property
    def fits(self) -> dict[str, MdfFit]:
        """Each halo's fit, by the halo's name."""
        names: dict[str, list[str]] = {}
        for path in self.data:
            halo, _, name = path.rpartition("/")
            names.setdefault(halo, []).append(name)
        fits = {}
        for halo in sorted(filter(None, names), key=natural_order):
            data = _Group(self.data, halo, names[halo])
            fits[halo] = MdfFit(unpack_json(data["fit_settings"][()]), data, self.seed)
        return fits

    @cached_property
    def scores(self) -> Scores:
        fits = list(self.fits.values())
        true, early, limits = (
            np.array([fit.array(f"score_{name}") for fit in fits])
            for name in ("true", "true_early", "percentiles")
        )
        by_percent = dict(zip(PERCENTS, limits.swapaxes(0, 1), strict=True))
        return Scores(fits[0].array("bin_edges")[:-1], true, early, by_percent)

    @property
    def relation(self) -> Relation:
        """The relation that the fits used, whether calibrated or given."""
        return Relation.model_construct(**next(iter(self.fits.values())).settings["relation"])

    @property
    def is_mock(self) -> bool:
        return any(fit.is_mock for fit in self.fits.values())

    def stamps(self) -> list[str]:
        return ["mock"] * self.is_mock + super().stamps()

    def answer(self) -> str:
        row = self.row()
        shares = ", ".join(f"{row[f'inside_{level}']:.2f}" for level in LEVELS)
        low, median, high = self.scores.ratio_percentiles()
        return (
            f"{stamp_text(self)}In the median of {len(self.fits)} haloes, the true N(<M_V) is "
            f"inside the 68, 90 and 98% intervals in {shares} of the bins. "
            f"Estimated over true counts: {median:.2f} +{high - median:.2f} -{median - low:.2f}."
        )

    def cautions(self) -> list[str]:
        found = [
            self._about(lambda fit: not fit.converged, "Not converged, but in the scores"),
            "These haloes are mocks, not a simulation." if self.is_mock else None,
            self._about(cautions.poor_fit, "The model does not describe the stars"),
            self._about(cautions.at_ceiling, "A bin's count presses on the prior's ceiling"),
        ]
        return [text for text in found if text]

    def row(self) -> dict[str, float | str | bool]:
        shares = {f"inside_{n}": float(np.median(self.scores.shares_inside(n))) for n in LEVELS}
        low, median, high = self.scores.ratio_percentiles()
        return {
            "haloes": len(self.fits),
            **shares,
            "ratio": median,
            "ratio_p16": low,
            "ratio_p84": high,
            "converged": self.converged,
            "mock": self.is_mock,
        }

    def table(self) -> Table:
        """Estimated over true N(<m_v), across the haloes that have a progenitor that bright."""
        rows = [
            (m_v, np.isfinite(ratios).sum(), *np.nanpercentile(ratios, (16, 50, 84)))
            for m_v, ratios in zip(self.scores.m_v, self.scores.ratios().T, strict=True)
            if np.isfinite(ratios).any()
        ]
        names = ("m_v", "haloes", "p16", "median", "p84")
        caption = "Percentiles, over the haloes, of the estimated over the true N(<m_v)."
        return marked_table(self, rows[::-1], names, caption)

    def halo_table(self) -> Table:
        shares = np.transpose([self.scores.shares_inside(level) for level in LEVELS])
        rows = [
            (name, fit.settings["m_v"], fit.n_stars, true[0], median[0], *share, fit.converged)
            for (name, fit), true, median, share in zip(
                self.fits.items(), self.scores.true, self.scores.by_percent[50], shares, strict=True
            )
        ]
        names = ["halo", "m_v", "n_stars", "true", "estimated"]
        names += [*(f"inside_{level}" for level in LEVELS), "converged"]
        caption = "Each halo's progenitors in all bins, and its share of bins inside each interval."
        return marked_table(self, rows, names, caption)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each halo's share of bins inside the intervals, as in Figure 8 of Deason et al."""
        return plots.shares(self, ax)

    def section(self) -> Section:
        return suite_section(self)

    @property
    def calibration(self) -> Arrays:
        """The fitted relation and its errors. It is empty if a relation was given."""
        return {name: self.data[name][()] for name in self.data if "/" not in name}

    def citations(self) -> list[str]:
        auriga = ["Grand et al. (2017, 2024), for the Auriga simulations"]
        cited = next(iter(self.fits.values())).citations()
        return cited + auriga * bool(self.settings["auriga"] and not self.is_mock)

    def _about(self, applies: Callable[[MdfFit], object], text: str) -> str | None:
        names = [name for name, fit in self.fits.items() if applies(fit)]
        listed = ", ".join(names[:NAMED]) + (", ..." if len(names) > NAMED else "")
        return f"{text}: {len(names)} of {len(self.fits)} haloes ({listed})." if names else None
