"""`TableFile`, the setting that names a table of input, and the cuts of its `where` key.

The settings for stars, satellites, subhaloes and particles all extend it. A `Tally` counts the rows
that each cut drops, so that results can report them.
"""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from hpcmdf.core.names import natural_order
from hpcmdf.core.settings import InputFile, Settings
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.hints import Table
from hpcmdf.io.tables import reading
from hpcmdf.io.tables.cells import ROW_NUMBER, TRUTHS, folded, numbers, row_numbers, texts
from hpcmdf.io.tables.published import readme_of
from hpcmdf.io.tables.reading import Format

Value = bool | int | float | str

_SIGNS = {"min": ">=", "above": ">", "max": "<=", "below": "<"}
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_MOST_EXAMPLES = 200
"""About this many of a column's values are kept, to suggest one in place of a misspelt word."""


class Condition(Settings):
    """Limits on one column. A row whose cell is blank fails a numerical limit."""

    model_config = ConfigDict(populate_by_name=True)

    min: float | None = None
    """Keep values of at least this."""
    max: float | None = None
    """Keep values of at most this."""
    above: float | None = None
    """Keep values strictly above this."""
    below: float | None = None
    """Keep values strictly below this."""
    excluded: Value | tuple[Value, ...] | None = Field(None, alias="not")
    """Drop rows with this value, or with any of these."""

    @model_validator(mode="after")
    def _keeps_something(self) -> Self:
        lower = [bound for bound in (self.min, self.above) if bound is not None]
        upper = [bound for bound in (self.max, self.below) if bound is not None]
        if not lower and not upper and self.excluded is None:
            raise ValueError("give at least one of min, max, above, below and not")
        if lower and upper and max(lower) > min(upper):
            raise ValueError(f"no value lies from {max(lower):g} up to {min(upper):g}")
        return self


Where = dict[str, Value | tuple[Value, ...] | Condition]


@dataclass
class Tally:
    """The number of rows read, and of those dropped for each reason. A row counts only once."""

    rows: int = 0
    dropped: dict[str, int] = field(default_factory=dict)

    def cut(self, keep: np.ndarray, passes: np.ndarray, reason: str) -> np.ndarray:
        """Return the rows of `keep` that also pass, and count the others as dropped."""
        self.dropped[reason] = self.dropped.get(reason, 0) + int(np.count_nonzero(keep & ~passes))
        return keep & passes

    def limit(
        self, keep: np.ndarray, name: str, values: Any, sign: str, bound: Any, unit: str = ""
    ) -> np.ndarray:
        """Cut to the rows where, say, `values < bound`. A bound of None cuts nothing."""
        if bound is None:
            return keep
        reason = f"{name} not {sign} {bound:g} {unit}".rstrip()
        return self.cut(keep, _COMPARISONS[sign](values, bound), reason)

    def require(self, keep: np.ndarray, present: np.ndarray, what: str) -> np.ndarray:
        """Cut the rows that lack a value. The reason is listed only if it drops a row."""
        return self.cut(keep, present, f"missing {what}") if np.any(keep & ~present) else keep

    def __str__(self) -> str:
        causes = "; ".join(f"{reason}: {n:,}" for reason, n in self.dropped.items() if n)
        return f"Rows read: {self.rows:,}." + (f" Dropped for {causes}." if causes else "")


class RowFilter:
    """Applies `where` to the chunks of one file, and notes the words that match no row."""

    def __init__(self, where: Where, tally: Tally) -> None:
        self._where = where
        self._tally = tally
        self._unseen = {
            (name, value)
            for name, condition in where.items()
            if not isinstance(condition, Condition)
            for value in _listed(condition)
            if isinstance(value, str | bool)
        }
        self._examples: dict[str, set[str]] = {name: set() for name in where}

    def keep(self, chunk: Table) -> np.ndarray:
        """Return the mask of the chunk's rows that pass every cut."""
        self._tally.rows += len(chunk)
        keep = np.ones(len(chunk), dtype=bool)
        for name, condition in self._where.items():
            if chunk[name].ndim > 1:
                raise InputError(f"{chunk.meta['file']}, column {name!r} has several values a row.")
            if isinstance(condition, Condition):
                keep = self._limit(chunk, name, condition, keep)
            else:
                values = _listed(condition)
                _refuse_range_as_list(chunk, name, values)
                text = f"{name} not {' or '.join(map(str, values))}"
                keep = self._tally.cut(keep, self._is_among(chunk, name, values), text)
        return keep

    def require_values_seen(self, file: object) -> None:
        """Refuse a word in `where` that matches no row, because it is probably misspelt."""
        if self._unseen:
            name, value = min(self._unseen, key=str)
            advice = did_you_mean(str(value), sorted(self._examples[name] - {""})[:50])
            if str(value).startswith(("<", ">", "=", "!")):
                advice = "Write limits as in {above: 0.5}, with min, max, above, below or not."
            raise InputError(f"{file} has no row where {name} is {value!r}. {advice}")

    def _limit(self, chunk: Table, name: str, condition: Condition, keep: np.ndarray) -> np.ndarray:
        if condition.excluded is not None:
            values = _listed(condition.excluded)
            text = f"{name} is {' or '.join(map(str, values))}"
            keep = self._tally.cut(keep, ~self._is_among(chunk, name, values), text)
        for key, sign in _SIGNS.items():
            if (bound := getattr(condition, key)) is not None:
                keep = self._tally.limit(keep, name, numbers(chunk, name, among=keep), sign, bound)
        return keep

    def _is_among(self, chunk: Table, name: str, values: tuple[Value, ...]) -> np.ndarray:
        found = np.zeros(len(chunk), dtype=bool)
        for value, equal in zip(values, _equalities(chunk, name, values), strict=True):
            found |= equal
            if equal.any() or (isinstance(value, bool) and chunk[name].dtype.kind in "biuf"):
                self._unseen.discard((name, value))
            elif (name, value) in self._unseen and len(self._examples[name]) < _MOST_EXAMPLES:
                self._examples[name].update(np.unique(texts(chunk, name))[:_MOST_EXAMPLES].tolist())
        return found


def _listed(condition: Value | tuple[Value, ...]) -> tuple[Value, ...]:
    return condition if isinstance(condition, tuple) else (condition,)


def _equalities(chunk: Table, name: str, values: tuple[Value, ...]) -> Iterator[np.ndarray]:
    """Yield, for each value, the rows that hold it. Text is compared in any letter case."""
    column = chunk[name]
    if column.dtype.kind in "biuf":
        # Integers stay as they are: a Gaia source_id has more digits than a float.
        cells = numbers(chunk, name) if column.dtype.kind == "f" else np.asarray(column)
        filled = ~np.ma.getmaskarray(column)
        for value in values:
            yield (cells == _as_number(value)) & filled
        return
    distinct, inverse = np.unique(texts(chunk, name), return_inverse=True)
    distinct = np.array([folded(cell) for cell in distinct.tolist()])
    for value in values:
        spellings = TRUTHS[value] if isinstance(value, bool) else [folded(str(value))]
        equal = np.isin(distinct, spellings)
        if not isinstance(value, str):
            equal |= np.array([_as_number(cell) == value for cell in distinct.tolist()])
        yield equal[inverse]


def _as_number(value: Value) -> float:
    if not isinstance(value, str):
        return value
    for truth, spellings in TRUTHS.items():
        if value.lower() in spellings:
            return truth
    try:
        return int(value) if value.isdecimal() else float(value)
    except ValueError:
        return np.nan


def _refuse_range_as_list(chunk: Table, name: str, values: tuple[Value, ...]) -> None:
    """Refuse a list such as [-3, -1] for a column of measurements, where a range was meant."""
    if len(values) != 2 or chunk[name].dtype.kind != "f":
        return
    cells = numbers(chunk, name)
    if np.any(cells[np.isfinite(cells)] % 1):
        raise InputError(
            f"{chunk.meta['file']}: `where` lists two values of {name}, a column of measurements, "
            f"and would keep only rows equal to one of them. For a range, write "
            f"{{min: {values[0]}, max: {values[1]}}}."
        )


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
        """Yield the chunks of a table that is already open, each with the mask of `where`."""
        row_filter = RowFilter(self.where, tally)
        for chunk in reader.chunks([*columns, *self.where]):
            yield chunk, row_filter.keep(chunk)
        row_filter.require_values_seen(reader.path)

    def read(self, columns: Sequence[str]) -> tuple[Table, Tally]:
        """Return the rows that pass `where`, and what became of the others."""
        tally = Tally()
        parts = []
        for chunk, keep in self.chunks(columns, tally):
            parts.append(chunk[keep])
            parts[-1][ROW_NUMBER] = row_numbers(chunk)[keep]
        return reading.join(parts), tally
