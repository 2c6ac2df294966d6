"""Reads the rows of a subhalo catalogue a chunk at a time, in physical kpc and solar masses.

The units, the cosmology and the periodic box come from the settings, or else from the file's
header.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io import gadget, tables
from hpcmdf.satellites.hosts.catalogues.catalogue import Catalogue
from hpcmdf.satellites.hosts.profile import m200_of, r200_of, virial_overdensity

TYPICAL_CONCENTRATION = 10.0
_OVER_H = re.compile(r"/\s*h\b|\bh\s*(\^|\*\*)?\s*\(?-1\)?")
_IN_COMMENTS = {
    "h": r"\bh0?\s*=\s*([\d.]+)",
    "omega_m": r"\b(?:Om|Omega_M)\s*=\s*([\d.]+)",
    "box": r"(?i)box size\s*[:=]\s*([\d.]+)",
    "scale_factor": r"^\W*a\s*=\s*([\d.]+)",
}
_IN_HEADER = {"h": "HubbleParam", "omega_m": "Omega0", "box": "BoxSize", "scale_factor": "Time"}

type Chunks = Iterator[tuple[Table, np.ndarray]]
"""Chunks of rows, each with the mask of those that pass `where`."""

MOST_BYTES_KEPT = 200e6
"""A catalogue whose columns fit in this is parsed once. A larger one is streamed twice."""


@dataclass(frozen=True)
class CatalogueUnits:
    """Factors that turn the file's numbers into physical kpc and solar masses."""

    length: float
    mass: float
    scale_radius: float
    box: float | None
    """The side of the periodic box, in physical kpc."""
    overdensity: float
    """The mean density that defines the file's masses, as a multiple of the critical density."""
    r200_ratio: float
    """R200 at the snapshot over R200 of the same mass today."""

    @classmethod
    def of(cls, catalogue: Catalogue, files: Sequence[Path]) -> CatalogueUnits:
        """Work out the factors. A setting takes precedence over what the file states."""
        source = catalogue.model_copy(update={"file": files[0]})
        stated: dict[str, Any] = {}
        if catalogue.layout == "subfind":
            stated = _subfind_header(source, len(files))
        elif catalogue.layout in ("rockstar", "consistent-trees"):
            stated = _rockstar_header(source)
        stated |= catalogue.model_dump(exclude_none=True)
        a, omega_m = stated.get("scale_factor", 1.0), stated.get("omega_m", 0.3)

        def factor(unit: str, to: str) -> float:
            return _unit_in(unit, to, stated.get("h"), files[0])

        length_unit = stated.get("length_unit") or _unit_of_positions(source)
        units = length_unit, catalogue.mass_unit, catalogue.scale_radius_unit
        if catalogue.h and not any(map(_OVER_H.search, units)):
            raise InputError(
                f"{files[0]}: `h` has no effect, since lengths are in {length_unit} and masses in "
                f"{catalogue.mass_unit}. Write /h in the units that have it, or leave `h` out."
            )
        length = a * factor(length_unit, "kpc")
        hubble_squared = omega_m / a**3 + 1 - omega_m  # (H / H0)^2, in a flat universe
        matter = omega_m / a**3 / hubble_squared
        overdensity = {"200c": 200, "200m": 200 * matter, "vir": virial_overdensity(matter)}
        return cls(
            length=length,
            mass=factor(catalogue.mass_unit, "Msun"),
            scale_radius=a * factor(catalogue.scale_radius_unit, "kpc"),
            box=length * stated["box"] if stated.get("box") else None,
            overdensity=overdensity[catalogue.mass_definition],
            r200_ratio=hubble_squared ** (-1 / 3),
        )

    def r200(self, m200: Any) -> Any:
        """Return R200 in physical kpc, at the time of the snapshot."""
        return r200_of(m200) * self.r200_ratio

    def m200(self, mass: np.ndarray, scale_radius: np.ndarray) -> np.ndarray:
        """Convert masses in Msun to M200, along NFW profiles with these scale radii in kpc."""
        if self.overdensity == 200:
            return mass
        radius = self.r200(mass) * (200 / self.overdensity) ** (1 / 3)
        concentration = radius / np.where(scale_radius > 0, scale_radius, np.nan)
        concentration = np.clip(np.nan_to_num(concentration, nan=TYPICAL_CONCENTRATION), 2, 50)
        return m200_of(mass, self.overdensity, concentration)


def _unit_in(unit: str, to: str, h: float | None, file: Path) -> float:
    """Return the factor that converts from `unit`, which may hold /h, to the unit `to`."""
    from astropy.units import Unit

    plain, over_h = _OVER_H.subn("", unit)
    plain = re.sub(r"\bc(?=[kM]pc)", "", plain)  # ckpc is kpc: all lengths are taken as comoving.
    if over_h and not h:
        raise InputError(f"{file} is in {unit}, and does not state h. Set `h`.")
    try:
        factor = Unit(plain.strip()).to(to)
    except ValueError:
        raise InputError(f"{file}: {unit!r} is not a unit like {to} or {to}/h.") from None
    return factor / (h if over_h and h else 1)


def _unit_of_positions(source: Catalogue) -> str:
    chunk, _ = next(source.chunks(source.position, tables.Tally()))
    if not (unit := chunk[source.position[0]].unit):
        raise InputError(
            f"{source.file} does not state the unit of its positions. "
            "Set `length_unit`, such as kpc or Mpc/h, or name the file's `layout`."
        )
    return str(unit)


def _rockstar_header(source: Catalogue) -> dict[str, Any]:
    """Return the cosmology, box and scale factor in a Rockstar or consistent-trees file."""
    comments = "\n".join(tables.header_comments(source.file))
    stated = {
        name: float(match[1])
        for name, pattern in _IN_COMMENTS.items()
        if (match := re.search(pattern, comments, re.MULTILINE))
    }
    if source.holds_trees() or tables.match_column(source.column_names(), "scale"):
        chunks = source.chunks(["scale"], tables.Tally())
        kept = (tables.numbers(chunk, "scale")[keep] for chunk, keep in chunks if keep.any())
        scales = np.unique(next(kept, []))
        if len(scales) > 1:
            raise InputError(
                f"{source.file} holds several snapshots. Choose one, as with"
                f" `where: {{scale: {scales[-1]:g}}}`, or give that snapshot's hlist file."
            )
        if len(scales):
            stated["scale_factor"] = float(scales[0])
    return stated


def _subfind_header(source: Catalogue, files: int) -> dict[str, Any]:
    """Return the cosmology, box, scale factor and unit of length that a SubFind table states."""
    if not h5py.is_hdf5(source.file):
        source.column_names()  # This says why, if the file is missing or damaged.
        raise InputError(f"{source.file} is not HDF5, as SubFind's tables are. Check `layout`.")
    with gadget.opened(source.file) as file:
        header = gadget.Header.of(file)
    written = header.values.get("NumFiles", files)
    if source.all_chunks and files != written:
        raise InputError(
            f"{source.file} is one of {written} chunks, of which {files} are there. "
            "Copy the rest, or set all_chunks: false to read only what `file` names."
        )
    if source.mass_unit == "1e10 Msun/h" and not np.isclose(header.mass_unit(), 1e10, rtol=0.01):
        raise InputError(f"{source.file} needs `mass_unit: {header.mass_unit():.4g} Msun/h`.")
    stated = {ours: float(header.values[n]) for ours, n in _IN_HEADER.items() if n in header.values}
    return stated | {"length_unit": source.length_unit or f"{header.length_unit():.6g} kpc/h"}


class CatalogueRows:
    """One catalogue's rows, which are gone through for its hosts, and then for subhaloes."""

    def __init__(self, catalogue: Catalogue, files: Sequence[Path]) -> None:
        self.catalogue, self.files = catalogue, files
        self.units = CatalogueUnits.of(catalogue, files)
        self.tally = tables.Tally()
        self._tracer_columns = [*catalogue.position, catalogue.v_peak, catalogue.group_by]
        self._kept: list[tuple[Table, np.ndarray]] | None = None

    def _read(self, files: Sequence[Path], columns: Sequence[str | None], **changes: Any) -> Chunks:
        for file in files:
            source = self.catalogue.model_copy(update={"file": file, **changes})
            if _has_rows(source):
                yield from source.chunks([name for name in columns if name], self.tally)

    def of_hosts(self, columns: Sequence[str | None]) -> Chunks:
        """Yield these columns of the haloes that may be hosts."""
        if table := self.catalogue.host_table:  # `where` is about the subhaloes' columns.
            yield from self._read(self.files, columns, table=table, where={})
            return
        kept, size = [], 0
        for chunk, keep in self._read(self.files, [*columns, *self._tracer_columns]):
            kept.append((chunk, keep))
            size += sum(column.nbytes for column in chunk.columns.values())
            if size > MOST_BYTES_KEPT:  # This then holds for every later chunk too.
                kept.clear()
            yield chunk, keep
        self._kept = kept or None

    def of_subhaloes(self) -> Chunks:
        """Yield the positions and peak velocities of all the rows, and of any in `orphans`."""
        if self._kept:
            yield from self._kept
        else:
            self.tally = tables.Tally()  # So that no dropped row is counted twice.
            yield from self._read(self.files, self._tracer_columns)
        if self.catalogue.orphans:
            yield from self._read([self.catalogue.orphans], self._tracer_columns)

    def positions(self, chunk: Table, columns: Sequence[str]) -> np.ndarray:
        """Return a chunk's positions, in physical kpc."""
        positions = np.column_stack([tables.numbers(chunk, name) for name in columns])
        if positions.shape[1] != 3:
            raise InputError(
                f"{chunk.meta['file']}: `position` gives {positions.shape[1]} numbers a row, not 3."
            )
        return positions * self.units.length

    def near(self, points: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> Any:
        """Return, for each centre, the indices of the points within its radius."""
        from scipy.spatial import KDTree

        box = self.units.box
        if box:  # A tiny negative number modulo `box` rounds to `box`, so wrap twice.
            points, centres = points % box % box, centres % box % box
        tree = KDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False, boxsize=box)
        return tree.query_ball_point(centres, radii)


def _has_rows(source: Catalogue) -> bool:
    """Return False for a SubFind chunk that has no groups, or no subhaloes, as some do."""
    if source.layout != "subfind":
        return True
    with gadget.opened(source.file) as file:
        return any(len(column) for column in file.get(str(source.table), {}).values())


def halo_ids(chunk: Table, name: str) -> np.ndarray:
    """Return a column of IDs, as whole numbers or as text."""
    values = np.asarray(chunk[name])
    if values.dtype.kind == "f" and np.all(values % 1 == 0):
        return values.astype(np.int64)
    return values if values.dtype.kind in "iu" else tables.texts(chunk, name)
