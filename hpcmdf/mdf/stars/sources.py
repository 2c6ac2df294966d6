"""The settings that give a fit real stars: a table, or arrays."""

import hashlib
import os
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from hpcmdf.core.settings import Settings
from hpcmdf.io.tables import TableFile, floats
from hpcmdf.mdf.stars.halo import HaloSelection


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
