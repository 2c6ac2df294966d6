"""Draw the progenitors of a mock halo and their debris.

They break the fit's assumptions, as those of a simulation do.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.core.settings import Settings
from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import RELATIONS, NamedRelation, log_luminosity

INNER, OUTER = 20.0, 200.0
"""The radii in kpc of the inner halo, and of all the debris."""
LATE, FIRST = 5.0, 12.5
"""The lookback times in Gyr at which accretion counts as late, and at which it began."""
MIXED_INSIDE = 0.7
"""The share of a well-mixed galaxy's debris that is in the inner halo."""
LEAST_INSIDE = 0.05
BOUND_SHARE = 0.3
"""The share of a late galaxy's stars outside the inner halo that are still bound to it."""
MAX_PARTICLES = 60_000_000


class MockRecipe(Settings):
    """How a halo like Auriga's is generated."""

    seed: int = Field(default=0, ge=0)
    """Chooses the haloes. The campaign's own seed changes only their fits."""
    particles: int = Field(default=200_000, ge=100, le=20_000_000)
    """At least this many accreted particles lie within 20 kpc."""
    progenitors: int = Field(default=80, ge=1, le=10_000)
    """The mean number of destroyed galaxies."""
    faintest: float = Field(default=-7, ge=-16, le=0)
    """M_V of the luminosity function's faint end."""
    brightest: float = Field(default=-19.5, ge=-22, le=-2)
    """M_V of its bright end."""
    slope: float = Field(default=0.35, gt=0, le=2)
    """Between those ends, the number of galaxies in each magnitude falls as L to this power."""
    relation: NamedRelation = RELATIONS["auriga"]
    """The relation that the galaxies scatter about."""
    partial: float = Field(default=0.3, ge=0, le=1)
    """The share of galaxies whose debris lies mostly beyond 20 kpc."""
    late: float = Field(default=0.1, ge=0, le=1)
    """The share accreted in the last 5 Gyr. These are partial too, and keep a bound core."""
    late_offset: float = Field(default=0.3, ge=-2, le=2)
    """How far above the relation they lie, in dex."""
    in_situ: float = Field(default=1.0, ge=0, le=100)
    """In-situ particles for each accreted one within 20 kpc. The reader must leave them out."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.brightest >= self.faintest:
            raise ValueError("`brightest` must be a more negative M_V than `faintest`")
        return self


@dataclass(frozen=True)
class Galaxies:
    """A mock halo's progenitors."""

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
    """Split each galaxy's light among particles of about equal luminosity."""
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
