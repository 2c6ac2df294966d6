"""The accreted stars of one Auriga (Arepo) snapshot."""

from collections.abc import Iterator
from typing import NamedTuple

import h5py
import numpy as np

from hpcmdf.core.jit import kernel
from hpcmdf.errors import InputError
from hpcmdf.io.gadget import CM_PER_KPC
from hpcmdf.mdf.relation import SOLAR_M_V
from hpcmdf.recovery import arepo, layout
from hpcmdf.recovery.accreted_lists import AccretedLists, read_lists
from hpcmdf.recovery.layout import HYDROGEN, IRON, V_BAND, AurigaFiles
from hpcmdf.recovery.particles import Halo, Particles, as_mock, assemble
from hpcmdf.recovery.sources import AurigaConventions, Selection

DATASETS = (
    "ParticleIDs",
    "GFM_StellarFormationTime",
    "Coordinates",
    "GFM_Metals",
    "GFM_StellarPhotometrics",
)
_COLUMNS = {"Coordinates": 3, "GFM_Metals": IRON + 1, "GFM_StellarPhotometrics": V_BAND + 1}


class _Sphere(NamedTuple):
    """In the snapshot's own comoving units."""

    centre: np.ndarray
    radius: float
    box: float


def read_auriga(
    name: str, files: AurigaFiles, conventions: AurigaConventions, selection: Selection
) -> Halo:
    with arepo.opened(files.chunks[0]) as first:
        _require_every_chunk(first, len(files.chunks))
        sphere = _sphere(first, files, conventions, selection.radius)
        is_mock = layout.MOCK_MARK in first["Header"].attrs
    lists = read_lists(files.lists, conventions.lookback_of)
    particles = _particles(files, lists, sphere, conventions.solar_iron)
    halo = assemble(particles, lists.ids, lists.lookback, name, selection.weight_by_light)
    return as_mock(halo, f"mock {name}") if is_mock else halo


def _require_every_chunk(first: h5py.File, found: int) -> None:
    written = int(arepo.attribute(first, "NumFilesPerSnapshot"))
    if written != found:
        raise InputError(
            f"{first.filename} is one of {written} chunks, but its folder has {found}. "
            "Download the whole snapshot."
        )


def _sphere(
    first: h5py.File, files: AurigaFiles, conventions: AurigaConventions, radius: float
) -> _Sphere:
    cure = "Give it as `length_unit`, which is 1 Mpc in Auriga"
    unit = conventions.length_unit
    unit = unit or arepo.attribute(first, "UnitLength_in_cm", cure) / CM_PER_KPC
    kpc = unit * arepo.attribute(first, "Time") / arepo.attribute(first, "HubbleParam")
    with arepo.opened(files.catalogue) as catalogue:
        centre = arepo.member(catalogue, "Subhalo/SubhaloPos")[0].astype(float)
    return _Sphere(centre, float(radius / kpc), float(arepo.attribute(first, "BoxSize")))


def _particles(
    files: AurigaFiles, lists: AccretedLists, sphere: _Sphere, solar_iron: float
) -> Iterator[Particles]:
    solar_ratio = np.float32(layout.IRON_ATOMIC_MASS * 10 ** (solar_iron - 12))
    for path in files.chunks:
        with arepo.opened(path) as file:
            if not arepo.attribute(file, "NumPart_ThisFile")[4]:
                continue  # Arepo then leaves the group out.
            _require_columns(file)
            all_ids, *others = arepo.in_blocks(file, layout.STARS, DATASETS)
            # All at once, before the other datasets push the table's filter out of the cache.
            matches = [lists.origins.find(ids) for ids in all_ids]
            for (rows, origin), born, position, metals, bands in zip(matches, *others, strict=True):
                if not (is_star := born.take(rows) > 0).all():  # Wind has a negative birth time.
                    rows, origin = rows[is_star], origin[is_star]
                iron, m_v, inside = _pick(rows, position, metals, bands, *sphere)
                with np.errstate(divide="ignore", invalid="ignore"):
                    feh = np.log10(iron / solar_ratio)
                light = np.exp((SOLAR_M_V - m_v) * np.float32(0.4 * np.log(10)))
                if not np.isfinite(light).all():
                    raise InputError(
                        f"{path}: GFM_StellarPhotometrics has values that are not magnitudes."
                    )
                yield Particles(origin >> 1, feh, light, origin & 1 == 1, inside)


def _require_columns(file: h5py.File) -> None:
    for name, least in _COLUMNS.items():
        shape = arepo.member(file, f"{layout.STARS}/{name}").shape
        if len(shape) != 2 or shape[1] < least:
            raise InputError(
                f"{file.filename}: {layout.STARS}/{name} has the shape {shape}, but needs at least "
                f"{least} columns. For another layout, export a table and use `tables`."
            )


@kernel
def _pick(
    rows: np.ndarray,
    position: np.ndarray,
    metals: np.ndarray,
    bands: np.ndarray,
    centre: np.ndarray,
    radius: float,
    box: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """These rows' ratio of iron to hydrogen by mass, V magnitude, and whether inside the sphere."""
    iron, m_v = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    inside = np.empty(len(rows), np.bool_)
    x, y, z = centre
    for k, row in enumerate(rows):
        iron[k] = metals[row, IRON] / metals[row, HYDROGEN]
        m_v[k] = bands[row, V_BAND]
        total = 0.0
        for offset in position[row, 0] - x, position[row, 1] - y, position[row, 2] - z:
            total += min(abs(offset), abs(box - abs(offset))) ** 2
        inside[k] = total < radius**2
    return iron, m_v, inside
