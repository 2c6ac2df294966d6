"""The marks and captions that go with results wherever they are shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hpcmdf.result import Result

if TYPE_CHECKING:
    from astropy.table import Table


def stamps(*results: Result) -> list[str]:
    return sorted({mark for result in results for mark in result.stamps()})


def stamp_text(*results: Result) -> str:
    """Such as "[mock] ", to start a sentence or a caption."""
    marks = stamps(*results)
    return f"[{', '.join(marks)}] " if marks else ""


def captioned(
    rows: Sequence[Any], caption: str, names: Sequence[str] | None = None, style: str = ".2f"
) -> Table:
    """A table of tuples with these `names`, or of dictionaries, with its floats in `style`."""
    from astropy.table import Table

    table = Table(rows=list(rows), names=names, meta={"caption": caption})
    for column in table.itercols():
        column.format = style if column.dtype.kind == "f" else None
    return table
