"""`Source`, the form in which the reader of every format hands over a table, and file openers.

A gzipped file is unpacked on the fly.
"""

import gzip
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

type Chunk = Mapping[str, Any]
"""Equally long arrays, which may be masked, by column name."""


@dataclass(frozen=True)
class Source:
    """One table of a file, whose header has been read."""

    names: Sequence[str]
    chunks: Callable[[Sequence[str]], Iterator[Chunk]]
    """Reads the named columns, a bounded number of rows at a time."""
    units: Mapping[str, Any] = field(default_factory=dict)
    key: int | str = 1
    """The table's number or HDF5 path. The setting `table` may give this or the title."""
    title: str = ""
    hint: str = ""
    """If a column is not found, this tells the user why the names may not be as expected."""

    @classmethod
    def in_memory(cls, columns: Chunk, units: Mapping[str, Any]) -> Source:
        """Wrap columns that have already been read."""
        return cls(list(columns), lambda _: iter([columns]), units)


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzipped(path) else path.open("rb")


def open_text(path: Path) -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace")


def astropy_header(yaml_lines: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the header that astropy writes into ECSV, HDF5 and Parquet, and the columns' units."""
    from astropy.table.meta import get_header_from_yaml

    header = get_header_from_yaml(yaml_lines)
    return header, {column["name"]: column.get("unit") for column in header["datatype"]}
