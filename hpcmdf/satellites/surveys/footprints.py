"""Real survey footprints: a MOC, a HEALPix mask or a polygon."""

import atexit
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units
from astropy.io import fits

from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.satellites.surveys.sky import unit_vectors

_FRAMES = {"C": "icrs", "Q": "icrs", "EQ": "icrs", "IC": "icrs", "G": "galactic"}


@dataclass(frozen=True)
class Footprint:
    contains: Callable[[Any, Any], np.ndarray]
    """Of ICRS right ascensions and declinations, as quantities."""
    sky_fraction: float

    def covers(self, directions: np.ndarray) -> np.ndarray:
        x, y, z = directions.reshape(-1, 3).T
        ra, dec = np.arctan2(y, x) % (2 * np.pi), np.arcsin(z.clip(-1, 1))
        return self.contains(ra << units.rad, dec << units.rad).reshape(directions.shape[:-1])


def read_footprint(path: Path) -> Footprint:
    """A process reads each version of a file once, since mocks ask for it in every unit."""
    status = path.stat() if path.is_file() else None
    return _read(path, status and (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _read(path: Path, version: object) -> Footprint:
    columns = tables.column_names(path, table=1 if _is_fits(path) else None)
    header = fits.getheader(path, 1) if _is_fits(path) else {}
    ordering = str(header.get("ORDERING", "")).upper()
    if ordering in ("NUNIQ", "RANGE"):
        footprint = _from_moc(path, header)
    elif ordering or "NSIDE" in header:
        footprint = _from_mask(path, header, columns)
    else:
        footprint = _from_polygon(path, columns)
    if not footprint.sky_fraction:
        raise InputError(f"{path} covers none of the sky. In a mask, covered pixels are above 0.")
    return footprint


# mocpy's objects print errors if they are still alive when Python shuts down.
atexit.register(_read.cache_clear)


def _is_fits(path: Path) -> bool:
    return bool({".fits", ".fit", ".moc"} & set(map(str.lower, path.suffixes)))


def _frame(path: Path, header: Any) -> str:
    stated = str(header.get("COORDSYS") or "C").upper()
    frame = _FRAMES.get(stated[:2]) or _FRAMES.get(stated[0])
    if not frame:
        raise InputError(f"{path} has COORDSYS = {stated}. Rotate it to equatorial or Galactic.")
    return frame


def _in_frame(frame: str, contains: Callable[[Any, Any], np.ndarray], part: float) -> Footprint:
    def converted(ra: Any, dec: Any) -> np.ndarray:
        from astropy.coordinates import SkyCoord

        place = SkyCoord(ra, dec).transform_to(frame).spherical
        return contains(place.lon, place.lat)

    return Footprint(contains if frame == "icrs" else converted, part)


def _from_moc(path: Path, header: Any) -> Footprint:
    from mocpy import MOC

    try:
        moc = MOC.load(path, "fits")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} could not be read as a MOC of the sky: {error}") from None
    return _in_frame(_frame(path, header), moc.contains_lonlat, moc.sky_fraction)


def _from_mask(path: Path, header: Any, columns: list[str]) -> Footprint:
    from astropy_healpix import HEALPix

    order = {"RING": "ring", "NEST": "nested"}.get(str(header.get("ORDERING")).upper()[:4])
    if not order:
        raise InputError(f"{path} does not say how its pixels are ordered. Set its ORDERING.")
    partial = tables.match_column(columns, "PIXEL")
    value = next((name for name in columns if name != partial), None)
    table = tables.read_table(path, columns=[n for n in (partial, value) if n], table=1)
    values = np.ma.filled(table[value], 0).ravel() if value else np.ones(len(table))
    nside = header.get("NSIDE") or round(np.sqrt(len(values) / 12))
    if not partial and len(values) != 12 * nside**2:
        raise InputError(
            f"{path} has {len(values):,} pixels, not the 12 x {nside}^2 of a full map."
        )
    # A map of covered fractions keeps its area if it is cut at a half.
    covered = values >= 0.5 if np.nanmax(values) <= 1 else values > 0
    pixels = np.unique(np.ravel(table[partial])[covered]) if partial else np.flatnonzero(covered)
    healpix = HEALPix(nside, order)

    def contains(longitude: Any, latitude: Any) -> np.ndarray:
        return np.isin(healpix.lonlat_to_healpix(longitude, latitude), pixels)

    return _in_frame(_frame(path, header), contains, len(pixels) / healpix.npix)


def _from_polygon(path: Path, columns: list[str]) -> Footprint:
    from mocpy import MOC

    named = any(tables.match_column(columns, name) for name in ("ra", "dec"))
    names = columns if len(columns) == 2 and not named else ["ra", "dec"]
    hint = "A polygon has columns ra and dec, in degrees, or just two columns, in that order."
    for name in names:
        tables.find_column(columns, name, path, hint)
    table = tables.read_table(path, columns=names)
    ra, dec = (tables.numbers(table, name, unit="deg") for name in names)
    if len(wrong := np.flatnonzero(~np.isfinite(ra) | ~(abs(dec) <= 90))):
        raise InputError(f"{path}, row {wrong[0] + 1} is not a position on the sky. {hint}")
    corners = np.c_[ra % 360, dec]
    corners = corners[np.any(corners != np.roll(corners, 1, axis=0), axis=1)]
    if len(corners) < 3:
        raise InputError(f"{path} has under three distinct corners. {hint}")
    moc = MOC.from_polygon(*(corners.T << units.deg), max_depth=9)
    # Every cell that the outline touches is kept, which at that order adds a rim of about 0.0013
    # radians. Each further order halves it, and it is to be under 1% of the area.
    points = unit_vectors(*corners.T)
    rim = 0.0013 * np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum()
    if (finer := int(np.ceil(np.log2(rim / (0.01 * 4 * np.pi * moc.sky_fraction))))) > 0:
        moc = MOC.from_polygon(*(corners.T << units.deg), max_depth=9 + finer)
    return Footprint(moc.contains_lonlat, moc.sky_fraction)
