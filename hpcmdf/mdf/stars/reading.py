"""Reads stars from a table or from arrays, and drops those that cannot be fitted.

Rows are dropped by the user's cuts, for lacking a value, or for repeating another row's star.
`prepare` then compresses the `Stars` that are left.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables import Tally, match_column, measurements, row_numbers
from hpcmdf.io.tables.cells import BLANKS, as_text, letters
from hpcmdf.mdf.stars.halo import select_halo
from hpcmdf.mdf.stars.sources import StarArrays, StarTable, values_of
from hpcmdf.mdf.stars.stars import (
    PER_STAR,
    Stars,
    none_left,
    possible_errors,
    possible_feh,
    require_errors,
    require_feh,
)

MAX_STARS = 100_000_000

_SURVEY_IDS = r"(gaia)?(e?dr\d)?sourceid|gaia(e?dr\d)?(id)?|apogeeid|targetid|objid|2mass(id)?"
_OTHER_IDS = r"(star|object|obj)?(id|name)|star|designation"
"""Usual names of a column of IDs. Unlike a survey's, the other IDs may be shared by two stars."""
_NO_ID = [*BLANKS, "0", "-1", "-99", "-999", "-9999"]
"""Catalogues write these for a star that has no ID."""


@dataclass
class _StarRows:
    """The values that were asked for, before any star is dropped for lacking one."""

    values: dict[str, np.ndarray]
    """Arrays named as in `PER_STAR`, with row numbers in "row" and `_keys_of` the IDs in "key"."""
    labels: Mapping[str, str]
    """Where each array came from, in words for an error message."""
    id_column: str | None = None

    def cut(self, keep: np.ndarray) -> None:
        for name in self.values:  # One at a time, so that only one array is held twice.
            self.values[name] = self.values[name][keep]

    def refuse(self, name: str, wrong: np.ndarray, rule: str, cure: str) -> None:
        """Raise an error for the first `wrong` row, saying the rule it breaks and what to do."""
        if wrong.any():
            row, value = (self.values[each][wrong.argmax()] for each in ("row", name))
            raise InputError(
                f"{self.labels[name]}, data row {row}: {rule}, but is {value:g}. {cure}"
            )


def read_stars(source: StarTable | StarArrays) -> Stars:
    """Return the stars that pass every cut and have every value that was asked for."""
    if isinstance(source, StarTable):
        name, tally = source.file.name, Tally()
        rows = _read_table(source, tally)
    else:
        name, tally = "the arrays given", Tally(len(source.feh))
        rows = _read_arrays(source)
    if not rows.values["row"].size:
        raise none_left(name, tally)
    keep = _usable(rows, tally)
    keep = tally.limit(keep, "error", rows.values.get("feh_err"), "<", source.max_err)
    if not keep.any():
        raise none_left(name, tally)
    rows.cut(keep)
    cautions = _settle_repeats(source, rows, tally)
    if "id" not in rows.values:
        rows.values["id"] = rows.values["row"]
        if isinstance(source, StarArrays):
            # Rows are numbered from 1, but an array's index starts at 0.
            rows.values["id"] -= 1
    fields: dict[str, Any] = {each: rows.values.get(each) for each in PER_STAR}
    return Stars(source=name, rows=tally.rows, dropped=tally.dropped, cautions=cautions, **fields)


def _read_arrays(source: StarArrays) -> _StarRows:
    values = {name: array for name in PER_STAR if (array := getattr(source, name)) is not None}
    values["row"] = np.arange(1, len(source.feh) + 1)
    if source.id is not None:
        values["key"] = _keys_of(source.id)
    return _StarRows(values, {name: name for name in PER_STAR} | {"key": "id"})


def _read_table(source: StarTable, tally: Tally) -> _StarRows:
    """Read the rows that pass `where` and `halo`, and whose [Fe/H] is not a limit."""
    columns = {name: asked for name in PER_STAR if isinstance(asked := getattr(source, name), str)}
    reader = source.open(list(columns.values()))
    available = reader.names
    feh = columns.setdefault("feh", available[0])
    if source.feh is None and len(available) > 1:
        raise InputError(
            f"{source.file} has {len(available)} columns. Name the one that holds [Fe/H] with "
            "`feh`; `hpcmdf init mdf FILE` lists them and proposes one."
        )
    if source.repeats != "all" and (ids := source.id or _id_column(available)):
        columns["key"] = ids
    labels = {name: f"{source.file}, column {column!r}" for name, column in columns.items()}
    # If `feh` and `feh_err` name one column, each cell holds a value with its error.
    errors_in_cells = match_column(available, str(source.feh_err)) == match_column(available, feh)
    parts, count = defaultdict(list), 0
    needed = [*columns.values(), *(source.halo.columns if source.halo else [])]
    for chunk, keep in source.cut(reader, needed, tally):
        if source.halo:
            keep = select_halo(source.halo, chunk, keep, tally)
        found = {"row": row_numbers(chunk)}
        measured = measurements(chunk[feh], labels["feh"], keep, found["row"])
        for name, column in columns.items():
            if name == "key":
                found[name] = _keys_of(chunk[column])
            elif chunk[column].ndim > 1:
                raise InputError(f"{labels[name]} has several values a row. Name one with one.")
            elif name == "feh":
                found[name] = measured.values
            elif name == "feh_err" and errors_in_cells:
                found[name] = measured.errors
            else:
                found[name] = values_of(name, chunk[column], labels[name], keep, found["row"])
        if chunk[feh].dtype.kind != "f" and np.any(keep & measured.limits):
            keep = tally.cut(keep, ~measured.limits, "[Fe/H] only a limit")
        kept = np.flatnonzero(keep)  # Indices are quicker than a mask for several arrays.
        for name, values in found.items():
            parts[name].append(values[kept])
        if (count := count + len(kept)) > MAX_STARS:
            raise InputError(f"{source.file} has over {MAX_STARS:,} stars. Cut it with `where`.")
    whole = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    if isinstance(source.feh_err, float):
        whole["feh_err"], labels["feh_err"] = np.full(count, source.feh_err), "feh_err"
    return _StarRows(whole, labels, columns.get("key"))


def _usable(rows: _StarRows, tally: Tally) -> np.ndarray:
    """Mark the rows that have all their values, and refuse values that cannot be meant."""
    feh, cure = rows.values["feh"], "Correct it, or leave it blank to drop the star."
    require_feh(feh, rows.labels["feh"])
    keep = tally.require(np.ones(len(feh), bool), possible_feh(feh), "[Fe/H]")
    if (errors := rows.values.get("feh_err")) is not None:
        require_errors(errors[keep], rows.labels["feh_err"])
        keep = tally.require(keep, possible_errors(errors), "error")
        rows.refuse("feh_err", keep & (errors < 0), "an error cannot be negative", cure)
    if (weights := rows.values.get("weights")) is not None:
        keep = tally.require(keep, np.isfinite(weights), "weight")
        rows.refuse("weights", keep & (weights < 0), "a weight cannot be negative", cure)
        keep = tally.cut(keep, weights > 0, "weight not > 0")
    if (chances := rows.values.get("membership")) is not None:
        # Catalogues mark a missing value with a number such as -9 or -99.
        keep = tally.require(keep, np.isfinite(chances) & (chances > -9), "membership")
        wrong = keep & ((chances < 0) | (chances > 1 + 1e-6))
        cure = f"If these are percentages, divide by 100. Otherwise: {cure.lower()}"
        rows.refuse("membership", wrong, "a chance must be from 0 to 1", cure)
        rows.values["membership"] = chances.clip(0, 1)
    return keep


def _settle_repeats(
    source: StarTable | StarArrays, rows: _StarRows, tally: Tally
) -> tuple[str, ...]:
    """Keep one row for each star if that is asked for, or if the repeats are certain.

    Returns the cautions for the user.
    """
    if "key" not in rows.values and source.repeats == "one":
        raise InputError("`repeats: one` needs the stars' names or IDs. Give them as `id`.")
    if "key" not in rows.values or source.repeats == "all":
        return ()
    keys, column = rows.values["key"], rows.id_column or "id"
    surplus = _repeated(keys, rows.values.get("feh_err"))
    if not surplus.any():
        return ()
    first, second = rows.values["row"][keys == keys[surplus.argmax()]][:2]
    found = (
        f"{surplus.sum():,} of the {len(keys):,} rows kept repeat another's {column}, as data rows "
        f"{first} and {second} do."
    )
    # Two stars may share a name, but rows that share its [Fe/H] too are surely copies.
    copies = _repeated((keys ^ rows.values["feh"].view(np.int64)) * (keys != 0))
    # A column that mostly repeats names something else, such as the stars' galaxy.
    is_name = surplus.mean() < 0.7
    is_sure = source.id is not None or re.fullmatch(_SURVEY_IDS, letters(column))
    if not (source.repeats or is_sure or (is_name and copies.mean() > 0.01)):
        return (f"{found} Set `repeats: one` to keep one row a star.",) if is_name else ()
    rows.cut(tally.cut(np.ones(len(keys), bool), ~surplus, f"repeated {column}"))
    advice = "One row a star is kept, as with `repeats: one`. Set `repeats: all` to keep them all."
    return () if source.repeats else (f"{found} {advice}",)


def _id_column(names: Sequence[str]) -> str | None:
    """Return the column that most likely names each star."""
    found = (n for ids in (_SURVEY_IDS, _OTHER_IDS) for n in names if re.fullmatch(ids, letters(n)))
    return next((name for name in found if names.count(name) == 1), None)


def _keys_of(ids: Any) -> np.ndarray:
    """Return integers that are equal where the IDs are. A missing ID gets 0."""
    data = np.asarray(ids)
    if data.ndim > 1:
        return np.zeros(len(data), np.int64)
    if data.dtype.kind == "i" and not np.ma.is_masked(ids):
        return np.maximum(data, 0, dtype=np.int64)
    if data.dtype.kind in "iuf":
        known = (data > 0) & ~np.ma.getmask(ids)
        if data.dtype.kind == "f":  # A float holds a long ID only roughly, so two could share it.
            known &= (data < 2**53) & (data % 1 == 0)
        return np.where(known, data, 0).astype(np.int64, copy=False)
    text = as_text(ids)
    # A random weighted sum of the characters hashes every ID at once.
    codes = text.view(np.uint32).reshape(len(text), text.itemsize // 4)
    weights = np.random.default_rng(0).integers(2**63, size=codes.shape[1])
    return np.where(np.isin(np.strings.lower(text), _NO_ID), 0, codes @ weights)


def _repeated(keys: np.ndarray, errors: np.ndarray | None = None) -> np.ndarray:
    """Mark the rows to drop so that each star keeps one: its most precise, or else its first."""
    marked = np.zeros(len(keys), bool)
    if np.all(keys[1:] > keys[:-1]):  # Catalogues are often sorted by ID.
        return marked
    ordered = np.sort(keys)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    rows = np.flatnonzero(np.isin(keys, shared[shared != 0]))
    rows = rows[np.lexsort([rows if errors is None else errors[rows], keys[rows]])]
    marked[rows[1:]] = keys[rows[1:]] == keys[rows[:-1]]
    return marked
