"""Read Auriga's lists of star particles, which say where each star was born.

Each snapshot's list holds only the stars that were born since the snapshot before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import gadget
from hpcmdf.recovery.simulations.auriga_layout import STRIPPED
from hpcmdf.recovery.simulations.halo import MAX_PROGENITORS

MAX_LISTED = 500_000_000
COLUMNS = {
    "ParticleIDs": np.uint64,
    "PeakMassIndex": np.int64,
    "AccretedFlag": np.int8,
    "PeakMassInfalltime": np.float64,
}
"""The datasets of the group Exsitu that are read, and the type that each is given."""


@dataclass(frozen=True)
class StarLists:
    """All of a halo's lists, joined. Both kinds of ID are in rising order."""

    in_situ_ids: np.ndarray
    accreted_ids: np.ndarray
    progenitor: np.ndarray
    """Each accreted particle's row in `labels`."""
    stripped: np.ndarray
    """Whether each accreted particle now belongs to the host."""
    labels: np.ndarray
    """Each progenitor's PeakMassIndex."""
    infall: np.ndarray
    """The scale factor at which each progenitor first crossed R200, or NaN if it is not known."""

    def look_up(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each ID's place in `accreted_ids` or else -1, and whether any list holds it."""
        order = np.argsort(ids)  # Searching in order is several times faster, for the cache's sake.
        ids = ids[order].astype(np.uint64)
        places, listed = np.empty(len(ids), int), np.empty(len(ids), bool)
        places[order] = found = _places(ids, self.accreted_ids)
        listed[order] = (found >= 0) | (_places(ids, self.in_situ_ids) >= 0)
        return places, listed


def _places(ids: np.ndarray, sorted_ids: np.ndarray) -> np.ndarray:
    if not len(sorted_ids):
        return np.full(len(ids), -1)
    places = np.searchsorted(sorted_ids, ids)
    return np.where(sorted_ids.take(places, mode="clip") == ids, places, -1)


def read_lists(paths: Sequence[Path]) -> StarLists:
    in_situ = [np.empty(0, np.uint64)]
    accreted = [[np.empty(0, kind) for kind in COLUMNS.values()]]
    total = 0
    for path in paths:
        with gadget.opened(path) as file:
            n_in_situ, n_accreted = _rows(file, "Insitu", "n_ins"), _rows(file, "Exsitu", "n_acc")
            if (total := total + n_in_situ + n_accreted) > MAX_LISTED:
                raise InputError(f"{path.parent} lists over {MAX_LISTED:,} particles, the limit.")
            if n_in_situ:
                in_situ.append(file["Insitu/ParticleIDs"].astype(np.uint64)[()])
            if n_accreted:
                blocks = gadget.in_blocks(file, "Exsitu", list(COLUMNS))
                accreted += [_checked(block, path) for block in blocks]
    ids, label, flag, infall = map(np.concatenate, zip(*accreted, strict=True))
    del accreted
    labels = np.unique(label)
    if len(labels) > MAX_PROGENITORS:
        raise InputError(
            f"{paths[0].parent} has over {MAX_PROGENITORS:,} values of PeakMassIndex, which "
            "should be the same for all the stars of one progenitor."
        )
    progenitor = np.searchsorted(labels, label).astype(np.int32)
    known = infall > 0
    with np.errstate(invalid="ignore"):
        infall = np.bincount(progenitor, np.where(known, infall, 0)) / np.bincount(
            progenitor, known
        )
    order = np.argsort(ids)
    in_situ_ids = np.concatenate(in_situ)
    in_situ_ids.sort()
    return StarLists(
        in_situ_ids, ids[order], progenitor[order], flag[order] == STRIPPED, labels, infall
    )


def _rows(file: h5py.File, group: str, stated: str) -> int:
    """Count a group's particles. A list leaves the group out if no such star was born."""
    rows = len(gadget.member(file, f"{group}/ParticleIDs")) if len(file.get(group, ())) else 0
    if not rows and "Header" in file and np.any(file["Header"].attrs.get(stated, 0)):
        raise InputError(
            f"{file.filename} has no particles in {group}, but its Header's {stated} counts some. "
            "Download it again."
        )
    return rows


def _checked(block: list[np.ndarray], path: Path) -> list[np.ndarray]:
    if np.any(block[-1] > 1.001):
        raise InputError(
            f"{path}: Exsitu/PeakMassInfalltime reaches {np.nanmax(block[-1]):g}, so it is not a "
            "scale factor. Use the lists as they were released, or export a table for `tables`."
        )
    return [column.astype(kind) for column, kind in zip(block, COLUMNS.values(), strict=True)]
