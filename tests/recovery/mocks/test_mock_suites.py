import numpy as np
import pytest

from hpcmdf.core.work import unit_rng
from hpcmdf.errors import InputError
from hpcmdf.recovery.mock_files import write_mock_suite
from hpcmdf.recovery.mocks.galaxies import MockRecipe, draw_debris, draw_galaxies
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
