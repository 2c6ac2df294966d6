"""Reads the accreted stars of any simulation from a plain table, with a row for each particle.

`ParticleTable` is the `tables` setting of a recovery test.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io.tables import TableFile, numbers, require, texts
from hpcmdf.io.tables.cells import BLANKS, spelling
from hpcmdf.mdf.relation import log_luminosity, magnitude
from hpcmdf.mdf.stars.stars import possible_feh, require_feh
from hpcmdf.recovery.simulations.halo import (
    MAX_PROGENITORS,
    NO_PROGENITOR,
    OLDEST,
    Particles,
    ParticleSelection,
    SimulatedHalo,
    assemble,
    mean_by_progenitor,
)

_CURE = "Correct it, or leave the row out with `where`"
_UNKNOWN_ORIGIN = (NO_PROGENITOR, -99, -999, -9999)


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

    def sources(self) -> list[TableHalo]:
        """Return one halo, or one for each file that a * in the file's name matches."""
        return [
            TableHalo(self.name or path.stem, self.model_copy(update={"file": path}))
            for path in self.matches()
        ]


@dataclass(frozen=True)
class TableHalo:
    name: str
    table: ParticleTable

    @property
    def files(self) -> tuple[Path, ...]:
        return self.table.files

    def read(self, selection: ParticleSelection) -> SimulatedHalo:
        source = self.table
        optional = [source.light, source.progenitor_m_v, source.lookback, source.distance]
        table, tally = source.read([source.feh, source.progenitor, *filter(None, optional)])
        if not len(table):
            raise InputError(f"There are no particles in {source.file}. {tally}")
        names, progenitor = _progenitors(source, table)
        feh = numbers(table, source.feh)
        require_feh(feh, f"{source.file}, column {source.feh!r}")
        feh = np.where(possible_feh(feh), feh, np.nan)
        inside = stripped = np.ones(len(table), dtype=bool)
        light, times = np.ones(len(table)), np.full(len(table), np.nan)
        if source.distance:
            distance = numbers(table, source.distance, unit="kpc")
            require(table, source.distance, distance >= 0, "a distance in kpc", _CURE)
            inside = distance < selection.radius
        if source.light:
            light = numbers(table, source.light, unit="Lsun")
            is_positive = (light > 0) & np.isfinite(light)
            require(table, source.light, is_positive, "a luminosity above 0", _CURE)
        if source.lookback:
            times = numbers(table, source.lookback, unit="Gyr")
            require(table, source.lookback, ~(times > OLDEST), "a lookback time in Gyr", _CURE)
        particles = Particles(progenitor, feh, light, stripped, inside)
        by_light = selection.weight_by_light and source.light is not None
        lookback = mean_by_progenitor(progenitor, times, known=times >= 0)
        halo = assemble([particles], names, lookback, source.file.name, by_light)
        halo = halo.with_dropped(tally.rows, tally.dropped)
        if source.progenitor_m_v:
            return _with_stated_light(halo, table, source.progenitor_m_v, progenitor)
        return halo


def _progenitors(source: ParticleTable, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the progenitors' names, and for each row the index of its progenitor."""
    labels = table[source.progenitor]
    if labels.dtype.kind in "iuf":
        known = ~np.ma.getmaskarray(labels) & np.isfinite(np.asarray(labels))
        known &= ~np.isin(labels, _UNKNOWN_ORIGIN)
    else:
        spellings, spelt = np.unique(texts(table, source.progenitor), return_inverse=True)
        labels = np.array([spelling(name).encode() for name in spellings])[spelt]
        known = ~np.isin(labels, [str(mark).encode() for mark in (*BLANKS, *_UNKNOWN_ORIGIN)])
    require(table, source.progenitor, known, "a progenitor", _CURE)
    names, rows = np.unique(np.asarray(labels), return_inverse=True)
    if len(names) > MAX_PROGENITORS:
        raise InputError(
            f"{source.file}, column {source.progenitor!r} has over {MAX_PROGENITORS:,} values. "
            "Name a column that is the same for all the stars of one progenitor."
        )
    return names, rows


def _with_stated_light(
    halo: SimulatedHalo, table: Table, column: str, progenitor: np.ndarray
) -> SimulatedHalo:
    """Take each progenitor's M_V from its column, since the rows may be only a sample."""
    stated = numbers(table, column)
    require(table, column, (stated > -28) & (stated < 5), "an absolute magnitude", _CURE)
    m_v = np.empty(progenitor.max() + 1)
    m_v[progenitor] = stated
    same = np.abs(m_v[progenitor] - stated) < 0.01
    require(table, column, same, "the M_V that its progenitor's last row has", _CURE)
    total = magnitude(float(np.log10(np.sum(10 ** log_luminosity(m_v)))))
    return replace(halo, progenitors=halo.progenitors | {"progenitor_m_v": m_v}, m_v=total)
