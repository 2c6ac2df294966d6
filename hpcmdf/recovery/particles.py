"""Accreted particles, a block at a time, summed into progenitors and a sample of stars."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import magnitude
from hpcmdf.mdf.sample.stars import Stars

PRIMORDIAL_FEH = -6.0
"""Below this a particle holds the simulation's seed metals, and says nothing of its galaxy."""


@dataclass(frozen=True)
class Particles:
    progenitor: np.ndarray
    """Counted from 0."""
    feh: np.ndarray
    light: np.ndarray
    """In Lsun."""
    stripped: np.ndarray
    """Part of the stellar halo, and not still bound to a satellite."""
    inside: np.ndarray
    """Within the sampled radius."""


@dataclass(frozen=True)
class Halo:
    """The stars to fit, and the galaxies that they truly came from."""

    stars: Stars
    progenitors: dict[str, np.ndarray]
    """By the names in `recovery.datasets`."""
    m_v: float
    """Of all stripped stars, at any radius."""


_SUMS = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("light", "stripped_light", "inside_light"),
            *("weight", "weight_squared", "feh", "feh_squared"),
        )
    ]
)


@njit(cache=True)
def _add(
    sums: np.ndarray,
    progenitor: np.ndarray,
    feh: np.ndarray,
    light: np.ndarray,
    stripped: np.ndarray,
    inside: np.ndarray,
    by_light: bool,
) -> None:
    for k in range(len(progenitor)):
        galaxy = sums[progenitor[k]]
        galaxy.light += light[k]
        galaxy.stripped_light += light[k] * stripped[k]
        galaxy.inside_light += light[k] * (stripped[k] & inside[k])
        if PRIMORDIAL_FEH < feh[k] < np.inf:
            weight = np.float64(light[k]) if by_light else 1.0
            galaxy.weight += weight
            galaxy.weight_squared += weight * weight
            galaxy.feh += weight * feh[k]
            galaxy.feh_squared += weight * feh[k] * feh[k]


def assemble(
    blocks: Iterable[Particles],
    ids: np.ndarray,
    lookback: np.ndarray,
    source: str,
    by_light: bool,
) -> Halo:
    """`ids` and `lookback` have a row for each progenitor. Only the stars to fit are kept."""
    sums = np.zeros(len(ids), _SUMS)
    feh, light = [], []
    rows = stripped = inside = 0
    for block in blocks:
        _add(sums, block.progenitor, block.feh, block.light, block.stripped, block.inside, by_light)
        sampled = block.stripped & block.inside
        kept = np.flatnonzero(sampled & (block.feh > PRIMORDIAL_FEH) & (block.feh < np.inf))
        feh.append(block.feh[kept])
        light.append(block.light[kept])
        rows += len(sampled)
        stripped += int(np.count_nonzero(block.stripped))
        inside += int(np.count_nonzero(sampled))
    usable = sum(map(len, feh))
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
    weights = np.concatenate(light, dtype=float) if by_light else None
    stars = Stars(np.concatenate(feh, dtype=float), None, weights, source, rows, dropped)
    gave = sums["stripped_light"] > 0
    table = {"progenitor_id": ids[gave], "progenitor_lookback": lookback[gave]}
    m_v = magnitude(float(np.log10(sums["stripped_light"].sum())))
    return Halo(stars, table | _describe(sums[gave]), m_v)


def _describe(sums: np.ndarray) -> dict[str, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = sums["feh"] / sums["weight"]
        n = np.nan_to_num(sums["weight"] ** 2 / sums["weight_squared"])
        variance = np.maximum(sums["feh_squared"] / sums["weight"] - mean**2, 0) * n / (n - 1)
    return {
        "progenitor_m_v": magnitude(np.log10(sums["light"])),
        "progenitor_inside": sums["inside_light"] / sums["light"],
        "progenitor_particles": n,
        "progenitor_feh": mean,
        "progenitor_width": np.sqrt(np.where(n > 1.000001, variance, np.nan)),
    }


def as_mock(halo: Halo, source: str) -> Halo:
    return replace(halo, stars=replace(halo.stars, source=source, mock=True))
