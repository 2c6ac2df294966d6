"""The compiled estimator against the plain one, and against cases that can be worked by hand."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.surveys.survey import Coverage, Survey, best_chance, regions

from .. import plain_census

HOST = plain_census.einasto_host(3000)
ALL_SKY = {"name": "all", "area": 41253, "response": {"a": 0.1, "b": -1}}


def satellite_file(folder, *rows, header="name,M_V,distance,survey"):
    path = folder / "satellites.csv"
    path.write_text("\n".join([header, *rows]))
    return path


def assert_alike(census, host, satellites, surveys):
    rng, magnitudes = np.random.default_rng(1), [-7.3, -3.9, -3, -2.7, 0]
    plain = [
        plain_census.realization(host, satellites, magnitudes, rng, surveys) for _ in range(1500)
    ]
    for ours, theirs in zip(census.n_brighter_than(magnitudes).T, np.transpose(plain), strict=True):
        assert ks_2samp(ours.round(2), theirs.round(2)).pvalue > 1e-3


def test_matches_the_plain_estimator_on_a_flattened_host():
    host = HOST * [1, 1, 0.4]
    census = hpcmdf.count_satellites([host], fill_shell=False)
    assert_alike(census, host, plain_census.paper_satellites(), plain_census.PAPER_SURVEYS)


def test_the_deeper_of_overlapping_surveys_counts():
    census = hpcmdf.count_satellites(
        [HOST], surveys=["sdss", {"name": "des", "ra": 180, "dec": 50}]
    )
    surveys = [plain_census.PAPER_SURVEYS[0], (5000, 20, paper.RESPONSES["J16"])]
    assert_alike(census, HOST, plain_census.paper_satellites(), surveys)


def test_two_identical_surveys_count_as_one():
    twin = {"name": "twin", "area": 14555, "ra": 180, "dec": 30, "response": "W09"}
    one, two = (hpcmdf.count_satellites([HOST], surveys=s) for s in ("sdss", ["sdss", twin]))
    assert np.array_equal(one.n_brighter_than(0), two.n_brighter_than(0))
    assert any("found by twin" in caution for caution in two.cautions())


@pytest.mark.parametrize("method", ["newton", "tollerud"])
def test_a_survey_that_sees_everything_adds_nothing(tmp_path, method):
    rows = ["a,-12,50,", "b,-5,50,all", "c,-3,50,all", "d,-3,60,all"]
    census = hpcmdf.count_satellites(
        [HOST],
        surveys=ALL_SKY,
        satellites=satellite_file(tmp_path, *rows),
        method=method,
        pointings=9,
    )
    counts = census.n_brighter_than([-13, -12, -8.8, -5, -4, -3, 0.2])
    assert counts == pytest.approx(np.tile([0, 1, 1, 2, np.sqrt(6), 4, 4], (54, 1)))


def test_one_satellite_in_a_tenth_of_the_sky(tmp_path):
    """The first tracer seen is the 10th on average, and half of the 9 before the next are taken."""
    survey = ALL_SKY | {"area": 4125.3}
    satellites = satellite_file(tmp_path, "b,-5,50,all")
    census = hpcmdf.count_satellites(surveys=survey, satellites=satellites, isotropic=True)
    assert census.n_brighter_than(-5).mean() == pytest.approx(14.5, rel=0.02)
    assert census.n_brighter_than(-6).max() == 0


def test_chances_of_the_lmc_and_of_being_a_galaxy_are_drawn(tmp_path):
    header = "name,M_V,distance,survey,p_lmc,p_galaxy"
    satellites = satellite_file(tmp_path, "a,-9,50,,,", "b,-5,50,all,1,0.3", header=header)
    census = hpcmdf.count_satellites(surveys=ALL_SKY, satellites=satellites)
    assert census.n_brighter_than(0.2).mean() == pytest.approx(1.3, abs=0.01)


def test_errors_in_magnitude_and_distance_are_drawn(tmp_path):
    header = "name,M_V,distance,survey,M_V_err,distance_err"
    rows = ["a,-9,50,,3,", "b,-5,50,all,0.3,9.21", "c,-1,310,all,,10.17"]
    satellites = satellite_file(tmp_path, *rows, header=header)
    census = hpcmdf.count_satellites(surveys=ALL_SKY, satellites=satellites)
    # b's error is 0.5 with that of its distance modulus, and c is one sigma beyond the radius.
    assert np.mean(census.n_brighter_than(-4.5) >= 2) == pytest.approx(0.841, abs=0.01)
    assert census.n_brighter_than(0.2).mean() == pytest.approx(2.159, abs=0.01)
    fixed = hpcmdf.count_satellites(
        surveys=ALL_SKY, satellites={"file": satellites, "draw_errors": False}, pointings=9
    )
    assert set(fixed.n_brighter_than(0.2)) == {2}


def test_counts_too_large_for_two_bytes_are_kept(tmp_path):
    pencil = ALL_SKY | {"area": 1}
    satellites = satellite_file(tmp_path, "b,-5,50,all")
    census = hpcmdf.count_satellites([HOST], surveys=pencil, satellites=satellites, pointings=10)
    assert census.n_brighter_than(-5).max() > 2**16
    assert census.n_brighter_than(-5).mean() == pytest.approx(1.5 * 41253, rel=0.4)


def test_a_sequence_that_overflows_is_replaced_by_a_longer_one(tmp_path):
    faint = ALL_SKY | {
        "response": {"thresholds": [{"distance": 50, "a0": 1, "m_v0": 9, "log_r0": 2}]}
    }
    census = hpcmdf.count_satellites(
        [plain_census.einasto_host(30_000)],
        surveys=faint,
        sizes={"median": 10**1.9, "slope": 0, "scatter": 0.3},
        satellites=satellite_file(tmp_path, "b,-1,50,all"),
        method="tollerud",
        pointings=2,
    )
    assert census.n_brighter_than(0) == pytest.approx(2, rel=0.05)


def test_blind_surveys_are_refused_at_once():
    with pytest.raises(InputError, match="no useful bound"):
        hpcmdf.count_satellites(surveys={"name": "sdss", "response": {"a": 0.2, "b": 4}})


def test_the_seed_decides_the_numbers():
    first, again, other = (
        hpcmdf.count_satellites(pointings=20, seed=seed).n_brighter_than(0) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def _missing_the_brightest(m_v, distance, size):
    return np.exp(-distance / 150) * np.where(m_v < -6, 0.1, 0.9)


@pytest.mark.parametrize("isotropic", [False, True])
def test_overlapping_surveys_of_every_kind_see_what_a_direct_sum_gives(tmp_path, isotropic):
    """In Tollerud's estimator, a satellite stands for one over the fraction that is seen."""
    soft = {"a": 0.2, "b": 1.7, "edge": 0.9}
    surveys = [
        {"name": "all", "outline": "ps1-all", "response": _missing_the_brightest},
        {"name": "beside", "outline": "des", "response": soft},
        {"name": "across", "outline": "lsst", "response": soft | {"b": 1.9}},
        {"name": "cone", "area": 9000, "ra": 100, "dec": -60, "response": soft | {"b": 1.5}},
        {"name": "sharp", "outline": "delve", "response": "K08"},
    ]
    satellites = satellite_file(tmp_path, "a,-7,50,all", "b,-2,50,all")
    settings = {"method": "tollerud", "pointings": 30, "isotropic": isotropic}
    census = hpcmdf.count_satellites([HOST], surveys=surveys, satellites=satellites, **settings)
    distance = np.linalg.norm(HOST - [8, 0, 0], axis=1)
    coverages, m_v = [Coverage(Survey(**survey)) for survey in surveys], np.array([[-7.0], [-2.0]])
    inside = distance[distance <= 300]
    chances = [coverage.efficiency(m_v, inside, np.array(100.0)) for coverage in coverages]
    covering, region = regions(coverages)
    by_region = [best_chance(chances, surveys).mean(axis=1) for surveys in covering]
    seen = np.average(by_region, axis=0, weights=np.bincount(region))
    counts = census.n_brighter_than([-7, -2]).mean(axis=0)
    assert counts == pytest.approx(np.cumsum(1 / seen), rel=0.015)
