"""The built-in surveys, Python functions as responses, and the settings of a survey."""

import numpy as np
import pytest
from astropy.table import Table

import hpcmdf
from hpcmdf.core.settings import validate
from hpcmdf.errors import InputError
from hpcmdf.satellites.surveys.responses import Response
from hpcmdf.satellites.surveys.sky import unit_vectors
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, Coverage, Survey, regions

TABLES = {
    "des-y6": ("desy6", "des"),
    "delve-dr3": ("delvedr3", "delve"),
    "ps1": ("ps1", "ps1"),
    "des-y3": ("desy3", "des"),
    "lsst-ideal": ("lsst_ideal", "lsst"),
    "lsst-measured": ("lsst_meas", "lsst"),
    "lsst-corrected": ("lsst_corr", "lsst"),
}


def coverage_of(survey):
    return Coverage(Survey.model_validate(survey))


@pytest.mark.parametrize("name", TABLES)
def test_a_built_in_survey_follows_its_published_classifier(public_data, name):
    response, footprint = TABLES[name]
    files = {
        "response": {"file": public_data / f"selection/{response}.csv"},
        "footprint": public_data / f"selection/footprint_{footprint}.fits.gz",
    }
    ours, theirs = coverage_of(name), coverage_of({"name": name} | files)
    rng = np.random.default_rng(0)
    satellites = rng.uniform(-8, 0, 5000), 20 * 15 ** rng.random(5000), 15 * 20 ** rng.random(5000)
    error = ours.efficiency(*satellites) - theirs.efficiency(*satellites)
    assert abs(error.mean()) < 0.01 and error.std() < 0.07
    assert ours.area == pytest.approx(theirs.area, rel=0.025)
    assert ours.covered[theirs.covered].mean() > 0.9


def test_the_delve_census_covers_its_published_area_once():
    coverages = [coverage_of(name) for name in DELVE_CENSUS]
    assert sum(coverage.area for coverage in coverages) == pytest.approx(27_700, rel=0.02)
    assert regions(coverages)[0].sum(axis=1).max() == 1


def test_lsst_misses_diffuse_satellites_and_the_galactic_plane():
    lsst = coverage_of("lsst")
    compact, diffuse = lsst.efficiency(np.array(-3.0), np.array(100.0), np.array([30, 1000]))
    assert compact > 0.9 > 0.2 > diffuse
    assert lsst.covers(unit_vectors([40, 266], [-34, -29])).tolist() == [True, False]
    assert "Tsiane" in lsst.survey.citations[0]


def test_a_footprint_picks_values_from_a_map(tmp_path):
    values = np.arange(12 * 8**2) % 8
    Table({"T": values}, meta={"ORDERING": "NESTED", "NSIDE": 8}).write(tmp_path / "map.fits")
    footprint = {"file": tmp_path / "map.fits", "values": [1, 5]}
    assert coverage_of({"name": "des-y6", "footprint": footprint}).area == pytest.approx(41253 / 4)


def test_a_cone_is_placed_once_the_user_gives_its_centre():
    assert not Survey.model_validate("sdss").placed
    placed = Survey(name="sdss", ra=180, dec=30)
    assert placed.placed and Survey(**placed.model_dump()).placed
    assert not Survey(**Survey(name="sdss").model_dump()).placed


def test_a_function_gives_what_its_formula_does_even_on_workers(tmp_path):
    formula = {"a": 0.187, "b": 1.58, "edge": 0.5}
    efficiency, _ = Response(**formula).efficiency()
    by_function, by_formula = (
        hpcmdf.count_satellites(
            surveys={"name": "sdss", "response": response}, pointings=100, **more
        )
        for response, more in [(lambda m, d, s: efficiency(m, d, s), {"workers": 2}), (formula, {})]
    )
    assert by_function.row()["n_median"] == pytest.approx(by_formula.row()["n_median"], rel=0.02)
    by_function.save(tmp_path / "census.h5")
    assert hpcmdf.load(tmp_path / "census.h5")["satellites"].row() == by_function.row()


@pytest.mark.parametrize(
    ("survey", "message"),
    [
        ({"name": "ps1", "response": "des-y7"}, "Did you mean"),
        ({"name": "ps1", "response": lambda m_v, distance, size: m_v}, "not a chance from 0 to 1"),
        ({"name": "ps1", "response": lambda m_v: 1}, "three arrays"),
        ({"name": "ps1", "response": lambda m, d, s: 1 if m < 0 else 0}, "numpy.vectorize"),
        ({"name": "ps1", "response": {"function": "my.function"}}, "only in Python"),
        ({"name": "ps1", "response": {"published": "ps1", "edge": 0.5}}, "go only with"),
        ({"name": "ps1", "ra": 0, "dec": 0}, "takes no area, ra or dec"),
    ],
)
def test_bad_surveys_are_explained(survey, message):
    with pytest.raises(InputError, match=message):
        validate(Survey, survey)
