"""The satellites that are known: the paper's list, or the rows of a table."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.errors import InputError
from hpcmdf.io import tables
from hpcmdf.io.tables import TableFile
from hpcmdf.satellites import paper

if TYPE_CHECKING:
    from astropy.table import Table

MOST_SATELLITES = 5000

SATELLITE = np.dtype(
    [
        ("name", object),
        ("surveys", object),  # Lower-case names, or None if they follow from the position.
        *((name, float) for name in ("m_v", "m_v_err", "distance", "distance_err", "size")),
        *((name, float) for name in ("ra", "dec", "p_lmc", "p_galaxy")),
    ]
)

# Where no column is named, the first of these that the table has is used. They include the names
# in the Local Volume Database (Pace 2024) and the DELVE census (Tan et al. 2025).
_USUAL = {
    "name": ("name", "satellite", "key"),
    "m_v": ("M_V", "MV"),
    "distance": ("distance", "dist", "D", "Dkpc"),
    "survey": ("survey", "surveys"),
    "ra": ("ra",),
    "dec": ("dec",),
    "size": ("size", "rhalf_sph_physical"),
    "m_v_err": ("M_V_err", "e_M_V"),
    "distance_err": ("distance_err", "e_distance"),
    "p_lmc": ("p_lmc",),
    "p_galaxy": ("p_galaxy",),
}
_UNITS = {"distance": "kpc", "distance_err": "kpc", "size": "pc", "ra": "deg", "dec": "deg"}
_BLANK = {"m_v_err": 0, "distance_err": 0, "p_lmc": 0, "p_galaxy": 1}
_LIMITS = {
    "m_v": (-25, 10),
    "m_v_err": (0, 5),
    "distance": (1, 10_000),
    "distance_err": (0, 10_000),
    "size": (0.5, 100_000),
    "ra": (-360, 360),
    "dec": (-90, 90),
    "p_lmc": (0, 1),
    "p_galaxy": (0, 1),
}
_MARKS = ("host", "confirmed_galaxy", "dwarf_class", "delve_census", "In_Census")
_NO = ("0", "0.0", "false", "no")


class SatelliteTable(TableFile):
    """Known satellites. A column that is not named is looked for by its usual names."""

    name: str | None = None
    """The column of names."""
    m_v: str | None = None
    """The column of absolute V magnitudes."""
    distance: str | None = None
    """The column of distances from the Sun, in kpc."""
    survey: str | None = None
    """The column of the surveys that found each. With none, they follow from `ra` and `dec`."""
    ra: str | None = None
    """The column of right ascensions, in degrees."""
    dec: str | None = None
    """The column of declinations, in degrees."""
    size: str | None = None
    """The column of half-light radii, in pc."""
    m_v_err: str | None = None
    """The column of errors in M_V at a fixed distance."""
    distance_err: str | None = None
    """The column of errors in distance, in kpc."""
    p_lmc: str | None = None
    """The column of chances of belonging to the LMC."""
    p_galaxy: str | None = None
    """The column of chances of being a galaxy."""
    candidates: float = Field(1, ge=0, le=1)
    """With no such column, the chance for each that the catalogue marks as unconfirmed."""
    draw_errors: bool = True
    """Draw M_V and distance from their errors in each realization."""
    by_position: bool = False
    """Take the surveys from `ra` and `dec` even if the table has a survey column."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | Path) else value


def of_paper() -> np.ndarray:
    rows = [
        (name, {survey} - {""}, m_v, 0, distance, 0, np.nan, np.nan, np.nan, p_lmc, 1)
        for survey, satellites in paper.SATELLITES.items()
        for name, m_v, distance, p_lmc in satellites
    ]
    return np.array(rows, SATELLITE)


def _columns(source: SatelliteTable) -> dict[str, list[str]]:
    """The table's columns for each field and mark: none, one, or an error's two sides."""
    available = source.column_names()

    def present(*names: str) -> list[str]:
        return [found for name in names if (found := tables.match_column(available, name))]

    columns = {mark: present(mark) for mark in _MARKS}
    for field, usual in _USUAL.items():
        named = getattr(source, field)
        columns[field] = [named] if named else present(*usual)[:1]
    if source.by_position:
        columns["survey"] = []
    for field in ["m_v", "distance", *([] if columns["survey"] else ["ra", "dec"])]:
        if not columns[field]:
            either = " Or name the `survey` column." if field in ("ra", "dec") else ""
            choices = ", ".join(available)
            raise InputError(f"{source.file}: set `{field}` to one of: {choices}.{either}")
    for field in ("m_v", "distance"):
        errors = columns[f"{field}_err"] or present(
            *(columns[field][0] + s for s in ("_em", "_ep"))
        )
        columns[f"{field}_err"] = errors if source.draw_errors else []
    return columns


def read_satellites(source: SatelliteTable) -> tuple[np.ndarray, Mapping[str, int]]:
    """The table's satellites, and how many rows each cut of `where` removed."""
    columns = _columns(source)
    table, tally = source.read([name for names in columns.values() for name in names])
    if len(table) > MOST_SATELLITES:
        raise InputError(f"{source.file} has over {MOST_SATELLITES:,} satellites, the limit.")
    satellites = np.zeros(len(table), SATELLITE)
    for field in _LIMITS:
        values = [_checked(table, name, field, source.file) for name in columns[field]]
        satellites[field] = np.mean(values, axis=0) if values else _BLANK.get(field, np.nan)
    satellites["name"] = [f"row {number}" for number in tables.row_numbers(table)]
    satellites["surveys"] = None
    for name in columns["name"]:
        satellites["name"] = tables.texts(table, name).tolist()
    for name in columns["survey"]:
        cells = np.char.lower(tables.texts(table, name))
        satellites["surveys"] = [set(re.split(r"\s*[,;+/]\s*", cell)) - {""} for cell in cells]
    _apply_marks(satellites, table, columns, source.candidates)
    return satellites, tally.dropped


def _apply_marks(
    satellites: np.ndarray, table: Table, columns: Mapping[str, list[str]], candidates: float
) -> None:
    """What the published catalogues say in words, where no column gives the number."""

    def marked(mark: str, *values: str) -> np.ndarray:
        if not columns[mark]:
            return np.zeros(len(table), bool)
        return np.isin(np.char.lower(tables.texts(table, columns[mark][0])), values)

    if not columns["p_lmc"]:
        satellites["p_lmc"] = marked("host", "lmc")
    if not columns["p_galaxy"]:
        unconfirmed = marked("confirmed_galaxy", *_NO) | marked("dwarf_class", "pd", "a")
        satellites["p_galaxy"][unconfirmed] = candidates
        satellites["p_galaxy"][marked("dwarf_class", "sc")] = 0
    if columns["survey"]:  # These lie in the survey, but its search did not find them.
        satellites["surveys"][marked("delve_census", *_NO) | marked("In_Census", *_NO)] = set()


def _checked(table: Table, column: str, field: str, file: Path) -> np.ndarray:
    values = tables.numbers(table, column, unit=_UNITS.get(field))
    low, high = _LIMITS[field]
    if len(wrong := np.flatnonzero((values < low) | (values > high))):
        limits = f"{low:g} to {high:g} {_UNITS.get(field, '')}".rstrip()
        raise InputError(
            f"{file}, column {column!r}, row {tables.row_numbers(table)[wrong[0]]}:"
            f" {values[wrong[0]]:g} is not from {limits}. Correct it or its unit, leave it blank,"
            " or name another column."
        )
    return np.where(np.isnan(values), _BLANK.get(field, np.nan), values)
