"""What a census offers once it is computed."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites.realizations import curves, plots
from hpcmdf.satellites.realizations.views import Census

from ..figures import stamps_of

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def census():
    return hpcmdf.count_satellites(pointings=40, forecast="lsst")


@pytest.mark.parametrize("drawn", [False, True])
def test_curves_match_numpys_interpolation_at_any_magnitude(drawn, monkeypatch):
    monkeypatch.setattr(curves, "ROWS_AT_ONCE", 16)
    rng = np.random.default_rng(0)
    m_v = np.sort(rng.integers(-17, 0, (50 if drawn else 1, 12)) / 2, axis=1).astype(np.float32)
    m_v[:, 0], m_v[:, -1] = -9, 0.25
    counts = np.cumsum(rng.integers(1, 9, (50, 12)), axis=1).astype(np.uint16)
    counts[:, 1:-1] *= rng.random((50, 10)) < 0.6
    magnitudes = np.arange(-9, 1, 0.125)
    expected = [
        np.exp(np.interp(magnitudes, x[y > 0], np.log(y[y > 0].astype(float))))
        for x, y in zip(np.broadcast_to(m_v, counts.shape), counts, strict=True)
    ]
    stored = curves.Curves(counts, m_v, np.empty(0))
    assert pytest.approx(np.array(expected), rel=1e-5) == stored.at(magnitudes).T
    assert np.array_equal(stored.thinned(17).at(magnitudes), stored.at(magnitudes)[:, ::3])
    monkeypatch.setattr(curves, "VALUES_AT_ONCE", 120)
    medians = stored.percentiles(magnitudes, [50])[:, 0]
    assert medians == pytest.approx(np.sort(expected, axis=0)[24], rel=1e-5)


def test_the_bright_end_is_the_observed_count(census):
    for m_v, count in [(-20, 0), (-18.1, 1), (-12, 5), (-8.81, 9), (-8.8, 11)]:
        assert set(census.n_brighter_than(m_v)) == {count}


def test_counts_never_fall_and_include_ties(census):
    counts = census.n_brighter_than(np.arange(-9, 0.2, 0.05))
    assert counts.shape[0] == 5 * 6 * 40
    assert np.diff(counts).min() > -1e-9
    assert np.all(census.n_brighter_than(-2.7) - census.n_brighter_than(-2.7001) >= 1)


def test_apparent_magnitudes_may_come_in_any_order(census):
    rising = census.n_by_apparent_magnitude([16, 18, 20], m_v=(-8, -3))
    assert np.all(np.diff(rising.mean(axis=0)) > 0)
    mixed = census.n_by_apparent_magnitude([20, 16, 18], m_v=(-3, -8))
    assert np.array_equal(mixed, rising[:, [2, 0, 1]])


def test_asking_past_the_end_warns(census):
    with pytest.warns(UserWarning, match="ends at M_V = 0.2"):
        assert np.array_equal(census.n_brighter_than(3), census.n_brighter_than(0.2))
    with pytest.raises(InputError, match="no forecast"):
        hpcmdf.count_satellites(pointings=1).n_new()


def test_every_output_says_that_hosts_are_synthetic(census):
    section = census.section()
    assert "synthetic" in census.answer()
    assert census.row()["synthetic"]
    assert all(
        "synthetic" in section.tables[name].meta["caption"] for name in ("classes", "by-host")
    )
    assert list(stamps_of(section)) == ["synthetic hosts"] * 8


def test_a_sweep_over_halo_mass_is_drawn():
    cases = [
        ({"halo_mass": m}, hpcmdf.count_satellites(halo_mass=m, pointings=5)) for m in (5e11, 2e12)
    ]
    assert list(stamps_of(Census.compare(cases))) == ["synthetic hosts"] * 3


def test_the_cases_of_a_long_sweep_have_different_lines(census):
    cases = [({"halo_mass": number}, census) for number in range(12)]
    lines = plots.enclosed_fractions(cases, Figure().subplots()).lines
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 12


def test_a_saved_census_reads_back(census, tmp_path):
    census.save(tmp_path / "census.h5")
    (loaded,) = hpcmdf.load(tmp_path / "census.h5").values()
    assert repr(loaded) == repr(census)
    assert np.array_equal(loaded.table(), census.table())
    assert np.array_equal(loaded.by_host(), census.by_host())


def test_planning_and_the_default_census_import_no_more_than_they_need():
    script = """
import sys, hpcmdf.satellites.realizations.analysis, hpcmdf.satellites.validation.analysis
assert not {"numba", "scipy"} & set(sys.modules)
hpcmdf.count_satellites(pointings=1, outer_radius="300 kpc").answer()
assert not {"astropy", "matplotlib", "mocpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["newton-surveys", "newton-halo-mass", "newton-tracers", "census-today"]
)
def test_shipped_configs_run(name, public_data, tmp_path):
    command = ["run", ROOT / "configs" / f"{name}.yaml", "-o", tmp_path, "--workers", "1"]
    subprocess.run([sys.executable, "-m", "hpcmdf", *command], check=True)
    results = hpcmdf.load(tmp_path)
    assert len(results) >= 2
    assert not results.unfinished
