"""A user's table of the chance of detection."""

from pathlib import Path

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.satellites.surveys.responses import Efficiency

_UNITS = {"m_v": None, "distance": "kpc", "size": "pc", "probability": None}


def read_response(path: Path) -> tuple[Efficiency, bool]:
    """The chance of detection, and whether it depends on size.

    It is linear in M_V, log distance and log size. Past the grid's faintest, farthest or largest
    value it is 0, and past the other ends it stays level.
    """
    by_size = bool(tables.match_column(tables.column_names(path), "size"))
    names = [name for name in _UNITS if by_size or name != "size"]
    table = tables.read_table(path, columns=names)
    *axes, chance = (tables.numbers(table, name, unit=_UNITS[name]) for name in names)
    valid = np.isfinite(axes).all(axis=0) & (np.min(axes[1:], axis=0) > 0)
    if len(wrong := np.flatnonzero(~(valid & (chance >= 0) & (chance <= 1)))):
        raise InputError(
            f"{path}, row {wrong[0] + 1}: fill every cell, with distances and sizes above 0 and a"
            " probability from 0 to 1."
        )
    steps, places = zip(*(np.unique(axis, return_inverse=True) for axis in axes), strict=True)
    shape = tuple(map(len, steps))
    cells = np.unique(np.ravel_multi_index(places, shape))
    if min(shape) < 2 or not len(cells) == len(chance) == np.prod(shape):
        counts = " x ".join(f"{size} {name}" for size, name in zip(shape, names, strict=False))
        raise InputError(
            f"{path} has {len(chance):,} rows for {counts}. Give one row for each combination,"
            " and at least two values of each."
        )
    grid = np.empty(shape)
    grid[places] = chance
    knots = [steps[0], *map(np.log, steps[1:])]
    interpolate = RegularGridInterpolator(knots, grid, bounds_error=False, fill_value=0)

    def efficiency(m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        values = [np.round(m_v, 6), np.log(distance), np.log(size)]
        return interpolate(tuple(np.maximum(v, k[0]) for v, k in zip(values, knots, strict=False)))

    return efficiency, by_size
