"""Finds the files of an Auriga halo, and reads its lists of star particles.

The lists say which stars were born in the host (in situ) and which in each accreted galaxy. Each
snapshot's list holds only the stars born since the snapshot before. `auriga` matches them to the
snapshot's particles by ID.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import gadget
from hpcmdf.recovery.simulations.halo import MAX_PROGENITORS, mean_by_progenitor

LISTS = Path("lists", "accretedstardata")
STARS = "PartType4"
HYDROGEN, IRON = 0, 8
"""Columns of GFM_Metals."""
IRON_ATOMIC_MASS = 56
SOLAR_IRON = 7.54
"""The Sun's iron abundance, as 12 + log10 of the number of iron atoms per hydrogen atom."""
OMEGA_M = 0.307
"""Auriga's density of matter, for a header that does not state it."""
V_BAND = 2
"""Column of GFM_StellarPhotometrics."""
STRIPPED = 0
"""The AccretedFlag of a star that now belongs to the host."""
MOCK_MARK = "hpcmdf_mock"
"""A header attribute of the snapshots that we write, so that they never pass for real."""

MAX_LISTED = 500_000_000
COLUMNS = {
    "ParticleIDs": np.uint64,
    "PeakMassIndex": np.int64,
    "AccretedFlag": np.int8,
    "PeakMassInfalltime": np.float64,
}
"""The datasets of the group Exsitu that are read, and the type that each is given."""


def snapshot_stem(halo: Path, number: int) -> Path:
    return halo / f"snapdir_{number:03d}" / f"snapshot_{number:03d}"


def catalogue_stem(halo: Path, number: int) -> Path:
    return halo / f"groups_{number:03d}" / f"fof_subhalo_tab_{number:03d}"


def chunk_file(stem: Path, chunk: int) -> Path:
    return stem.with_name(f"{stem.name}.{chunk}.hdf5")


def list_file(lists: Path, name: str, number: int) -> Path:
    return lists / name / f"{name}starID_accreted_all_newmtree_{number:03d}.hdf5"


@dataclass(frozen=True)
class AurigaFiles:
    """The files of one halo at one snapshot."""

    chunks: tuple[Path, ...]
    catalogue: Path
    """The first chunk of SubFind's tables, which starts with the host."""
    lists: tuple[Path, ...]
    """The lists of star particles, from the oldest to the newest."""
    gaps: tuple[int, ...]
    """The snapshots that have no list, although an earlier one has."""

    @classmethod
    def find(cls, suite: Path, name: str, number: int, lists: Path | None = None) -> AurigaFiles:
        """Find the files of halo `name` at snapshot `number`, and refuse any that is missing."""
        halo = suite / name
        if (halo / "output").is_dir():
            halo /= "output"
        stem = snapshot_stem(halo, number)
        found = len(list(stem.parent.glob(f"{stem.name}.[0-9]*.hdf5")))
        chunks = [_require(chunk_file(stem, k), "a snapshot's chunk") for k in range(found or 1)]
        catalogue = _require(chunk_file(catalogue_stem(halo, number), 0), "the SubFind table")
        wanted = {n: list_file(lists or suite / LISTS, name, n) for n in range(number + 1)}
        present = {n: path for n, path in wanted.items() if path.is_file()}
        if not present:
            _require(wanted[number], "a list of star particles", "Set `lists` to the lists' folder")
        gaps = tuple(n for n in range(min(present), number + 1) if n not in present)
        return cls(tuple(chunks), catalogue, tuple(present.values()), gaps)


def _require(path: Path, what: str, cure: str = "Check `folder` and `snapshot`") -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing: it is {what}. {cure}, or download it.")
    return path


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
        """Return each ID's index in `accreted_ids` or else -1, and whether any list holds it."""
        order = np.argsort(ids)  # Searching in order is several times faster, for the cache's sake.
        ids = ids[order].astype(np.uint64)
        indices, listed = np.empty(len(ids), int), np.empty(len(ids), bool)
        indices[order] = found = _indices(ids, self.accreted_ids)
        listed[order] = (found >= 0) | (_indices(ids, self.in_situ_ids) >= 0)
        return indices, listed


def _indices(ids: np.ndarray, sorted_ids: np.ndarray) -> np.ndarray:
    """Return the index of each ID in `sorted_ids`, or -1 if it is not there."""
    if not len(sorted_ids):
        return np.full(len(ids), -1)
    indices = np.searchsorted(sorted_ids, ids)
    return np.where(sorted_ids.take(indices, mode="clip") == ids, indices, -1)


def read_lists(paths: Sequence[Path]) -> StarLists:
    """Read and join the lists of all a halo's snapshots."""
    in_situ = [np.empty(0, np.uint64)]
    accreted = [[np.empty(0, dtype) for dtype in COLUMNS.values()]]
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
    infall = mean_by_progenitor(progenitor, infall, known=infall > 0)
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
    *_, infall = block
    if np.any(infall > 1.001):
        raise InputError(
            f"{path}: Exsitu/PeakMassInfalltime reaches {np.nanmax(infall):g}, so it is not a "
            "scale factor. Use the lists as they were released, or export a table for `tables`."
        )
    return [column.astype(dtype) for column, dtype in zip(block, COLUMNS.values(), strict=True)]
