"""Accreted particles, a block at a time, summed into progenitors and a sample of stars."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hpcmdf.core.jit import kernel
from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import magnitude
from hpcmdf.mdf.stars.stars import Stars

PRIMORDIAL_FEH = -6.0
"""Below this a particle holds the simulation's seed metals, and says nothing of its galaxy."""


class Particles(NamedTuple):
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


_LIGHT, _STRIPPED, _INSIDE, _WEIGHT, _WEIGHT_SQUARED, _FEH, _FEH_SQUARED = _SUMS = range(7)
"""The columns of each progenitor's sums. The first three are of light."""


@kernel
def _add(
    sums: np.ndarray,
    progenitor: np.ndarray,
    feh: np.ndarray,
    light: np.ndarray,
    stripped: np.ndarray,
    inside: np.ndarray,
    by_light: bool,
) -> np.ndarray:
    """Add the particles to `sums`. Returns a row of [Fe/H] and one of light, of those to fit."""
    kept, count = np.empty((2, len(feh)), feh.dtype), np.uint64(0)
    for k in range(len(feh)):
        row, sampled = np.uint64(progenitor[k]), stripped[k] & inside[k]
        sums[row, _LIGHT] += light[k]
        sums[row, _STRIPPED] += light[k] * stripped[k]
        sums[row, _INSIDE] += light[k] * sampled
        if PRIMORDIAL_FEH < feh[k] < np.inf:
            weight = np.float64(light[k]) if by_light else 1.0
            sums[row, _WEIGHT] += weight
            sums[row, _WEIGHT_SQUARED] += weight * weight
            sums[row, _FEH] += weight * feh[k]
            sums[row, _FEH_SQUARED] += weight * feh[k] * feh[k]
            kept[0, count], kept[1, count] = feh[k], light[k]
            count += np.uint64(sampled)
    return kept[:, :count]


def assemble(
    blocks: Iterable[Particles],
    ids: np.ndarray,
    lookback: np.ndarray,
    source: str,
    by_light: bool,
) -> Halo:
    """`ids` and `lookback` have a row for each progenitor. Only the stars to fit are kept."""
    sums = np.zeros((len(ids), len(_SUMS)))
    kept = []
    rows = stripped = inside = 0
    for block in blocks:
        kept.append(_add(sums, *block, by_light))
        rows += len(block.feh)
        stripped += int(np.count_nonzero(block.stripped))
        inside += int(np.count_nonzero(block.stripped & block.inside))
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
    gave = sums[:, _STRIPPED] > 0
    table = {"progenitor_id": ids[gave], "progenitor_lookback": lookback[gave]}
    m_v = magnitude(float(np.log10(sums[:, _STRIPPED].sum())))
    return Halo(stars, table | _describe(sums[gave].T), m_v)


def _describe(sums: np.ndarray) -> dict[str, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = sums[_FEH] / sums[_WEIGHT]
        n = np.nan_to_num(sums[_WEIGHT] ** 2 / sums[_WEIGHT_SQUARED])
        variance = np.maximum(sums[_FEH_SQUARED] / sums[_WEIGHT] - mean**2, 0) * n / (n - 1)
    return {
        "progenitor_m_v": magnitude(np.log10(sums[_LIGHT])),
        "progenitor_inside": sums[_INSIDE] / sums[_LIGHT],
        "progenitor_particles": n,
        "progenitor_feh": mean,
        "progenitor_width": np.sqrt(np.where(n > 1.000001, variance, np.nan)),
    }


def as_mock(halo: Halo, source: str) -> Halo:
    return replace(halo, stars=replace(halo.stars, source=source, mock=True))
