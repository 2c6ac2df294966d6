"""Tell a file's format from its first bytes, and read its rows into astropy tables."""

import difflib
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables import binary, delimited, published
from hpcmdf.io.tables.columns import find_column, match_column, split_suffix, texts
from hpcmdf.io.tables.source import SeveralTables, Source, open_bytes

if TYPE_CHECKING:
    from astropy.table import Table

Format = Literal[
    "text", "csv", "ecsv", "mrt", "cds", "ipac", "latex", "aastex", "votable", "fits", "hdf5",
    "parquet", "npy", "npz",
]  # fmt: skip

_SIGNATURES: dict[Format, bytes] = {
    "fits": rb"\ASIMPLE  =",
    "hdf5": rb"\A\x89HDF",
    "parquet": rb"\APAR1",
    "npy": rb"\A\x93NUMPY",
    "npz": rb"\APK\x03\x04",
    "votable": rb"<VOTABLE",
    "mrt": rb"(?im)(^|\r)Byte-by-byte Description of file",
    "ipac": rb"(?m)(^|\r)\|\s*(char|double|float|real|int|long)\s*\|",
    "aastex": rb"(?m)^\s*\\begin\{deluxetable",
    "latex": rb"(?m)^\s*\\begin\{tabular",
}


def read_table(
    path: str | Path,
    *,
    columns: Sequence[str] | None = None,
    format: Format | None = None,
    table: int | str | None = None,
    names: Sequence[str] | None = None,
) -> Table:
    """A file's rows. See `read_chunks`."""
    return join(list(read_chunks(path, columns=columns, format=format, table=table, names=names)))


def read_chunks(
    path: str | Path,
    *,
    columns: Sequence[str] | None = None,
    format: Format | None = None,
    table: int | str | None = None,
    names: Sequence[str] | None = None,
) -> Iterator[Table]:
    """A file's rows, a bounded number at a time. There is at least one row.

    The `columns` are named as they are asked for. `table` chooses a FITS extension, an HDF5 path
    or one of a VOTable's tables; by default it is the one that has the `columns`. `names` replaces
    the names of all the file's columns.
    """
    from astropy.table import Table

    path = Path(path)
    try:
        source, own_name = _open(path, format, table, names)
    except SeveralTables as several:
        holders = [key for key in several.keys if columns and _holds(path, format, key, columns)]
        if len(holders) != 1:
            raise
        source, own_name = _open(path, format, holders[0], names)
    wanted = {
        name: own_name[find_column(names or source.names, name, path, source.hint)]
        for name in columns or own_name
    }
    # Astropy may store a column's mask as another column.
    masks = {own: f"{own}.mask" for own in wanted.values() if f"{own}.mask" in source.names}
    units = {name: _unit(source, own) for name, own in wanted.items()}
    chunks = source.chunks(list(dict.fromkeys([*wanted.values(), *masks.values()])))
    rows = 0
    while True:
        with explained(path):
            if (chunk := next(chunks, None)) is None:
                break
            cells = [
                np.ma.masked_where(chunk[masks[own]].astype(str) == "True", chunk[own])
                if own in masks
                else chunk[own]
                for own in wanted.values()
            ]
            meta = {"file": str(path), "first_row": rows + 1}
            part = Table(cells, names=list(wanted), meta=meta, copy=False)
        for name, unit in units.items():
            part[name].unit = unit
        rows += len(part)
        if len(part):
            yield part
    if not rows:
        raise InputError(f"{path} has no rows.")


def column_names(
    path: str | Path,
    *,
    format: Format | None = None,
    table: int | str | None = None,
    names: Sequence[str] | None = None,
) -> list[str]:
    return list(_open(Path(path), format, table, names)[1])


def header_comments(path: str | Path) -> list[str]:
    """The comments at the top of a text table, where halo finders state h and the box's size."""
    path = Path(path)
    with explained(path):
        return delimited.leading_comments(path) if format_of(path) == "text" else []


def join(chunks: Sequence[Table]) -> Table:
    """Chunks as one table. A column that is text in any of them is text in all."""
    from astropy.table import Column, vstack

    if len(chunks) == 1:
        return chunks[0]
    for name in chunks[0].colnames:
        if len({chunk[name].dtype.kind in "biuf" for chunk in chunks}) > 1:
            for chunk in chunks:
                chunk[name] = Column(texts(chunk, name), unit=chunk[name].unit)
    whole = vstack(list(chunks), metadata_conflicts="silent")
    whole.meta = chunks[0].meta
    return whole


def _open(
    path: Path, format: Format | None, table: int | str | None, names: Sequence[str] | None
) -> tuple[Source, dict[str, str]]:
    """The table, and the file's own name for each column."""
    with explained(path):
        _require_file(path)
        source = _source(path, format or format_of(path), table, names)
    if names is not None and len(names) != len(source.names):
        raise InputError(f"{path} has {len(source.names)} columns, but `names` has {len(names)}.")
    return source, dict(zip(names or source.names, source.names, strict=True))


def _holds(path: Path, format: Format | None, table: int | str, columns: Sequence[str]) -> bool:
    names = column_names(path, format=format, table=table)
    return all(match_column(names, column) for column in columns)


def _source(
    path: Path, format: Format, table: int | str | None, names: Sequence[str] | None
) -> Source:
    match format:
        case "fits":
            return binary.open_fits(path, table)
        case "hdf5":
            return binary.open_hdf5(path, table)
        case "parquet":
            return binary.open_parquet(path)
        case "npy":
            return binary.open_npy(path)
        case "npz":
            return binary.open_npz(path)
        case "votable":
            return published.open_votable(path, table)
        case "mrt" | "cds" | "ipac" | "latex" | "aastex":
            readme = published.readme_of(path) if format == "cds" else None
            return published.open_fixed(path, format, readme)
    return delimited.open_delimited(path, names)


def _require_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the table's file.")
    if not path.is_file():
        beside = [each.name for each in path.parent.glob("*")]
        nearest = difflib.get_close_matches(path.name, beside[:5000], n=1, cutoff=0.7)
        advice = f"Did you mean {nearest[0]!r}?" if nearest else "Check its path."
        raise InputError(f"There is no file {path}. {advice}")


def format_of(path: Path) -> Format:
    _require_file(path)
    with open_bytes(path) as file:
        top = file.read(2**15)
    for format, signature in _SIGNATURES.items():
        if re.search(signature, top):
            return format
    if b"\0" in top:
        raise InputError(
            f"{path} is not UTF-8 text, FITS, HDF5, Parquet or NumPy. If it is UTF-16 text or a "
            "spreadsheet, save it as CSV in UTF-8."
        )
    if re.search(rb"(?i)\A\s*<(!doctype html|html)", top):
        raise InputError(f"{path} is a web page. Download the table itself.")
    return "cds" if published.readme_of(path) else "text"


def _unit(source: Source, name: str) -> Any:
    """The unit that the file states, or that is in brackets after the name, if astropy knows it."""
    from astropy.units import Unit, UnrecognizedUnit

    stated = source.units.get(name) or split_suffix(name)[1]
    if isinstance(stated, str):
        stated = stated.strip("[]() ")
        if not re.match("[A-Za-z]", stated) and not source.units.get(name):
            return None
    with warnings.catch_warnings(action="ignore"):
        unit = Unit(stated, parse_strict="silent")
    return None if isinstance(unit, UnrecognizedUnit) or unit == "" else unit


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Each library has its own errors for a damaged file, and warns of headers that we ignore."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, MemoryError, ImportError:
        raise
    except PermissionError:
        raise InputError(f"You have no permission to read {path}.") from None
    except Exception as error:
        if re.search("pickle|Python objects", str(error)):
            raise InputError(
                f"{path} holds Python objects, and loading those could run code. "
                "Save plain arrays of numbers or text."
            ) from None
        raise InputError(
            f"{path} could not be read: {str(error).rstrip('.')}. "
            "It may be damaged or cut short, or need another `format`."
        ) from error
