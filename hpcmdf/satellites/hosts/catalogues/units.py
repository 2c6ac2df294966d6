"""Find a catalogue's units, cosmology and box, from its settings or else its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io import gadget, tables
from hpcmdf.satellites.hosts.catalogues.catalogue import Catalogue
from hpcmdf.satellites.hosts.masses import m200_of, r200_of, virial_overdensity

TYPICAL_CONCENTRATION = 10.0
_OVER_H = re.compile(r"/\s*h\b|\bh\s*(\^|\*\*)?\s*\(?-1\)?")
_IN_COMMENTS = {
    "h": r"\bh0?\s*=\s*([\d.]+)",
    "omega_m": r"\b(?:Om|Omega_M)\s*=\s*([\d.]+)",
    "box": r"(?i)box size\s*[:=]\s*([\d.]+)",
    "scale_factor": r"^\W*a\s*=\s*([\d.]+)",
}
_IN_HEADER = {"h": "HubbleParam", "omega_m": "Omega0", "box": "BoxSize", "scale_factor": "Time"}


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
        hubble_squared = omega_m / a**3 + 1 - omega_m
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
    from astropy.units import Unit

    plain, over_h = _OVER_H.subn("", unit)
    if over_h and not h:
        raise InputError(f"{file} is in {unit}, and does not state h. Set `h`.")
    try:
        factor = Unit(re.sub(r"\bc(?=[kM]pc)", "", plain).strip()).to(to)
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


def _subfind_header(source: Catalogue, chunks: int) -> dict[str, Any]:
    if not h5py.is_hdf5(source.file):
        source.column_names()  # This says why, if the file is missing or damaged.
        raise InputError(f"{source.file} is not HDF5, as SubFind's tables are. Check `layout`.")
    with gadget.opened(source.file) as file:
        header = gadget.Header.of(file)
    written = header.values.get("NumFiles", chunks)
    if source.all_chunks and chunks != written:
        raise InputError(
            f"{source.file} is one of {written} chunks, of which {chunks} are there. "
            "Copy the rest, or set all_chunks: false to read only what `file` names."
        )
    if source.mass_unit == "1e10 Msun/h" and not np.isclose(header.mass_unit(), 1e10, rtol=0.01):
        raise InputError(f"{source.file} needs `mass_unit: {header.mass_unit():.4g} Msun/h`.")
    stated = {ours: float(header.values[n]) for ours, n in _IN_HEADER.items() if n in header.values}
    return stated | {"length_unit": source.length_unit or f"{header.length_unit():.6g} kpc/h"}
