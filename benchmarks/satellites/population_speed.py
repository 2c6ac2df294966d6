"""The time of a converged fit of the DELVE census, beside that of a fit of Fornax."""

import os
from pathlib import Path

import hpcmdf
from benchmarks.timing import Ratio, seconds


def ratios():
    if not os.environ.get("HPCMDF_DATA"):
        return
    data = Path(os.environ["HPCMDF_DATA"])
    stars = {
        "file": data / "metallicities/kirby2010.mrt",
        "feh": "[Fe/H]",
        "feh_err": "e_[Fe/H]",
        "where": {"dSph": "For"},
    }

    def population():
        assert hpcmdf.fit_population(data / "satellites/delve_census_galaxies.csv").converged

    def fornax():
        assert hpcmdf.fit_mdf(stars, m_v=-13.4).converged

    # The first of the three calls compiles or loads the kernels.
    times = seconds(population, 3), seconds(fornax, 3)
    yield Ratio("A population fit of the DELVE census, over a fit of Fornax", *times, at_most=2)
