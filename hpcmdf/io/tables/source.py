"""`Source`, the form in which the reader of every format hands over a table, and file openers.

A gzipped file is unpacked on the fly.
"""

import gzip
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

type Chunk[Key] = Mapping[Key, Any]
"""Equally long arrays, which may be masked, by their columns' names or indices."""
type ReadChunks[Key] = Callable[[Sequence[Key]], Iterator[Chunk[Key]]]
"""Reads some of a table's columns, a bounded number of rows at a time."""


@dataclass(frozen=True)
class Source:
    """One table of a file, whose header has been read."""

    names: Sequence[str]
    chunks: ReadChunks[int]
    """It takes the columns' indices, because a text header may use one name twice."""
    units: Mapping[int, Any]
    key: int | str = 1
    """The table's number or HDF5 path. The setting `table` may give this or the title."""
    title: str = ""
    hint: str = ""
    """If a column is not found, this tells the user why the names may not be as expected."""

    @classmethod
    def by_name(
        cls, names: Sequence[str], read: ReadChunks[str], units: Mapping[str, Any], **fields: Any
    ) -> Source:
        """Wrap a table whose format looks up columns by name."""

        def chunks(indices: Sequence[int]) -> Iterator[Chunk[int]]:
            for chunk in read([names[index] for index in indices]):
                yield {index: chunk[names[index]] for index in indices}

        return cls(names, chunks, dict(enumerate(map(units.get, names))), **fields)

    @classmethod
    def in_memory(cls, columns: Chunk[str], units: Mapping[str, Any]) -> Source:
        return cls.by_name(list(columns), lambda _: iter([columns]), units)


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
