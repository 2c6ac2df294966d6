"""Cuts on a table's rows, and the count of rows that each one drops."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from hpcmdf.core.settings import Settings
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.io.tables.cells import numbers, texts
from hpcmdf.io.tables.names import folded

if TYPE_CHECKING:
    from astropy.table import Table

Value = bool | int | float | str

_BOUNDS = {
    "min": (">=", operator.ge),
    "above": (">", operator.gt),
    "max": ("<=", operator.le),
    "below": ("<", operator.lt),
}
_SPELLINGS = {True: ["true", "t", "yes", "y", "1"], False: ["false", "f", "no", "n", "0"]}
_VALUES_REMEMBERED = 200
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
    """Rows read, and rows dropped by each rule. A row counts under the first rule it fails."""

    rows: int = 0
    dropped: dict[str, int] = field(default_factory=dict)

    def cut(self, keep: np.ndarray, passes: np.ndarray, rule: str) -> np.ndarray:
        """Return the rows of `keep` that also pass, and count the others as dropped."""
        self.dropped[rule] = self.dropped.get(rule, 0) + int(np.count_nonzero(keep & ~passes))
        return keep & passes

    def require(self, keep: np.ndarray, present: np.ndarray, what: str) -> np.ndarray:
        """Do as `cut` does for missing values, but list the rule only if it drops a row."""
        return self.cut(keep, present, f"missing {what}") if np.any(keep & ~present) else keep

    def __str__(self) -> str:
        causes = "; ".join(f"{rule}: {count:,}" for rule, count in self.dropped.items() if count)
        return f"Rows read: {self.rows:,}." + (f" Dropped for {causes}." if causes else "")


class Selection:
    """Applies `where` to the chunks of one file, and notes the words that match no row."""

    def __init__(self, where: Where, tally: Tally) -> None:
        self._where = where
        self._tally = tally
        self._unseen = {
            (name, value)
            for name, rule in where.items()
            if not isinstance(rule, Condition)
            for value in _listed(rule)
            if isinstance(value, str | bool)
        }
        self._seen: dict[str, set[str]] = {name: set() for name in where}

    def keep(self, chunk: Table) -> np.ndarray:
        self._tally.rows += len(chunk)
        keep = np.ones(len(chunk), dtype=bool)
        for name, rule in self._where.items():
            if chunk[name].ndim > 1:
                raise InputError(f"{chunk.meta['file']}, column {name!r} has several values a row.")
            if isinstance(rule, Condition):
                keep = self._limit(chunk, name, rule, keep)
            else:
                values = _listed(rule)
                _refuse_range_as_list(chunk, name, values)
                text = f"{name} not {' or '.join(map(str, values))}"
                keep = self._tally.cut(keep, self._is_among(chunk, name, values), text)
        return keep

    def require_values_seen(self, file: object) -> None:
        """Refuse a word in `where` that matches no row, because it is probably misspelt."""
        for name, value in sorted(self._unseen, key=str):
            advice = did_you_mean(str(value), sorted(self._seen[name] - {""})[:50])
            if str(value).startswith(("<", ">", "=", "!")):
                advice = "Write limits as in {above: 0.5}, with min, max, above, below or not."
            raise InputError(f"{file} has no row where {name} is {value!r}. {advice}")

    def _limit(self, chunk: Table, name: str, rule: Condition, keep: np.ndarray) -> np.ndarray:
        if rule.excluded is not None:
            values = _listed(rule.excluded)
            text = f"{name} is {' or '.join(map(str, values))}"
            keep = self._tally.cut(keep, ~self._is_among(chunk, name, values), text)
        for key, (sign, compare) in _BOUNDS.items():
            if (bound := getattr(rule, key)) is not None:
                passes = compare(numbers(chunk, name, among=keep), bound)
                keep = self._tally.cut(keep, passes, f"{name} not {sign} {bound:g}")
        return keep

    def _is_among(self, chunk: Table, name: str, values: tuple[Value, ...]) -> np.ndarray:
        found = np.zeros(len(chunk), dtype=bool)
        for value, equal in zip(values, _equalities(chunk, name, values), strict=True):
            found |= equal
            if equal.any() or (isinstance(value, bool) and chunk[name].dtype.kind in "biuf"):
                self._unseen.discard((name, value))
            elif (name, value) in self._unseen and len(self._seen[name]) < _VALUES_REMEMBERED:
                self._seen[name].update(np.unique(texts(chunk, name))[:_VALUES_REMEMBERED].tolist())
        return found


def _listed(rule: Value | tuple[Value, ...]) -> tuple[Value, ...]:
    return rule if isinstance(rule, tuple) else (rule,)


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
        spellings = _SPELLINGS[value] if isinstance(value, bool) else [folded(str(value))]
        equal = np.isin(distinct, spellings)
        if not isinstance(value, str):
            equal |= np.array([_as_number(cell) == value for cell in distinct.tolist()])
        yield equal[inverse]


def _as_number(value: Value) -> float:
    if not isinstance(value, str):
        return value
    for truth, spellings in _SPELLINGS.items():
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
