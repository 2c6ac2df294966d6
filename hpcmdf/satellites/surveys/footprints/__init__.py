"""The part of the sky that a survey covers, read from a map, a MOC or a table of outlines.

A MOC (multi-order coverage map) is the IVOA's format for a set of HEALPix cells of mixed sizes.
"""

from functools import lru_cache
from pathlib import Path

from hpcmdf.errors import InputError
from hpcmdf.io.tables.reading import explained, format_of
from hpcmdf.satellites.surveys.footprints.maps import read_fits, read_text_moc
from hpcmdf.satellites.surveys.footprints.outlines import read_outlines
from hpcmdf.satellites.surveys.footprints.pixels import Footprint

__all__ = ["Footprint", "read_footprint"]


def read_footprint(
    path: Path, values: tuple[float, ...] = (), column: str | None = None
) -> Footprint:
    """Read a footprint. Each version of a file is read only once in a process.

    Parameters
    ----------
    path
        A HEALPix or HealSparse map, a MOC, or a table of the corners of outlines.
    values
        The values of a map that count as covered. By default a map of fractions is covered from
        0.5, and any other map above 0.
    column
        The column of a map that holds its values, if several could.

    Returns
    -------
    Footprint
        With its `area` in square degrees, and `covers` to look directions up in it.
    """
    status = path.stat() if path.is_file() else None
    return _read(path, tuple(values), column, status and (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _read(path: Path, values: tuple[float, ...], column: str | None, version: object) -> Footprint:
    """Read a footprint. `version` is only a key for the cache, so a changed file is read anew."""
    with explained(path):
        is_fits = format_of(path) == "fits"
        found = read_fits(path, values, column) if is_fits else read_text_moc(path)
        footprint = found or read_outlines(path)
    if (values or column) and not footprint.from_map:
        raise InputError(f"{path} is not a HEALPix map, so it takes no `values` or `column`.")
    if not footprint.sky_fraction:
        raise InputError(
            f"{path} covers none of the sky. A map of fractions is covered from 0.5, and any other "
            "above 0. List other `values` if those are the covered ones."
        )
    return footprint
