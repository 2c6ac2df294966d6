import numpy as np
import pytest

from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import RELATIONS
from hpcmdf.recovery.calibration import PARAMETERS, calibrate
from hpcmdf.recovery.mock_haloes import MockRecipe, draw_debris, draw_galaxies
from hpcmdf.recovery.simulations.halo import Particles, assemble


def progenitors(recipe, rng):
    galaxies = draw_galaxies(recipe, rng)
    debris = draw_debris(galaxies, recipe, rng)
    block = Particles(
        debris.galaxy, debris.feh, debris.light, debris.stripped, debris.distance < 20
    )
    ids = np.arange(len(galaxies.feh))
    return assemble([block], ids, galaxies.lookback, "mock", True).progenitors


@pytest.mark.parametrize("name", ["auriga", "dwarfs"])
def test_the_relation_is_recovered_and_its_errors_are_honest(name):
    rng = np.random.default_rng(0)
    recipe = MockRecipe(
        shape="gaussian", relation=name, particles=3000, brightest=-15, late=0.3, late_offset=1
    )
    truth = [getattr(RELATIONS[name], parameter) for parameter in PARAMETERS]
    suites = [calibrate([progenitors(recipe, rng) for _ in range(5)], -7, 5) for _ in range(60)]
    pulls = np.array(
        [(found["calibration"] - truth) / found["calibration_err"] for found in suites]
    )
    assert np.abs(pulls.mean(axis=0)).max() < 0.5
    assert pulls.std(axis=0) == pytest.approx(1, abs=0.3)


def test_late_progenitors_would_bias_it():
    rng = np.random.default_rng(1)
    haloes = [
        progenitors(MockRecipe(shape="gaussian", particles=3000, late=0.5), rng) for _ in range(20)
    ]
    without, with_late = (calibrate(haloes, -7, late)["calibration"][0] for late in (5, 0))
    assert with_late - without == pytest.approx(0.15, abs=0.06)


def test_too_few_progenitors():
    halo = progenitors(MockRecipe(particles=1000, progenitors=2), np.random.default_rng(0))
    with pytest.raises(InputError, match="name a `relation`"):
        calibrate([halo], -7, 5)
