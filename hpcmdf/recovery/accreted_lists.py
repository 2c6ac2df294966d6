"""Auriga's lists of the particles that formed outside the host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcmdf.core.jit import kernel
from hpcmdf.errors import InputError
from hpcmdf.recovery import arepo
from hpcmdf.recovery.id_table import IdTable
from hpcmdf.recovery.layout import STRIPPED
from hpcmdf.recovery.sources import MAX_PROGENITORS, OLDEST

MAX_LISTED = 500_000_000

COLUMNS = ("ParticleIDs", "PeakMassIndex", "AccretedFlag", "BoundFirstTime")
_SLOTS = 1 << 18
"""Of the small hash table that numbers the progenitors. It is never half full."""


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
    slots, labels = np.full(_SLOTS, -1, np.int32), np.empty(MAX_PROGENITORS, np.int64)
    times, count = np.zeros((MAX_PROGENITORS, 2)), 0
    for path in paths:
        with arepo.opened(path) as file:
            for block in zip(*arepo.in_blocks(file, "Exsitu", COLUMNS), strict=True):
                in_tree = block[1] >= 0
                ids, label, flag, clock = block if in_tree.all() else (x[in_tree] for x in block)
                rows, count = _number(label.astype(np.int64), slots, labels, count)
                if count > MAX_PROGENITORS:
                    raise InputError(
                        f"{path} has over {MAX_PROGENITORS:,} values of PeakMassIndex, which "
                        "should be the same for all the stars of one progenitor."
                    )
                stripped = flag == STRIPPED
                origins.insert(ids, 2 * rows + stripped)
                _add_times(
                    times, rows, stripped & (clock >= 0), _lookback(clock, lookback_of, path)
                )
    with np.errstate(invalid="ignore"):
        return AccretedLists(origins, labels[:count], times[:count, 0] / times[:count, 1])


@kernel
def _number(
    wanted: np.ndarray, slots: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, int]:
    """The row of each in `labels`, which new ones join after the first `count`; and their count."""
    rows = np.empty(len(wanted), np.int32)
    for k, label in enumerate(wanted):
        slot = np.uint32((label * 0x9E3779B1 >> 16) & (_SLOTS - 1))
        while slots[slot] >= 0 and labels[np.uint32(slots[slot])] != label:
            slot = np.uint32((slot + 1) & (_SLOTS - 1))
        if slots[slot] < 0:
            if count == len(labels):
                return rows, count + 1
            slots[slot], labels[count] = count, label
            count += 1
        rows[k] = slots[slot]
    return rows, count


@kernel
def _add_times(
    times: np.ndarray, rows: np.ndarray, bound: np.ndarray, lookback: np.ndarray
) -> None:
    """Each progenitor's row of `times` is the sum of its particles', and their number."""
    summed = timed = 0.0
    for k in range(len(rows)):
        summed += lookback[k] if bound[k] else 0.0
        timed += bound[k]
        if k + 1 == len(rows) or rows[k + 1] != rows[k]:  # Lists tend to keep a galaxy together.
            times[rows[k], 0] += summed
            times[rows[k], 1] += timed
            summed = timed = 0.0


def _distinct(paths: Sequence[Path]) -> Sequence[Path]:
    """A snapshot's list may hold only its new stars, or else repeat all the earlier lists'."""
    if len(paths) == 1:
        return paths
    with arepo.opened(paths[0]) as newest, arepo.opened(paths[1]) as before:
        earlier = arepo.member(before, "Exsitu/ParticleIDs")[:1000]
        (blocks,) = arepo.in_blocks(newest, "Exsitu", COLUMNS[:1])
        repeated = any(np.isin(earlier, ids).any() for ids in blocks)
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
    if clock.max(initial=0) > OLDEST:
        raise InputError(
            f"{path}: Exsitu/BoundFirstTime reaches {clock.max():g}, so it is not a lookback time "
            "in Gyr. If it counts snapshots, give a few snapshots' lookback times, as in "
            "`lookback_of: {60: 9.0, 95: 5.0, 127: 0}`, with your suite's own values."
        )
    return clock
