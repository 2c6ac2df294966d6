"""Finished units on disk, many to a file. Such a file is called a shard.

A shard holds its arrays' bytes, then an index with a line for each unit, and then `FOOTER`. The
index and each array have a CRC, so damage is found, and only the units that it touches are lost.
"""

import itertools
import json
import math
import os
import secrets
import struct
import sys
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from pickle import PickleBuffer
from typing import Any, BinaryIO, Self

import numpy as np

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.archive.joining import Piece
from hpcmdf.core.work import Arrays
from hpcmdf.engine.storage.slices import WHOLE, Slice
from hpcmdf.errors import RunError


def _read(shard: str, start: int, dtype: str, shape: list[int], crc: int) -> np.ndarray:
    array = np.empty(shape, dtype)
    with open(shard, "rb") as file:  # noqa: PTH123 (twice as quick as a Path)
        file.seek(start)
        size = file.readinto(array.reshape(-1).view(np.uint8).data)
    if size != array.nbytes or zlib.crc32(array.data) != crc:
        raise RunError(f"{shard} is damaged. Run again, to redo the work that it held.")
    return array


@dataclass(slots=True, eq=False)
class PackedUnit(Mapping[str, np.ndarray]):
    """A finished unit's arrays as bytes, which are unpacked only when asked for.

    Its worker packs it, to spare the dispatcher. Once its shard is full, the bytes are dropped from
    memory and read from the file.
    """

    listing: bytes
    """JSON: each array's dtype, shape, offset within the unit, and CRC."""
    blob: bytes | None = None
    shard: str = ""
    start: int = 0
    """Where the unit's bytes start in the file `shard`."""

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        entries, offset = {}, 0
        for name, array in arrays.items():
            entries[name] = [array.dtype.str, array.shape, offset, zlib.crc32(array.data)]
            offset += array.nbytes
        return cls(json.dumps(entries).encode(), b"".join(array.data for array in arrays.values()))

    def pieces(self) -> dict[str, Piece]:
        return {
            name: Piece(
                shape, dtype, partial(_read, self.shard, self.start + offset, dtype, shape, crc)
            )
            for name, (dtype, shape, offset, crc) in _parsed(self.listing).items()
        }

    def is_sound(self, shard: BinaryIO) -> bool:
        """Whether every array in the open file matches its CRC."""
        shard.seek(self.start)  # The arrays follow one another, in the listing's order.
        return all(
            zlib.crc32(shard.read(math.prod(shape) * np.dtype(dtype).itemsize)) == crc
            for dtype, shape, _, crc in _parsed(self.listing).values()
        )

    def __getitem__(self, name: str) -> np.ndarray:
        dtype, shape, offset, crc = _parsed(self.listing)[name]
        if (blob := self.blob) is None:
            return _read(self.shard, self.start + offset, dtype, shape, crc)
        return np.ndarray(shape, dtype, blob, offset).copy()

    def __contains__(self, name: object) -> bool:
        return name in _parsed(self.listing)

    def __iter__(self) -> Iterator[str]:
        return iter(_parsed(self.listing))

    def __len__(self) -> int:
        return len(_parsed(self.listing))

    def __reduce__(self) -> tuple[Any, ...]:
        blob = self.blob  # As a `PickleBuffer`, MPI sends it from where it lies, with no copy.
        return type(self), (self.listing, blob and PickleBuffer(blob), self.shard, self.start)


@lru_cache(maxsize=64)
def _parsed(listing: bytes) -> dict[str, list[Any]]:
    return json.loads(listing)


FOOTER = struct.Struct("<QI8s")
"""The index's length and CRC, and `MAGIC`."""
MAGIC = b"hpcmdf/1"
FULL_BYTES = 2 << 20
"""Until a shard is this large, saves may rewrite it with more units, which keeps files few."""
LARGE_BYTES = 32 << 20
"""A shard this large is worth saving at once."""
MOST_UNSAVED_BYTES = 128 << 20
"""Beyond this, adding a unit waits for the disk, which bounds the memory."""


class ShardStore:
    """The units in a folder of shards. One thread may add units while another saves them."""

    def __init__(self, folder: Path, part: Slice = WHOLE, verify: bool = True) -> None:
        self._unchecked: dict[str, dict[str, PackedUnit]] = {}
        self.units: dict[str, PackedUnit] = {}
        """Every unit that an index lists, whether or not its bytes are sound."""
        # Each run's shards sort after all earlier ones, so redone work hides its damaged copy.
        paths = sorted(folder.glob("[0-9]*_*.shard"))
        for path in paths:
            self.units |= (listed := _read_index(path))
            if verify:
                self._unchecked[str(path)] = listed
        generation = int(paths[-1].name.partition("_")[0]) + 1 if paths else 1
        prefix = f"{generation:08}_{part}_{secrets.token_hex(4)}"
        self._paths = (folder / f"{prefix}_{number}.shard" for number in itertools.count(1))
        self._arrivals: deque[tuple[str, PackedUnit, int]] = deque()
        """Each unit that is in no shard yet, and the bytes added up to and with it."""
        self._added_bytes = self._taken_bytes = self._saved_bytes = 0
        self._started = time.monotonic()
        self._saving = threading.Lock()
        self._open_shard()

    def _open_shard(self) -> None:
        """Begin the shard that new units go to. Each save writes all of it again."""
        self._path, self._opened = next(self._paths), time.monotonic()
        self._held: list[PackedUnit] = []
        self._index = bytearray()
        self._end = 0

    def get(self, fingerprint: str) -> PackedUnit | None:
        """The unit, if it is saved. The first use of a shard checks all of its bytes."""
        unit = self.units.get(fingerprint)
        if unit is not None and unit.shard in self._unchecked:
            self._drop_damaged(unit.shard)
            return self.units.get(fingerprint)
        return unit

    def __setitem__(self, fingerprint: str, arrays: Arrays) -> None:
        unit = arrays if isinstance(arrays, PackedUnit) else PackedUnit.of(arrays)
        self._added_bytes += len(unit.blob or b"") + len(unit.listing)
        self._arrivals.append((fingerprint, unit, self._added_bytes))
        self.units[fingerprint] = unit  # Last, so that a save covers every unit seen here.
        if self._added_bytes - self._saved_bytes > MOST_UNSAVED_BYTES:
            self.save()

    def save(self, least_bytes: int = 0) -> None:
        """Write the new units, if they come to over `least_bytes`. A failure loses none of them."""
        with self._saving:
            for _ in range(len(self._arrivals)):
                fingerprint, unit, self._taken_bytes = self._arrivals.popleft()
                unit.shard, unit.start = str(self._path), self._end
                self._held.append(unit)
                self._index += b"%s %d %s\n" % (fingerprint.encode(), unit.start, unit.listing)
                self._end += len(unit.blob or b"")
            if self._taken_bytes - self._saved_bytes <= least_bytes:
                return
            footer = FOOTER.pack(len(self._index), zlib.crc32(self._index), MAGIC)
            blobs = (unit.blob or b"" for unit in self._held)
            write_atomically(self._path, [*blobs, bytes(self._index), footer])
            self._saved_bytes, now = self._taken_bytes, time.monotonic()
            # Closing by age keeps any one file from holding most of a long run's work.
            is_old = now - self._opened > max(2.0, (now - self._started) / 10)
            if is_old or self._end + len(self._index) >= FULL_BYTES:
                for unit in self._held:
                    unit.blob = None
                self._open_shard()

    def _drop_damaged(self, shard: str) -> None:
        listed = self._unchecked.pop(shard).items()
        with Path(shard).open("rb") as file:
            in_use = ((name, unit) for name, unit in listed if self.units.get(name) is unit)
            lost = [self.units.pop(name) for name, unit in in_use if not unit.is_sound(file)]
        if lost:
            print(f"{shard} is damaged: {len(lost)} of its units will be redone.", file=sys.stderr)


def _read_index(path: Path) -> dict[str, PackedUnit]:
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END) - FOOTER.size
        if end >= 0:
            file.seek(end)
            length, crc, magic = FOOTER.unpack(file.read())
            if magic == MAGIC and length <= end:
                file.seek(end - length)
                if zlib.crc32(index := file.read(length)) == crc:
                    shard = str(path)
                    lines = (line.split(b" ", 2) for line in index.splitlines())
                    return {
                        name.decode(): PackedUnit(listing, None, shard, int(start))
                        for name, start, listing in lines
                    }
    print(f"{path} is damaged, so none of its units can be used.", file=sys.stderr)
    return {}
