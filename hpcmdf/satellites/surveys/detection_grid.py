"""A survey's response as a table of chances, made from a user's file or Python function."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import tables

_UNITS = {"m_v": None, "distance": "kpc", "size": "pc", "probability": None}
_FUNCTION_AXES = (
    np.linspace(-20, 5, 251),
    np.geomspace(1, 3162.3, 106),
    np.geomspace(1, 10_000, 41),
)
"""The M_V, kpc and pc at which a function is tabulated."""


@dataclass(frozen=True, eq=False)
class DetectionGrid:
    """The chance of detection on a grid. Call it to interpolate.

    It is linear in M_V, log distance and log size. Past the grid's faintest, farthest or largest
    value it is 0, and past the other ends it is constant.
    """

    axes: tuple[np.ndarray, ...]
    """M_V, distance in kpc and, if detection depends on it, size in pc."""
    chance: np.ndarray

    def __call__(self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        from scipy.ndimage import map_coordinates

        values = np.round(m_v, 6), np.log(distance), np.log(size)
        knots = self.axes[0], *map(np.log, self.axes[1:])
        # A value past the last knot is given an index outside the grid, where the chance is 0.
        indices = np.broadcast_arrays(
            *(
                np.interp(value, knot, np.arange(len(knot)), right=len(knot))
                for value, knot in zip(values, knots, strict=False)
            )
        )
        flat = [index.ravel() for index in indices]
        return map_coordinates(self.chance, flat, float, order=1).reshape(indices[0].shape)

    def summary(self) -> dict[str, str]:
        """Return what stored settings record in place of the grid."""
        return {"sha256": hashlib.sha256(self.chance.tobytes()).hexdigest()}

    @classmethod
    def of_function(cls, function: Callable[..., Any]) -> Self:
        """Tabulate `function(m_v, distance, size)`, so that it need not be pickled or stored."""
        points = np.meshgrid(*_FUNCTION_AXES, indexing="ij")
        try:
            chance = np.asarray(function(*(axis.ravel() for axis in points)), np.float32)
            chance = np.broadcast_to(chance, points[0].size).reshape(points[0].shape)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "the function must take three arrays, of M_V, kpc and pc, and return a chance for"
                f" each element. If it takes single numbers, wrap it in numpy.vectorize. ({error})"
            ) from None
        if (wrong := ~((chance >= 0) & (chance <= 1))).any():
            m_v, distance, size = (axis[wrong][0] for axis in points)
            raise ValueError(
                f"the function gives {chance[wrong][0]:g} at M_V = {m_v:g}, {distance:.3g} kpc and"
                f" {size:.3g} pc, which is not a chance from 0 to 1"
            )
        if np.all(chance == chance[..., :1]):
            return cls(_FUNCTION_AXES[:2], chance[..., 0].copy())
        return cls(_FUNCTION_AXES, chance.copy())

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a table that has a row for each point of the grid."""
        by_size = bool(tables.match_column(tables.column_names(path), "size"))
        names = [name for name in _UNITS if by_size or name != "size"]
        table = tables.read_table(path, columns=names)
        *columns, chance = (tables.numbers(table, name, unit=_UNITS[name]) for name in names)
        valid = np.isfinite(columns).all(axis=0) & (np.min(columns[1:], axis=0) > 0)
        if len(wrong := np.flatnonzero(~(valid & (chance >= 0) & (chance <= 1)))):
            raise InputError(
                f"{path}, row {wrong[0] + 1}: fill every cell, with distances and sizes above 0"
                " and a probability from 0 to 1."
            )
        axes, places = zip(*(np.unique(each, return_inverse=True) for each in columns), strict=True)
        shape = tuple(map(len, axes))
        cells = np.unique(np.ravel_multi_index(places, shape))
        if min(shape) < 2 or not len(cells) == len(chance) == np.prod(shape):
            counts = " x ".join(f"{size} {name}" for size, name in zip(shape, names, strict=False))
            raise InputError(
                f"{path} has {len(chance):,} rows for {counts}. Give one row for each combination,"
                " and at least two values of each."
            )
        grid = np.empty(shape)
        grid[places] = chance
        return cls(axes, grid)
