"""Sums a simulated halo's accreted particles into its true progenitors and a sample of stars.

The readers of snapshots and of plain tables both hand their particles to `assemble`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import magnitude
from hpcmdf.mdf.stars.stars import Stars

MAX_HALOES = 10_000
MAX_PROGENITORS = 100_000
NO_PROGENITOR = -1
"""The label of a particle of unknown origin. Other negative labels occur, and are real galaxies."""
OLDEST = 14.0
"""No lookback time is longer than this many Gyr."""
PRIMORDIAL_FEH = -6.0
"""Below this a particle holds the simulation's seed metals, and says nothing of its galaxy."""


@dataclass(frozen=True)
class ParticleSelection:
    """Which of a halo's particles are fitted, and how much each counts."""

    radius: float
    """In kpc."""
    weight_by_light: bool


class Particles(NamedTuple):
    """A block of accreted star particles."""

    progenitor: np.ndarray
    """The row of each one's progenitor, counted from 0."""
    feh: np.ndarray
    light: np.ndarray
    """Its V luminosity, in Lsun."""
    stripped: np.ndarray
    """Whether it is part of the stellar halo, and not still bound to a satellite."""
    inside: np.ndarray
    """Whether it is within the selected radius."""


@dataclass(frozen=True)
class SimulatedHalo:
    """The stars to fit, and the galaxies that they truly came from."""

    stars: Stars
    progenitors: dict[str, np.ndarray]
    """The `progenitor_` arrays that `recovery.result.DATASETS` describes."""
    m_v: float
    """The absolute magnitude of all stripped stars, at any radius."""

    def with_dropped(self, rows: int, dropped: dict[str, int]) -> SimulatedHalo:
        """Record that `rows` were read, of which a reader left some out for these reasons."""
        stars = replace(self.stars, rows=rows, dropped=dropped | self.stars.dropped)
        return replace(self, stars=stars)


class _ProgenitorSums:
    """Running sums over each progenitor's particles."""

    def __init__(self, progenitors: int) -> None:
        self.light, self.stripped_light, self.inside_light = np.zeros((3, progenitors))
        self.weight, self.weight_squared, self.feh, self.feh_squared = np.zeros((4, progenitors))

    def add(self, block: Particles, has_feh: np.ndarray, by_light: bool) -> None:
        light = block.light.astype(float)
        weight = has_feh * (light if by_light else 1.0)
        feh = np.where(has_feh, block.feh, 0)
        for total, values in (
            (self.light, light),
            (self.stripped_light, light * block.stripped),
            (self.inside_light, light * (block.stripped & block.inside)),
            (self.weight, weight),
            (self.weight_squared, weight * weight),
            (self.feh, weight * feh),
            (self.feh_squared, weight * feh * feh),
        ):
            np.add.at(total, block.progenitor, values)

    def properties(self) -> dict[str, np.ndarray]:
        """Return each progenitor's M_V, sampled share, effective particles, mean and width."""
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = self.feh / self.weight
            n = np.nan_to_num(self.weight**2 / self.weight_squared)
            variance = np.maximum(self.feh_squared / self.weight - mean**2, 0) * n / (n - 1)
            return {
                "progenitor_m_v": magnitude(np.log10(self.light)),
                "progenitor_inside": self.inside_light / self.light,
                "progenitor_particles": n,
                "progenitor_feh": mean,
                "progenitor_width": np.sqrt(np.where(n > 1.000001, variance, np.nan)),
            }


def mean_by_progenitor(progenitor: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the mean of each progenitor's known values, or NaN if it has none."""
    with np.errstate(invalid="ignore"):
        return np.bincount(progenitor, np.where(known, values, 0)) / np.bincount(progenitor, known)


def assemble(
    blocks: Iterable[Particles], ids: np.ndarray, lookback: np.ndarray, source: str, by_light: bool
) -> SimulatedHalo:
    """Build a halo from its particles, keeping in memory only those that will be fitted.

    `ids` and `lookback` hold each progenitor's label and accretion time. Satellites that have lost
    no stars are not progenitors, and are left out.
    """
    sums = _ProgenitorSums(len(ids))
    kept = []
    rows = stripped = inside = 0
    for block in blocks:
        has_feh = (block.feh > PRIMORDIAL_FEH) & (block.feh < np.inf)
        sums.add(block, has_feh, by_light)
        selected = block.stripped & block.inside
        kept.append(np.compress(selected & has_feh, [block.feh, block.light], axis=1))
        rows += len(block.feh)
        stripped += int(np.count_nonzero(block.stripped))
        inside += int(np.count_nonzero(selected))
    usable = sum(part.shape[1] for part in kept)
    if not usable:
        raise InputError(
            f"{source} has no accreted stars to fit: of its {rows:,} accreted particles, "
            f"{stripped:,} are stripped, and {inside:,} of those are inside the radius. "
            "Check `radius`, the units, and that the particles' IDs and metals are the right ones."
        )
    dropped = {
        "still in a satellite": rows - stripped,
        "outside the radius": stripped - inside,
        "no [Fe/H], or primordial": inside - usable,
    }
    feh, light = np.concatenate(kept, axis=1, dtype=float)
    stars = Stars(feh, None, light if by_light else None, source, rows, dropped)
    columns = {"progenitor_id": ids, "progenitor_lookback": lookback} | sums.properties()
    progenitors = {name: column[sums.stripped_light > 0] for name, column in columns.items()}
    return SimulatedHalo(stars, progenitors, magnitude(float(np.log10(sums.stripped_light.sum()))))
