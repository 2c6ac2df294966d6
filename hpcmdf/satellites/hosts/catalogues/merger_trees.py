"""Read the tree_*.dat files of consistent-trees as a list of the haloes at the last snapshot.

Such a file has comments, a line with the number of trees, and then the trees. Each starts with
"#tree ID", and has a row for a halo at the last snapshot and one for each of its progenitors.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io import tables
from hpcmdf.io.tables.source import open_text
from hpcmdf.io.tables.table_file import RowFilter

BLOCK_LINES = 50_000
_FOR_PEAK = ("id", "desc_id", "mmp?", "vmax")
"""The columns that `peak_velocity` needs. "mmp?" is 1 for a halo's most massive progenitor."""


def is_tree_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_text(path) as file:
        return _header(file)[1] is not None


def _header(file: IO[str]) -> tuple[list[str], int | None]:
    """Read the columns' names, and the number of trees if the line after the comments gives it."""
    names = [re.sub(r"\(\d+\)$", "", name) for name in file.readline().lstrip("#").split()]
    line = next((line.strip() for line in file if line.strip() and line[0] != "#"), "")
    return names, int(line) if line.isdecimal() else None


def tree_chunks(
    source: tables.TableFile, columns: Sequence[str], tally: tables.Tally
) -> Iterator[tuple[Table, np.ndarray]]:
    """Yield chunks of rows, each with the mask of those that pass `where`, like `TableFile.chunks`.

    The rows are those of the last snapshot, unless `where` chooses another by its `scale`. If the
    file has no column `vpeak`, it is computed from the trees.
    """
    from astropy.table import Table

    row_filter, wanted = RowFilter(source.where, tally), [*columns, *source.where]
    with open_text(source.file) as file:
        names, stated = _header(file)
        has_peak = tables.match_column(names, "vpeak")
        offered = names if has_peak else [*names, "vpeak"]
        in_file = {name: tables.find_column(offered, name, source.file) for name in wanted}
        derive_peak = not has_peak and "vpeak" in in_file.values()
        for name in ("scale", *_FOR_PEAK) if derive_peak else ("scale",):
            in_file[name] = tables.find_column(names, name, source.file)
        trees = 0
        for lines in _whole_trees(file):
            trees += sum(line.startswith("#tree") for line in lines)
            rows = _parse(lines, names, set(in_file.values()), source.file)
            scale = rows[in_file["scale"]]
            if derive_peak:
                rows["vpeak"] = peak_velocity(scale, *(rows[in_file[name]] for name in _FOR_PEAK))
            chosen = (scale == scale.max()) | bool(tables.match_column([*source.where], "scale"))
            chunk = Table({name: rows[in_file[name]][chosen] for name in wanted})
            chunk.meta.update(file=str(source.file), first_row=tally.rows + 1)
            yield chunk, row_filter.keep(chunk)
    if trees != stated:
        raise InputError(
            f"{source.file} should hold {stated} trees, but has {trees}. Copy it again."
        )


def _whole_trees(file: IO[str]) -> Iterator[list[str]]:
    """Yield the lines in blocks that each end where a tree does."""
    start: list[str] = []
    while lines := [*start, *islice(file, BLOCK_LINES)]:
        start = []
        for line in file:
            if line.startswith("#tree"):
                start = [line]
                break
            lines.append(line)
        if any(line.strip() and line[0] != "#" for line in lines):
            yield lines


def _parse(
    lines: Sequence[str], names: Sequence[str], wanted: set[str], path: Path
) -> dict[str, np.ndarray]:
    used = [name for name in dict.fromkeys(names) if name in wanted]
    types = [(name, np.int64 if name.lower().endswith("id") else float) for name in used]
    try:
        rows = np.loadtxt(lines, types, usecols=[names.index(name) for name in used], ndmin=1)
    except ValueError as error:
        raise InputError(f"{path} has a damaged row ({error}). Copy it again.") from None
    return {name: rows[name] for name in used}


def peak_velocity(
    scale: np.ndarray,
    ids: np.ndarray,
    descendant: np.ndarray,
    is_main: np.ndarray,
    vmax: np.ndarray,
) -> np.ndarray:
    """Return the highest `vmax` that each halo or its chain of main progenitors has had."""
    by_id = np.argsort(ids)
    descendant_row = by_id.take(np.searchsorted(ids[by_id], descendant), mode="clip")
    main = np.flatnonzero((is_main == 1) & (ids[descendant_row] == descendant))
    main = main[np.argsort(scale[main])]
    peak = vmax.copy()
    for rows in np.split(main, np.flatnonzero(np.diff(scale[main])) + 1):  # From early to late.
        peak[descendant_row[rows]] = np.maximum(peak[descendant_row[rows]], peak[rows])
    return peak
