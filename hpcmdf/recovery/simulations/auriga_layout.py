"""Where an Auriga suite keeps its files, and what their columns mean."""

from dataclasses import dataclass
from pathlib import Path

from hpcmdf.errors import InputError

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
