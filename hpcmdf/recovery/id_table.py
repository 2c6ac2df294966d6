"""Matching particles by ID. Sorting the IDs would take several times as long as reading them."""

from typing import Any

import numpy as np
from numba import njit

_SLOT = np.dtype([("id", np.int64), ("value_plus_one", np.int32)])
"""A slot of zeros is free, so a new table needs no filling."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 512


class IdTable:
    """A hash table from at most `capacity` 64-bit IDs to integers that are not negative.

    A Bloom filter, small enough for the cache, spares most absent IDs the trip to memory.
    """

    def __init__(self, capacity: int) -> None:
        self._slots = np.zeros(2 * capacity + 1, _SLOT)
        self._filter = np.zeros(capacity // 8 + 1, np.uint64)

    def insert(self, ids: np.ndarray, values: np.ndarray) -> None:
        _insert(self._slots, self._filter, _as_int64(ids), values.astype(np.int32, copy=False))

    def find(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `ids` of those that are in the table, and their values."""
        return _find(self._slots, self._filter, _as_int64(ids))


def _as_int64(ids: np.ndarray) -> np.ndarray:
    return ids.view(np.int64) if ids.dtype == np.uint64 else ids.astype(np.int64, copy=False)


@njit(cache=True, inline="always")
def _hash(key: int) -> np.uint64:
    mixed = np.uint64(key) * _GOLDEN
    return (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN


@njit(cache=True, inline="always")
def _place(hashed: np.uint64, size: int) -> np.uint64:
    return (hashed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)


@njit(cache=True, inline="always")
def _bits(hashed: np.uint64) -> np.uint64:
    one, last = np.uint64(1), np.uint64(63)
    return one << ((hashed >> np.uint64(20)) & last) | one << ((hashed >> np.uint64(26)) & last)


@njit(cache=True, inline="always")
def _probe(slots: np.ndarray, key: int) -> int:
    slot: Any = np.int64(_place(_hash(key), len(slots)))
    while slots[slot].id != key and slots[slot].value_plus_one != 0:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@njit(cache=True)
def _fetch(slots: np.ndarray, keys: np.ndarray, peeks: np.ndarray) -> None:
    """Touch each key's first slot. With no branches here, the cache misses overlap."""
    for k in range(len(keys)):
        peeks[k] = slots[_place(_hash(keys[k]), len(slots))].value_plus_one


@njit(cache=True)
def _insert(slots: np.ndarray, bloom: np.ndarray, ids: np.ndarray, values: np.ndarray) -> None:
    for key in ids:
        bloom[_place(_hash(key), len(bloom))] |= _bits(_hash(key))
    peeks = np.empty(_BATCH, np.int32)
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        _fetch(slots, batch, peeks)
        for k in range(len(batch)):
            slot = slots[_probe(slots, batch[k])]
            slot.id = batch[k]
            slot.value_plus_one = values[start + k] + 1


@njit(cache=True)
def _find(slots: np.ndarray, bloom: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places, keys = np.empty(len(ids), np.int64), np.empty(len(ids), np.int64)
    likely = 0
    for k in range(len(ids)):
        hashed = _hash(ids[k])
        places[likely], keys[likely] = k, ids[k]
        likely += bloom[_place(hashed, len(bloom))] & _bits(hashed) == _bits(hashed)
    values, peeks = np.empty(likely, np.int32), np.empty(_BATCH, np.int32)
    found = 0
    for start in range(0, likely, _BATCH):
        end = min(start + _BATCH, likely)
        _fetch(slots, keys[start:end], peeks)
        for k in range(start, end):
            value = slots[_probe(slots, keys[k])].value_plus_one - 1
            places[found], values[found] = places[k], value
            found += value >= 0
    return places[:found], values[:found]
