"""Read the accreted stars of any simulation, from a plain table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.errors import InputError
from hpcmdf.io.tables import TableFile, numbers, row_numbers, texts
from hpcmdf.io.tables.names import folded
from hpcmdf.mdf.relation import log_luminosity, magnitude
from hpcmdf.mdf.stars.measurements import possible_feh, require_feh
from hpcmdf.recovery.simulations.halo import (
    MAX_PROGENITORS,
    NO_PROGENITOR,
    OLDEST,
    HaloSource,
    Particles,
    ParticleSelection,
    SimulatedHalo,
    assemble,
)

if TYPE_CHECKING:
    from astropy.table import Table


class ParticleTable(TableFile):
    """A table with a row for each accreted star particle of one halo."""

    name: str | None = Field(default=None, pattern=r"^\w[\w .+-]*$")
    """The halo's name. By default its file's."""
    feh: str = "feh"
    """Column of [Fe/H]."""
    progenitor: str = "progenitor"
    """Column that names or numbers the galaxy that the particle came from."""
    light: str | None = None
    """Column of the particle's V luminosity, in Lsun."""
    progenitor_m_v: str | None = None
    """Column of its progenitor's M_V. By default that is the sum of its particles' light."""
    lookback: str | None = None
    """Column of when it was accreted, in Gyr ago."""
    distance: str | None = None
    """Column of its distance from the host's centre, in kpc. Without it all rows are inside."""

    @model_validator(mode="after")
    def _check_light(self) -> Self:
        if self.light is None and self.progenitor_m_v is None:
            raise ValueError("name a column for `light` or `progenitor_m_v`, or for both")
        return self

    def sources(self) -> list[HaloSource]:
        """Return one halo, or one for each file that a * in the file's name matches."""
        return [
            TableHalo(self.name or path.stem, self.model_copy(update={"file": path}))
            for path in self.matches()
        ]


@dataclass(frozen=True)
class TableHalo:
    """The halo in one table."""

    name: str
    table: ParticleTable

    @property
    def files(self) -> tuple[Path, ...]:
        return self.table.files

    def read(self, selection: ParticleSelection) -> SimulatedHalo:
        return _read(self.table, selection)


def _read(source: ParticleTable, selection: ParticleSelection) -> SimulatedHalo:
    optional = [source.light, source.progenitor_m_v, source.lookback, source.distance]
    table, tally = source.read([source.feh, source.progenitor, *filter(None, optional)])
    if not len(table):
        raise InputError(f"There are no particles in {source.file}. {tally}")
    names, progenitor = _progenitors(source, table)
    feh = numbers(table, source.feh)
    require_feh(feh, f"{source.file}, column {source.feh!r}")
    everywhere = np.ones(len(table), dtype=bool)
    inside = everywhere
    if source.distance:
        distance = numbers(table, source.distance, unit="kpc")
        _require(distance >= 0, source, table, source.distance, "a distance in kpc")
        inside = distance < selection.radius
    particles = Particles(
        progenitor,
        np.where(possible_feh(feh), feh, np.nan),
        _light(source, table, progenitor),
        everywhere,
        inside,
    )
    by_light = selection.weight_by_light and source.light is not None
    lookback = _lookback(source, table, progenitor)
    halo = assemble([particles], names, lookback, source.file.name, by_light)
    halo = halo.with_dropped(tally.rows, tally.dropped)
    return _with_stated_light(halo, source, table, progenitor) if source.progenitor_m_v else halo


def _progenitors(source: ParticleTable, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the progenitors' names, and for each row the index of its progenitor."""
    labels = table[source.progenitor]
    if labels.dtype.kind in "iuf":
        known = ~np.ma.getmaskarray(labels) & np.isfinite(np.asarray(labels))
        known &= ~np.isin(labels, (NO_PROGENITOR, -99, -999, -9999))
    else:
        spellings, spelt = np.unique(texts(table, source.progenitor), return_inverse=True)
        labels = np.array([_plain(name) for name in spellings])[spelt]
        known = labels != b""
    _require(known, source, table, source.progenitor, "a progenitor")
    names, rows = np.unique(np.asarray(labels), return_inverse=True)
    if len(names) > MAX_PROGENITORS:
        raise InputError(
            f"{source.file}, column {source.progenitor!r} has over {MAX_PROGENITORS:,} values. "
            "Name a column that is the same for all the stars of one progenitor."
        )
    return names, rows


def _plain(name: str) -> bytes:
    """Ignore case, spacing and a final stop, so that two spellings do not split a galaxy."""
    return folded(name).rstrip(".").encode()


def _light(source: ParticleTable, table: Table, progenitor: np.ndarray) -> np.ndarray:
    if source.light is None:
        return np.ones(len(progenitor))
    light = numbers(table, source.light, unit="Lsun")
    _require((light > 0) & np.isfinite(light), source, table, source.light, "a luminosity above 0")
    return light


def _lookback(source: ParticleTable, table: Table, progenitor: np.ndarray) -> np.ndarray:
    """Return each progenitor's mean accretion time, or NaN where it is not known."""
    times = np.full(len(progenitor), np.nan)
    if source.lookback:
        times = numbers(table, source.lookback, unit="Gyr")
        _require(~(times > OLDEST), source, table, source.lookback, "a lookback time in Gyr")
    known = times >= 0
    with np.errstate(invalid="ignore"):
        return np.bincount(progenitor, np.where(known, times, 0)) / np.bincount(progenitor, known)


def _with_stated_light(
    halo: SimulatedHalo, source: ParticleTable, table: Table, progenitor: np.ndarray
) -> SimulatedHalo:
    """Take each progenitor's M_V from its column, since the rows may be only a sample."""
    column = str(source.progenitor_m_v)
    stated = numbers(table, column)
    _require((stated > -28) & (stated < 5), source, table, column, "an absolute magnitude")
    m_v = np.empty(progenitor.max() + 1)
    m_v[progenitor] = stated
    same = np.abs(m_v[progenitor] - stated) < 0.01
    _require(same, source, table, column, "the M_V that its progenitor's last row has")
    total = magnitude(float(np.log10(np.sum(10 ** log_luminosity(m_v)))))
    return replace(halo, progenitors=halo.progenitors | {"progenitor_m_v": m_v}, m_v=total)


def _require(good: np.ndarray, source: ParticleTable, table: Table, column: str, what: str) -> None:
    if not good.all():
        row = np.argmin(good)
        cell = "a blank" if np.ma.is_masked(table[column][row]) else f"'{table[column][row]}'"
        raise InputError(
            f"{source.file}, column {column!r}, row {row_numbers(table)[row]}: "
            f"{cell} is not {what}. Correct it, or leave the row out with `where`."
        )
