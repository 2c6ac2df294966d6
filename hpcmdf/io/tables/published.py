"""The formats of journals and archives (AAS, CDS, IPAC, VOTable), which astropy reads whole."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hpcmdf.errors import InputError
from hpcmdf.io.tables.columns import as_typed
from hpcmdf.io.tables.source import Chunk, Source, choose_table, open_bytes, open_text

if TYPE_CHECKING:
    from astropy.table import Table


MAX_BYTES = 2**30


def open_votable(path: Path, table: int | str | None) -> Source:
    from astropy.io import votable

    _require_modest_size(path)
    with open_bytes(path) as file:
        tables = list(votable.parse(file, verify="ignore").iter_tables())
    index = choose_table(path, {i: each.name or "" for i, each in enumerate(tables)}, table)
    return _in_memory(tables[index].to_table(use_names_over_ids=True))


def open_fixed(path: Path, format: str, readme: Path | None) -> Source:
    from astropy.io import ascii as astropy_ascii

    _require_modest_size(path)
    with open_text(path) as file:
        lines = [line for line in as_typed(file.read()).split("\n") if line.strip()]
    if format in ("latex", "aastex"):
        lines = [line.replace("$", "") for line in lines]
    if readme:
        lines = [*_description(readme, path), "-" * 80, *lines]
    # Astropy's reader of CDS tables also reads the AAS's, which are a dialect of them.
    reader = "cds" if format == "mrt" else format
    return _in_memory(astropy_ascii.read(lines, format=reader, guess=False))


def readme_of(path: Path) -> Path | None:
    """The CDS ReadMe beside a file, if it describes that file."""
    readme = path.with_name("ReadMe")
    return readme if readme.is_file() and _description(readme, path) else None


def _description(readme: Path, path: Path) -> list[str]:
    """The part of a ReadMe that gives the bytes of each of the file's columns."""
    with open_text(readme) as file:
        text = file.read()
    name = Path(path.name.removesuffix(".gz"))
    for part in re.split(r"(?im)^(?=Byte-by-byte Description of file)", text)[1:]:
        lines = part.split("\n")
        patterns = lines[0].partition(":")[2].replace(",", " ").split()
        rulers = [index for index, line in enumerate(lines) if line.startswith("------")]
        if len(rulers) >= 3 and any(map(name.match, patterns)):
            return lines[: rulers[2]]
    return []


def _require_modest_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES >> 30} GB, the limit for a format that must be read whole. "
            "Save it as FITS, HDF5, Parquet or CSV, which have no limit."
        )


def _in_memory(table: Table) -> Source:
    def chunks(columns: Sequence[str]) -> Iterator[Chunk]:
        yield {name: table[name] for name in columns}

    return Source(table.colnames, chunks, {name: table[name].unit for name in table.colnames})
