"""Arepo's HDF5 files, read in blocks, with errors that name what is missing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.gadget import header_of

BLOCK_ROWS = 65_536


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except OSError as error:
        raise InputError(
            f"{path} cannot be read as HDF5 ({error}). If it was cut short, download it again."
        ) from None


def member(file: h5py.File, name: str) -> Any:
    if name not in file:
        group = name.partition("/")[0]
        missing = f"dataset {name}" if group in file else f"group {group}"
        raise InputError(f"{file.filename} has no {missing}. Use a file that was written with it.")
    return file[name]


def attribute(file: h5py.File, name: str, cure: str = "Use Arepo's file as it was written") -> Any:
    member(file, "Header")
    if name in (header := header_of(file)):
        return header[name]
    raise InputError(f"{file.filename} has no {name} in its Header or Parameters. {cure}.")


def in_blocks(file: h5py.File, group: str, names: Sequence[str]) -> list[Iterator[np.ndarray]]:
    """Each dataset, in blocks of the same rows. A block overwrites the one before."""
    datasets = [member(file, f"{group}/{name}") for name in names]
    total = len(datasets[0])
    for name, dataset in zip(names, datasets, strict=True):
        if len(dataset) != total:
            raise InputError(
                f"{file.filename}: {group}/{name} has {len(dataset):,} rows, but {names[0]} has "
                f"{total:,}. Download the file again."
            )
    # A compressed chunk would be unpacked again for each block that it overlaps.
    step = max(BLOCK_ROWS, *(dataset.chunks[0] if dataset.chunks else 0 for dataset in datasets))
    return [_blocks_of(dataset, step) for dataset in datasets]


def _blocks_of(dataset: h5py.Dataset, step: int) -> Iterator[np.ndarray]:
    """By h5py's low-level calls: its slices cost as much as a block that fits the cache does."""
    total, *row_shape = dataset.shape
    buffer = np.empty((min(step, total), *row_shape), dataset.dtype.newbyteorder("="))
    kind, stored = h5py.h5t.py_create(buffer.dtype), dataset.id.get_space()
    space = h5py.h5s.create_simple(buffer.shape)
    for start in range(0, total, step):
        if total - start < len(buffer):
            buffer = buffer[: total - start]
            space = h5py.h5s.create_simple(buffer.shape)
        stored.select_hyperslab((start, *[0] * len(row_shape)), buffer.shape)
        dataset.id.read(space, stored, buffer, kind)
        yield buffer
