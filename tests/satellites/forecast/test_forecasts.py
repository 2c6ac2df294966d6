"""Forecasts against cases that can be worked by hand."""

import numpy as np
import pytest
from astropy import units
from astropy.table import Table

import hpcmdf
from hpcmdf.errors import InputError

from ..figures import stamps_of

EVERYTHING = {"name": "all", "area": 41253, "ra": 0, "dec": 0, "response": {"a": 0.1, "b": -1}}
NORTH = EVERYTHING | {"name": "north", "area": 20626.5, "dec": 90}
SOUTH = NORTH | {"name": "south", "dec": -90}
RUBIN = ["lsst-ideal", "lsst-measured", "lsst-corrected"]


def northern_census(*southern_m_v, **settings):
    """Twenty satellites that a survey of the north found, and any more that are in the south."""
    m_v = [-12, *np.linspace(-8, -1, 20), *southern_m_v]
    dec = [45] * 21 + [-45] * len(southern_m_v)
    distance = np.resize([40, 70, 110, 160, 230], len(m_v))
    known = Table({"M_V": m_v, "distance": distance, "ra": np.zeros(len(m_v)), "dec": dec})
    return hpcmdf.count_satellites(surveys=NORTH, satellites=known, pointings=100, **settings)


@pytest.fixture(scope="module")
def rubin():
    return hpcmdf.count_satellites(forecast=RUBIN, pointings=100)


def test_a_complete_survey_finds_all_the_rest_and_a_repeated_one_finds_nothing():
    census = hpcmdf.count_satellites(forecast=[EVERYTHING, "des"], lmc=False, pointings=100)
    assert np.array_equal(census.n_new("all"), census.n_brighter_than(0.2) - 42)
    assert np.array_equal(census.n_detectable("all").round(), census.n_brighter_than(0.2))
    assert census.n_new("DES").max() == 0


def test_surveys_together_count_their_overlap_once():
    cap = SOUTH | {"name": "cap", "area": 20626.5 / 4}
    census = northern_census(forecast=[SOUTH, cap])
    assert census.n_new("cap").mean() == pytest.approx(census.n_new("south").mean() / 4, rel=0.03)
    assert np.array_equal(census.n_new(), census.n_new("south"))


def test_surveys_together_see_a_satellite_with_no_position_in_any_of_their_footprints():
    census = hpcmdf.count_satellites(forecast=[NORTH, SOUTH], pointings=5)
    assert list(census.forecast_table()["known"]) == pytest.approx([21, 21, 42], abs=0.01)


def test_a_forecast_names_the_selection_that_a_short_name_stands_for(rubin):
    census = hpcmdf.count_satellites(forecast="lsst", pointings=5)
    assert "LSST has the selection `lsst-measured`." in repr(census)
    assert "has the selection" not in repr(rubin)


def test_known_satellites_that_the_count_did_not_use_are_not_new():
    before, after = northern_census(forecast=SOUTH), northern_census(-3, -2.5, forecast=SOUTH)
    assert np.array_equal(after.n_new(), before.n_new() - 2)
    assert np.array_equal(after.n_detectable(), before.n_detectable())
    assert np.array_equal(after.n_new(m_v=(None, -4)), before.n_new(m_v=(None, -4)))


def test_ranges_follow_the_population():
    sizes = {"median": 100, "slope": 0, "scatter": 0.3}
    census = northern_census(forecast=SOUTH, sizes=sizes)
    total = census.n_new().mean()
    assert census.n_new(size=(100, None)).mean() == pytest.approx(total / 2, rel=0.03)
    assert census.n_new(size=(None, 50)).mean() == pytest.approx(0.158 * total, rel=0.05)
    within = census.n_new(distance=(0 * units.pc, 0.1 * units.Mpc)).mean()
    assert within == pytest.approx(0.446 * total, rel=0.03)  # Equation 12
    brighter = census.n_brighter_than(-4.3).mean() - census.n_observed(-4.3)
    assert census.n_new(m_v=(None, -4.3)).mean() == pytest.approx(brighter, rel=0.05)


@pytest.mark.parametrize("by", ["m_v", "distance", "size"])
def test_bins_add_up_to_the_total(rubin, by):
    rows = rubin.forecast_table(by)
    rows = rows[rows["survey"] == "lsst-ideal"]
    bins = zip(rows[f"{by}_from"], rows[f"{by}_to"], strict=True)
    means = [rubin.n_new("lsst-ideal", **{by: ends}).mean() for ends in bins]
    assert sum(means) == pytest.approx(rubin.n_new("lsst-ideal").mean(), rel=0.02)


def test_every_survey_is_reported(rubin):
    ideal, measured, corrected, together = rubin.forecast_table()["new_median"]
    assert together >= ideal > measured > corrected
    assert "LSST-corrected would add" in rubin.answer()
    assert list(stamps_of(rubin.forecast_section())) == ["synthetic hosts"] * 3


def test_mistakes_are_explained(rubin):
    for call, message in [
        (lambda: rubin.n_new("lsst-idael"), "Did you mean 'lsst-ideal'"),
        (lambda: rubin.n_new(m_v=-4), "must be a range"),
        (lambda: rubin.forecast_table("sizes"), "Did you mean 'size'"),
        (lambda: rubin.forecast_table("m_v", [-3]), "needs two or more values"),
        (lambda: rubin.forecast_table(edges=[-3, 0]), "the quantity to bin"),
        (lambda: hpcmdf.count_satellites(forecast=["lsst", "LSST"]), "two surveys are named"),
        (lambda: hpcmdf.count_satellites(forecast=None, pointings=1).n_new(), "no forecast"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
