"""Writes archive.h5, in the format that docs/archive.md describes.

One process lays out the whole file, with room for every dataset. The datasets are then filled block
by block, by one process or by many.
"""

import errno
import io
import json
import math
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import h5py
import numpy as np

from hpcmdf.archive.atomic import replacing
from hpcmdf.archive.hdf5 import append_checksum
from hpcmdf.archive.joining import joined_form
from hpcmdf.archive.spec import ResultSpec
from hpcmdf.errors import InputError
from hpcmdf.version import __version__, software

FORMAT = "hpcmdf archive"
VERSION = 1
BLOCK_BYTES = 8 << 20
_TEXT = h5py.h5t.py_create(h5py.string_dtype(), logical=True)
_SCALAR = h5py.h5s.create_simple(())

PROVENANCE = {
    "config": "the seed, and each result's name, kind, swept values, settings and group",
    "config_text": "the config as it was written",
    "versions": "the packages that computed the results",
    "inputs": "the SHA-256 of each input file",
    "history": "each attempt at the run: its host, software, progress and ending",
}


type Labels = Mapping[str, Mapping[str, str]]
"""The "unit" and "description" of each of a kind's datasets, by its name within its group."""


class Piece(Protocol):
    """Some rows of a dataset, which are read only when they are written."""

    @property
    def shape(self) -> Sequence[int]: ...

    @property
    def dtype(self) -> Any: ...

    def read(self) -> np.ndarray: ...


@dataclass(frozen=True)
class ResultData:
    """One result to write: the pieces of its datasets, or else why it is unfinished."""

    spec: ResultSpec
    pieces: Mapping[str, Sequence[Piece]] = field(default_factory=dict)
    unfinished: str = ""


@dataclass(frozen=True)
class Contents:
    """All that goes into an archive."""

    seed: int
    entries: Iterable[ResultData]
    labels: Mapping[str, Labels]
    """The labels of each kind of analysis."""
    provenance: Mapping[str, Any]
    """Everything in `PROVENANCE` but the config."""
    state: str = ""
    """A hash of the plan and its finished work. It shows later whether the archive is stale."""


class Block(NamedTuple):
    """Consecutive pieces of one dataset, which are written together."""

    dataset: str
    first_row: int
    pieces: Sequence[Piece]


class _DeferredErrorFile(io.FileIO):
    """Hides a failed write until the end, because HDF5 cannot even close a file after one."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0


@contextmanager
def _writing(path: Path, mode: str) -> Iterator[h5py.File]:
    with _DeferredErrorFile(path, "w+" if mode == "w" else "r+") as raw:
        try:
            with h5py.File(raw, mode) as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


def fill_alone(path: Path, blocks: Sequence[Block]) -> None:
    """Write all the blocks from this process, without MPI."""
    with _writing(path, "r+") as file:
        fill(file, blocks)


def write_archive(
    path: Path, contents: Contents, filler: Callable[[Path, Sequence[Block]], None] = fill_alone
) -> None:
    """Write the archive under a temporary name, and rename it. `filler` writes the blocks."""
    with replacing(path) as temporary:
        blocks = _lay_out(temporary, contents)
        # The file is still sparse, so check now that there is room to fill it. MPI ranks could not
        # recover from a write that fails.
        stat = temporary.stat()  # Its `st_blocks` are of 512 bytes.
        if stat.st_size - 512 * stat.st_blocks > shutil.disk_usage(temporary).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        filler(temporary, blocks)
        append_checksum(temporary)


def fill(file: h5py.File, blocks: Iterable[Block]) -> None:
    """Read each block's pieces, and write them to their rows of a dataset that is laid out."""
    for block in blocks:
        dataset = h5py.h5d.open(file.id, block.dataset.encode())
        arrays = [np.atleast_1d(piece.read()) for piece in block.pieces]
        rows = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        rows = np.ascontiguousarray(rows, dataset.dtype)
        file_space = dataset.get_space()
        if dataset.rank:
            file_space.select_hyperslab((block.first_row, *[0] * (rows.ndim - 1)), rows.shape)
        dataset.write(h5py.h5s.create_simple(rows.shape), file_space, rows)


def _lay_out(path: Path, contents: Contents) -> list[Block]:
    """Create every group, attribute and empty dataset. Returns the blocks that fill them."""
    blocks: list[Block] = []
    results = []
    points_seen: Counter[str] = Counter()
    with _writing(path, "w") as file:
        file.attrs.update(
            format=FORMAT, format_version=VERSION, hpcmdf_version=__version__, state=contents.state
        )
        file.create_group("results")
        for entry in contents.entries:
            spec = entry.spec
            group = f"results/{_escaped(spec.name)}"
            group += f"/{points_seen[spec.name]}" if spec.at else ""
            points_seen[spec.name] += 1
            if entry.unfinished:
                results.append({**vars(spec), "unfinished": entry.unfinished})
            else:
                results.append({**vars(spec), "group": group})
                labels = contents.labels[spec.kind]
                blocks += _lay_out_result(file.create_group(group), entry, labels)
        records = {"config": {"seed": contents.seed, "results": results}, **contents.provenance}
        for name, record in records.items():
            dataset = file.create_dataset(f"provenance/{name}", data=json.dumps(record))
            dataset.attrs.update(units="text", description=f"JSON: {PROVENANCE[name]}")
    return blocks


def _lay_out_result(group: h5py.Group, entry: ResultData, labels: Labels) -> Iterator[Block]:
    """Create one result's empty, labelled datasets, and yield the blocks that will fill them."""
    spec = entry.spec
    _label(group.id, kind=spec.kind, at=json.dumps(spec.at), settings=json.dumps(spec.settings))
    # Ranks that found a dataset unallocated would each make room for it, and then deadlock. h5py's
    # `create_dataset` drops these options for scalars.
    options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    options.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    options.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    options.set_obj_track_times(False)
    links = h5py.h5p.create(h5py.h5p.LINK_CREATE)
    links.set_create_intermediate_group(True)
    group_path = group.name
    for name, pieces in entry.pieces.items():
        shape, dtype = joined_form(name, pieces)
        h5type, space = h5py.h5t.py_create(dtype, logical=True), h5py.h5s.create_simple(shape)
        dataset = h5py.h5d.create(group.id, name.encode(), h5type, space, options, links)
        if label := labels.get(name.rpartition("/")[2]):
            _label(dataset, units=label["unit"], description=label["description"])
        if math.prod(shape):
            row_bytes = math.prod(shape[1:]) * dtype.itemsize
            yield from _blocks(f"{group_path}/{name}", pieces, row_bytes)


def _label(target: Any, **texts: str) -> None:
    """Set text attributes. `attrs.update` would take most of the time of a large gather."""
    for name, text in texts.items():
        attribute = h5py.h5a.create(target, name.encode(), _TEXT, _SCALAR)
        attribute.write(np.array(text, h5py.string_dtype()))


def _blocks(dataset: str, pieces: Sequence[Piece], row_bytes: int) -> Iterator[Block]:
    """Group the pieces into blocks of about `BLOCK_BYTES`."""
    first = row = 0
    held: list[Piece] = []
    for piece in pieces:
        held.append(piece)
        row += piece.shape[0] if piece.shape else 1
        if (row - first) * row_bytes >= BLOCK_BYTES:
            yield Block(dataset, first, held)
            first, held = row, []
    if row > first:
        yield Block(dataset, first, held)


def _escaped(name: str) -> str:
    """Make a name safe for a group, since HDF5 reads "/" and a lone "." as parts of a path."""
    return "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")


@dataclass(frozen=True)
class _Rows:
    """The part `data[index]` of a dataset that is being saved. It is read only when written."""

    data: Any
    index: Any
    shape: tuple[int, ...]
    dtype: np.dtype

    def read(self) -> np.ndarray:
        return np.asarray(self.data[self.index])


def _as_pieces(data: Any) -> list[_Rows]:
    """Cut an array into pieces of about `BLOCK_BYTES`, without reading it."""
    if not math.prod(data.shape) or not data.shape:
        return [_Rows(data, ..., data.shape, data[...].dtype)]
    first, (rows, *rest) = data[:1], data.shape
    step = max(1, BLOCK_BYTES // first.nbytes)
    return [
        _Rows(data, slice(row, row + step), (min(step, rows - row), *rest), first.dtype)
        for row in range(0, rows, step)
    ]


def save_result(
    path: Path, spec: ResultSpec, data: Mapping[str, Any], seed: int, labels: Labels
) -> None:
    """Write an archive of one result. Large datasets are copied a block at a time."""
    path = path.expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot save as {path}. Name a file, in a folder that exists.")
    result = ResultData(spec, {name: _as_pieces(array) for name, array in data.items()})
    provenance = {"config_text": "", "versions": software(), "inputs": {}, "history": []}
    write_archive(path, Contents(seed, [result], {spec.kind: labels}, provenance))
