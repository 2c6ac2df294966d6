import numpy as np
import pytest
from scipy.stats import skew

from hpcmdf.core.work import unit_rng
from hpcmdf.errors import InputError
from hpcmdf.recovery.mock_files import MockSuite, write_mock_suite
from hpcmdf.recovery.mock_haloes import MockRecipe, draw_debris, draw_galaxies, read_histories
from hpcmdf.recovery.simulations.auriga import AurigaSuite
from hpcmdf.recovery.simulations.halo import ParticleSelection


def read(folder):
    return AurigaSuite(folder=folder).sources()[0].read(ParticleSelection(20, True))


def test_a_mock_comes_back_as_it_was_drawn(tmp_path):
    write_mock_suite(tmp_path, haloes=1, particles=5000, late=0.3)
    recipe, rng = MockRecipe(particles=5000, late=0.3), unit_rng(0, "halo_1")
    galaxies = draw_galaxies(recipe, rng)
    debris = draw_debris(galaxies, recipe, rng)
    halo = read(tmp_path)
    assert halo.stars.mock and len(halo.stars.feh) >= 5000
    assert np.sort(halo.stars.feh) == pytest.approx(
        np.sort(debris.feh[(debris.distance < 20) & (debris.feh > -6)]), abs=1e-5
    )
    assert halo.stars.dropped["still in a satellite"] == np.sum(~debris.stripped) > 0
    found, drawn = np.argsort(-halo.progenitors["progenitor_m_v"]), np.argsort(galaxies.luminosity)
    assert halo.progenitors["progenitor_m_v"][found] == pytest.approx(
        4.81 - 2.5 * np.log10(galaxies.luminosity[drawn]), abs=1e-4
    )
    lookback = halo.progenitors["progenitor_lookback"][found]
    assert lookback == pytest.approx(galaxies.lookback[drawn], abs=1e-4)
    with pytest.raises(InputError, match="already holds haloes"):
        write_mock_suite(tmp_path, haloes=1)


@pytest.mark.parametrize(
    ("settings", "least", "most"), [({}, -2.5, -0.4), ({"shape": "gaussian"}, -0.1, 0.1)]
)
def test_galaxies_have_metal_poor_tails_unless_gaussians_are_asked_for(settings, least, most):
    recipe = MockRecipe(particles=100_000, progenitors=5, faintest=-15, brightest=-16, **settings)
    rng = np.random.default_rng(0)
    galaxies = draw_galaxies(recipe, rng)
    debris = draw_debris(galaxies, recipe, rng)
    for number, mean in enumerate(galaxies.feh):
        feh = debris.feh[debris.galaxy == number]
        assert least < skew(feh) < most
        assert feh.mean() == pytest.approx(mean, abs=0.02)


def test_haloes_with_the_real_auriga_histories(public_data):
    file = public_data / "auriga/riley2025-shipp2025-combined-tables.txt"
    sources = MockSuite(histories=file, particles=2000).sources()
    assert len(sources) == 28 and sources[15].name == "halo_18"
    halo, history = sources[15].read(ParticleSelection(20, True)), read_histories(file)[18]
    order = np.argsort(halo.progenitors["progenitor_m_v"])
    assert halo.progenitors["progenitor_m_v"][order] == pytest.approx(history.m_v, abs=1e-4)
    lookback = halo.progenitors["progenitor_lookback"][order]
    assert lookback == pytest.approx(history.lookback, abs=1e-4, nan_ok=True)
    with pytest.raises(InputError, match="histories of 28 haloes, not 29"):
        MockSuite(histories=file, haloes=29).sources()


def test_a_power_law_cannot_be_set_beside_histories(tmp_path):
    with pytest.raises(InputError, match="`slope` has no effect"):
        write_mock_suite(tmp_path, histories="table.txt", slope=0.5)
