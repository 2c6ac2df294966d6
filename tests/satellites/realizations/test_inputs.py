"""The count must follow from the satellites and the selection, and say what it rests on."""

import numpy as np
import pytest
from astropy.table import Table

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites.realizations.sizes import Sizes, fit_sizes
from hpcmdf.satellites.surveys.survey import Coverage, Survey

from ..plain_census import directions, einasto_host

SOFT = {"name": "soft", "area": 41253, "ra": 0, "dec": 0}
SOFT["response"] = {"a": 0.2, "b": 1.5, "edge": 1}
DELVE_CENSUS = ["des-y6", "delve-dr3", "ps1"]


def soft_sky(size, seed=0):
    """Satellites on the paper's profile, and which of them the survey SOFT finds."""
    rng = np.random.default_rng(seed)
    distance = np.linalg.norm(einasto_host(size, seed) - [8, 0, 0], axis=1)
    sky = Table({"M_V": rng.uniform(-5, 0, size), "distance": distance})[distance < 300]
    sky["ra"] = sky["dec"] = 0.0
    chance = Coverage(Survey(**SOFT)).efficiency(sky["M_V"], sky["distance"], 100)
    return sky, rng.random(len(sky)) < chance


def test_sizes_are_fitted_through_the_selection():
    rng, true = np.random.default_rng(0), Sizes(median=120, slope=-0.13, scatter=0.3)
    m_v, distance = rng.uniform(-8, 0, 6000), rng.uniform(20, 300, 6000)
    size, coverage = true.at(m_v, rng.normal(size=6000)), Coverage(Survey(name="ps1"))
    found = rng.random(6000) < coverage.efficiency(m_v, distance, size)
    fit = fit_sizes(m_v, distance, size, found[:, np.newaxis], [coverage])
    assert fit.model_dump() == pytest.approx(true.model_dump(), rel=0.08)
    assert np.mean(np.log10(size / true.at(m_v))[found]) < -0.05


def test_finds_that_are_chosen_by_position_under_a_soft_response_give_the_true_count():
    sky, found = soft_sky(4000)
    census = hpcmdf.count_satellites(surveys=SOFT, satellites=sky[found], pointings=10)
    assert census.n_observed(0) < 0.85 * found.sum()
    assert census.total[1] == pytest.approx(len(sky), rel=0.08)
    assert any("does not say which survey" in caution for caution in census.cautions())


@pytest.mark.parametrize("faintest", [0, -3])
def test_where_the_count_ends_does_not_change_it(faintest):
    full, cut = (hpcmdf.count_satellites(pointings=20, faintest=m) for m in (0.2, faintest))
    assert np.array_equal(cut.n_brighter_than(faintest), full.n_brighter_than(faintest))


def test_the_count_can_end_before_the_surveys_go_blind():
    survey = {"name": "sdss", "response": {"a": 0.6, "b": 3.6}}
    with pytest.raises(InputError, match="no useful bound"):
        hpcmdf.count_satellites(surveys=survey)
    census = hpcmdf.count_satellites(surveys=survey, faintest=-5, pointings=20)
    assert census.n_observed(-5) < census.total[1] < 200


def test_the_total_is_never_below_the_number_known():
    m_v = [-12, -8.5, -8.2, -8.1, -6, -3]
    survey = ["", "sdss", "other", "other", "sdss", "sdss"]
    known = Table({"M_V": m_v, "distance": [60] * 6, "survey": survey})
    census = hpcmdf.count_satellites(surveys="sdss", satellites=known, pointings=100)
    assert list(census.n_brighter_than(m_v[:4]).min(axis=0)) == [1, 2, 3, 4]
    assert "only the 4 used, of 6" in census.table().meta["caption"]
    labels = [text.get_text() for text in census.plot().get_legend().get_texts()]
    assert {"Observed: used", "Observed: whole catalogue"} <= set(labels)


def test_the_test_of_the_profile_is_calibrated():
    excess = []
    for seed in range(40):
        sky, found = soft_sky(250, seed)
        sky["survey"] = "soft"
        settings = {"synthetic": {"hosts": 1}, "pointings": 1}
        census = hpcmdf.count_satellites(surveys=SOFT, satellites=sky[found], **settings)
        excess.append(census.distance_excess[-1])
    assert np.mean(excess) == pytest.approx(0, abs=0.45)
    assert np.std(excess) == pytest.approx(1, abs=0.3)


def test_only_an_accepted_profile_speaks_for_the_milky_way():
    default = hpcmdf.count_satellites(pointings=5).answer()
    assert all(part in default for part in ("known in 2018", "Newton et al.", "Milky Way has"))
    rng = np.random.default_rng(0)
    shallow = 308 * np.sqrt(rng.random((2000, 1))) * directions(2000, rng)
    census = hpcmdf.count_satellites([shallow], pointings=5)
    assert "Milky Way has" not in census.answer()
    assert census.stamps() == ["profile rejected"]


def test_the_profile_of_elvis_is_rejected(public_data):
    hosts = {"file": public_data / "subhaloes/elvis/elvis_*.dat", "layout": "elvis"}
    assert (
        "not an estimate for the Milky Way" in hpcmdf.count_satellites(hosts, pointings=1).answer()
    )


def test_two_catalogues_of_one_sky_agree_but_for_the_lmc(public_data):
    delve, volume, volume_without = (
        hpcmdf.count_satellites(
            surveys=DELVE_CENSUS,
            satellites=public_data / "satellites" / file,
            lmc=lmc,
            pointings=50,
        )
        for file, lmc in [
            ("delve_census_galaxies.csv", True),
            ("dwarf_mw.csv", True),
            ("dwarf_mw.csv", False),
        ]
    )
    assert volume_without.total[1] == pytest.approx(delve.total[1], rel=0.12)
    assert "none of these satellites to the LMC" in repr(delve)
    assert "lowers the count" in repr(volume)
    assert all(name in " ".join(volume.citations()) for name in ("Pace", "Tan"))


def test_the_satellites_of_m31_are_refused(public_data):
    with pytest.raises(InputError, match="not the Milky Way's satellites"):
        hpcmdf.count_satellites(satellites=public_data / "satellites/dwarf_m31.csv")


def test_the_default_surveys_are_refused_for_the_finds_of_others():
    known = Table({"M_V": [-12, -5, -4], "distance": [60] * 3, "survey": ["", "DES", "PS1"]})
    with pytest.raises(InputError, match=r"finds of ps1.*Set `surveys`"):
        hpcmdf.count_satellites(satellites=known)
