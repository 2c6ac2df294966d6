"""Writes archive.h5, in the format that docs/archive.md describes.

One process lays out each result, with room for its datasets. Those are filled block by block, by
that process or by many. A draft holds the results that were written while the run went on.
"""

import errno
import io
import json
import math
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from hpcmdf.archive.atomic import replacing
from hpcmdf.archive.hdf5 import append_checksum
from hpcmdf.archive.joining import Piece, joined_form
from hpcmdf.archive.spec import ResultSpec
from hpcmdf.errors import InputError
from hpcmdf.version import __version__, software

FORMAT = "hpcmdf archive"
VERSION = 1
BLOCK_BYTES = 8 << 20
_STRING = h5py.string_dtype()
_TEXT, _TEXT_IN_MEMORY = h5py.h5t.py_create(_STRING, logical=True), h5py.h5t.py_create(_STRING)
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


@dataclass(frozen=True)
class ResultData:
    """One result to write: the pieces of its datasets, or else why it is unfinished."""

    spec: ResultSpec
    pieces: Mapping[str, Sequence[Piece]] | Iterable[tuple[str, Sequence[Piece]]] = ()
    """By dataset. They are not looked at if a draft already holds the result."""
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
    dtype: np.dtype
    first_row: int | None
    """None if the block is the whole dataset."""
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
def _writing(path: Path, draft: Path | None) -> Iterator[h5py.File]:
    """Open a new file at `path`, or move the draft there, so that no one else can write to it."""
    if draft:
        with suppress(FileNotFoundError):
            draft.replace(path)
    is_new = not path.exists()
    with _DeferredErrorFile(path, "w+" if is_new else "r+") as raw:
        try:
            with h5py.File(raw, "w" if is_new else "r+") as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


def extend_draft(draft: Path, contents: Contents) -> None:
    """Add the finished results that the draft lacks. It is absent until it is whole again."""
    with replacing(draft) as temporary, _writing(temporary, draft) as file:
        fill(file, _lay_out(file, contents, []))


def write_archive(
    path: Path,
    contents: Contents,
    draft: Path | None = None,
    fill_together: Callable[[Path, Sequence[Block]], None] | None = None,
) -> int:
    """Write the archive, starting from any `draft`. Returns how many results are unfinished."""
    results: list[dict[str, Any]] = []
    with replacing(path) as temporary:
        with _writing(temporary, draft) as file:
            blocks = list(_lay_out(file, contents, results))
            config = {"seed": contents.seed, "results": results}
            for name, record in {"config": config, **contents.provenance}.items():
                dataset = file.create_dataset(f"provenance/{name}", data=json.dumps(record))
                _label(dataset.id, units="text", description=f"JSON: {PROVENANCE[name]}")
            _label(file.id, format=FORMAT, hpcmdf_version=__version__, state=contents.state)
            file.attrs["format_version"] = VERSION
            # The file is still sparse, so check now that there is room to fill it. MPI ranks could
            # not recover from a write that fails. `st_blocks` are of 512 bytes.
            missing = file.id.get_filesize() - 512 * temporary.stat().st_blocks
            if missing > shutil.disk_usage(temporary).free:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if not fill_together:
                fill(file, blocks)
        if fill_together:
            fill_together(temporary, blocks)
        append_checksum(temporary)
    return sum("unfinished" in result for result in results)


def fill(file: h5py.File, blocks: Iterable[Block]) -> None:
    """Read each block's pieces, and write them to their rows of a dataset that is laid out."""
    file_id = file.id
    for block in blocks:
        dataset = h5py.h5d.open(file_id, block.dataset.encode())
        arrays = [np.atleast_1d(piece.read()) for piece in block.pieces]
        rows = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        rows = np.ascontiguousarray(rows, block.dtype)
        in_memory = in_file = h5py.h5s.ALL
        if block.first_row is not None:
            in_memory, in_file = h5py.h5s.create_simple(rows.shape), dataset.get_space()
            in_file.select_hyperslab((block.first_row, *[0] * (rows.ndim - 1)), rows.shape)
        dataset.write(in_memory, in_file, rows, _hdf5_type(block.dtype))


def _lay_out(file: h5py.File, contents: Contents, records: list[dict[str, Any]]) -> Iterator[Block]:
    """Create the results that the file lacks, and yield the blocks that will fill them.

    Every result, finished or not, is described in `records`.
    """
    points_seen: Counter[str] = Counter()
    file.require_group("results")
    exists = file.id.links.exists  # It is twenty times as quick as `in`, but needs the parent.
    for entry in contents.entries:
        spec = entry.spec
        analysis = f"results/{_escaped(spec.name)}"
        group = f"{analysis}/{points_seen[spec.name]}" if spec.at else analysis
        points_seen[spec.name] += 1
        fate = {"unfinished": entry.unfinished} if entry.unfinished else {"group": group}
        records.append(vars(spec) | fate)
        if not (entry.unfinished or (exists(analysis.encode()) and exists(group.encode()))):
            yield from _lay_out_result(file.create_group(group), entry, contents.labels[spec.kind])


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
    for name, pieces in dict(entry.pieces).items():
        shape, dtype = joined_form(name, pieces)
        space = h5py.h5s.create_simple(shape)
        dataset = h5py.h5d.create(group.id, name.encode(), _hdf5_type(dtype), space, options, links)
        if label := labels.get(name.rpartition("/")[2]):
            _label(dataset, units=label["unit"], description=label["description"])
        if math.prod(shape):
            yield from _blocks(f"{group_path}/{name}", pieces, shape, dtype)


_hdf5_type = cache(partial(h5py.h5t.py_create, logical=True))


def _label(target: Any, **texts: str) -> None:
    """Set text attributes. `attrs.update` would take most of the time of a large gather."""
    for name, text in texts.items():
        attribute = h5py.h5a.create(target, name.encode(), _TEXT, _SCALAR)
        attribute.write(np.array(text, _STRING), _TEXT_IN_MEMORY)


def _blocks(
    dataset: str, pieces: Sequence[Piece], shape: tuple[int, ...], dtype: np.dtype
) -> Iterator[Block]:
    """Group the pieces into blocks of about `BLOCK_BYTES`."""
    first = row = 0
    held: list[Piece] = []
    for piece in pieces:
        held.append(piece)
        row += piece.shape[0] if piece.shape else 1
        if shape and (row - first) * math.prod(shape[1:]) * dtype.itemsize >= BLOCK_BYTES:
            yield Block(dataset, dtype, first, held)
            first, held = row, []
    if row > first:
        yield Block(dataset, dtype, first or None, held)


def _escaped(name: str) -> str:
    """Make a name safe for a group, since HDF5 reads "/" and a lone "." as parts of a path."""
    return "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")


def _as_pieces(data: Any) -> list[Piece]:
    """Cut an array into pieces of about `BLOCK_BYTES`, without reading it."""
    if not math.prod(data.shape) or not data.shape:
        return [Piece(data.shape, data[...].dtype, lambda: data[...])]
    first, (rows, *rest) = data[:1], data.shape
    step = max(1, BLOCK_BYTES // first.nbytes)
    cuts = (slice(row, min(row + step, rows)) for row in range(0, rows, step))
    return [
        Piece((cut.stop - cut.start, *rest), first.dtype, partial(data.__getitem__, cut))
        for cut in cuts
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
