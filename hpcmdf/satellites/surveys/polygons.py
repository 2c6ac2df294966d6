"""Reads a footprint that is given as a table of the corners of one or more outlines.

`footprints.read_footprint` calls this for any file that is not a map. The result is a MOC: a set of
HEALPix cells of mixed sizes.
"""

import re
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.io.tables.reading import format_of
from hpcmdf.io.tables.source import open_text
from hpcmdf.satellites.surveys.sky import unit_vectors

MOST_CORNERS = 10_000

_EQUATORIAL = (
    r"(ra|alpha|rightascension)(j?2000|icrs)?",
    r"(de|dec|decl|delta|declination)(j?2000|icrs)?",
)
_GALACTIC = ("l|ll|glon|gall", "b|bb|glat|galb")
_HINT = "An outline has columns ra and dec, or l and b, in degrees."


def read_outlines(path: Path) -> tuple[Any, bool]:
    """Return the MOC inside the outlines, and whether it is Galactic. Edges are great circles."""
    names, galactic = _position_columns(path)
    table = tables.read_table(path)
    corners = np.transpose([tables.numbers(table, name, unit="deg") for name in names])
    if len(corners) > MOST_CORNERS:
        raise InputError(f"{path} has over {MOST_CORNERS:,} corners. Give it as a MOC or a map.")
    gaps = np.isnan(corners).all(axis=1)
    if (wrong := np.flatnonzero(~gaps & ~(np.abs(corners) <= [720, 90]).all(axis=1))).size:
        raise InputError(f"{path}, data row {wrong[0] + 1} is not a position on the sky. {_HINT}")
    corners[:, 0] %= 360
    rows = np.flatnonzero(~gaps)
    labels = [tables.labels(table[name])[rows] for name in table.colnames if name not in names]
    starts = _starts(corners[rows], [np.cumsum(gaps)[rows], *labels])
    if not starts:
        _refuse_ambiguous_breaks(path, corners[rows])
    whole = None
    parts = [(_inside(path, corners, part), part[0] + 1) for part in np.split(rows, starts)]
    for moc, row in sorted(parts, key=lambda part: -part[0].sky_fraction):
        if whole is not None and (moc - whole).empty():
            raise InputError(
                f"{path}: the outline from data row {row} lies inside the others. Delete it or, "
                "if it is a hole, give the footprint as a MOC or a map."
            )
        whole = moc if whole is None else whole + moc
    return whole, galactic


def _position_columns(path: Path) -> tuple[list[str], bool]:
    """Return the columns of longitude and latitude, and whether they are Galactic."""
    columns = tables.column_names(path)
    stems = {name: re.sub(r"[(\[].*|[\W_]|deg(rees?)?", "", name.lower()) for name in columns}
    for patterns in (_EQUATORIAL, _GALACTIC):
        found = [[name for name in columns if re.fullmatch(each, stems[name])] for each in patterns]
        if all(len(names) == 1 for names in found):
            return [names[0] for names in found], patterns is _GALACTIC
    if len(columns) == 2 and not re.match("de|.*lat|e.*lon", stems[columns[0]]):
        return columns, False
    raise InputError(f"{path} has the columns {', '.join(columns[:20])}. {_HINT}")


def _starts(corners: np.ndarray, labels: list[np.ndarray]) -> list[int]:
    """Return the indices of the corners at which the second and later outlines start.

    That is where a label changes, or else after an outline has come back to its first corner. A
    column is a label only if each of its values lasts for three corners or more.
    """
    starts: set[int] = set()
    for label in labels:
        changes = np.flatnonzero(label[1:] != label[:-1]) + 1
        if np.median(np.diff([0, *changes, len(label)])) >= 3:
            starts.update(changes.tolist())
    if starts:
        return sorted(starts)
    first = 0
    for index in range(len(corners) - 3):
        if index >= first + 3 and np.array_equal(corners[index], corners[first]):
            starts.add(first := index + 1)
    return sorted(starts)


def _refuse_ambiguous_breaks(path: Path, corners: np.ndarray) -> None:
    """Stop if empty lines or comments divide the corners, since their meaning is ambiguous."""
    if format_of(path) != "text" or np.array_equal(corners[0], corners[-1]):
        return
    with open_text(path) as file:
        runs = groupby(file, key=lambda line: bool(re.match(r"[^#]*\d", line)))
        lengths = [len(list(lines)) for has_numbers, lines in runs if has_numbers]
    if sum(length >= 3 for length in lengths) > 1:
        raise InputError(
            f"{path} has empty lines or comments among its corners. If they part several outlines, "
            "add a column that numbers the outlines. If not, delete them."
        )


def _inside(path: Path, corners: np.ndarray, rows: np.ndarray) -> Any:
    """Return the MOC of the smaller side of the outline in these rows."""
    from astropy import units
    from mocpy import MOC

    first = rows[0] + 1
    rows = rows[np.any(corners[rows] != np.roll(corners[rows], 1, axis=0), axis=1)]
    if len(rows) < 3:
        raise InputError(f"{path}: the outline from data row {first} has under three corners.")
    points = unit_vectors(*corners[rows].T)
    if crossing := _crossing(points):
        one, other = rows[list(crossing)] + 1
        raise InputError(
            f"{path}: the edges from data rows {one} and {other} cross. List the corners in order "
            "round the outline. For several outlines, add a column that numbers them."
        )
    angles = corners[rows].T << units.deg
    moc = MOC.from_polygon(*angles, max_depth=9)
    # Every cell that the outline touches is kept, which at that order adds a rim of about 0.0013
    # radians. Each further order halves the rim, until it is under 1% of the area.
    rim = 0.0013 * np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum()
    finer = int(np.ceil(np.log2(rim / (0.01 * 4 * np.pi * moc.sky_fraction))))
    return MOC.from_polygon(*angles, max_depth=9 + finer) if finer > 0 else moc


def _crossing(points: np.ndarray) -> tuple[int, int] | None:
    """Return two edges that cross, if there are any. Edges that only touch do not count."""
    poles = np.cross(points, np.roll(points, -1, axis=0))
    poles /= np.linalg.norm(poles, axis=1, keepdims=True)
    # The side of edge i on which edge j starts, and on which it ends: 1, -1, or 0 if on it.
    blocks = np.array_split(poles, 20)
    starts = np.vstack([np.sign((block @ points.T).round(9)).astype(np.int8) for block in blocks])
    ends = np.roll(starts, -1, axis=1)
    # Two arcs cross if each has its ends on opposite sides of the other, in opposite senses.
    straddles = starts * ends < 0
    pairs = np.argwhere(straddles & straddles.T & (starts != starts.T))
    return (pairs[0, 0], pairs[0, 1]) if len(pairs) else None
