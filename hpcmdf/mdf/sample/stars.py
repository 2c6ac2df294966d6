"""The stars to fit, from a table or from arrays, with a count of the rows that were dropped."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from hpcmdf.errors import InputError
from hpcmdf.mdf.sample.halo import HaloSelection, select_halo
from hpcmdf.mdf.sample.measurements import (
    possible_errors,
    possible_feh,
    require_errors,
    require_feh,
)
from hpcmdf.settings import Settings
from hpcmdf.tables import TableFile, Tally, floats, numbers, row_numbers

MAX_STARS = 100_000_000


def _as_array(cells: Any, info: ValidationInfo) -> np.ndarray:
    if isinstance(cells, str | os.PathLike):
        raise ValueError("must hold numbers. To read a file, give {'file': ..., 'feh': COLUMN}")
    if hasattr(cells, "columns") or getattr(getattr(cells, "dtype", None), "names", None):
        raise ValueError("is a whole table. Give one of its columns, as in table['feh']")
    if hasattr(cells, "isna"):  # pandas, whose `mask` is a method.
        cells = np.ma.masked_array(np.asarray(cells), np.asarray(cells.isna()))
    unit = getattr(cells, "unit", None)
    is_physical = getattr(unit, "physical_type", "unknown") not in ("unknown", "dimensionless")
    if is_physical and info.field_name != "weights":
        raise ValueError(f"is in {unit}, but [Fe/H] and its error are in dex")
    if np.ndim(cells) != 1:
        shape = np.shape(cells)
        found = f"an array of shape {shape}" if shape else f"one {type(cells).__name__}"
        raise ValueError(f"must be a list or array with one number for each star, not {found}")
    values = floats(cells, "in the array")
    values.flags.writeable = False
    return values


def _summary(values: np.ndarray) -> str:
    return f"{len(values)} values, SHA-256 {hashlib.sha256(values.data).hexdigest()}"


PerStar = Annotated[
    np.ndarray, PlainValidator(_as_array), PlainSerializer(_summary, when_used="json")
]


def _require_errors_to_cut(stars: StarTable | StarArrays) -> None:
    if stars.max_err is not None and stars.feh_err is None:
        raise ValueError("`max_err` cuts on the errors, so it needs `feh_err`")


class StarTable(TableFile):
    """Stars in a file."""

    feh: str | None = None
    """Column of [Fe/H]. It may be left out if the file has only one column."""
    feh_err: str | None = None
    """Column of the error of [Fe/H]: one standard deviation, in dex."""
    weights: str | None = None
    """Column of each star's relative weight, for a selection function or simulation particles."""
    max_err: float | None = Field(None, gt=0)
    """Keep stars whose error is strictly below this, in dex."""
    halo: HaloSelection | None = None
    """Keep only halo stars, chosen by their Gaia astrometry."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_errors_to_cut(self)
        return self


class StarArrays(Settings):
    """Stars in memory."""

    feh: PerStar
    """Each star's [Fe/H]."""
    feh_err: PerStar | None = None
    """Each star's error: one standard deviation, in dex."""
    weights: PerStar | None = None
    """Each star's relative weight."""
    max_err: float | None = Field(None, gt=0)
    """Keep stars whose error is strictly below this, in dex."""

    @model_validator(mode="before")
    @classmethod
    def _spread_one_error(cls, values: Any) -> Any:
        """One number for `feh_err` is the error of every star."""
        if isinstance(values, Mapping) and isinstance(values.get("feh_err"), float | np.floating):
            return {**values, "feh_err": np.full(np.size(values.get("feh", [])), values["feh_err"])}
        return values

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_errors_to_cut(self)
        for name, values in (("feh_err", self.feh_err), ("weights", self.weights)):
            if values is not None and len(values) != len(self.feh):
                raise ValueError(f"`feh` has {len(self.feh):,} values, `{name}` {len(values):,}")
        return self


@dataclass(frozen=True, eq=False)
class Stars:
    """One or more stars, all with finite values and positive weights."""

    feh: np.ndarray
    feh_err: np.ndarray | None
    weights: np.ndarray | None
    source: str
    rows: int
    """How many rows there were before any was dropped."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows by the reason for dropping them, in the order in which the rules were applied."""
    mock: bool = False

    def keep(self, mask: np.ndarray, rule: str) -> Stars:
        """The stars that `mask` marks. The others are counted as dropped for `rule`."""
        lost = len(mask) - int(np.count_nonzero(mask))
        dropped = {**self.dropped, rule: self.dropped.get(rule, 0) + lost}
        if lost == len(mask):
            raise _none_left(self.source, Tally(self.rows, dropped))
        if not lost:
            return replace(self, dropped=dropped)
        return replace(
            self,
            feh=self.feh[mask],
            feh_err=None if self.feh_err is None else self.feh_err[mask],
            weights=None if self.weights is None else self.weights[mask],
            dropped=dropped,
        )


@dataclass(frozen=True)
class _Column:
    values: np.ndarray
    label: str
    """Names it in an error."""


def read_stars(source: StarTable | StarArrays) -> Stars:
    """The stars that pass every cut and have every value that was asked for."""
    if isinstance(source, StarTable):
        name, tally = source.file.name, Tally()
        columns, rows = _read_columns(source, tally)
    else:
        name, tally = "the arrays given", Tally(len(source.feh))
        arrays = {"feh": source.feh, "feh_err": source.feh_err, "weights": source.weights}
        columns = {key: _Column(array, key) for key, array in arrays.items() if array is not None}
        rows = np.arange(1, tally.rows + 1)
    if not rows.size:
        raise _none_left(name, tally)
    keep = _usable(columns, rows, tally)
    if source.max_err is not None:
        precise = columns["feh_err"].values < source.max_err
        keep = tally.cut(keep, precise, f"error not < {source.max_err:g}")
    if not keep.any():
        raise _none_left(name, tally)
    kept = {key: columns.pop(key).values[keep] for key in list(columns)}
    return Stars(
        kept["feh"], kept.get("feh_err"), kept.get("weights"), name, tally.rows, tally.dropped
    )


def _read_columns(source: StarTable, tally: Tally) -> tuple[dict[str, _Column], np.ndarray]:
    """The columns of the rows that pass `where` and `halo`, and those rows' numbers."""
    asked = {"feh": _feh_column(source), "feh_err": source.feh_err, "weights": source.weights}
    names = {key: name for key, name in asked.items() if name is not None}
    parts: dict[str, list[np.ndarray]] = {key: [] for key in names}
    labels = {key: f"{source.file}, column {name!r}" for key, name in names.items()}
    rows = []
    needed = [*names.values(), *(source.halo.columns if source.halo else [])]
    for chunk, keep in source.chunks(needed, tally):
        if source.halo:
            keep = select_halo(source.halo, chunk, keep, tally)
        for key, name in names.items():
            if chunk[name].ndim > 1:
                raise InputError(f"{labels[key]} has several values a row. Name one with one.")
            parts[key].append(numbers(chunk, name, among=keep)[keep])
        rows.append(row_numbers(chunk)[keep])
        if sum(map(len, rows)) > MAX_STARS:
            raise InputError(f"{source.file} has over {MAX_STARS:,} stars. Cut it with `where`.")
    columns = {key: _Column(np.concatenate(parts.pop(key)), labels[key]) for key in names}
    return columns, np.concatenate(rows)


def _feh_column(source: StarTable) -> str:
    if source.feh is not None:
        return source.feh
    names = source.column_names()
    if len(names) > 1:
        raise InputError(
            f"{source.file} has {len(names)} columns. Name the one that holds [Fe/H] with `feh`; "
            "`hpcmdf init mdf FILE` lists them and proposes one."
        )
    return names[0]


def _usable(columns: Mapping[str, _Column], rows: np.ndarray, tally: Tally) -> np.ndarray:
    """Mark the rows that have all their values, and refuse values that cannot be meant."""
    keep = np.ones(len(rows), dtype=bool)

    def refuse_negative(column: _Column, what: str) -> None:
        if (negative := np.flatnonzero(keep & (column.values < 0))).size:
            raise InputError(
                f"{column.label}, data row {rows[negative[0]]}: {what} cannot be negative, but is "
                f"{column.values[negative[0]]:g}. Correct it, or leave it blank to drop the star."
            )

    feh = columns["feh"]
    require_feh(feh.values, feh.label)
    keep = tally.require(keep, possible_feh(feh.values), "[Fe/H]")
    if errors := columns.get("feh_err"):
        require_errors(errors.values[keep], errors.label)
        keep = tally.require(keep, possible_errors(errors.values), "error")
        refuse_negative(errors, "an error")
    if weights := columns.get("weights"):
        keep = tally.require(keep, np.isfinite(weights.values), "weight")
        refuse_negative(weights, "a weight")
        keep = tally.cut(keep, weights.values > 0, "weight not > 0")
    return keep


def _none_left(source: str, tally: Tally) -> InputError:
    cure = " Check the columns and the cuts." if tally.rows else ""
    return InputError(f"There are no stars to fit in {source}. {tally}{cure}")
