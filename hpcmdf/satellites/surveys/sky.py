"""Positions on the sky, and outlines of the built-in surveys' footprints, which need no file.

The outlines are our own approximations to the published maps. docs/satellite-surveys.md gives their
errors.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

WHOLE_SKY = 4 * np.pi * np.degrees(1) ** 2
"""The area of the sky in square degrees."""

# Each edge is a list of corners, as (RA, Dec) in degrees, that are joined by straight lines.
_DES_NORTH = [
    (-60, -52), (-54, -40), (-1, -40), (3, -30), (12, -18), (23, -10), (23.1, 5), (45, 5),
    (45.1, -9), (58, -13), (68, -18), (87, -18), (94, -38), (99, -56),
]  # fmt: skip
_DES_SOUTH = [(-60, -65), (0, -65), (55, -67), (68, -65), (85, -62), (99, -62)]
_DELVE_NORTH = [
    (-60, 3), (-5, 6), (5, 12), (40, 15), (80, 6), (100, 30), (195, 30), (212, 13), (260, 12),
]  # fmt: skip
_CLOUDS = [(80.9, -69.8, 6.5), (14.0, -73.0, 3.0)]
"""The right ascension, declination and radius of the crowded fields of the Magellanic Clouds."""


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


def _coordinates(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return RA and Dec in degrees. RA runs from -60 to 300, so that it never wraps inside DES."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return (np.degrees(np.arctan2(y, x)) + 60) % 360 - 60, np.degrees(np.arcsin(z.clip(-1, 1)))


def _abs_latitude(directions: np.ndarray) -> np.ndarray:
    """Return the absolute Galactic latitude, in degrees."""
    return np.degrees(np.arcsin(abs(directions @ GALACTIC_POLE).clip(max=1)))


def _uncrowded(directions: np.ndarray) -> np.ndarray:
    """Return which directions avoid the Galactic plane, the bulge and the Magellanic Clouds."""
    bulge = 9 * (directions @ GALACTIC_CENTRE).clip(0) ** 2  # Degrees that it adds to the cut.
    clear = _abs_latitude(directions) > 16.5 + bulge
    for ra, dec, radius in _CLOUDS:
        clear &= directions @ unit_vectors(ra, dec) < np.cos(np.radians(radius))
    return clear


def _des(directions: np.ndarray) -> np.ndarray:
    ra, dec = _coordinates(directions)
    south, north = (np.interp(ra, *np.transpose(edge)) for edge in (_DES_SOUTH, _DES_NORTH))
    stripe_82 = (ra > -43) & (ra < 0) & (abs(dec) < 2)
    equatorial_field = (ra >= 0) & (ra < 24) & (dec > -7) & (dec < 5)
    return ((ra < 99) & (dec > south) & (dec < north)) | stripe_82 | equatorial_field


def _south_of_delve_edge(directions: np.ndarray) -> np.ndarray:
    ra, dec = _coordinates(directions)
    return dec < np.interp(ra, *np.transpose(_DELVE_NORTH))


def _delve(directions: np.ndarray) -> np.ndarray:
    return _south_of_delve_edge(directions) & _uncrowded(directions) & ~_des(directions)


def _ps1(directions: np.ndarray) -> np.ndarray:
    return ~_south_of_delve_edge(directions) & _uncrowded(directions)


def _ps1_all(directions: np.ndarray) -> np.ndarray:
    return (_coordinates(directions)[1] > -25) & _uncrowded(directions)


def _lsst(directions: np.ndarray) -> np.ndarray:
    dec = _coordinates(directions)[1]
    return (dec > -80) & (dec < 12) & (_abs_latitude(directions) > 15)


OUTLINES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "des": _des,
    "delve": _delve,
    "ps1": _ps1,
    "ps1-all": _ps1_all,
    "lsst": _lsst,
}
"""Each says which equatorial unit vectors its survey covers. des, delve and ps1 do not overlap."""
