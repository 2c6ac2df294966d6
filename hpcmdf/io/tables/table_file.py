"""The settings that every table of input shares."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from hpcmdf.core.names import natural_order
from hpcmdf.core.settings import InputFile, Settings
from hpcmdf.errors import InputError
from hpcmdf.io.tables import reading
from hpcmdf.io.tables.cells import ROW_NUMBER, row_numbers
from hpcmdf.io.tables.published import readme_of
from hpcmdf.io.tables.reading import Format
from hpcmdf.io.tables.where import Selection, Tally, Where

if TYPE_CHECKING:
    from astropy.table import Table


class TableFile(Settings):
    """A file of rows, and which of them to use."""

    file: InputFile
    """The table's file, relative to the config. `${NAME}` is an environment variable."""
    format: Format | None = None
    """By default it is told from the file's content."""
    table: int | str | None = None
    """Which table, if the file holds several: its number or name, or an HDF5 path."""
    names: tuple[str, ...] | None = None
    """A name for every column, in order, if the file has no header that can be used."""
    where: Where = Field(default_factory=dict)
    """Cuts, by column: a value, a list of values, or limits such as `{above: 0.5}`."""

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that are read: the table and, for a CDS table, the ReadMe beside it."""
        readme = readme_of(self.file)
        return (self.file, readme) if readme else (self.file,)

    def matches(self) -> list[Path]:
        """Return the file or, if its path is a pattern with * or ?, all its matches in order."""
        # A folder that exists is not a pattern, whatever is in its name.
        folder = next(filter(Path.is_dir, self.file.parents))
        pattern = str(self.file.relative_to(folder))
        if self.file.exists() or not re.search(r"[*?\[]", pattern):
            return [self.file]
        if found := sorted(folder.glob(pattern), key=natural_order):
            return found
        raise InputError(f"No file matches {self.file}. Check its path.")

    def open(self, columns: Sequence[str] = ()) -> reading.TableReader:
        """Read the header of the table that has these columns."""
        wanted = [*columns, *self.where]
        return reading.open_table(self.file, wanted, self.format, self.table, self.names)

    def column_names(self) -> list[str]:
        return self.open().names

    def chunks(self, columns: Sequence[str], tally: Tally) -> Iterator[tuple[Table, np.ndarray]]:
        """Yield each chunk of rows, with the mask of those that pass `where`."""
        return self.cut(self.open(columns), columns, tally)

    def cut(
        self, reader: reading.TableReader, columns: Sequence[str], tally: Tally
    ) -> Iterator[tuple[Table, np.ndarray]]:
        """Do as `chunks` does, for a table that is already open."""
        selection = Selection(self.where, tally)
        for chunk in reader.chunks([*columns, *self.where]):
            yield chunk, selection.keep(chunk)
        selection.require_values_seen(reader.path)

    def read(self, columns: Sequence[str]) -> tuple[Table, Tally]:
        """Return the rows that pass `where`, and what became of the others."""
        tally = Tally()
        parts = []
        for chunk, keep in self.chunks(columns, tally):
            parts.append(chunk[keep])
            parts[-1][ROW_NUMBER] = row_numbers(chunk)[keep]
        return reading.join(parts), tally
