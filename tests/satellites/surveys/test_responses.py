"""What surveys can see, and the settings that describe them."""

import itertools

import numpy as np
import pytest
from astropy.table import Table

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites.surveys.responses import Response

SIZES = {"median": "130 pc", "slope": -0.17, "scatter": 0.25}
W09 = {"a": 0.187, "b": 1.58}


def percentiles(**settings):
    counts = hpcmdf.count_satellites(**settings).n_brighter_than([-4, -2, 0])
    return np.percentile(counts, [16, 50, 84], axis=0)


def test_a_response_that_ignores_size_gives_equation_3():
    surveys = [{"name": "sdss", "response": W09 | {"size_slope": 0}}, "des"]
    assert percentiles(surveys=surveys, sizes=SIZES) == pytest.approx(percentiles(), rel=0.015)


def test_two_identical_soft_surveys_count_as_one():
    soft = {"name": "sdss", "response": W09 | {"edge": 0.8}}
    assert np.array_equal(percentiles(surveys=[soft, soft]), percentiles(surveys=soft))


def test_a_more_diffuse_population_is_more_numerous_and_is_named():
    survey = {"name": "sdss", "response": W09 | {"size_slope": 0.5}}
    compact, diffuse = (
        hpcmdf.count_satellites(surveys=survey, sizes=SIZES | {"median": size}, pointings=100)
        for size in (100, 400)
    )
    assert diffuse.row()["n_median"] > 1.5 * compact.row()["n_median"]
    assert any("size / 400 pc" in caution for caution in diffuse.cautions())


@pytest.mark.parametrize("by_size", [False, True])
def test_a_table_of_detection_gives_what_its_formula_does(tmp_path, by_size):
    formula = W09 | {"edge": 0.5} | ({"size_slope": 0.3} if by_size else {})
    axes = [np.linspace(-9, 1, 21), np.geomspace(3, 320, 40), np.geomspace(1, 3000, 12)]
    rows = np.array(list(itertools.product(*axes if by_size else (*axes[:2], [100]))))
    table = Table(np.random.default_rng(0).permutation(rows), names=["M_V", "distance", "size"])
    table["probability"] = Response(**formula).efficiency()[0](*table.columns.values())
    if not by_size:
        del table["size"]
    table.write(tmp_path / "response.csv")
    tabulated, exact = (
        percentiles(surveys={"name": "sdss", "response": response}, sizes=SIZES)
        for response in ({"file": tmp_path / "response.csv"}, formula)
    )
    assert tabulated == pytest.approx(exact, rel=0.03)
    table[1:].write(tmp_path / "response.csv", overwrite=True)
    with pytest.raises(InputError, match="one row for each combination"):
        percentiles(surveys={"name": "sdss", "response": {"file": tmp_path / "response.csv"}})


def test_thresholds_are_interpolated_in_log_distance():
    rows = [{"distance": d, "a0": 10, "m_v0": 1, "log_r0": r} for d, r in [(100, 5), (1, 3)]]
    efficiency, _ = Response(thresholds=rows).efficiency()
    seen = efficiency(np.array([-4, -4, 2]), np.array(10), np.array([99, 101, 1]))
    assert list(seen) == [1, 0, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"surveys": "sdds"}, "Did you mean 'sdss'"),
        ({"surveys": {"name": "sdss", "response": "W08"}}, "no response is named"),
        ({"surveys": {"name": "hsc", "response": "J16"}}, "an area or a footprint"),
        ({"surveys": ["sdss", {"name": "hsc", "area": 9, "response": "J16"}]}, "ra and dec"),
        ({"surveys": {"name": "sdss", "response": {"a": 0.2}}}, "just one of"),
        ({"surveys": {"name": "sdss", "response": W09 | {"size_slope": 1}}}, "depends on size"),
        ({"surveys": {"name": "sdss", "footprint": "absent.fits"}}, "no file"),
        ({"surveys": []}, "surveys"),
        ({"v_peak": 20}, "other cuts need `hosts`"),
        ({"forecast": "lsst", "method": "tollerud"}, "needs method: newton"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        hpcmdf.count_satellites(**settings)
