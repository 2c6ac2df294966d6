"""Says how the arrays of a result's units are joined into its datasets.

Gathering an archive and computing in memory both use it, so they give the same datasets.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hpcmdf.errors import RunError

MOST_COPIED_BYTES = 64 << 20
"""A dataset larger than this is left in its pieces, as a `Joined`."""


class Piece(NamedTuple):
    """Some rows of a dataset, which are read only when they are written."""

    shape: Sequence[int]
    dtype: Any
    read: Callable[[], np.ndarray]


def pieces_by_dataset[Rows](
    outputs: Iterable[Mapping[str, Sequence[str]]], arrays_of: Callable[[str], Mapping[str, Rows]]
) -> dict[str, list[Rows]]:
    """List the arrays that make up each dataset, under "name" or "group/name".

    Each output lists its units' fingerprints by group, and `arrays_of` looks up a fingerprint.
    """
    pieces: dict[str, list[Rows]] = {}
    for output in outputs:
        for group, fingerprints in output.items():
            for fingerprint in fingerprints:
                for name, piece in arrays_of(fingerprint).items():
                    pieces.setdefault(f"{group}/{name}" if group else name, []).append(piece)
    return pieces


def joined_form(name: str, pieces: Sequence[Any]) -> tuple[tuple[int, ...], np.dtype]:
    """Return the shape and dtype of the pieces once joined along their first axis.

    A single piece keeps its shape, so a lone scalar stays a scalar.
    """
    dtype = np.result_type(*{piece.dtype for piece in pieces})
    if len(pieces) == 1:
        return tuple(pieces[0].shape), dtype
    row_shapes = {tuple(piece.shape[1:]) for piece in pieces}
    if len(row_shapes) > 1:
        raise RunError(f"The pieces of {name!r} have rows of different shapes: {row_shapes}.")
    rows = sum(piece.shape[0] if piece.shape else 1 for piece in pieces)
    return (rows, *row_shapes.pop()), dtype


class Joined:
    """A large dataset that stays in its pieces, so that it is never held twice."""

    def __init__(self, name: str, pieces: list[np.ndarray]) -> None:
        self.shape, self.dtype = joined_form(name, pieces)
        self._pieces = [np.atleast_1d(piece) for piece in pieces]
        self._starts = [0, *itertools.accumulate(map(len, self._pieces))][:-1]

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice) or index.step is not None:
            return self[:][index]
        first, last, _ = index.indices(self.shape[0])
        begin = bisect.bisect_right(self._starts, first) - 1
        end = max(bisect.bisect_left(self._starts, last), begin + 1)
        parts = [
            piece[max(first - start, 0) : max(last - start, 0)]
            for piece, start in zip(self._pieces[begin:end], self._starts[begin:end], strict=True)
        ]
        return np.concatenate(parts, dtype=self.dtype)


def joined(name: str, pieces: list[np.ndarray]) -> np.ndarray | Joined:
    """Join a dataset's pieces in memory."""
    if len(pieces) == 1:
        return pieces[0]
    whole = Joined(name, pieces)
    return whole if sum(piece.nbytes for piece in pieces) > MOST_COPIED_BYTES else whole[:]
