"""Haloes like Auriga's, which break the fit's assumptions as a simulation does."""

from dataclasses import dataclass

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import log_luminosity
from hpcmdf.recovery.sources import MockRecipe

INNER, OUTER = 20.0, 200.0
"""Radii in kpc."""
LATE, FIRST = 5.0, 12.5
"""Lookback times in Gyr."""
MIXED_INSIDE = 0.7
"""The share of a well-mixed galaxy's debris that is in the inner halo."""
LEAST_INSIDE = 0.05
BOUND_SHARE = 0.3
"""Of a late galaxy's stars outside the inner halo."""
MAX_PARTICLES = 60_000_000


@dataclass(frozen=True)
class Galaxies:
    luminosity: np.ndarray
    feh: np.ndarray
    lookback: np.ndarray
    inside: np.ndarray
    """The share of its light in the inner halo."""


@dataclass(frozen=True)
class Debris:
    """The galaxies' particles."""

    galaxy: np.ndarray
    feh: np.ndarray
    light: np.ndarray
    distance: np.ndarray
    stripped: np.ndarray


def draw_galaxies(recipe: MockRecipe, rng: np.random.Generator) -> Galaxies:
    n = max(1, rng.poisson(recipe.progenitors))
    ends = 10 ** (-recipe.slope * log_luminosity(np.array([recipe.brightest, recipe.faintest])))
    log_l = -np.log10(rng.uniform(ends[0], ends[1], n)) / recipe.slope
    late = rng.random(n) < recipe.late
    partial = late | (rng.random(n) < recipe.partial)
    offset = rng.normal(0, recipe.relation.scatter, n) + recipe.late_offset * late
    some = np.exp(rng.uniform(np.log(LEAST_INSIDE), np.log(0.5), n))
    return Galaxies(
        luminosity=10**log_l,
        feh=recipe.relation.mean_at(log_l) + offset,
        lookback=np.where(late, rng.uniform(0, LATE, n), rng.uniform(LATE, FIRST, n)),
        inside=np.where(partial, some, MIXED_INSIDE),
    )


def draw_debris(galaxies: Galaxies, recipe: MockRecipe, rng: np.random.Generator) -> Debris:
    """Particles of about equal light, which add up to each galaxy's."""
    particle_light = galaxies.luminosity @ galaxies.inside / recipe.particles
    n_all = np.ceil(galaxies.luminosity / particle_light).astype(int)
    if n_all.sum() > MAX_PARTICLES:
        raise InputError(
            f"A mock halo would have {n_all.sum():,} accreted particles at all radii; "
            f"the limit is {MAX_PARTICLES:,}. Lower `particles`."
        )
    n_inner = np.ceil(n_all * galaxies.inside)
    galaxy = np.repeat(np.arange(len(n_all)), n_all)
    n = len(galaxy)
    inner = np.arange(n) < (np.cumsum(n_all) - n_all + n_inner)[galaxy]
    place = rng.uniform(0.001, 0.999, n)
    widths = recipe.relation.width_at(np.log10(galaxies.luminosity))
    light = rng.uniform(0.8, 1.2, n)
    return Debris(
        galaxy=galaxy,
        feh=rng.normal(galaxies.feh[galaxy], widths[galaxy]),
        light=light * (galaxies.luminosity / np.bincount(galaxy, light))[galaxy],
        distance=INNER * np.where(inner, place, (OUTER / INNER) ** place),
        stripped=inner | (galaxies.lookback >= LATE)[galaxy] | (rng.random(n) > BOUND_SHARE),
    )
