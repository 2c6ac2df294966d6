"""Reads the accreted stars of a halo from a snapshot in the layout of the Auriga simulations.

`AurigaSuite` is the `auriga` setting of a recovery test. Particles are read a block at a time, and
summed by `halo.assemble`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np
from pydantic import Field

from hpcmdf.core.names import natural_order
from hpcmdf.core.settings import InputFile, Kpc, Settings
from hpcmdf.errors import InputError
from hpcmdf.io import gadget
from hpcmdf.mdf.relation import SOLAR_M_V
from hpcmdf.recovery.simulations import auriga_files as layout
from hpcmdf.recovery.simulations.auriga_files import StarLists, read_lists
from hpcmdf.recovery.simulations.halo import (
    MAX_HALOES,
    NO_PROGENITOR,
    Particles,
    ParticleSelection,
    SimulatedHalo,
    assemble,
)

DATASETS = (
    "ParticleIDs",
    "GFM_StellarFormationTime",
    "Coordinates",
    "GFM_Metals",
    "GFM_StellarPhotometrics",
)
_LEAST_COLUMNS = {
    "Coordinates": 3,
    "GFM_Metals": layout.IRON + 1,
    "GFM_StellarPhotometrics": layout.V_BAND + 1,
}
MAX_UNLISTED = 0.01
"""By default, this share of the stars may be in none of the lists of star particles."""
_UNLISTED, _NOT_IN_TREE = "in no list", "not in the merger tree"


class AurigaConventions(Settings):
    """Settings for what Auriga's files may not state."""

    length_unit: Kpc | None = Field(default=None, gt=0)
    """The snapshot's unit of length, without a and h. By default its UnitLength_in_cm."""
    solar_iron: float = Field(default=layout.SOLAR_IRON, ge=7, le=8)
    """The Sun's iron abundance, on the scale where hydrogen has 12."""
    max_unlisted: float | None = Field(default=None, ge=0, le=1)
    """The share of stars that may be in no list. By default 0.01, or 0 if a list seems missing."""


class AurigaSuite(AurigaConventions):
    """Snapshots in Auriga's layout."""

    folder: InputFile
    """The folder that holds halo_1, halo_2 and so on."""
    haloes: tuple[int | str, ...] | None = Field(default=None, min_length=1, max_length=MAX_HALOES)
    """Which of them, as in [6, 16, L1]. By default all."""
    snapshot: int = Field(default=127, ge=0, le=9999)
    """The snapshot's number. 127 is the present day at level 4."""
    lists: InputFile | None = None
    """The folder of accreted-particle lists. By default lists/accretedstardata in `folder`."""

    def sources(self) -> list[AurigaHalo]:
        shared = self.model_dump(include=set(AurigaConventions.model_fields))
        return [AurigaHalo(n, self._files(n), AurigaConventions(**shared)) for n in self._names()]

    def _files(self, name: str) -> layout.AurigaFiles:
        return layout.AurigaFiles.find(self.folder, name, self.snapshot, self.lists)

    def _names(self) -> Iterable[str]:
        if self.haloes:
            return dict.fromkeys(f"halo_{str(halo).removeprefix('halo_')}" for halo in self.haloes)
        names = [path.name for path in self.folder.glob("halo_*") if path.is_dir()]
        if not names:
            raise InputError(
                f"{self.folder} has no folder named halo_*. Set `folder` to the one that has them."
            )
        return sorted(names, key=natural_order)


@dataclass(frozen=True)
class _Sphere:
    """The region whose stars are fitted, in the snapshot's own comoving units."""

    centre: np.ndarray
    radius: float
    box: float

    def holds(self, positions: np.ndarray) -> np.ndarray:
        offsets = gadget.offsets_from(self.centre, positions, self.box)
        return np.einsum("ij,ij->i", offsets, offsets) < self.radius**2


@dataclass(frozen=True)
class AurigaHalo:
    name: str
    paths: layout.AurigaFiles
    conventions: AurigaConventions

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.paths.chunks, self.paths.catalogue, *self.paths.lists)

    def read(self, selection: ParticleSelection) -> SimulatedHalo:
        header = self._header()
        sphere = self._sphere(header, selection.radius)
        lists = read_lists(self.paths.lists)
        dropped: Counter[str] = Counter()
        particles = self._particles(lists, sphere, dropped)
        lookback = _lookback(lists.infall, header)
        halo = assemble(particles, lists.labels, lookback, self.name, selection.weight_by_light)
        halo = halo.with_dropped(halo.stars.rows + dropped.total(), dict(dropped))
        if layout.MOCK_MARK in header.values:
            return replace(halo, stars=replace(halo.stars, source=f"mock {self.name}", mock=True))
        return halo

    def _header(self) -> gadget.Header:
        with gadget.opened(self.paths.chunks[0]) as file:
            header = gadget.Header.of(file)
        written, found = header.require("NumFilesPerSnapshot"), len(self.paths.chunks)
        if written != found:
            raise InputError(
                f"{header.path} is one of {written} chunks, but its folder has {found}. "
                "Download the whole snapshot."
            )
        return header

    def _sphere(self, header: gadget.Header, radius: float) -> _Sphere:
        unit = self.conventions.length_unit or header.length_unit()
        kpc_per_unit = unit * header.require("Time") / header.require("HubbleParam")
        with gadget.opened(self.paths.catalogue) as catalogue:
            centre = gadget.member(catalogue, "Subhalo/SubhaloPos")[0].astype(float)
        return _Sphere(centre, float(radius / kpc_per_unit), float(header.require("BoxSize")))

    def _particles(
        self, lists: StarLists, sphere: _Sphere, dropped: Counter[str]
    ) -> Iterator[Particles]:
        """Yield the accreted stars, and count in `dropped` those whose origin is not known."""
        n_listed = 0
        for path, (ids, born, positions, metals, bands) in self._star_blocks():
            indices, listed = lists.look_up(ids)
            is_star = born > 0  # Wind particles have a negative time of birth.
            n_listed += int(np.count_nonzero(is_star & listed))
            dropped[_UNLISTED] += int(sphere.holds(positions[is_star & ~listed]).sum())
            rows = np.flatnonzero(is_star & (indices >= 0))
            in_tree = lists.labels[lists.progenitor[indices[rows]]] != NO_PROGENITOR
            dropped[_NOT_IN_TREE] += int(np.count_nonzero(~in_tree))
            rows = rows[in_tree]
            yield Particles(
                progenitor=lists.progenitor[indices[rows]],
                feh=iron_abundance(metals.take(rows, axis=0), self.conventions.solar_iron),
                light=_light(bands[rows, layout.V_BAND], path),
                stripped=lists.stripped[indices[rows]],
                inside=sphere.holds(positions.take(rows, axis=0)),
            )
        self._require_listed(dropped[_UNLISTED], n_listed)

    def _require_listed(self, unlisted: int, listed: int) -> None:
        """Stop if stars inside the radius are in no list, since any of them may be accreted."""
        gaps, allowed = self.paths.gaps, self.conventions.max_unlisted
        if allowed is None:
            allowed = 0 if gaps else MAX_UNLISTED
        if unlisted > allowed * (unlisted + listed):
            absent = f" There is none for snapshot {gaps[0]}." if gaps else ""
            raise InputError(
                f"{self.name} has {unlisted:,} stars inside the radius that are in no list, beside "
                f"{listed:,} listed stars, so lists seem to be missing from "
                f"{self.paths.lists[0].parent}.{absent} Each holds only the stars born in its own "
                "snapshot: download them all. If they are all there, lower `radius` to within "
                "R200, or raise `max_unlisted`."
            )

    def _star_blocks(self) -> Iterator[tuple[Path, list[np.ndarray]]]:
        for path in self.paths.chunks:
            with gadget.opened(path) as file:
                # Arepo leaves the group out of a chunk that has no stars.
                if gadget.Header.of(file).require("NumPart_ThisFile")[4]:  # Stars are type 4.
                    _require_columns(file)
                    for block in gadget.in_blocks(file, layout.STARS, DATASETS):
                        yield path, block


def iron_abundance(metals: np.ndarray, solar_iron: float) -> np.ndarray:
    """Return [Fe/H] from the mass fractions in GFM_Metals. It is not finite without iron."""
    solar_ratio = np.float32(layout.IRON_ATOMIC_MASS * 10 ** (solar_iron - 12))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log10(metals[:, layout.IRON] / metals[:, layout.HYDROGEN] / solar_ratio)


def _light(m_v: np.ndarray, path: Path) -> np.ndarray:
    light = np.exp((SOLAR_M_V - m_v.astype(np.float32)) * np.float32(0.4 * np.log(10)))
    if not np.isfinite(light).all():
        raise InputError(f"{path}: GFM_StellarPhotometrics has values that are not magnitudes.")
    return light


def _lookback(scale_factor: np.ndarray, header: gadget.Header) -> np.ndarray:
    """Return the time in Gyr from each scale factor to the snapshot."""
    cosmology = header.require("HubbleParam"), header.values.get("Omega0", layout.OMEGA_M)
    now = gadget.cosmic_age(header.require("Time"), *cosmology)
    return now - gadget.cosmic_age(scale_factor, *cosmology)


def _require_columns(file: h5py.File) -> None:
    for name, least in _LEAST_COLUMNS.items():
        shape = gadget.member(file, f"{layout.STARS}/{name}").shape
        if len(shape) != 2 or shape[1] < least:
            raise InputError(
                f"{file.filename}: {layout.STARS}/{name} has the shape {shape}, but needs at least "
                f"{least} columns. For another layout, export a table and use `tables`."
            )
