"""The layouts and codes that the kernel shares with the code that feeds it."""

from functools import cache

import numpy as np

from hpcmdf.satellites import paper

LEFT_OUT, EXTRAPOLATED, ADDED = range(3)
"""A satellite's role in one realization. One that is added counts once, as the LMC's do."""

SKY_CELLS = 256
MAGNITUDE_STEP = 0.05
DISTANCE_CELLS = 512


def magnitude_grid(brightest: float, faintest: float) -> np.ndarray:
    return brightest + MAGNITUDE_STEP * np.arange((faintest - brightest) // MAGNITUDE_STEP + 2)


def distance_grid(outer_radius: float) -> np.ndarray:
    """The centres of cells that are even in the square root of distance."""
    return outer_radius * ((np.arange(DISTANCE_CELLS) + 0.5) / DISTANCE_CELLS) ** 2


@cache
def cell_directions() -> np.ndarray:
    """Unit vectors to the cells of an octahedral map: two hemispheres, each a square.

    Cells are about half a degree across, and a direction is looked up with no trigonometry.
    """
    steps = (2 * np.arange(SKY_CELLS) + 1) / SKY_CELLS - 1
    total, difference = np.meshgrid(steps, steps, indexing="ij")
    x, y = (total + difference) / 2, (total - difference) / 2
    north = np.stack([x, y, 1 - abs(x) - abs(y)], axis=-1)
    north /= np.linalg.norm(north, axis=-1, keepdims=True)
    return np.stack([north, north * [1, 1, -1]])


def observer_position(observer: int) -> np.ndarray:
    """One of the six corners of an octahedron."""
    position = np.zeros(3, np.float32)
    position[observer // 2] = paper.SOLAR_RADIUS * (-1) ** observer
    return position
