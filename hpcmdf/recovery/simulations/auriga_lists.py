"""Read Auriga's lists of star particles, which say where each star was born."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import gadget
from hpcmdf.recovery.simulations.auriga_layout import STRIPPED
from hpcmdf.recovery.simulations.halo import MAX_PROGENITORS, OLDEST

MAX_LISTED = 500_000_000
COLUMNS = ("ParticleIDs", "PeakMassIndex", "AccretedFlag", "BoundFirstTime")


@dataclass(frozen=True)
class StarLists:
    """The accreted particles in order of ID, and their progenitors."""

    ids: np.ndarray
    progenitor: np.ndarray
    """Each particle's row in `labels`."""
    stripped: np.ndarray
    labels: np.ndarray
    """Each progenitor's PeakMassIndex."""
    lookback: np.ndarray
    """When its stripped particles were first bound to the host, on average, in Gyr ago."""


def find(ids: np.ndarray, sorted_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which of `ids` are in `sorted_ids`, and where those are in it."""
    order = np.argsort(ids)  # Searching in order keeps to the cache, and is several times faster.
    ids = ids[order].astype(np.uint64)
    places = np.searchsorted(sorted_ids, ids)
    found = sorted_ids.take(places, mode="clip") == ids if len(sorted_ids) else places < 0
    where = np.full(len(ids), -1)
    where[order[found]] = places[found]
    rows = np.flatnonzero(where >= 0)
    return rows, where[rows]


def read_lists(paths: Sequence[Path], lookback_of: Mapping[float, float] | None) -> StarLists:
    blocks: list[list[np.ndarray]] = []
    for path in paths:
        with gadget.opened(path) as file:
            blocks += gadget.in_blocks(file, "Exsitu", COLUMNS)
        if sum(len(block[0]) for block in blocks) > MAX_LISTED:
            raise InputError(f"{path.parent} lists more than {MAX_LISTED:,} particles, the limit.")
    ids, label, flag, clock = map(np.concatenate, zip(*blocks, strict=True))
    ids, first = np.unique(ids.astype(np.uint64), return_index=True)
    ids, first = ids[label[first] >= 0], first[label[first] >= 0]
    rows = np.sort(first)
    labels = label[rows][np.sort(np.unique(label[rows], return_index=True)[1])].astype(np.int64)
    if len(labels) > MAX_PROGENITORS:
        raise InputError(
            f"{paths[0]} has over {MAX_PROGENITORS:,} values of PeakMassIndex, which "
            "should be the same for all the stars of one progenitor."
        )
    order = np.argsort(labels)
    progenitor = order[np.searchsorted(labels[order], label[first])]
    stripped, clock = flag[first] == STRIPPED, clock[first]
    timed = stripped & (clock >= 0)
    times = _lookback(clock, lookback_of, paths[0])
    with np.errstate(invalid="ignore"):
        lookback = np.bincount(progenitor, times * timed) / np.bincount(progenitor, timed)
    return StarLists(ids, progenitor, stripped, labels, lookback)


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
