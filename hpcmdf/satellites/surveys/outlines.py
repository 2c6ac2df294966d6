"""Simple outlines of the built-in surveys' footprints, which need no file.

They are our own approximations to the published maps. docs/satellite-surveys.md gives their errors.
"""

from collections.abc import Callable

import numpy as np

from hpcmdf.satellites.surveys.sky import GALACTIC_CENTRE, GALACTIC_POLE, unit_vectors

# Edges, as corners of (right ascension, declination) in degrees that straight lines join.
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


def _coordinates(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return degrees. Right ascension runs from -60 to 300, so that it does not wrap inside DES."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return (np.degrees(np.arctan2(y, x)) + 60) % 360 - 60, np.degrees(np.arcsin(z.clip(-1, 1)))


def _latitude(directions: np.ndarray) -> np.ndarray:
    """Return the absolute Galactic latitude, in degrees."""
    return np.degrees(np.arcsin(abs(directions @ GALACTIC_POLE).clip(max=1)))


def _uncrowded(directions: np.ndarray) -> np.ndarray:
    """Leave out the Galactic plane, the bulge and the Magellanic Clouds."""
    bulge = 9 * (directions @ GALACTIC_CENTRE).clip(0) ** 2
    clear = _latitude(directions) > 16.5 + bulge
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
    return (dec > -80) & (dec < 12) & (_latitude(directions) > 15)


OUTLINES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "des": _des,
    "delve": _delve,
    "ps1": _ps1,
    "ps1-all": _ps1_all,
    "lsst": _lsst,
}
"""Each says which equatorial unit vectors it covers. des, delve and ps1 do not overlap."""
