"""Hosts that are sparse, cut short or in the wrong unit."""

import numpy as np
import pytest
from astropy import units

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites.hosts.profile import m200_of

from ..plain_census import directions, einasto_host

DENSE = einasto_host(30_000)


def median(hosts, **settings):
    return np.median(hpcmdf.count_satellites(hosts, **settings).n_brighter_than(0))


def test_the_fit_recovers_the_profile():
    (fit,) = hpcmdf.count_satellites([DENSE], pointings=1).profiles()
    assert fit.alpha == pytest.approx(0.24, abs=0.02)
    assert fit.scale_radius == pytest.approx(206.3 / 4.9, rel=0.05)


def test_a_thinned_host_runs_out_and_keeps_its_count():
    rng = np.random.default_rng(0)
    census = hpcmdf.count_satellites(
        [rng.permutation(DENSE)[:150] for _ in range(30)], pointings=50
    )
    assert census.by_host()["median"].mean() == pytest.approx(median([DENSE]), rel=0.05)
    assert 0.1 < census.ran_out < 0.4
    assert any("ran out" in caution for caution in census.cautions())


@pytest.mark.parametrize("extent", [150, 250])
def test_a_missing_shell_is_filled(extent):
    short = DENSE[np.linalg.norm(DENSE, axis=1) < extent]
    census = hpcmdf.count_satellites([short])
    assert np.median(census.n_brighter_than(0)) == pytest.approx(median([DENSE]), rel=0.04)
    assert census.by_host()["filled"][0] == pytest.approx(len(DENSE) - len(short), rel=0.1)
    assert any(f"at {extent} kpc" in caution for caution in census.cautions())
    assert median([short], fill_shell=False) < 0.95 * median([DENSE])


def test_a_host_with_an_empty_centre_still_gives_finite_counts():
    census = hpcmdf.count_satellites(
        [DENSE[np.linalg.norm(DENSE, axis=1) > 60][:300]], pointings=50
    )
    assert census.ran_out == 1
    assert np.isfinite(census.n_brighter_than(0)).all()
    assert any("less concentrated" in caution for caution in census.cautions())


def test_isotropy_removes_the_scatter_from_flattening():
    rng = np.random.default_rng(0)
    squashed = directions(3000, rng) * [1, 0.1, 0.1] + [0.5, 0, 0]
    radii = np.linalg.norm(DENSE[:3000], axis=1, keepdims=True)
    host = radii * squashed / np.linalg.norm(squashed, axis=1, keepdims=True)
    flat, round_, plain = (
        hpcmdf.count_satellites([each], isotropic=isotropic).n_brighter_than(-4)
        for each, isotropic in [(host, False), (host, True), (DENSE[:3000], False)]
    )
    assert round_.std() == pytest.approx(plain.std(), rel=0.1)
    assert flat.std() > 2 * plain.std()


def test_the_order_of_rows_and_the_form_of_the_array_do_not_matter():
    host = DENSE[:2000]
    forms = [[host], host, [host[::-1]], [host.tolist()], [host / 1000 * units.Mpc]]
    first, *others = (hpcmdf.count_satellites(f, pointings=20).n_brighter_than(0) for f in forms)
    assert all(np.array_equal(first, other) for other in others)


def test_settings_hold_a_summary_of_arrays():
    census = hpcmdf.count_satellites([DENSE, DENSE[:500]], pointings=1)
    assert census.settings["hosts"]["tracers"] == 30_500
    assert not census.synthetic
    assert list(census.host) == [0] * 6 + [1] * 6


@pytest.mark.parametrize(
    ("host", "settings", "message"),
    [
        (DENSE / 1000, {}, "wrong unit"),
        (DENSE * 1000, {}, "wrong unit"),
        (DENSE + 35_000, {}, "not centred"),
        (DENSE[:5], {}, "has 5 tracers"),
        (DENSE.T, {}, r"shape \(3, 30000\)"),
        (np.r_[DENSE[:20], [[np.nan, 0, 0]]], {}, "row 20 of host 0"),
        (DENSE, {"halo_mass": 2e12}, "used as they are"),
        (DENSE, {"v_peak": 20}, "used as they are"),
    ],
)
def test_bad_arrays_are_explained(host, settings, message):
    with pytest.raises(InputError, match=message):
        hpcmdf.count_satellites([host], **settings)


def test_m200_encloses_200_times_the_critical_density():
    (m200,) = m200_of(np.array([1.0]), 100, np.array([10.0]))
    x = 10 * (m200 * 100 / 200) ** (1 / 3)
    assert m200 == pytest.approx((np.log1p(x) - x / (1 + x)) / (np.log(11) - 10 / 11))
