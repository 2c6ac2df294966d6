"""Opens a table in any format, and reads its rows into astropy tables, a chunk at a time.

The format is told from the file's first bytes. This module also chooses among several tables in one
file, and applies units and the flag columns that mark upper limits.
"""

import difflib
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io.tables import binary, delimited, published
from hpcmdf.io.tables.cells import as_text, find_column, labels, letters, match_column, split_suffix
from hpcmdf.io.tables.layout import is_row
from hpcmdf.io.tables.source import Chunk, Source, open_bytes, open_text

Format = Literal[
    "text", "csv", "ecsv", "vizier", "mrt", "cds", "ipac", "latex", "aastex", "votable", "fits",
    "hdf5", "parquet", "npy", "npz",
]  # fmt: skip

_SIGNATURES: dict[Format, bytes] = {
    "fits": rb"\ASIMPLE  =",
    "hdf5": rb"\A\x89HDF",
    "parquet": rb"\APAR1",
    "npy": rb"\A\x93NUMPY",
    "npz": rb"\APK\x03\x04",
    "votable": rb"<VOTABLE",
    "vizier": rb"(?s)VizieR Astronomical Server.*[\r\n]#Table\s",
    "mrt": rb"(?im)(^|\r)Byte-by-byte Description of file",
    "ipac": rb"(?m)(^|\r)\|\s*(char|double|float|real|int|long)\s*\|",
    "latex": rb"\\begin\{(deluxetable|tabular|longtable)",
}
_OPENERS = {
    "fits": binary.open_fits,
    "hdf5": binary.open_hdf5,
    "parquet": binary.open_parquet,
    "npy": binary.open_npy,
    "npz": binary.open_npz,
    "votable": published.open_votable,
    "mrt": published.open_cds,
    "cds": published.open_cds,
    "ipac": published.open_ipac,
}
_MARKED = ("<", ">", "<=", ">=", "≤", "≥", "{", "}", "1", "true", "yes", "y", "u", "ul")
"""These values in a flag column mean that the flagged cell is a limit, or is masked."""
_MOST_FLAG_VALUES = 5
"""A column with more distinct values than this is data whose name only looks like a flag's."""


class SeveralTables(InputError):
    """The file holds several tables, and nothing says which of them to read."""

    columns: dict[int | str, Sequence[str]]
    """The columns of each table, by the value of `table` that would choose it."""


@dataclass(frozen=True)
class TableReader:
    """An open table. `names` are its columns' names: the user's if given, or else the file's."""

    path: Path
    source: Source
    names: list[str]

    def chunks(self, columns: Sequence[str] = ()) -> Iterator[Table]:
        """Yield the rows, a bounded number at a time. A table with no rows is an error.

        Only `columns` are read, or all by default. They keep the caller's spelling of their names.
        """
        from astropy.table import Table

        path, source, names, rows = self.path, self.source, self.names, 0
        hint = source.hint if names == source.names else ""
        wanted = {n: names.index(find_column(names, n, path, hint)) for n in columns or names}
        flags = {index: self._flag_columns(index) for index in wanted.values()}
        units = {name: _unit(source, index) for name, index in wanted.items()}
        chunks = source.chunks(list(dict.fromkeys(chain(flags, *flags.values()))))
        while True:
            with explained(path):  # Not round the `yield`, or it would hide the caller's warnings.
                if (chunk := next(chunks, None)) is None:
                    break
                cells = {name: self._with_flags(chunk, i, flags[i]) for name, i in wanted.items()}
                part = Table(cells, meta={"file": str(path), "first_row": rows + 1}, copy=False)
            for name, unit in units.items():
                part[name].unit = unit
            rows += len(part)
            if len(part):
                yield part
        if not rows:
            raise InputError(f"{path} has no rows.")

    def _flag_columns(self, index: int) -> list[int]:
        """Return the columns that may mark this one's cells as limits, or as masked by astropy."""
        own = self.source.names
        masks = [i for i, name in enumerate(own) if name == f"{own[index]}.mask"]
        return masks + (_limit_flags(self.names, index) or _limit_flags(own, index))

    def _with_flags(self, chunk: Chunk[int], index: int, flags: Sequence[int]) -> Any:
        """Return a column with its flags applied. A limit becomes text such as "<-3.5"."""
        cells, own = chunk[index], self.source.names
        for flag in flags:
            distinct, inverse = np.unique(labels(chunk[flag]), return_inverse=True)
            marked = np.isin(np.char.lower(distinct), _MARKED)[inverse]
            if own[flag] == f"{own[index]}.mask":
                cells = np.ma.masked_where(marked, cells)
            elif marked.any() and len(distinct) <= _MOST_FLAG_VALUES and ".mask" not in own[flag]:
                text = as_text(cells)
                is_limit = marked & (labels(text) != "")
                cells = np.where(is_limit, "<" + np.char.lstrip(text, "<>"), text)
        return cells


def open_table(
    path: Path,
    columns: Sequence[str] = (),
    format: Format | None = None,
    table: int | str | None = None,
    names: Sequence[str] | None = None,
) -> TableReader:
    """Open the table that has these `columns`. The other arguments are those of `TableFile`."""
    wanted = () if names else columns  # With `names`, the file's header need not have them.
    with explained(path):
        format = format if format and path.is_file() else format_of(path)
        if format in _OPENERS:
            sources = list(_OPENERS[format](path))
        elif format == "vizier":
            sources = list(published.open_vizier(path, wanted))
        elif format in ("latex", "aastex"):
            sources = list(published.open_latex(path, wanted))
        else:
            sources = [delimited.open_delimited(path, partial(open_text, path), wanted)]
    source = _choose(path, sources, table, wanted)
    if names is not None and len(names) != len(source.names):
        raise InputError(f"{path} has {len(source.names)} columns, but `names` has {len(names)}.")
    return TableReader(path, source, list(names or source.names))


def read_table(path: str | Path, columns: Sequence[str] = (), **options: Any) -> Table:
    """Read all the rows of a table. The options are those of `open_table`."""
    return join(list(open_table(Path(path), columns, **options).chunks(columns)))


def column_names(path: str | Path, **options: Any) -> list[str]:
    return open_table(Path(path), **options).names


def header_comments(path: Path) -> list[str]:
    """Return the comments above a text table, where halo finders state h and the box's size."""
    with explained(path):
        is_text = format_of(path) == "text"
        lines = delimited.top_lines(path, partial(open_text, path)) if is_text else []
    comments = (line.strip("# \t") for line in takewhile(lambda line: not is_row(line), lines))
    return [comment for comment in comments if comment]


def join(chunks: Sequence[Table]) -> Table:
    """Join chunks into one table. A column that is text in any of them is text in all."""
    from astropy.table import Column, vstack

    for name in chunks[0].colnames:
        if len({chunk[name].dtype.kind in "biuf" for chunk in chunks}) > 1:
            for chunk in chunks:
                chunk[name] = Column(as_text(chunk[name]), unit=chunk[name].unit)
    whole = vstack(list(chunks), metadata_conflicts="silent") if chunks[1:] else chunks[0]
    whole.meta = chunks[0].meta
    return whole


def format_of(path: Path) -> Format:
    """Tell a file's format from its first bytes. Refuse one that is missing or is no table."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the table's file.")
    if not path.is_file():
        beside = [each.name for each in path.parent.glob("*")]
        nearest = difflib.get_close_matches(path.name, beside[:5000], n=1, cutoff=0.7)
        advice = f"Did you mean {nearest[0]!r}?" if nearest else "Check its path."
        raise InputError(f"There is no file {path}. {advice}")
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


def _choose(path: Path, sources: list[Source], table: object, columns: Sequence[str]) -> Source:
    """Choose the table that is named, or else the only one that has the columns."""
    if not sources:
        raise InputError(f"{path} holds no table.")
    listing = ", ".join(f"{s.key} ({s.title})" if s.title else str(s.key) for s in sources)
    if table is not None:
        for source in sources:
            known_as = (source.key, source.title or source.key)
            if str(table).strip("/").lower() in [str(name).strip("/").lower() for name in known_as]:
                return source
        raise InputError(f"{path} has no table {table!r}. Choose from: {listing}.")
    holders = [s for s in sources if all(match_column(s.names, name) for name in columns)]
    if len(holders or sources) == 1:
        return (holders or sources)[0]
    count = "two" if len(sources) == 2 else len(sources)
    error = SeveralTables(
        f"{path} holds {count} tables: {listing}. Choose one with `table` or, if one continues "
        "another, join them."
    )
    error.columns = {source.key: source.names for source in sources}
    raise error


def _limit_flags(names: Sequence[str], index: int) -> list[int]:
    """Return the columns, such as l_feh or feh_limit, whose names say that they flag this one."""
    stem = letters(names[index])
    pattern = rf"(l|ul|lim|limit){stem}|{stem}(ul|lim|limit|limitflag|upperlimit)"
    return [i for i, other in enumerate(names) if stem and re.fullmatch(pattern, letters(other))]


def _unit(source: Source, index: int) -> Any:
    """Return the unit that the file states, or that follows the name, if astropy knows it."""
    from astropy.units import Unit, UnrecognizedUnit

    stated = source.units.get(index) or split_suffix(source.names[index])[1]
    if isinstance(stated, str):
        stated = stated.strip("[]() ")
        if not re.match("[A-Za-z]", stated) and not source.units.get(index):
            return None  # Astropy would take the 3 of "pos(3)" for a scale.
    with warnings.catch_warnings(action="ignore"):
        unit = Unit(stated, parse_strict="silent")
    return None if isinstance(unit, UnrecognizedUnit) or unit == "" else unit


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn each library's errors for a damaged file into ours, and hide its warnings."""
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
