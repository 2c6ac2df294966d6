"""Reads stars from their source, and drops those that cannot be fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables import Tally, row_numbers
from hpcmdf.mdf.stars.halo import select_halo
from hpcmdf.mdf.stars.measurements import possible_errors, possible_feh, require_errors, require_feh
from hpcmdf.mdf.stars.sources import StarArrays, StarTable, values_of
from hpcmdf.mdf.stars.stars import PER_STAR, Stars, none_left

MAX_STARS = 100_000_000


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
        arrays = {key: getattr(source, key) for key in PER_STAR}
        columns = {key: _Column(array, key) for key, array in arrays.items() if array is not None}
        rows = np.arange(1, tally.rows + 1)
    if not rows.size:
        raise none_left(name, tally)
    keep = _usable(columns, rows, tally)
    if source.max_err is not None:
        precise = columns["feh_err"].values < source.max_err
        keep = tally.cut(keep, precise, f"error not < {source.max_err:g}")
    if not keep.any():
        raise none_left(name, tally)
    kept = {key: columns.pop(key).values[keep] for key in list(columns)}
    if "id" not in kept:
        kept["id"] = rows[keep] - isinstance(source, StarArrays)
    fields: dict[str, Any] = dict.fromkeys(PER_STAR) | kept
    return Stars(source=name, rows=tally.rows, dropped=tally.dropped, **fields)


def _read_columns(source: StarTable, tally: Tally) -> tuple[dict[str, _Column], np.ndarray]:
    """The columns of the rows that pass `where` and `halo`, and those rows' numbers."""
    asked = {key: getattr(source, key) for key in PER_STAR} | {"feh": _feh_column(source)}
    names = {key: name for key, name in asked.items() if isinstance(name, str)}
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
            cells = values_of(key, chunk[name], labels[key], among=keep, rows=row_numbers(chunk))
            parts[key].append(cells[keep])
        rows.append(row_numbers(chunk)[keep])
        if sum(map(len, rows)) > MAX_STARS:
            raise InputError(f"{source.file} has over {MAX_STARS:,} stars. Cut it with `where`.")
    columns = {key: _Column(np.concatenate(parts.pop(key)), labels[key]) for key in names}
    if isinstance(source.feh_err, float):
        columns["feh_err"] = _Column(np.full_like(columns["feh"].values, source.feh_err), "feh_err")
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


def _usable(columns: dict[str, _Column], rows: np.ndarray, tally: Tally) -> np.ndarray:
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
    if membership := columns.get("membership"):
        chances = membership.values
        keep = tally.require(keep, (chances > -9) & (chances < np.inf), "membership")
        refuse_negative(membership, "a chance")
        if (over := np.flatnonzero(keep & (chances > 1 + 1e-6))).size:
            raise InputError(
                f"{membership.label}, data row {rows[over[0]]}: a chance of membership is from 0 "
                f"to 1, but this is {chances[over[0]]:g}. If these are percentages, divide by 100."
            )
        columns["membership"] = _Column(chances.clip(0, 1), membership.label)
    return keep
