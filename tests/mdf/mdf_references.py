"""The cases that have independent answers, for the tests and the benchmarks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarTable

FOLDER = Path(__file__).parent / "reference"


class Case(NamedTuple):
    name: str
    tolerance: float
    settings: dict

    def stars(self, data):
        """[Fe/H], and the errors that are to be convolved."""
        if self.name == "mock-halo-21813":
            return np.load(FOLDER / "mock-halo-21813.npy"), None
        if self.name == "mock-halo-1000000":
            return np.load(data.parent / "reference" / "mock-halo.npy"), None
        folder = data / "metallicities"
        if self.name == "segue-k-giants":
            return read_stars(
                StarTable(file=folder / "segue_kgiants.txt", feh="FeH [dex]")
            ).feh, None
        kirby = {"file": folder / "kirby2010.mrt", "feh": "[Fe/H]", "feh_err": "e_[Fe/H]"}
        if self.name == "fornax":
            return read_stars(StarTable(**kirby, where={"dSph": "For"}, max_err=0.2)).feh, None
        draco = read_stars(StarTable(**kirby, where={"dSph": "Dra"}))
        return draco.feh, draco.feh_err

    def distance(self, fit):
        """The largest difference from the reference in any P(N(<M_V) <= n)."""
        rows = np.loadtxt(FOLDER / f"{self.name}.csv", delimiter=",", skiprows=1)
        return max(abs(np.mean(fit.n_brighter_than(m_v) <= n) - p) for m_v, n, p in rows)


CASES = {
    case.name: case
    for case in (
        Case("fornax", 0.06, {"model": "deason", "m_v": -13.4}),
        Case("draco-with-errors", 0.06, {"model": "deason", "m_v": -8.8}),
        Case(
            "segue-k-giants",
            0.10,
            {"model": "deason", "m_v": -17.7, "m_v_err": 0.5, "window": (-4, -0.8)},
        ),
        Case("mock-halo-21813", 0.08, {"model": "deason", "m_v": -17.9}),
        Case("mock-halo-1000000", 0.12, {"model": "deason", "m_v": -17.9}),
    )
}
