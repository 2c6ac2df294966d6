"""Reads the part of the sky that a survey covers, from a map, a MOC or a table of outlines.

A MOC (multi-order coverage map) is the IVOA's format for a set of HEALPix cells of mixed sizes.
Every format becomes a `Footprint`, which holds ranges of HEALPix pixels.
"""

import io
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.io.tables.reading import explained, format_of
from hpcmdf.io.tables.source import open_bytes, open_text
from hpcmdf.satellites.surveys.polygons import read_outlines
from hpcmdf.satellites.surveys.sky import WHOLE_SKY

_INDEX_NAMES = r"(hpx?|healpix|i)?_?(pix(el)?s?|index|id)?_?\d*"
_COVERAGE_NAMES = r".*(frac|mask|cover|footprint).*|signal|t|i|temperature|i_stokes"
_PIXELS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Footprint:
    """The pixels of a HEALPix grid that a survey covers."""

    edges: np.ndarray
    """In increasing order, the first pixel of each covered range and the first one after it."""
    nside: int
    order: str
    """How the pixels are numbered: "ring" or "nested"."""
    galactic: bool
    """Whether the grid is in Galactic coordinates. Otherwise it is in ICRS."""
    from_map: bool = True

    @classmethod
    def of_moc(cls, moc: Any, galactic: bool) -> Self:
        edges = moc.to_depth29_ranges.ravel().astype(np.int64) >> 2 * (29 - int(moc.max_order))
        return cls(edges, 2 ** int(moc.max_order), "nested", galactic, from_map=False)

    @property
    def sky_fraction(self) -> float:
        return int(np.sum(self.edges[1::2] - self.edges[::2])) / (12 * self.nside**2)

    @property
    def area(self) -> float:
        """The covered area in square degrees."""
        return self.sky_fraction * WHOLE_SKY

    def covers(self, directions: np.ndarray) -> np.ndarray:
        """Return whether each ICRS unit vector, with x, y and z on the last axis, is covered."""
        from astropy.coordinates import SkyCoord
        from astropy_healpix import HEALPix

        xyz = directions.reshape(-1, 3).T.astype(float)
        if self.galactic:
            axes = SkyCoord(*np.eye(3), representation_type="cartesian")
            xyz = axes.galactic.cartesian.xyz.value @ xyz
        pixels = HEALPix(self.nside, self.order).xyz_to_healpix(*xyz)
        edges_passed = np.searchsorted(self.edges, pixels, side="right")
        return (edges_passed % 2 == 1).reshape(directions.shape[:-1])


def read_footprint(
    path: Path, values: tuple[float, ...] = (), column: str | None = None
) -> Footprint:
    """Read a footprint, with the settings that `survey.FootprintFile` describes.

    A file is read only once in a process, unless it changes.
    """
    status = path.stat() if path.is_file() else None
    return _read(path, tuple(values), column, status and (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _read(path: Path, values: tuple[float, ...], column: str | None, version: object) -> Footprint:
    """Read a footprint. `version` is only a key for the cache, so a changed file is read anew."""
    with explained(path):
        is_fits = format_of(path) == "fits"
        found = _read_fits(path, values, column) if is_fits else _read_text_moc(path)
        footprint = found or Footprint.of_moc(*read_outlines(path))
    if (values or column) and not footprint.from_map:
        raise InputError(f"{path} is not a HEALPix map, so it takes no `values` or `column`.")
    if not footprint.sky_fraction:
        raise InputError(
            f"{path} covers none of the sky. A map of fractions is covered from 0.5, and any other "
            "above 0. List other `values` if those are the covered ones."
        )
    return footprint


def _read_fits(path: Path, values: tuple[float, ...], column: str | None) -> Footprint | None:
    """Read the map or MOC in a FITS file. Return None if the file holds an ordinary table."""
    from astropy.io import fits

    pixels: np.ndarray | None
    with fits.open(path) as hdus:
        header = {key: value for hdu in hdus[:2] for key, value in hdu.header.items()}
        ordering = str(header.get("ORDERING", "")).strip().upper()
        galactic = _is_galactic(path, header)
        if header.get("PIXTYPE") == "HEALSPARSE":
            ordering, (pixels, cells) = "NESTED", _healsparse_pixels(path, hdus)
        elif ordering in ("NUNIQ", "RANGE") or "MOCORDER" in header:
            return _read_moc(path, hdus[1], galactic)
        elif ordering or "NSIDE" in header or header.get("PIXTYPE") == "HEALPIX":
            pixels, cells = _healpix_pixels(path, hdus[min(1, len(hdus) - 1)], column)
        else:
            return None
        order = {"RING": "ring", "NEST": "nested"}.get(ordering[:4])
        if not order:
            raise InputError(f"{path} does not say how its pixels are ordered. Set its ORDERING.")
        nside = _nside(path, header, pixels, len(cells))
        covered = _covered(path, cells, values)
    if pixels is None:
        edges = np.flatnonzero(np.diff(covered, prepend=False, append=False))
    else:
        pixels = np.unique(pixels[covered]).astype(np.int64)
        edges = np.setxor1d(pixels, pixels + 1, assume_unique=True)
    return Footprint(edges, nside, order, galactic)


def _read_text_moc(path: Path) -> Footprint | None:
    """Read a MOC in its ASCII or JSON form. Return None if the file is neither."""
    with open_text(path) as file:
        top = file.read(100)
        if not re.match(r'\s*(s?\d+/[-\d\s,/]*$|\{\s*"\d+"\s*:)', top):
            return None
        from mocpy import MOC

        text = (top + file.read()).strip().removeprefix("s")
    return Footprint.of_moc(MOC.from_string(text, "json" if "{" in top else "ascii"), False)


def _read_moc(path: Path, hdu: Any, galactic: bool) -> Footprint:
    from mocpy import MOC

    if len(hdu.columns) > 1:
        raise InputError(
            f"{path} is a multi-order map with values. Save the covered cells alone, as a MOC."
        )
    with open_bytes(path) as file:
        return Footprint.of_moc(MOC.from_fits(io.BytesIO(file.read())), galactic)


def _is_galactic(path: Path, header: dict[str, Any]) -> bool:
    keys = [key for key in ("COORDSYS", "COORD", "COORDS", "SKYCOORD", "FRAME") if header.get(key)]
    frames = {str(header[key]).strip().upper() for key in keys}
    if all(re.match("C|Q|EQ|ICRS|FK5|J2000", frame) for frame in frames):
        return False
    if all(frame.startswith("G") for frame in frames):
        return True
    stated = " and ".join(f"{key} = {header[key]}" for key in keys)
    raise InputError(f"{path} has {stated}. A map must be equatorial (C) or Galactic (G).")


def _healpix_pixels(
    path: Path, hdu: Any, column: str | None
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return the pixels' numbers, if the map lists them, and their values."""
    if hdu.is_image:
        return None, hdu.data.ravel()
    names = [name for name in hdu.columns.names if name]
    column = column and tables.find_column(names, column, path)
    others = [name for name in names if name != column]
    index = next((name for name in others if _is_index(hdu, name)), None)
    if column is None:
        others = [name for name in others if name != index]
        likely = [name for name in others if re.fullmatch(_COVERAGE_NAMES, name, re.I)] or others
        if len(likely) > 1:
            raise InputError(
                f"{path} has several columns that could hold the coverage: {', '.join(others)}. "
                "Name one, as in footprint: {file: ..., column: NAME}."
            )
        column = likely[0] if likely else None
    pixels = hdu.data[index].ravel() if index else None
    if column is None:  # A list of the covered pixels, and nothing else.
        return pixels, np.ones(hdu.data[index].size)
    cells = hdu.data[column].ravel()
    null = hdu.columns[column].null
    return pixels, cells if null is None else np.where(cells == null, np.nan, cells)


def _is_index(hdu: Any, name: str) -> bool:
    """Return whether a column holds pixel numbers: it is declared to, or looks as if it does."""
    is_first = name == hdu.columns.names[0]
    declared = is_first and hdu.header.get("INDXSCHM") == "EXPLICIT"
    cells = hdu.data[name].ravel()[:100_000]
    could_be = re.fullmatch(_INDEX_NAMES, name, re.I) or (is_first and cells.dtype.kind in "iu")
    distinct = len(np.unique(cells)) > 0.9 * len(cells)
    return bool(declared or (could_be and distinct and not np.any(cells % 1)))


def _healsparse_pixels(path: Path, hdus: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers and the values of the pixels that a HealSparse map fills.

    It stores blocks of fine pixels, and for each coarse pixel the offset of its block. Coarse
    pixels that are not covered all point to the first block, which is empty.
    """
    header, offsets = hdus[1].header, hdus[0].data
    if not hdus[1].is_image or header.get("WIDEMASK") or header.get("BITPACK"):
        raise InputError(
            f"{path} is a HealSparse map of records or packed bits. Save one number for each pixel."
        )
    block = 12 * int(header["NSIDE"]) ** 2 // len(offsets)
    coarse = np.flatnonzero(offsets + block * np.arange(len(offsets)) >= block)[:, np.newaxis]
    pixels = block * coarse + np.arange(block)
    cells = hdus[1].data.ravel()[pixels + offsets[coarse]]
    filled = cells != header.get("SENTINEL")
    return pixels[filled], cells[filled]


def _nside(path: Path, header: dict[str, Any], pixels: np.ndarray | None, count: int) -> int:
    """Return a map's HEALPix resolution, after checking that its `count` pixels fit it."""
    nside = int(float(header.get("NSIDE", 0))) or math.isqrt(count // 12)
    is_full = count == 12 * nside**2
    if pixels is None and not is_full:
        raise InputError(
            f"{path} has {count:,} pixels, not the 12 x {nside}^2 of a full map. "
            "A partial map needs a column PIXEL of the pixels' numbers."
        )
    if pixels is not None and np.any((pixels < 0) | (pixels >= 12 * nside**2)):
        raise InputError(f"{path} lists pixels that a map of NSIDE {nside} lacks. Set its NSIDE.")
    if not is_full and "NSIDE" not in header:
        raise InputError(f"{path} is a partial map that does not state its NSIDE. Set it.")
    return nside


def _covered(path: Path, cells: np.ndarray, values: tuple[float, ...]) -> np.ndarray:
    """Return which pixels count as covered: those with one of `values`, if any are given."""
    if values:
        parts = np.array_split(cells, 1 + len(cells) // _PIXELS_AT_ONCE)
        covered = np.concatenate([np.isin(part, values) for part in parts])
        if not covered.any():
            found = ", ".join(f"{value:g}" for value in np.unique(cells[:: len(parts)])[:20])
            raise InputError(f"{path} has no pixel with any of {values}. Its values are: {found}.")
        return covered
    # A map of covered fractions keeps its area if it is cut at a half. Rounding, or overlapping
    # exposures, may put a few of its pixels above 1.
    positive = cells > 0
    holds_fractions = np.count_nonzero(cells > 1.01) <= 0.05 * np.count_nonzero(positive)
    return cells >= 0.5 if holds_fractions else positive
