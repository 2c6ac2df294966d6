"""Positions and areas on the sky."""

from functools import cache

import numpy as np

WHOLE_SKY = 4 * np.pi * np.degrees(1) ** 2
"""In square degrees."""


def unit_vectors(ra: np.ndarray | float, dec: np.ndarray | float) -> np.ndarray:
    """Return the directions of these coordinates, in degrees, with x, y and z on the last axis."""
    ra, dec = np.radians(ra), np.radians(dec)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


GALACTIC_CENTRE = unit_vectors(266.40499, -28.93617)
GALACTIC_POLE = unit_vectors(192.85948, 27.12825)


@cache
def even_directions() -> np.ndarray:
    """Return 100,000 directions that are spread evenly over the sky, as a Fibonacci spiral.

    They run from the Galactic centre to the anticentre, in equal steps of the cosine of the angle
    from the centre.
    """
    steps = np.arange(100_000)
    cosine = 1 - (2 * steps + 1) / len(steps)
    sine, azimuth = np.sqrt(1 - cosine**2), steps * np.pi * (3 - np.sqrt(5))
    axes = [GALACTIC_CENTRE, np.cross(GALACTIC_POLE, GALACTIC_CENTRE), GALACTIC_POLE]
    return np.transpose([cosine, sine * np.cos(azimuth), sine * np.sin(azimuth)]) @ axes
