"""Matching particles by ID. Sorting the IDs would take many times as long as reading them.

The loops index by unsigned numbers, which numba need not test for a count from the end, and have
no branch that depends on an ID, which the processor would guess wrong.
"""

import numpy as np
from numba import uint64

from hpcmdf.core.jit import inner, kernel
from hpcmdf.recovery.prefetch import prefetch

_SLOTS = 5
_WORDS = 16
"""A bucket is one cache line of 32-bit words: two for each ID, then the marks, then a zero."""
_MARKS = 2 * _SLOTS
"""A mark is an ID's value plus 1, and 0 in a free slot."""
_FIRST_OF = np.array([_SLOTS, *((bits & -bits).bit_length() - 1 for bits in range(1, 1 << _SLOTS))])
"""The first of any set of slots. For none, it is the slot of the bucket's closing zero."""
_IDS_PER_BUCKET = 3
_AHEAD = 96
"""How many buckets are on their way from memory while one is used."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

_inline = inner(inline="always")


class IdTable:
    """A hash table from at most `capacity` 64-bit IDs to integers that are not negative.

    A Bloom filter, small enough for the cache, spares most absent IDs the trip to memory. An ID
    whose bucket is full tries the next one in a later pass, so that no loop waits for memory.
    """

    def __init__(self, capacity: int) -> None:
        line = 4 * _WORDS
        size = line * (capacity // _IDS_PER_BUCKET + 2)
        memory = np.zeros(size + line, np.uint8)
        self._words = memory[-memory.ctypes.data % line :][:size].view(np.uint32)
        self._bloom = np.zeros(capacity // 8 + 1, np.uint64)

    def insert(self, ids: np.ndarray, values: np.ndarray) -> None:
        """An ID that is inserted twice keeps its first value."""
        ids, values = ids.astype(np.uint64, copy=False), values.astype(np.int32, copy=False)
        _insert(self._words, self._bloom, ids, values)

    def find(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `ids` of those that are in the table, and their values."""
        return _find(self._words, self._bloom, ids.astype(np.uint64, copy=False))


@_inline
def _hash(key: np.uint64) -> np.uint64:
    return (key ^ (key >> uint64(29))) * _GOLDEN


@_inline
def _bloom_bits(key: np.uint64) -> np.uint64:
    hashed, one, last = _hash(key), uint64(1), uint64(63)
    return one << ((hashed >> uint64(20)) & last) | one << ((hashed >> uint64(26)) & last)


@_inline
def _places(ids: np.ndarray, size: int, width: int) -> np.ndarray:
    """Where each ID's item starts, among `size` of this width; then zeros to prefetch."""
    starts = np.zeros(len(ids) + _AHEAD, np.uint32)
    for k in range(len(ids)):
        starts[k] = ((_hash(ids[k]) >> uint64(32)) * uint64(size) >> uint64(32)) * uint64(width)
    return starts


@_inline
def _visit(words: np.ndarray, ids: np.ndarray, values: np.ndarray, inserting: bool) -> None:
    """Put each ID and its value in the first free slot, or else fetch its value, or -1."""
    keys, starts = words.view(np.uint64), _places(ids, len(words) // _WORDS, _WORDS)
    rows, left = np.arange(len(ids), dtype=np.uint32), len(ids)
    while left:
        tried, left = left, 0
        for k in range(tried):
            prefetch(words, starts[uint64(k + _AHEAD)])
            row, start, fitting = rows[k], np.int64(starts[k]), 0
            for slot in range(_SLOTS):
                key, mark = keys[uint64(start // 2 + slot)], words[uint64(start + _MARKS + slot)]
                fitting |= (mark == 0 if inserting else key == ids[row]) << slot
            first = _FIRST_OF[uint64(fitting)]
            if not inserting:
                values[row] = words[uint64(start + _MARKS + first)] - 1
            elif fitting:
                keys[uint64(start // 2 + first)] = ids[row]
                words[uint64(start + _MARKS + first)] = values[row] + 1
            if not fitting and words[uint64(start + _MARKS + _SLOTS - 1)]:
                rows[left], starts[left] = row, (start + _WORDS) % len(words)
                left += 1


@kernel
def _insert(words: np.ndarray, bloom: np.ndarray, ids: np.ndarray, values: np.ndarray) -> None:
    homes = _places(ids, len(bloom), 1)
    for k, key in enumerate(ids):
        prefetch(bloom, homes[uint64(k + _AHEAD)])
        bloom[homes[uint64(k)]] |= _bloom_bits(key)
    _visit(words, ids, values, True)


@kernel
def _find(words: np.ndarray, bloom: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places, likely, count = np.empty(len(ids), np.uint32), np.empty(len(ids), np.uint64), 0
    homes = _places(ids, len(bloom), 1)
    for k, key in enumerate(ids):
        prefetch(bloom, homes[uint64(k + _AHEAD)])
        places[uint64(count)], likely[uint64(count)] = k, key
        count += _bloom_bits(key) & ~bloom[homes[uint64(k)]] == 0
    values, found = np.empty(count, np.int32), 0
    _visit(words, likely[:count], values, False)
    for k, value in enumerate(values):
        places[uint64(found)], values[uint64(found)] = places[uint64(k)], value
        found += int(value >= 0)
    return places[:found].copy(), values[:found].copy()
