"""Mock skies, and the scores of the estimators on them."""

import numpy as np
import pytest

from hpcmdf.api import compute
from hpcmdf.satellites.realizations.kernel import estimators

from ..figures import stamps_of


def test_mocks_are_scored_and_more_mocks_extend_fewer():
    few, more = (compute("census-mocks", {"mocks": n, "pointings": 20}) for n in (13, 60))
    assert np.array_equal(more.data["newton"][:13], few.data["newton"])
    row, scores = more.row(), more.table()[-1]
    assert scores["true"] == pytest.approx(124, rel=0.04)
    assert row["newton_coverage"] > row["tollerud_coverage"]
    assert abs(row["newton_bias"]) < 0.25
    assert list(stamps_of(more.section())) == ["mock · synthetic hosts"] * 2


def test_a_census_and_its_mocks_share_one_compilation_of_each_estimator():
    compute("census-mocks", {"mocks": 1, "pointings": 5})
    for method in ("newton", "tollerud"):
        compute("satellites", {"method": method, "pointings": 1})
    for kernel in (estimators.newton, estimators.tollerud):
        # Other tests may have had over eight surveys, whose map of the sky has a wider type.
        assert len({host for host, *_ in kernel.signatures}) == 1


@pytest.mark.slow
def test_coverage_is_near_nominal_with_footprints_and_sizes(public_data):
    files = {"sdss": "P-SDSS9-r.fits", "des": "des-round19-poly.txt"}
    response = {"a": 0.27, "b": 1.9, "size_slope": 0.4}
    surveys = [
        {"name": name, "footprint": public_data / "footprints" / file, "response": response}
        for name, file in files.items()
    ]
    sizes = {"median": 130, "slope": -0.17, "scatter": 0.25}
    settings = {"surveys": surveys, "sizes": sizes, "mocks": 500, "pointings": 50}
    row = compute("census-mocks", settings).row()
    assert row["newton_coverage"] == pytest.approx(0.68, abs=0.07)
    assert abs(row["newton_bias"]) < 0.12
