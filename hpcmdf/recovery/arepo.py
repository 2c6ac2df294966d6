"""Arepo's HDF5 files, read in blocks, with errors that name what is missing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcmdf.errors import InputError

BLOCK_ROWS = 262_144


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
    """Some versions of Arepo keep the units and cosmology in Parameters, and some in Header."""
    for group in (member(file, "Header"), file.get("Parameters")):
        if group is not None and name in group.attrs:
            return group.attrs[name]
    raise InputError(f"{file.filename} has no {name} in its Header or Parameters. {cure}.")


def blocks(file: h5py.File, group: str, names: Sequence[str]) -> Iterator[list[np.ndarray]]:
    """The same rows of several datasets. Each block overwrites the last."""
    datasets = [member(file, f"{group}/{name}") for name in names]
    total = len(datasets[0])
    for name, dataset in zip(names, datasets, strict=True):
        if len(dataset) != total:
            raise InputError(
                f"{file.filename}: {group}/{name} has {len(dataset):,} rows, but {names[0]} has "
                f"{total:,}. Download the file again."
            )
    buffers = [
        np.empty((min(BLOCK_ROWS, total), *dataset.shape[1:]), dataset.dtype.newbyteorder("="))
        for dataset in datasets
    ]
    for start in range(0, total, BLOCK_ROWS):
        rows = min(BLOCK_ROWS, total - start)
        for dataset, buffer in zip(datasets, buffers, strict=True):
            dataset.read_direct(buffer[:rows], np.s_[start : start + rows])
            _read_ahead(file, dataset, start + rows)
        yield [buffer[:rows] for buffer in buffers]


def _read_ahead(file: h5py.File, dataset: h5py.Dataset, row: int) -> None:
    """Have the disk fetch the next block while we work. Alone, it loses track of five streams."""
    offset = dataset.id.get_offset()
    if offset is not None and row < len(dataset) and hasattr(os, "posix_fadvise"):
        width = dataset.nbytes // len(dataset)
        span = offset + row * width, BLOCK_ROWS * width
        os.posix_fadvise(file.id.get_vfd_handle(), *span, os.POSIX_FADV_WILLNEED)
