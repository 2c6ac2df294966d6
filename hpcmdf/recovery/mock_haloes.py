"""Draws the progenitors of a mock halo and their debris, for `mock_files` to write.

Like a simulation's, they break the fit's assumptions: their MDFs are skewed, some lie off the
relation, and only part of their debris is sampled. Their luminosities come from a power law, or
from the accretion histories of the Auriga haloes (Riley et al. 2025, Shipp et al. 2025).
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.core.settings import Settings
from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.mdf.mocks.one_zone import one_zone_feh
from hpcmdf.mdf.relation import RELATIONS, NamedRelation, log_luminosity, magnitude

HISTORY_COLUMNS = (
    "halo", "level", "id", "morphology", "log_mass", "particles", "bound", "pericentre",
    "apocentre", "lookback", "distance", "preprocessed", "match", "match_quality",
)  # fmt: skip
"""The columns of the table of histories, which names them only in its comments."""
LEVEL = 4
"""The level of resolution at which all the Auriga haloes were simulated."""
MOST_BOUND = 0.5
"""A progenitor counts as destroyed if less than this share of its stars is still bound to it."""
MASS_TO_LIGHT = 2.0
"""The table gives stellar masses, which this ratio in solar units turns into V luminosities."""

INNER, OUTER = 20.0, 200.0
"""The radii in kpc of the inner halo, and of all the debris."""
LATE, FIRST = 5.0, 12.5
"""The lookback times in Gyr at which accretion counts as late, and at which it began."""
MIXED_INSIDE = 0.7
"""The share of a well-mixed galaxy's debris that is in the inner halo."""
LEAST_INSIDE = 0.05
"""For a galaxy that is not well mixed, that share is log-uniform from this to a half."""
BOUND_SHARE = 0.3
"""The share of a late galaxy's stars outside the inner halo that are still bound to it."""
MAX_PARTICLES = 60_000_000


class AccretionHistory(NamedTuple):
    """The destroyed progenitors of one halo, from the brightest to the faintest."""

    m_v: tuple[float, ...]
    """The absolute magnitude of each one's debris."""
    lookback: tuple[float, ...]
    """When each was accreted, in Gyr ago, or NaN if the table does not say."""


def read_histories(path: str | Path) -> dict[int, AccretionHistory]:
    """Read Riley et al.'s table. Return each Auriga halo's history, by the halo's number."""
    table = tables.read_table(path, names=HISTORY_COLUMNS)
    halo, level, log_mass, bound, lookback = (
        tables.numbers(table, name) for name in ("halo", "level", "log_mass", "bound", "lookback")
    )
    valid = (halo >= 0) & (log_mass > 0) & (log_mass < 12) & (bound >= 0) & (bound <= 1)
    if not valid.all():
        raise InputError(
            f"{path}, row {np.argmin(valid) + 1}: columns 1, 5 and 7 must hold the halo's number, "
            "log10 of the stellar mass and the bound fraction. Use the table as it was published."
        )
    rows = np.flatnonzero((level == LEVEL) & (bound < MOST_BOUND))
    if not len(rows):
        raise InputError(f"{path} has no destroyed progenitor at level {LEVEL}. Check column 2.")
    halo, lookback = halo[rows], lookback[rows]
    m_v = magnitude(log_mass[rows] + np.log10((1 - bound[rows]) / MASS_TO_LIGHT))
    histories = {}
    for number in np.unique(halo):
        own = np.flatnonzero(halo == number)
        own = own[np.argsort(m_v[own], kind="stable")]
        magnitudes, times = m_v[own].tolist(), lookback[own].tolist()
        histories[int(number)] = AccretionHistory(tuple(magnitudes), tuple(times))
    return histories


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
    """The relation that the galaxies' mean [Fe/H] scatter about."""
    shape: Literal["one-zone", "gaussian"] = "one-zone"
    """Each galaxy's MDF: from chemical evolution, or a Gaussian of the relation's width."""
    partial: float = Field(default=0.3, ge=0, le=1)
    """The share of galaxies whose debris lies mostly beyond 20 kpc."""
    late: float = Field(default=0.1, ge=0, le=1)
    """The share accreted in the last 5 Gyr. They lie mostly beyond 20 kpc, with a bound core."""
    late_offset: float = Field(default=0.3, ge=-2, le=2)
    """How far above the relation those late galaxies lie, in dex."""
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
    """In Lsun."""
    feh: np.ndarray
    """The mean [Fe/H] of its stars."""
    lookback: np.ndarray
    """When it was accreted, in Gyr ago."""
    inside: np.ndarray
    """The share of its light in the inner halo."""
    bound: np.ndarray
    """The share of its stars outside the inner halo that are still bound to it."""


@dataclass(frozen=True)
class Debris:
    """The galaxies' particles."""

    galaxy: np.ndarray
    """The index of each particle's galaxy in `Galaxies`."""
    feh: np.ndarray
    light: np.ndarray
    distance: np.ndarray
    """Its distance from the host's centre, in kpc."""
    stripped: np.ndarray
    """Whether it is no longer bound to its galaxy."""


def draw_galaxies(
    recipe: MockRecipe, rng: np.random.Generator, history: AccretionHistory | None = None
) -> Galaxies:
    """Draw a halo's progenitors, with the luminosities and times of a real history if given."""
    if history:
        log_l, lookback = log_luminosity(np.array(history.m_v)), np.array(history.lookback)
    else:
        log_l, lookback = _power_law_history(recipe, rng)
    n, late = len(log_l), lookback < LATE
    partial = late | (rng.random(n) < recipe.partial)
    offset = rng.normal(0, recipe.relation.scatter, n) + recipe.late_offset * late
    partly_inside = np.exp(rng.uniform(np.log(LEAST_INSIDE), np.log(0.5), n))
    return Galaxies(
        luminosity=10**log_l,
        feh=recipe.relation.mean_at(log_l) + offset,
        lookback=lookback,
        inside=np.where(partial, partly_inside, MIXED_INSIDE),
        bound=late * (0 if history else BOUND_SHARE),  # A real history lists only the debris.
    )


def _power_law_history(
    recipe: MockRecipe, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each progenitor's log10 luminosity, and its accretion time in Gyr ago."""
    n = max(1, rng.poisson(recipe.progenitors))
    # For a power law, L ** -slope is uniform between its values at the two ends.
    ends = 10 ** (-recipe.slope * log_luminosity(np.array([recipe.brightest, recipe.faintest])))
    log_l = -np.log10(rng.uniform(ends[0], ends[1], n)) / recipe.slope
    late = rng.random(n) < recipe.late
    return log_l, np.where(late, rng.uniform(0, LATE, n), rng.uniform(LATE, FIRST, n))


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
    first = np.cumsum(n_all) - n_all
    inner = np.arange(n) < (first + n_inner)[galaxy]
    quantile = rng.uniform(0.001, 0.999, n)  # In radius inside, and in log radius outside.
    if recipe.shape == "one-zone":
        spread = np.concatenate([one_zone_feh(rng, size) for size in n_all])
    else:
        spread = rng.normal(0, recipe.relation.width_at(np.log10(galaxies.luminosity))[galaxy])
    light = rng.uniform(0.8, 1.2, n)
    return Debris(
        galaxy=galaxy,
        feh=galaxies.feh[galaxy] + spread,
        light=light * (galaxies.luminosity / np.bincount(galaxy, light))[galaxy],
        distance=INNER * np.where(inner, quantile, (OUTER / INNER) ** quantile),
        stripped=inner | (rng.random(n) >= galaxies.bound[galaxy]),
    )
