"""Positions and areas on the sky."""

import numpy as np

WHOLE_SKY = 4 * np.pi * np.degrees(1) ** 2
"""In square degrees."""


def unit_vectors(ra: np.ndarray | float, dec: np.ndarray | float) -> np.ndarray:
    """Return the directions of these coordinates, in degrees, with x, y and z on the last axis."""
    ra, dec = np.radians(ra), np.radians(dec)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)
