"""The two forms of the `stars` setting that give a fit real stars: a table, or arrays.

`reading` turns either into `Stars`.
"""

import hashlib
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from hpcmdf.core.settings import Settings
from hpcmdf.errors import InputError
from hpcmdf.io.tables import TableFile, as_array, labels, measurements
from hpcmdf.mdf.stars.halo import HaloSelection
from hpcmdf.mdf.stars.stars import PER_STAR


def values_of(setting: str, cells: Any, label: str, *place: np.ndarray) -> np.ndarray:
    """Convert the cells of one setting to the type that `Stars` holds.

    `place` is passed on to `measurements`: the mask of the rows to check, and the rows' numbers.
    """
    if setting == "groups":
        return labels(cells)
    if setting != "id":
        return measurements(cells, label, *place).values
    data = np.asarray(cells)
    # A float holds whole numbers exactly only up to 2 to the power of its significant bits.
    if data.dtype.kind == "f" and np.any(np.abs(data) > 2.0 ** (np.finfo(data.dtype).nmant + 1)):
        raise InputError(
            f"{label} holds IDs as floats, which have lost their last digits. "
            "Give them as integers or text."
        )
    if data.dtype.kind in "iu" and not np.ma.is_masked(cells) and np.all(data < 2**63):
        return data.astype(np.int64)
    return labels(cells)


def _one_for_each_star(cells: Any, info: ValidationInfo) -> np.ndarray:
    if isinstance(cells, str | os.PathLike):
        raise ValueError("must hold values. To read a file, give {'file': ..., 'feh': COLUMN}")
    if hasattr(cells, "columns") or getattr(getattr(cells, "dtype", None), "names", None):
        raise ValueError("is a whole table. Give one of its columns, as in table['feh']")
    unit = getattr(cells, "unit", None)
    is_physical = getattr(unit, "physical_type", "unknown") not in ("unknown", "dimensionless")
    if is_physical and info.field_name in ("feh", "feh_err"):
        raise ValueError(f"is in {unit}, but [Fe/H] and its error are in dex")
    if np.ndim(cells) != 1:
        shape = np.shape(cells)
        found = f"an array of shape {shape}" if shape else f"one {type(cells).__name__}"
        raise ValueError(f"must be a list or array with one number for each star, not {found}")
    values = values_of(str(info.field_name), as_array(cells), "the array")
    values.flags.writeable = False
    return values


def _digest(values: np.ndarray) -> str:
    return f"{len(values)} values, SHA-256 {hashlib.sha256(values.tobytes()).hexdigest()}"


PerStar = Annotated[
    np.ndarray, PlainValidator(_one_for_each_star), PlainSerializer(_digest, when_used="json")
]


class StarCuts(Settings):
    """The cuts that apply to stars in a file and in memory alike."""

    repeats: Literal["one", "all"] | None = None
    """For a star with several rows: keep the `one` with the smallest error, or `all` of them."""
    max_err: float | None = Field(None, gt=0)
    """Keep stars whose error is strictly below this, in dex."""

    @model_validator(mode="after")
    def _has_errors_to_cut(self) -> Self:
        if self.max_err is not None and dict(self)["feh_err"] is None:
            raise ValueError("`max_err` cuts on the errors, so it needs `feh_err`")
        return self


class StarTable(StarCuts, TableFile):
    """Stars in a file."""

    feh: str | None = None
    """Column of [Fe/H]. It may be left out if the file has only one column."""
    feh_err: str | float | None = None
    """Column of the error of [Fe/H] (one standard deviation, in dex), or one number for all.
    If the cells of `feh` hold errors too, as in -1.5 ± 0.1, name that column again."""
    weights: str | None = None
    """Column of each star's relative weight, for a selection function or simulation particles."""
    groups: str | None = None
    """Column of each star's label, such as the clump of its orbit. A blank is unlabelled."""
    membership: str | None = None
    """Column of each star's chance of being a member, from 0 to 1."""
    id: str | None = None
    """Column of each star's name or ID. By default, stars are known by their row's number."""
    halo: HaloSelection | None = None
    """Keep only halo stars, chosen by their Gaia astrometry."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.feh_err, float) and not 0 <= self.feh_err < 1:
            raise ValueError("`feh_err` must be a column's name, or a number from 0 to under 1 dex")
        return self


class StarArrays(StarCuts):
    """Stars in memory."""

    feh: PerStar
    """Each star's [Fe/H]."""
    feh_err: PerStar | None = None
    """Each star's error (one standard deviation, in dex), or one number for all."""
    weights: PerStar | None = None
    """Each star's relative weight."""
    groups: PerStar | None = None
    """Each star's label, such as the clump of its orbit. None, NaN or "" is unlabelled."""
    membership: PerStar | None = None
    """Each star's chance of being a member, from 0 to 1."""
    id: PerStar | None = None
    """Each star's name or ID. By default, stars are known by their index."""

    @model_validator(mode="before")
    @classmethod
    def _spread_one_error(cls, values: Any) -> Any:
        """Take a single number for `feh_err` as the error of every star."""
        error: Any = values.get("feh_err") if isinstance(values, Mapping) else None
        if np.ndim(error) == 0 and np.asarray(error).dtype.kind in "iuf":
            return {**values, "feh_err": error * np.ones(np.size(values.get("feh", [])))}
        return values

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in PER_STAR:
            if (values := getattr(self, name)) is not None and len(values) != len(self.feh):
                raise ValueError(f"`feh` has {len(self.feh):,} values, `{name}` {len(values):,}")
        return self
