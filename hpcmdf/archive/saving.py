"""Writes the archive of a single result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.archive import writing
from hpcmdf.archive.spec import ResultSpec
from hpcmdf.errors import InputError
from hpcmdf.version import software


@dataclass(frozen=True)
class Rows:
    """The part `data[index]` of a dataset that is being saved. It is read only when written."""

    data: Any
    index: Any
    shape: tuple[int, ...]
    dtype: np.dtype

    def read(self) -> np.ndarray:
        return np.asarray(self.data[self.index])


def _in_blocks(data: Any) -> list[Rows]:
    if not math.prod(data.shape) or not data.shape:
        return [Rows(data, ..., data.shape, data[...].dtype)]
    first, (rows, *rest) = data[:1], data.shape
    step = max(1, writing.BLOCK_BYTES // first.nbytes)
    return [
        Rows(data, slice(row, row + step), (min(step, rows - row), *rest), first.dtype)
        for row in range(0, rows, step)
    ]


def save_result(
    path: Path, spec: ResultSpec, data: Mapping[str, Any], seed: int, labels: writing.Labels
) -> None:
    """Write an archive of one result. Large datasets are copied a block at a time."""
    path = path.expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot save as {path}. Name a file, in a folder that exists.")
    result = writing.ResultData(spec, {name: _in_blocks(array) for name, array in data.items()})
    provenance = {"config_text": "", "versions": software(), "inputs": {}, "history": []}
    writing.write_archive(path, writing.Contents(seed, [result], {spec.kind: labels}, provenance))
