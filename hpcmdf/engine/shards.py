"""Finished units on disk.

A shard is its arrays' bytes, then a JSON index of them, then `FOOTER`. The index and each array
have a CRC, so damage is found, and costs only the units that it touches.
"""

import json
import math
import os
import secrets
import struct
import sys
import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpcmdf.engine.durable import write_atomically
from hpcmdf.engine.failure import RunError
from hpcmdf.engine.slices import WHOLE, Slice
from hpcmdf.work import Arrays

FOOTER = struct.Struct("<QI8s")
"""The index's length and CRC, and `MAGIC`."""
MAGIC = b"hpcmdf/1"
FULL_BYTES = 2 << 20
"""A smaller shard is replaced by a longer one at the next save, which keeps files few."""
MOST_UNSAVED_BYTES = 64 << 20


class Piece(NamedTuple):
    """One array of one unit."""

    shard: str
    dtype: str
    shape: list[int]
    offset: int
    crc: int

    def read(self) -> np.ndarray:
        array = np.empty(self.shape, self.dtype)
        with open(self.shard, "rb") as file:  # noqa: PTH123 (twice as quick as a Path)
            file.seek(self.offset)
            size = file.readinto(array.reshape(-1).view(np.uint8).data)
        if size != array.nbytes or zlib.crc32(array.data) != self.crc:
            raise RunError(f"{self.shard} is damaged. Run again, to redo the work that it held.")
        return array


class SavedUnit(Mapping[str, np.ndarray]):
    """A unit's arrays, read when asked for. A worker is sent their places, not their bytes."""

    __slots__ = ("_entries", "shard", "unsaved")

    def __init__(self, shard: str, entries: dict[str, list[Any]]) -> None:
        self.shard = shard
        self._entries = entries
        self.unsaved: dict[str, bytes] | None = None
        """The arrays' bytes, until the shard is closed."""

    def pieces(self) -> dict[str, Piece]:
        return {name: Piece(self.shard, *entry) for name, entry in self._entries.items()}

    def __getitem__(self, name: str) -> np.ndarray:
        piece = Piece(self.shard, *self._entries[name])
        if (unsaved := self.unsaved) is None:
            return piece.read()
        return np.ndarray(piece.shape, piece.dtype, bytearray(unsaved[name]))

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@dataclass
class OpenShard:
    path: str
    opened: float = field(default_factory=time.monotonic)
    units: dict[str, SavedUnit] = field(default_factory=dict)
    blobs: list[bytes] = field(default_factory=list)
    index: list[str] = field(default_factory=list)
    """One member of the JSON object for each unit."""
    data_bytes: int = 0
    size: int = 0
    saved: int = 0

    def add(self, fingerprint: str, arrays: Arrays) -> SavedUnit:
        entries, blobs = {}, {}
        start = self.data_bytes
        for name, array in arrays.items():
            blob = blobs[name] = array.tobytes()
            entries[name] = [array.dtype.str, array.shape, self.data_bytes, zlib.crc32(blob)]
            self.data_bytes += len(blob)
        self.blobs += blobs.values()
        self.index.append(f'"{fingerprint}":{json.dumps(entries)}')
        self.size += self.data_bytes - start + len(self.index[-1])
        unit = self.units[fingerprint] = SavedUnit(self.path, entries)
        unit.unsaved = blobs
        return unit


class Store:
    """The units in a folder of shards. One thread may add units while another saves them."""

    def __init__(self, folder: Path, part: Slice = WHOLE) -> None:
        self._folder = folder
        self._unchecked: dict[str, dict[str, SavedUnit]] = {}
        self.units: dict[str, SavedUnit] = {}
        """Every unit that an index lists. Only `get` vouches for its bytes."""
        # Each run's shards sort after all earlier ones, so redone work hides its damaged copy.
        paths = sorted(folder.glob("[0-9]*_*.shard"))
        for path in paths:
            self._unchecked[str(path)] = _read_index(path)
            self.units |= self._unchecked[str(path)]
        generation = int(paths[-1].name.partition("_")[0]) + 1 if paths else 1
        self._prefix = f"{generation:08}_{part}_{secrets.token_hex(4)}"
        self._count = 0
        self._open = self._new_shard()
        self._started = time.monotonic()
        self._adding, self._saving = threading.Lock(), threading.Lock()
        self.newly_saved: list[str] = []

    def get(self, fingerprint: str) -> SavedUnit | None:
        unit = self.units.get(fingerprint)
        if unit is not None and unit.shard in self._unchecked:
            self._drop_damaged(unit.shard)
            return self.units.get(fingerprint)
        return unit

    def __setitem__(self, fingerprint: str, arrays: Arrays) -> None:
        with self._adding:
            self.units[fingerprint] = self._open.add(fingerprint, arrays)
        if self._open.size > MOST_UNSAVED_BYTES:
            self.save()

    def save(self) -> None:
        with self._saving:
            with self._adding:
                shard = self._open
                fingerprints, blobs, members = [*shard.units], shard.blobs[:], shard.index[:]
                if len(fingerprints) == shard.saved:
                    return
                # Closing by age keeps any one file from holding most of a long run's work.
                now = time.monotonic()
                old = now - shard.opened > max(2.0, (now - self._started) / 10)
                if closing := old or shard.size >= FULL_BYTES:
                    self._open = self._new_shard()
            index = f"{{{','.join(members)}}}".encode()
            footer = FOOTER.pack(len(index), zlib.crc32(index), MAGIC)
            write_atomically(Path(shard.path), [*blobs, index, footer])
            self.newly_saved += fingerprints[shard.saved :]
            shard.saved = len(fingerprints)
            if closing:
                for unit in shard.units.values():
                    unit.unsaved = None

    def _new_shard(self) -> OpenShard:
        self._count += 1
        return OpenShard(str(self._folder / f"{self._prefix}_{self._count}.shard"))

    def _drop_damaged(self, shard: str) -> None:
        lost = 0
        with Path(shard).open("rb") as file:
            for fingerprint, unit in self._unchecked.pop(shard).items():
                if self.units.get(fingerprint) is not unit:
                    continue
                for piece in unit.pieces().values():
                    file.seek(piece.offset)
                    blob = file.read(math.prod(piece.shape) * np.dtype(piece.dtype).itemsize)
                    if zlib.crc32(blob) != piece.crc:
                        del self.units[fingerprint]
                        lost += 1
                        break
        if lost:
            print(f"{shard} is damaged: {lost} of its units will be redone.", file=sys.stderr)


def _read_index(path: Path) -> dict[str, SavedUnit]:
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END) - FOOTER.size
        if end >= 0:
            file.seek(end)
            length, crc, magic = FOOTER.unpack(file.read())
            if magic == MAGIC and length <= end:
                file.seek(end - length)
                if zlib.crc32(index := file.read(length)) == crc:
                    shard = str(path)
                    return {key: SavedUnit(shard, unit) for key, unit in json.loads(index).items()}
    print(f"{path} is damaged, so none of its units can be used.", file=sys.stderr)
    return {}
