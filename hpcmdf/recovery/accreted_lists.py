"""Auriga's lists of the particles that formed outside the host."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit

from hpcmdf.errors import InputError
from hpcmdf.recovery import arepo
from hpcmdf.recovery.id_table import IdTable
from hpcmdf.recovery.layout import STRIPPED
from hpcmdf.recovery.sources import MAX_PROGENITORS, OLDEST

MAX_LISTED = 500_000_000

COLUMNS = ("ParticleIDs", "PeakMassIndex", "AccretedFlag", "BoundFirstTime")


@dataclass(frozen=True)
class AccretedLists:
    origins: IdTable
    """A particle's ID -> twice its progenitor's row, plus 1 if it is stripped."""
    ids: np.ndarray
    """Each progenitor's PeakMassIndex."""
    lookback: np.ndarray
    """When its stripped particles were first bound to the host, on average, in Gyr ago."""


def read_lists(paths: Sequence[Path], lookback_of: Mapping[float, float] | None) -> AccretedLists:
    paths = _distinct(paths)
    origins = IdTable(_count(paths))
    rows = _Numbering(paths[0])
    timed, times = np.zeros((2, MAX_PROGENITORS))
    for path in paths:
        with arepo.opened(path) as file:
            for ids, labels, flags, clock in arepo.blocks(file, "Exsitu", COLUMNS):
                stripped = flags == STRIPPED
                row = rows.of(labels)
                origins.insert(ids, 2 * row + stripped)
                _add_times(
                    timed, times, row, stripped & (clock >= 0), _lookback(clock, lookback_of, path)
                )
    with np.errstate(invalid="ignore"):
        return AccretedLists(origins, rows.labels, (times / timed)[: len(rows.labels)])


@njit(cache=True)
def _add_times(
    timed: np.ndarray, times: np.ndarray, row: np.ndarray, bound: np.ndarray, lookback: np.ndarray
) -> None:
    for k in range(len(row)):
        if bound[k]:
            timed[row[k]] += 1
            times[row[k]] += lookback[k]


class _Numbering:
    """Gives labels the rows 0, 1, 2... as they turn up."""

    def __init__(self, path: Path) -> None:
        self.labels = np.empty(0, np.int64)
        self._rows = IdTable(MAX_PROGENITORS)
        self._path = path

    def of(self, labels: np.ndarray) -> np.ndarray:
        known, rows = self._rows.find(labels)
        if len(known) == len(labels):
            return rows
        new = np.unique(np.delete(labels, known)).astype(np.int64)
        if len(self.labels) + len(new) > MAX_PROGENITORS:
            raise InputError(
                f"{self._path} has over {MAX_PROGENITORS:,} values of PeakMassIndex, which should "
                "be the same for all the stars of one progenitor."
            )
        self._rows.insert(new, len(self.labels) + np.arange(len(new)))
        self.labels = np.concatenate([self.labels, new])
        return self._rows.find(labels)[1]


def _distinct(paths: Sequence[Path]) -> Sequence[Path]:
    """A snapshot's list may hold only its new stars, or else repeat all the earlier lists'."""
    if len(paths) == 1:
        return paths
    with arepo.opened(paths[0]) as newest, arepo.opened(paths[1]) as before:
        earlier = arepo.member(before, "Exsitu/ParticleIDs")[:1000]
        repeated = any(
            np.isin(earlier, ids).any() for (ids,) in arepo.blocks(newest, "Exsitu", COLUMNS[:1])
        )
    return paths[:1] if repeated else paths


def _count(paths: Sequence[Path]) -> int:
    total = 0
    for path in paths:
        with arepo.opened(path) as file:
            total += len(arepo.member(file, "Exsitu/ParticleIDs"))
    if total > MAX_LISTED:
        raise InputError(f"{paths[0]} lists {total:,} particles; the limit is {MAX_LISTED:,}.")
    return total


def _lookback(clock: np.ndarray, known: Mapping[float, float] | None, path: Path) -> np.ndarray:
    if known:
        return np.interp(clock, *np.transpose(sorted(known.items())))
    if clock.max() > OLDEST:
        raise InputError(
            f"{path}: Exsitu/BoundFirstTime reaches {clock.max():g}, so it is not a lookback time "
            "in Gyr. If it counts snapshots, give a few snapshots' lookback times, as in "
            "`lookback_of: {60: 9.0, 95: 5.0, 127: 0}`, with your suite's own values."
        )
    return clock
