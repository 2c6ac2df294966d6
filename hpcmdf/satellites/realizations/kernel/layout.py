"""The arrays that the census's compiled estimators read, and the grids that they are on.

This module needs no numba, so `survey_maps` can build the arrays without loading the compiler.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

LEFT_OUT, EXTRAPOLATED, ADDED = range(3)
"""A satellite's role in one realization.

One that is extrapolated also stands for those like it that the surveys missed. One that is added
counts only once, as a satellite of the LMC does.
"""

SKY_CELLS = 256
"""The number of cells along a side of each hemisphere's square in `cell_directions`."""
MAGNITUDE_STEP = 0.05
"""The spacing of the rows of `Sky.efficiency`."""
DISTANCE_CELLS = 256
CELLS_PER_DEX = 100
"""Distance cells are even in log distance, and the last one ends at the outer radius."""


class Host(NamedTuple):
    """A host's tracers within the outer radius of one observer."""

    tracers: np.ndarray
    """Rows of a direction from the observer, and log10 of the distance in kpc.

    An `isotropic` host draws new directions each time, and the last column is kpc from its centre.
    """
    survival: np.ndarray
    """Each tracer's chance of surviving the disc. Empty if all survive."""
    fitted_radii: np.ndarray
    """For i from 0 to 256, the kpc that enclose (i / 256)^3 of the host's Einasto profile."""
    observer: np.ndarray
    """The observer's position, in kpc from the host's centre."""
    outer_radius: float
    log_outer_radius: float
    isotropic: bool


class Sky(NamedTuple):
    """The surveys, in a frame whose z axis is turned to each pointing in turn.

    A survey is sharp if it sees everything within a distance that depends on magnitude alone.
    """

    cones: np.ndarray
    """Rows of a survey's axis and the cosine of its radius. Above 1, `cells` has its shape."""
    cells: np.ndarray
    """A map with a bit for each survey whose footprint covers the cell. Empty if all are cones."""
    depth: np.ndarray
    """Rows of (c, s) for sharp surveys, which see down to M_V = c - s log10(distance / kpc)."""
    layer: np.ndarray
    """Each survey's layer, or -1 if it is sharp.

    Soft surveys that do not overlap share a layer, so that one look-up serves them all.
    """
    efficiency: np.ndarray
    """The chance of detection, with a row for each magnitude. Empty if all surveys are sharp.

    Column 0 holds a zero, for tracers outside every footprint. Survey s at distance cell d is in
    column 1 + s * `DISTANCE_CELLS` + d.
    """
    brightest: float
    """The magnitude of the first row of `efficiency`."""


def magnitude_grid(brightest: float, faintest: float) -> np.ndarray:
    return brightest + MAGNITUDE_STEP * np.arange((faintest - brightest) // MAGNITUDE_STEP + 2)


def distance_grid(outer_radius: float) -> np.ndarray:
    """Return the centres of the distance cells, in kpc."""
    return outer_radius * 10 ** ((np.arange(-DISTANCE_CELLS, 0) + 0.5) / CELLS_PER_DEX)


@cache
def cell_directions() -> np.ndarray:
    """Return unit vectors to the cells of an octahedral map: two hemispheres, each a square.

    Cells are about half a degree across, and a direction is looked up with no trigonometry.
    """
    steps = (2 * np.arange(SKY_CELLS) + 1) / SKY_CELLS - 1
    total, difference = np.meshgrid(steps, steps, indexing="ij")
    x, y = (total + difference) / 2, (total - difference) / 2
    north = np.stack([x, y, 1 - abs(x) - abs(y)], axis=-1)
    north /= np.linalg.norm(north, axis=-1, keepdims=True)
    return np.stack([north, north * [1, 1, -1]])
