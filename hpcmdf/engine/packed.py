"""A finished unit as bytes. Its worker packs it, which leaves the dispatcher only to store it."""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.engine.failure import RunError


class Piece(NamedTuple):
    """One array of one unit."""

    shard: str
    dtype: str
    shape: list[int]
    offset: int
    crc: int

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def read(self) -> np.ndarray:
        array = np.empty(self.shape, self.dtype)
        with open(self.shard, "rb") as file:  # noqa: PTH123 (twice as quick as a Path)
            file.seek(self.offset)
            size = file.readinto(array.reshape(-1).view(np.uint8).data)
        if size != array.nbytes or zlib.crc32(array.data) != self.crc:
            raise RunError(f"{self.shard} is damaged. Run again, to redo the work that it held.")
        return array


@dataclass(slots=True, eq=False)
class PackedUnit(Mapping[str, np.ndarray]):
    """Its arrays are read when asked for. Once it is in a closed shard, it holds only its place."""

    listing: bytes
    """JSON: each array's dtype, shape, offset within the unit, and CRC."""
    blob: bytes | None = None
    shard: str = ""
    start: int = 0

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        entries, offset = {}, 0
        for name, array in arrays.items():
            entries[name] = [array.dtype.str, array.shape, offset, zlib.crc32(array.data)]
            offset += array.nbytes
        return cls(json.dumps(entries).encode(), b"".join(array.data for array in arrays.values()))

    def pieces(self) -> dict[str, Piece]:
        return {name: self._piece(name) for name in self}

    def _piece(self, name: str) -> Piece:
        dtype, shape, offset, crc = _parsed(self.listing)[name]
        return Piece(self.shard, dtype, shape, self.start + offset, crc)

    def __getitem__(self, name: str) -> np.ndarray:
        piece = self._piece(name)
        if (blob := self.blob) is None:
            return piece.read()
        return np.ndarray(piece.shape, piece.dtype, blob, piece.offset - self.start).copy()

    def __contains__(self, name: object) -> bool:
        return name in _parsed(self.listing)

    def __iter__(self) -> Iterator[str]:
        return iter(_parsed(self.listing))

    def __len__(self) -> int:
        return len(_parsed(self.listing))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.listing, self.blob, self.shard, self.start)


@lru_cache(maxsize=64)
def _parsed(listing: bytes) -> dict[str, list[Any]]:
    return json.loads(listing)
