"""How the outputs of a result's tasks become its datasets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hpcmdf.errors import RunError


def pieces_by_dataset[Piece](
    outputs: Iterable[Mapping[str, Sequence[Mapping[str, Piece]]]],
) -> dict[str, list[Piece]]:
    """The pieces to join along their first axis, under "name" or "group/name"."""
    pieces: dict[str, list[Piece]] = {}
    for output in outputs:
        for group, units in output.items():
            for unit in units:
                for name, piece in unit.items():
                    pieces.setdefault(f"{group}/{name}" if group else name, []).append(piece)
    return pieces


def joined_form(name: str, pieces: Sequence[Any]) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of the pieces, joined. A lone piece stays as it is."""
    dtype = np.result_type(*{piece.dtype for piece in pieces})
    if len(pieces) == 1:
        return tuple(pieces[0].shape), dtype
    row_shapes = {tuple(piece.shape[1:]) for piece in pieces}
    if len(row_shapes) > 1:
        raise RunError(f"The pieces of {name!r} have rows of different shapes: {row_shapes}.")
    rows = sum(piece.shape[0] if piece.shape else 1 for piece in pieces)
    return (rows, *row_shapes.pop()), dtype
