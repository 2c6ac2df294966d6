"""Matching particles by ID. Sorting the IDs would take several times as long as reading them."""

import numpy as np
from numba import njit

_SLOTS = 5
_BUCKET = np.dtype([("ids", np.int64, _SLOTS), ("marks", np.int32, _SLOTS), ("used", np.int32)])
"""One cache line, searched without a branch. A mark is a value plus 1, so zeros are free slots."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 256


class IdTable:
    """A hash table from at most `capacity` 64-bit IDs to integers that are not negative.

    A Bloom filter, small enough for the cache, spares most absent IDs the trip to memory.
    """

    def __init__(self, capacity: int) -> None:
        line = _BUCKET.itemsize
        size = line * (2 * capacity // _SLOTS + 1)
        memory = np.zeros(size + line, np.uint8)
        self._buckets = memory[-memory.ctypes.data % line :][:size].view(_BUCKET)
        self._filter = np.zeros(capacity // 8 + 1, np.uint64)

    def insert(self, ids: np.ndarray, values: np.ndarray) -> None:
        """An ID that is inserted twice keeps the larger value."""
        _insert(self._buckets, self._filter, _as_int64(ids), values.astype(np.int32, copy=False))

    def find(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `ids` of those that are in the table, and their values."""
        places = np.flatnonzero(_is_likely(self._filter, _as_int64(ids)))
        values = _look_up(self._buckets, _as_int64(ids).take(places))
        found = np.flatnonzero(values >= 0)
        return places.take(found), values.take(found)


def _as_int64(ids: np.ndarray) -> np.ndarray:
    return ids.view(np.int64) if ids.dtype == np.uint64 else ids.astype(np.int64, copy=False)


@njit(cache=True)
def _hash(key: int) -> np.uint64:
    mixed = np.uint64(key) * _GOLDEN
    return (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN


@njit(cache=True)
def _place(key: int, size: int) -> np.uint64:
    return (_hash(key) >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)


@njit(cache=True)
def _bits(key: int) -> np.uint64:
    hashed, one, last = _hash(key), np.uint64(1), np.uint64(63)
    return one << ((hashed >> np.uint64(20)) & last) | one << ((hashed >> np.uint64(26)) & last)


@njit(cache=True)
def _fetch(buckets: np.ndarray, keys: np.ndarray, peeks: np.ndarray) -> None:
    """Touch each key's bucket. In so short a loop, the cache misses overlap."""
    for k in range(len(keys)):
        peeks[k] = buckets[_place(keys[k], len(buckets))].used


@njit(cache=True)
def _insert(buckets: np.ndarray, bloom: np.ndarray, ids: np.ndarray, values: np.ndarray) -> None:
    for key in ids:
        bloom[_place(key, len(bloom))] |= _bits(key)
    peeks = np.empty(_BATCH, np.int32)
    for start in range(0, len(ids), _BATCH):
        _fetch(buckets, ids[start : start + _BATCH], peeks)
        for k in range(start, min(start + _BATCH, len(ids))):
            place = np.int64(_place(ids[k], len(buckets)))
            while buckets[place].used == _SLOTS:
                place = (place + 1) % len(buckets)
            bucket = buckets[place]
            bucket.ids[bucket.used], bucket.marks[bucket.used] = ids[k], values[k] + 1
            bucket.used += 1


@njit(cache=True)
def _is_likely(bloom: np.ndarray, ids: np.ndarray) -> np.ndarray:
    likely = np.empty(len(ids), np.bool_)
    for k in range(len(ids)):
        likely[k] = bloom[_place(ids[k], len(bloom))] & _bits(ids[k]) == _bits(ids[k])
    return likely


@njit(cache=True)
def _look_up(buckets: np.ndarray, ids: np.ndarray) -> np.ndarray:
    values = np.empty(len(ids), np.int32)
    for start in range(0, len(ids), _BATCH):
        _fetch(buckets, ids[start : start + _BATCH], values[start:])
        for k in range(start, min(start + _BATCH, len(ids))):
            place = np.int64(_place(ids[k], len(buckets)))
            while True:
                bucket, mark = buckets[place], 0
                for slot in range(_SLOTS):
                    mark = max(mark, bucket.marks[slot] * (bucket.ids[slot] == ids[k]))
                if mark + _SLOTS - bucket.used:
                    break
                place = (place + 1) % len(buckets)
            values[k] = mark - 1
    return values
