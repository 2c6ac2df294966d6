"""Suites of mock haloes, which are written in Auriga's layout and read back as real ones are.

A recovery test writes each halo to a temporary folder, which also tests the reader.
`write_mock_suite` keeps them on disk instead. `mock_haloes` draws their contents.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import h5py
import numpy as np
from pydantic import Field, model_validator

from hpcmdf.core.settings import InputFile, validate
from hpcmdf.core.work import unit_rng
from hpcmdf.errors import InputError
from hpcmdf.io.gadget import CM_PER_KPC, cosmic_age
from hpcmdf.mdf.relation import magnitude
from hpcmdf.recovery.mock_haloes import (
    INNER,
    AccretionHistory,
    MockRecipe,
    draw_debris,
    draw_galaxies,
    read_histories,
)
from hpcmdf.recovery.simulations import auriga_files as layout
from hpcmdf.recovery.simulations.auriga import AurigaConventions, AurigaHalo
from hpcmdf.recovery.simulations.halo import MAX_HALOES, ParticleSelection, SimulatedHalo

SNAPSHOT = 127
CHUNKS = 8
N_LISTS = 4
"""The stars' births are spread at random over this many snapshots, each with its own list."""
HUBBLE = 0.6777
BOX = 67.77
"""The side of the box, in Mpc/h like all the positions."""
HYDROGEN_SHARE = 0.75
WIND_SHARE = 0.01
"""The share of wind among the particles that were not accreted.

Wind is gas that Auriga stores with the stars, and the reader must leave it out.
"""


class MockSuite(MockRecipe):
    """Generated haloes. Each is written in Auriga's layout, and read back as a real one is."""

    haloes: int = Field(default=28, ge=1, le=MAX_HALOES)
    """The number of haloes."""
    histories: InputFile | None = None
    """Riley et al.'s table of Auriga's progenitors, to use in place of a power law."""

    @model_validator(mode="after")
    def _histories_replace_the_power_law(self) -> Self:
        for name in ("progenitors", "faintest", "brightest", "slope", "late"):
            if self.histories and getattr(self, name) != MockRecipe.model_fields[name].default:
                raise ValueError(f"`{name}` has no effect with `histories`; leave one of them out")
        return self

    def sources(self) -> list[MockHalo]:
        recipe = MockRecipe(**{name: getattr(self, name) for name in MockRecipe.model_fields})
        if not self.histories:
            return [MockHalo(f"halo_{number}", recipe) for number in range(1, self.haloes + 1)]
        histories = read_histories(self.histories)
        if len(histories) < self.haloes:
            raise InputError(
                f"{self.histories} has histories of {len(histories)} haloes, not {self.haloes}. "
                "Lower `haloes`."
            )
        return [
            MockHalo(f"halo_{number}", recipe, history, (self.histories,))
            for number, history in islice(histories.items(), self.haloes)
        ]


@dataclass(frozen=True)
class MockHalo:
    """One halo of a mock suite. Its name seeds it."""

    name: str
    recipe: MockRecipe
    history: AccretionHistory | None = None
    files: tuple[Path, ...] = ()

    def read(self, selection: ParticleSelection) -> SimulatedHalo:
        with TemporaryDirectory(prefix="hpcmdf-mock-") as folder:
            paths = write_mock_halo(Path(folder), self)
            return AurigaHalo(self.name, paths, AurigaConventions()).read(selection)


def write_mock_suite(folder: str | Path, **settings: Any) -> None:
    """Write mock haloes in Auriga's layout, for `auriga: {folder: ...}` or another program.

    Parameters
    ----------
    folder : str or Path
        Where to write them. It must hold no haloes yet.
    **settings
        The keys of a config's `mocks:`, such as `haloes` and `particles`.
    """
    suite = validate(MockSuite, settings)
    if any(Path(folder).glob("halo_*")):
        raise InputError(f"{folder} already holds haloes. Choose another folder, or empty it.")
    for halo in suite.sources():
        write_mock_halo(Path(folder), halo)


def write_mock_halo(suite: Path, halo: MockHalo) -> layout.AurigaFiles:
    """Draw a halo, and write its lists, its SubFind table and its snapshot."""
    name, recipe = halo.name, halo.recipe
    rng = unit_rng(recipe.seed, name)
    galaxies = draw_galaxies(recipe, rng, halo.history)
    debris = draw_debris(galaxies, recipe, rng)
    n_accreted, n_in_situ = len(debris.galaxy), int(recipe.in_situ * recipe.particles)
    # Multiplying by an odd number, modulo a power of two, scatters the IDs and keeps them distinct.
    ids = np.arange(1, n_accreted + n_in_situ + 1, dtype=np.uint64) * 0x5DEECE66D % 2**40
    labels = rng.choice(1_000_000, len(galaxies.feh), replace=False).astype(np.int32)
    is_wind = np.append(np.zeros(n_accreted, bool), rng.random(n_in_situ) < WIND_SHARE)
    birth = rng.integers(N_LISTS, size=len(ids))
    exsitu = {
        "Exsitu/ParticleIDs": ids[:n_accreted],
        "Exsitu/PeakMassIndex": labels[debris.galaxy],
        "Exsitu/AccretedFlag": np.where(debris.stripped, layout.STRIPPED, 1).astype(np.int32),
        "Exsitu/PeakMassInfalltime": _scale_factor(galaxies.lookback)[debris.galaxy],
    }
    for snapshots_ago in range(N_LISTS):
        born = (birth == snapshots_ago) & ~is_wind
        in_situ = ids[n_accreted:][born[n_accreted:]]
        _write(
            layout.list_file(suite / layout.LISTS, name, SNAPSHOT - snapshots_ago),
            {"n_acc": born[:n_accreted].sum(), "n_ins": len(in_situ)},
            {key: column[born[:n_accreted]] for key, column in exsitu.items()}
            | {"Insitu/ParticleIDs": in_situ},
        )

    centre = rng.uniform(0, BOX, 3).astype(np.float32)
    host = {"Subhalo/SubhaloPos": centre[None], "Group/GroupFirstSub": [0]}
    _write(layout.chunk_file(layout.catalogue_stem(suite / name, SNAPSHOT), 0), {}, host)

    # The reader must leave out the in-situ stars, so their values need only be plausible.
    feh = np.append(debris.feh, rng.normal(0, 0.25, n_in_situ))
    light = np.append(debris.light, np.full(n_in_situ, debris.light.mean()))
    distance = np.append(debris.distance, rng.exponential(INNER / 5, n_in_situ))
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
    """Convert lookback times in Gyr to scale factors. An unknown time becomes -1."""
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
