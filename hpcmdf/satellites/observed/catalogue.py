"""Reads the known satellites: the list of Newton et al. (2018), or the rows of a user's table.

`SatelliteTable` is the `satellites` setting. Either source becomes an array of `SATELLITE` records,
from which `sample` chooses those that a count uses.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from hpcmdf.core.settings import OneOrMany
from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io import tables
from hpcmdf.io.tables.cells import TRUTHS
from hpcmdf.io.tables.reading import TableReader
from hpcmdf.io.tables.source import Source
from hpcmdf.satellites import paper
from hpcmdf.satellites.surveys.responses import TAN

MOST_SATELLITES = 5000

# Where no column is named, the first of these that the table has is used. They include the names
# in the Local Volume Database (Pace 2024) and the DELVE census (Tan et al. 2025).
_USUAL_NAMES = {
    "name": ("name", "satellite", "key"),
    "m_v": ("M_V", "MV"),
    "distance": ("distance", "dist", "D", "Dkpc"),
    "survey": ("survey", "surveys"),
    "ra": ("ra", "RAdeg", "RAJ2000"),
    "dec": ("dec", "DEdeg", "DEJ2000"),
    "size": ("size", "rhalf_sph_physical"),
    "m_v_err": ("M_V_err", "e_M_V"),
    "distance_err": ("distance_err", "e_distance"),
    "size_err": (),
    "p_lmc": ("p_lmc",),
    "p_galaxy": ("p_galaxy",),
}
_FLAG_NAMES = {
    "host": ("host",),
    "confirmed": ("confirmed_galaxy", "confirmed_dwarf"),
    "class": ("dwarf_class",),
    "in_census": ("delve_census", "In_Census"),
    "part": ("table",),
}
"""Columns in which those catalogues use words or flags, where other tables give chances."""

# Each number's unit, its least and greatest value, and what a blank stands for.
_NUMBERS = {
    "m_v": (None, -25, 10, np.nan),
    "m_v_err": (None, 0, 5, 0),
    "distance": ("kpc", 1, 10_000, np.nan),
    "distance_err": ("kpc", 0, 10_000, 0),
    "size": ("pc", 0.5, 100_000, np.nan),
    "size_err": ("pc", 0, 100_000, 0),
    "ra": ("deg", -360, 360, np.nan),
    "dec": ("deg", -90, 90, np.nan),
    "p_lmc": (None, 0, 1, 0),
    "p_galaxy": (None, 0, 1, 1),
}
SATELLITE = np.dtype([("name", object), ("surveys", object), *((name, float) for name in _NUMBERS)])
"""The record of one satellite. `SatelliteTable` gives the meaning of each number.

`surveys` is a set of lower-case names, or None if they follow from the position.
"""

_WITH_ERRORS = ("m_v", "distance", "size")
_BETWEEN_SURVEYS = r"\.?\s*(?:[,;+/&]\s*|$)"
"""What ends a survey's name in a cell such as "SDSS, DES.": a separator, or a final stop."""


@dataclass(frozen=True, eq=False)
class HeldTable:
    """A copy of a table in memory, as plain arrays of numbers or text."""

    columns: dict[str, np.ndarray]
    units: dict[str, str]

    @classmethod
    def of(cls, table: Any) -> Self | None:
        if table is None or isinstance(table, cls):
            return table
        if not _is_table(table):
            raise ValueError("must be a pandas DataFrame, an astropy Table or a record array")
        if any(getattr(getattr(table, "index", None), "names", ())):
            table = table.reset_index()  # Satellites' names are often a DataFrame's index.
        columns, units = {}, {}
        for name in table.columns if hasattr(table, "columns") else table.dtype.names:
            cells = tables.as_array(table[name])
            is_number = cells.dtype.kind in "iuf"
            columns[str(name)] = (
                tables.measurements(cells, name).values if is_number else tables.labels(cells)
            )
            units[str(name)] = str(getattr(table[name], "unit", None) or "")
        return cls(columns, units)

    def __str__(self) -> str:
        digest = hashlib.sha256(b"".join(cells.tobytes() for cells in self.columns.values()))
        return f"columns {', '.join(self.columns)}; SHA-256 {digest.hexdigest()}"


def _is_table(value: Any) -> bool:
    return hasattr(value, "columns") or bool(getattr(getattr(value, "dtype", None), "names", None))


class SatelliteTable(tables.TableFile):
    """Known satellites. A column that is not named is looked for by its usual names."""

    data: Annotated[
        Any, PlainValidator(HeldTable.of), PlainSerializer(str, when_used="json-unless-none")
    ] = None
    """The table in memory. It is set for you when `file` is a DataFrame or an astropy Table."""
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
    size_err: str | None = None
    """The column of errors in half-light radius, in pc."""
    p_lmc: str | None = None
    """The column of chances of belonging to the LMC."""
    p_galaxy: str | None = None
    """The column of chances of being a galaxy."""
    candidates: float = Field(1, ge=0, le=1)
    """With no `p_galaxy` column, the chance that an unconfirmed satellite is a galaxy."""
    draw_errors: bool = True
    """Allow for the errors of M_V, distance and size."""
    by_position: bool = False
    """Take the surveys from `ra` and `dec` even if the table has a survey column."""

    @model_validator(mode="before")
    @classmethod
    def _from_path_or_table(cls, value: Any) -> Any:
        if isinstance(value, str | Path) or _is_table(value):
            value = {"file": value}
        if isinstance(value, Mapping) and _is_table(value.get("file")):
            return {**value, "file": "the table in memory", "data": value["file"]}
        return value

    @model_validator(mode="after")
    def _every_setting_has_an_effect(self) -> Self:
        if self.data and (self.format, self.table, self.names) != (None, None, None):
            raise ValueError("`format`, `table` and `names` have no effect on a table in memory")
        if self.by_position and self.survey:
            raise ValueError("`survey` has no effect with `by_position: true`. Remove one")
        if not self.draw_errors and (self.m_v_err or self.distance_err or self.size_err):
            raise ValueError("a column of errors has no effect with `draw_errors: false`")
        return self

    @property
    def place(self) -> Path:
        """The file to name in messages. For a table in memory it has no folder."""
        return Path(self.file.name) if self.data else self.file

    @property
    def files(self) -> tuple[Path, ...]:
        return () if self.data else super().files

    def open(self, columns: Sequence[str] = ()) -> TableReader:
        if not self.data:
            return super().open(columns)
        source = Source.in_memory(self.data.columns, self.data.units)
        return TableReader(self.place, source, list(source.names))


SatelliteTables = Annotated[
    tuple[SatelliteTable, ...],
    OneOrMany,
    BeforeValidator(lambda value: [value] if _is_table(value) else value),
]
"""The type of a `satellites` setting: one or more files, blocks or tables in memory."""


def of_paper() -> np.ndarray:
    """Return the satellites of Newton et al.'s Table 3, as `SATELLITE` records."""
    rows = [(*row, {survey} - {""}) for survey, found in paper.SATELLITES.items() for row in found]
    satellites = _blank_records(len(rows))
    satellites[["name", "m_v", "distance", "p_lmc", "surveys"]] = rows
    return satellites


def _blank_records(count: int) -> np.ndarray:
    satellites = np.zeros(count, SATELLITE)
    for field, (_, _, _, blank) in _NUMBERS.items():
        satellites[field] = blank
    return satellites


def has_position(satellites: np.ndarray) -> np.ndarray:
    return np.isfinite(satellites["ra"] + satellites["dec"])


def citations(source: SatelliteTable) -> list[str]:
    """Return the published catalogues that the table is recognised as, by its columns."""
    columns = _columns(source)
    cited = {"confirmed": "Pace (2024), the Local Volume Database", "in_census": TAN}
    return [citation for flag, citation in cited.items() if columns[flag]]


def read_satellites(source: SatelliteTable) -> tuple[np.ndarray, Mapping[str, int]]:
    """Return the table's `SATELLITE` records, and how many rows each cut of `where` removed."""
    columns = _columns(source)
    table, tally = source.read([name for names in columns.values() for name in names])
    if len(table) > MOST_SATELLITES:
        raise InputError(f"{source.place} has over {MOST_SATELLITES:,} satellites, the limit.")
    satellites = _blank_records(len(table))
    _apply_flags(satellites, table, columns, source)
    for field in _NUMBERS:
        if columns[field]:
            sides = [_checked(table, name, field) for name in columns[field]]
            satellites[field] = np.mean(sides, axis=0)
    satellites["name"] = [f"row {number}" for number in tables.row_numbers(table)]
    for name in columns["name"]:
        satellites["name"] = tables.texts(table, name).tolist()
    return satellites, tally.dropped


def _columns(source: SatelliteTable) -> dict[str, list[str]]:
    """Return the table's columns for each field and flag: none, one, or an error's two sides."""
    available = source.column_names()

    def present(*names: str) -> list[str]:
        return [found for name in names if (found := tables.match_column(available, name))]

    columns = {}
    for field, usual in (_USUAL_NAMES | _FLAG_NAMES).items():
        named = getattr(source, field, None)
        columns[field] = [named] if named else present(*usual)[:1]
    if source.by_position:
        columns["survey"] = []
    for field in ["m_v", "distance", *([] if columns["survey"] else ["ra", "dec"])]:
        if not columns[field]:
            either = " Or name the `survey` column." if field in ("ra", "dec") else ""
            choices = ", ".join(available)
            raise InputError(f"{source.place}: set `{field}` to one of: {choices}.{either}")
    for field in _WITH_ERRORS:
        errors = columns[f"{field}_err"]
        for name in columns[field]:
            errors = errors or present(f"{name}_err", f"e_{name}")[:1]
            errors = errors or present(f"{name}_em", f"{name}_ep")  # The minus and plus sides.
        columns[f"{field}_err"] = errors if source.draw_errors else []
    if source.candidates != 1 and (
        columns["p_galaxy"] or not columns["confirmed"] + columns["class"]
    ):
        raise InputError(
            f"{source.place}: `candidates` has no effect. It needs a column confirmed_galaxy, "
            "confirmed_dwarf or dwarf_class, and no column of `p_galaxy`. Remove it, or add one."
        )
    return columns


def _apply_flags(
    satellites: np.ndarray, table: Table, columns: Mapping[str, list[str]], source: SatelliteTable
) -> None:
    """Fill in the surveys, and the chances that the published catalogues give in words."""

    def words(flag: str, if_absent: str = "") -> np.ndarray:
        if not columns[flag]:
            return np.full(len(table), if_absent)
        return np.char.lower(tables.labels(table[columns[flag][0]]))

    if len(parts := set(words("part"))) > 1 and "dwarf_mw" in parts and not source.where:
        raise InputError(
            f"{source.place} holds the whole Local Volume Database, with star clusters and other "
            "galaxies' satellites. Choose the Milky Way's with `where: {table: dwarf_mw}`."
        )
    # The DELVE census's classes: "pd" is a probable dwarf, "a" ambiguous, and "sc" a star cluster.
    confirmed = np.isin(words("confirmed", "1"), TRUTHS[True])
    candidate = ~confirmed | np.isin(words("class"), ["pd", "a"])
    satellites["p_galaxy"] = np.where(candidate, source.candidates, 1) * (words("class") != "sc")
    satellites["p_lmc"] = words("host") == "lmc"
    satellites["surveys"] = None
    if columns["survey"]:
        # If `in_census` is false, the satellite lies in that survey but was not found by it.
        found = np.where(np.isin(words("in_census"), TRUTHS[False]), "", words("survey"))
        satellites["surveys"] = [set(re.split(_BETWEEN_SURVEYS, cell)) - {""} for cell in found]


def _checked(table: Table, column: str, field: str) -> np.ndarray:
    unit, low, high, blank = _NUMBERS[field]
    values = tables.numbers(table, column, unit=unit)
    limits = f"from {low:g} to {high:g} {unit or ''}".rstrip()
    cure = "Correct it or its unit, leave it blank, or name another column"
    tables.require(table, column, ~((values < low) | (values > high)), limits, cure, values)
    return np.where(np.isnan(values), blank, values)
