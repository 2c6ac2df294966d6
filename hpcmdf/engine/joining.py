"""How the outputs of a result's tasks become its datasets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

Piece = TypeVar("Piece")


def pieces_by_dataset(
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
