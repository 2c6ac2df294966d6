"""Reads the HDF5 files of the Gadget and Arepo simulation codes: headers, units, periodic boxes.

Both SubFind catalogues of subhaloes and Auriga's snapshots are read through it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcmdf.archive.hdf5 import open_hdf5
from hpcmdf.errors import InputError

CM_PER_KPC = 3.085678e21
GRAMS_PER_SUN = 1.989e33
HUBBLE_TIME = 9.777922
"""1 / H0, in Gyr/h."""
BLOCK_ROWS = 1_000_000


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """Open a file to read. A damaged one raises an InputError, then or while it is read."""
    try:
        with open_hdf5(path) as file:
            yield file
    except OSError as error:
        raise InputError(
            f"{path} cannot be read as HDF5 ({error}). If it was cut short, download it again."
        ) from None


def member(file: h5py.File, name: str) -> Any:
    """Return a group or a dataset, or raise an InputError that names what is missing."""
    if name not in file:
        group = name.partition("/")[0]
        missing = f"dataset {name}" if group in file else f"group {group}"
        raise InputError(f"{file.filename} has no {missing}. Use a file that was written with it.")
    return file[name]


def in_blocks(file: h5py.File, group: str, names: Sequence[str]) -> Iterator[list[np.ndarray]]:
    """Yield the same rows of each of a group's datasets, a bounded number at a time."""
    datasets = [member(file, f"{group}/{name}") for name in names]
    total = len(datasets[0])
    for name, dataset in zip(names, datasets, strict=True):
        if len(dataset) != total:
            raise InputError(
                f"{file.filename}: {group}/{name} has {len(dataset):,} rows, but {names[0]} has "
                f"{total:,}. Download the file again."
            )
    for start in range(0, total, BLOCK_ROWS):
        yield [dataset[start : start + BLOCK_ROWS] for dataset in datasets]


@dataclass(frozen=True)
class Header:
    """The attributes of a file's Header and Parameters groups.

    They are merged, because versions of the codes differ in which group holds which.
    """

    path: str
    values: dict[str, Any]

    @classmethod
    def of(cls, file: h5py.File) -> Header:
        groups = [file.get("Parameters"), member(file, "Header")]
        values = {name: value for group in groups if group for name, value in group.attrs.items()}
        return cls(file.filename, values)

    def require(self, name: str, cure: str = "Use the file as the simulation wrote it") -> Any:
        if name not in self.values:
            raise InputError(f"{self.path} has no {name} in its Header or Parameters. {cure}.")
        return self.values[name]

    def length_unit(self) -> float:
        """Return the unit of length in comoving kpc/h."""
        cure = "Give it as `length_unit`"
        return float(self.require("UnitLength_in_cm", cure) / CM_PER_KPC)

    def mass_unit(self) -> float:
        """Return the unit of mass in Msun/h, which is 1e10 unless the file says otherwise."""
        return float(self.values.get("UnitMass_in_g", 1e10 * GRAMS_PER_SUN) / GRAMS_PER_SUN)


def cosmic_age(scale_factor: Any, h: float, omega_m: float) -> Any:
    """Return the age in Gyr of a flat universe of matter and a cosmological constant."""
    vacuum = 1 - omega_m
    vacuum_over_matter = vacuum / omega_m * np.asarray(scale_factor) ** 3
    return 2 / 3 * HUBBLE_TIME / h / np.sqrt(vacuum) * np.arcsinh(np.sqrt(vacuum_over_matter))


def offsets_from(centre: np.ndarray, positions: np.ndarray, box: float | None) -> np.ndarray:
    """Return positions relative to a centre, the shortest way round if the box is periodic."""
    offsets = positions - centre
    if box:
        offsets -= box * np.round(offsets / box)
    return offsets
