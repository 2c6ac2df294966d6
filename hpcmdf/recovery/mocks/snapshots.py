"""Write a mock halo in Auriga's layout, so that the real reader can read it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcmdf.core.work import unit_rng
from hpcmdf.io.gadget import CM_PER_KPC, cosmic_age
from hpcmdf.mdf.relation import magnitude
from hpcmdf.recovery.mocks.galaxies import INNER, MockRecipe, draw_debris, draw_galaxies
from hpcmdf.recovery.mocks.histories import AccretionHistory
from hpcmdf.recovery.simulations import auriga_layout as layout

SNAPSHOT = 127
CHUNKS = 8
LISTS = 4
"""The stars are shared at random among the lists of this many snapshots."""
HUBBLE = 0.6777
BOX = 67.77
"""The side of the box, in Mpc/h like all the positions."""
HYDROGEN_SHARE = 0.75
WIND_SHARE = 0.01
"""The share of wind among the particles that were not accreted.

Wind is gas that Auriga stores with the stars, and the reader must leave it out.
"""


def write_mock_halo(
    suite: Path, name: str, recipe: MockRecipe, history: AccretionHistory | None
) -> layout.AurigaFiles:
    """Draw a halo, and write its lists, its SubFind table and its snapshot."""
    rng = unit_rng(recipe.seed, name)
    galaxies = draw_galaxies(recipe, rng, history)
    debris = draw_debris(galaxies, recipe, rng)
    accreted, others = len(debris.galaxy), int(recipe.in_situ * recipe.particles)
    # Multiplying by an odd number, modulo a power of two, scatters the IDs and keeps them distinct.
    ids = np.arange(1, accreted + others + 1, dtype=np.uint64) * 0x5DEECE66D % 2**40
    labels = rng.choice(1_000_000, len(galaxies.feh), replace=False).astype(np.int32)
    is_wind = np.append(np.zeros(accreted, bool), rng.random(others) < WIND_SHARE)
    birth = rng.integers(LISTS, size=len(ids))
    exsitu = {
        "Exsitu/ParticleIDs": ids[:accreted],
        "Exsitu/PeakMassIndex": labels[debris.galaxy],
        "Exsitu/AccretedFlag": np.where(debris.stripped, layout.STRIPPED, 1).astype(np.int32),
        "Exsitu/PeakMassInfalltime": _scale_factor(galaxies.lookback)[debris.galaxy],
    }
    for age in range(LISTS):
        born = (birth == age) & ~is_wind
        in_situ = ids[accreted:][born[accreted:]]
        _write(
            layout.list_file(suite / layout.LISTS, name, SNAPSHOT - age),
            {"n_acc": born[:accreted].sum(), "n_ins": len(in_situ)},
            {key: column[born[:accreted]] for key, column in exsitu.items()}
            | {"Insitu/ParticleIDs": in_situ},
        )

    centre = rng.uniform(0, BOX, 3).astype(np.float32)
    host = {"Subhalo/SubhaloPos": centre[None], "Group/GroupFirstSub": [0]}
    _write(layout.chunk_file(layout.catalogue_stem(suite / name, SNAPSHOT), 0), {}, host)

    feh = np.append(debris.feh, rng.normal(0, 0.25, others))
    light = np.append(debris.light, np.full(others, debris.light.mean()))
    distance = np.append(debris.distance, rng.exponential(INNER / 5, others))
    for chunk, rows in enumerate(np.array_split(rng.permutation(len(ids)), CHUNKS)):
        stars = {
            "ParticleIDs": ids[rows],
            "GFM_StellarFormationTime": np.where(is_wind[rows], -0.1, 0.25).astype(np.float32),
            "Coordinates": _positions(distance[rows], centre, rng),
            "GFM_Metals": _metals(feh[rows]),
            "GFM_StellarPhotometrics": _bands(light[rows]),
        }
        _write(
            layout.chunk_file(layout.snapshot_stem(suite / name, SNAPSHOT), chunk),
            _header(len(rows), len(ids)),
            {f"{layout.STARS}/{key}": values for key, values in stars.items()},
        )
    return layout.AurigaFiles.find(suite, name, SNAPSHOT)


def _header(in_chunk: int, total: int) -> dict[str, Any]:
    return {
        "NumPart_ThisFile": [0, 0, 0, 0, in_chunk, 0],
        "NumPart_Total": [0, 0, 0, 0, total, 0],
        "NumFilesPerSnapshot": CHUNKS,
        "Time": 1.0,
        "Redshift": 0.0,
        "BoxSize": BOX,
        "HubbleParam": HUBBLE,
        "Omega0": layout.OMEGA_M,
        "UnitLength_in_cm": 1000 * CM_PER_KPC,
    }


def _scale_factor(lookback: np.ndarray) -> np.ndarray:
    """Convert times in Gyr ago. One that is not known becomes -1."""
    grid = np.linspace(0, 1, 4001)
    ages = cosmic_age(grid, HUBBLE, layout.OMEGA_M)
    return np.nan_to_num(np.interp(ages[-1] - lookback, ages, grid), nan=-1).astype(np.float32)


def _positions(kpc: np.ndarray, centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    direction = rng.standard_normal((len(kpc), 3))
    scale = kpc * HUBBLE / 1000 / np.linalg.norm(direction, axis=1)
    return ((centre + direction * scale[:, None]) % BOX).astype(np.float32)


def _metals(feh: np.ndarray) -> np.ndarray:
    metals = np.zeros((len(feh), 9), np.float32)
    metals[:, layout.HYDROGEN] = HYDROGEN_SHARE
    atoms = 10 ** (feh + layout.SOLAR_IRON - 12)
    metals[:, layout.IRON] = HYDROGEN_SHARE * layout.IRON_ATOMIC_MASS * atoms
    return metals


def _bands(light: np.ndarray) -> np.ndarray:
    bands = np.full((len(light), 8), np.nan, np.float32)
    bands[:, layout.V_BAND] = magnitude(np.log10(light))
    return bands


def _write(path: Path, header: Mapping[str, Any], datasets: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update({**header, layout.MOCK_MARK: True})
        for name, values in datasets.items():
            file[name] = values
