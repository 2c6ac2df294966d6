"""Writes the archive of a single result."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.result import Result, Stored
from hpcmdf.engine import archive
from hpcmdf.engine.history import software
from hpcmdf.engine.plan import Heading
from hpcmdf.errors import InputError


@dataclass(frozen=True)
class Rows:
    """Part of a dataset that is being saved."""

    data: Stored
    index: Any
    shape: tuple[int, ...]
    dtype: np.dtype

    def read(self) -> np.ndarray:
        return np.asarray(self.data[self.index])


def _in_blocks(data: Stored) -> list[Rows]:
    if not math.prod(data.shape) or not data.shape:
        return [Rows(data, ..., data.shape, data[...].dtype)]
    first, (rows, *rest) = data[:1], data.shape
    step = max(1, archive.BLOCK_BYTES // first.nbytes)
    return [
        Rows(data, slice(row, row + step), (min(step, rows - row), *rest), first.dtype)
        for row in range(0, rows, step)
    ]


def save(result: Result, path: Path) -> None:
    """Write an archive in which the result is named after its kind."""
    path = path.expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot save as {path}. Name a file, in a folder that exists.")
    heading = Heading(result.kind, result.kind, {}, result.settings)
    entry = archive.Entry(heading, {name: _in_blocks(data) for name, data in result.data.items()})
    labels = {result.kind: analysis_of(result.kind).datasets}
    provenance = {"config_text": "", "versions": software(), "inputs": {}, "history": []}
    archive.write_archive(path, archive.Contents(result.seed, [entry], labels, provenance))
