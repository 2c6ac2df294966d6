"""The census against the numbers that Newton et al. (2018) published."""

import numpy as np
import pytest

import hpcmdf
from hpcmdf.satellites.hosts.profile import Einasto, r200_of, surviving_fraction

TABLE_5 = {
    -8.0: (13, 14, 16),
    -7.0: (14, 15, 17),
    -6.0: (16, 19, 22),
    -5.0: (23, 27, 32),
    -4.0: (35, 41, 49),
    -3.0: (51, 61, 73),
    -2.0: (74, 89, 108),
    -1.0: (86, 105, 131),
    0.0: (97, 124, 164),
}
"""The 16th, 50th and 84th percentiles of N(<M_V), at whole magnitudes."""


@pytest.fixture(scope="module")
def census():
    return hpcmdf.count_satellites()


@pytest.mark.parametrize("m_v", TABLE_5)
def test_table_5(census, m_v):
    low, median, high = np.percentile(census.n_brighter_than(m_v), [16, 50, 84])
    published = TABLE_5[m_v]
    assert median == pytest.approx(published[1], rel=0.06)
    assert [low, high] == pytest.approx(published[::2], rel=0.08)


def test_observed_column_of_table_5(census):
    published = [11, 12, 12, 12, 12, 13, 14, 16, 18, 20, 23, 30, 33, 37, 39, 41, 41, 41, 42]
    assert list(census.table()["observed"]) == published


def test_ultrafaint_and_hyperfaint_dwarfs(census):
    assert np.median(census.n_between(-8, -3)) == pytest.approx(46, rel=0.1)
    assert np.median(census.n_between(-3, 0)) == pytest.approx(61, rel=0.1)


def test_sdss_alone_and_its_two_responses():
    w09 = np.median(hpcmdf.count_satellites(surveys="sdss").n_brighter_than(-2.7))
    assert w09 == pytest.approx(64, rel=0.1)
    k08 = hpcmdf.count_satellites(surveys={"name": "SDSS", "response": "k08"})
    assert np.median(k08.n_brighter_than(-2.7)) > 1.1 * w09


def test_the_lmc_step_lowers_the_count_from_des():
    with_step, without = (
        np.median(hpcmdf.count_satellites(surveys="des", lmc=lmc).n_brighter_than(-3))
        for lmc in (True, False)
    )
    assert without > 1.7 * with_step


def test_halo_mass_matters_little_and_only_at_the_faint_end():
    light, heavy = (
        hpcmdf.count_satellites(halo_mass=mass).n_brighter_than([-5, 0]).mean(axis=0)
        for mass in (0.5e12, "2e12 Msun")
    )
    assert heavy / light == pytest.approx([1.0, 1.2], abs=0.06)


def test_tollerud_agrees_in_the_median_with_a_narrower_interval():
    newton, tollerud = (
        np.percentile(
            hpcmdf.count_satellites(surveys="sdss", method=m, pointings=50).n_brighter_than(-2.7),
            [16, 50, 84],
        )
        for m in ("newton", "tollerud")
    )
    assert tollerud[1] == pytest.approx(newton[1], rel=0.1)
    assert np.ptp(tollerud) < 0.5 * np.ptp(newton)


def test_the_broken_power_law_follows_the_median_as_well_as_equation_10(census):
    law, table = census.broken_power_law(), census.table()[1:]
    m_v = np.array(table["m_v"])
    published = 10 ** np.where(m_v < -5.9, 0.095 * m_v + 1.85, 0.156 * m_v + 2.21)
    ours, theirs = (np.sum(np.log(fit / table["median"]) ** 2) for fit in (law(m_v), published))
    assert ours < theirs
    assert law.faint[0] == pytest.approx(0.156, abs=0.02)
    assert law.bright[0] < law.faint[0]


def test_most_ultrafaints_are_brighter_than_18th_magnitude(census):
    at_18, at_30 = census.n_by_apparent_magnitude([18, 30]).mean(axis=0)
    assert at_30 == pytest.approx(census.n_between(-8, -3).mean(), rel=0.02)
    assert 0.8 < at_18 / at_30 < 1


def test_equations_12_and_13():
    assert r200_of(1e12) == pytest.approx(206, abs=0.5)
    within = Einasto.of_paper(1e12).fraction_within(np.array([100, 200, 400]), 300)
    assert within == pytest.approx([0.446, 0.785, 1.144], abs=0.002)
    ratios = surviving_fraction(np.array([0.01, 0.1, 0.5, 1]))
    assert ratios == pytest.approx([0.498, 0.594, 0.770, 0.808], abs=0.001)


def test_via_lactea_matches_the_authors_program(public_data):
    hosts = {"file": public_data / "subhaloes/vltwosubs.txt", "layout": "via-lactea"}
    census = hpcmdf.count_satellites(hosts, halo_mass=None, depletion=False, pointings=3000)
    found = np.percentile(census.n_brighter_than([-8, -6, -4, -3, -2, -1, 0]), [16, 50, 84], axis=0)
    # From MW_Satellite_LF with its own satellite table, on 6 x 1,000 realizations.
    authors = [
        [12.6, 16.2, 33.5, 49.2, 68.9, 80.7, 91],
        [13.8, 18.6, 39.9, 57.9, 81.3, 96.7, 117],
        [16.3, 22.4, 48.0, 69.5, 99.0, 119.8, 155],
    ]
    assert found == pytest.approx(np.array(authors), rel=0.04)
    assert census.host_names == ["vltwosubs:245452"]
