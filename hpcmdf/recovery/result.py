"""The numbers of a finished recovery test: each halo's fit, and how it compares with the truth.

Each halo's arrays are in an HDF5 group of their own. `views.Recovery` adds tables and figures.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from hpcmdf.core.counts import is_counted, percentiles
from hpcmdf.core.names import natural_order
from hpcmdf.core.result import Result, Stored
from hpcmdf.core.scoring import PERCENTS, Scores
from hpcmdf.core.work import Arrays, Dataset, unpack_json
from hpcmdf.mdf.datasets import DATASETS as OF_A_FIT
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.relation import Relation
from hpcmdf.mdf.views.fit import MdfFit

LEVELS = (68, 90, 98)
"""The intervals that are scored, in percent."""

DATASETS = {
    **OF_A_FIT,
    "calibration": Dataset("dex", "intercept, slope, scatter, width and width_slope"),
    "calibration_err": Dataset("dex", "their standard errors"),
    "calibration_galaxies": Dataset("galaxies", "progenitors that the calibration used"),
    "fit_settings": Dataset("text", "JSON: the settings of this halo's fit"),
    "halo_m_v": Dataset("mag", "M_V of all stripped accreted stars, at any radius"),
    "progenitor_id": Dataset("1", "(progenitor): its label in the simulation"),
    "progenitor_m_v": Dataset("mag", "(progenitor): M_V of all its particles"),
    "progenitor_lookback": Dataset("Gyr", "(progenitor): when it was accreted; NaN if not known"),
    "progenitor_inside": Dataset("1", "(progenitor): share of its light that was sampled"),
    "progenitor_particles": Dataset("particles", "(progenitor): number that its weights imply"),
    "progenitor_feh": Dataset("dex", "(progenitor): mean [Fe/H]"),
    "progenitor_width": Dataset("dex", "(progenitor): standard deviation of [Fe/H]"),
    "score_true": Dataset("galaxies", "(bin): true number brighter than its faint edge"),
    "score_true_early": Dataset("galaxies", "(bin): the same, without those accreted late"),
    "score_percentiles": Dataset(
        "galaxies",
        "(percentile, bin): the fit's 1, 5, 16, 50, 84, 95 and 99% points of that number",
    ),
}


def score(posterior: Progenitors, halo: Arrays, late: float) -> Arrays:
    """Return a halo's true counts beside its fit's percentiles.

    As in the paper, a progenitor counts if it put any star inside the radius.
    """
    edges = posterior.bin_edges[:-1]
    brighter = is_counted(halo["progenitor_m_v"], edges)
    sampled = (halo["progenitor_inside"] > 0) & brighter[:, 0]
    early = sampled & ~(halo["progenitor_lookback"] < late)  # An unknown time counts as early.
    return {
        "true_m_v": halo["progenitor_m_v"][sampled],
        "true_number": np.ones(np.count_nonzero(sampled), dtype=np.int64),
        "score_true": brighter[sampled].sum(axis=0),
        "score_true_early": brighter[early].sum(axis=0),
        "score_percentiles": percentiles(posterior.cumulative(), PERCENTS),
    }


class _HaloData(Mapping[str, Stored]):
    """One halo's part of a suite's arrays, which are still read only when asked for."""

    def __init__(self, suite: Mapping[str, Stored], paths: Mapping[str, str]) -> None:
        self._suite, self._paths = suite, paths

    def __getitem__(self, name: str) -> Stored:
        return self._suite[self._paths[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


class ScoredSuite(Result):
    """The fits of a suite of haloes, and their scores. `Recovery` adds figures and tables."""

    kind = "recovery"

    @cached_property
    def fits(self) -> dict[str, MdfFit]:
        """Each halo's fit, by the halo's name."""
        paths: dict[str, dict[str, str]] = {}
        for path in self.data:
            halo, _, name = path.rpartition("/")
            paths.setdefault(halo, {})[name] = path
        fits = {}
        for halo in sorted(filter(None, paths), key=natural_order):
            data = _HaloData(self.data, paths[halo])
            fits[halo] = MdfFit(unpack_json(data["fit_settings"][()]), data, self.seed)
        return fits

    @cached_property
    def scores(self) -> Scores:
        """The true and the estimated N(<M_V) of each halo, at each of `m_v`."""
        true, estimated = self.of_haloes("score_true"), self.of_haloes("score_percentiles")
        return Scores.of_percentiles(true, estimated)

    @property
    def m_v(self) -> np.ndarray:
        """The magnitudes that are scored: the faint edge of each bin, from faint to bright."""
        return np.arange(max(self.settings["bins"]), min(self.settings["bins"]), -1.0)

    def of_haloes(self, name: str) -> np.ndarray:
        """Return the stored array of this name from every halo, stacked along a first axis."""
        return np.array([fit.array(name) for fit in self.fits.values()])

    def ratio_percentiles(self) -> list[float]:
        """Return the 16th, 50th and 84th percentiles of estimated over true, over all bins."""
        return np.nanpercentile(self.scores.ratios(), (16, 50, 84)).tolist()

    @property
    def relation(self) -> Relation:
        """The relation that the fits used, whether calibrated or given."""
        return Relation.model_construct(**next(iter(self.fits.values())).settings["relation"])

    @property
    def is_mock(self) -> bool:
        return any(fit.is_mock for fit in self.fits.values())

    @property
    def calibration(self) -> Arrays:
        """The fitted relation and its errors. It is empty if a relation was given."""
        return {name: self.array(name) for name in self.data if "/" not in name}

    def row(self) -> dict[str, float | str | bool]:
        """Return the count ratios, and the haloes' median share of bins inside each interval."""
        shares = {f"inside_{n}": float(np.median(self.scores.shares_inside(n))) for n in LEVELS}
        low, median, high = self.ratio_percentiles()
        return {
            "haloes": len(self.fits),
            **shares,
            "ratio": median,
            "ratio_p16": low,
            "ratio_p84": high,
            "converged": self.converged,
            "mock": self.is_mock,
        }
