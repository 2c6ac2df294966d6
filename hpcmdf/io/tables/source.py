"""What the readers of all formats share."""

import gzip
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from hpcmdf.errors import InputError

CHUNK_ROWS = 500_000
CHUNK_BYTES = 64 * 2**20

Chunk = Mapping[str, Any]
"""Equally long arrays, which may be masked, by column name."""


@dataclass(frozen=True)
class Source:
    """A table whose header has been read."""

    names: Sequence[str]
    chunks: Callable[[Sequence[str]], Iterator[Chunk]]
    """Reads the named columns, a bounded number of rows at a time."""
    units: Mapping[str, Any] = field(default_factory=dict)
    hint: str = ""
    """Why the columns may not have the names that the user expects."""


class SeveralTables(InputError):
    keys: Sequence[int | str]
    """The values of `table` that would choose each."""


def choose_table(path: Path, tables: Mapping[Any, str], wanted: int | str | None) -> Any:
    """The key of the wanted table, from each table's key and name."""
    if not tables:
        raise InputError(f"{path} holds no table.")
    listing = ", ".join(
        f"{key} ({name})" if name and name != key else str(key) for key, name in tables.items()
    )
    if wanted is None:
        if len(tables) == 1:
            return next(iter(tables))
        error = SeveralTables(f"{path} holds several tables: {listing}. Choose one with `table`.")
        error.keys = list(tables)
        raise error
    for key, name in tables.items():
        if str(wanted).strip("/").lower() in (str(key), name.strip("/").lower()):
            return key
    raise InputError(f"{path} has no table {wanted!r}. Choose from: {listing}.")


def row_slices(rows: int, row_bytes: int = 1) -> Iterator[slice]:
    step = max(1, min(CHUNK_ROWS, CHUNK_BYTES // max(row_bytes, 1)))
    return (slice(start, start + step) for start in range(0, rows, step))


def numbered_names(count: int) -> list[str]:
    return [f"col{number}" for number in range(1, count + 1)]


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzipped(path) else path.open("rb")


def open_text(path: Path) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace")


def units_in_header(yaml_lines: Sequence[str]) -> dict[str, str]:
    """The units in the header that astropy writes into ECSV, HDF5 and Parquet files."""
    from astropy.table.meta import get_header_from_yaml

    columns = get_header_from_yaml(yaml_lines)["datatype"]
    return {column["name"]: column["unit"] for column in columns if "unit" in column}
