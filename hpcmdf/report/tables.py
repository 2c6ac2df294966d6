"""A table's cells as text, for the page and for LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from astropy.table import Column, Table

MISSING = "\N{EN DASH}"


@dataclass(frozen=True)
class Cells:
    caption: str
    headings: Sequence[str]
    numeric: Sequence[bool]
    rows: Sequence[Sequence[str]]
    notes: Sequence[tuple[str, str]]
    """The columns that have a description, and what it says."""


def as_cells(table: Table) -> Cells:
    columns = list(table.itercols())
    return Cells(
        caption=table.meta.get("caption", ""),
        headings=[_heading(column) for column in columns],
        numeric=[column.dtype.kind in "iuf" for column in columns],
        rows=list(zip(*map(_texts, columns), strict=True)),
        notes=[(c.info.name, c.info.description) for c in columns if c.info.description],
    )


def _heading(column: Column) -> str:
    unit = str(column.unit or "")
    return f"{column.info.name} ({unit})" if unit else column.info.name


def _texts(column: Column) -> list[str]:
    missing = np.ma.getmaskarray(column)
    if column.dtype.kind == "f":
        missing = missing | np.isnan(np.asarray(column))
    if column.dtype.kind == "b":
        texts = ["yes" if value else "no" for value in np.asarray(column)]
    elif column.dtype.kind == "f" and column.info.format is None:
        texts = [f"{value:.5g}" for value in np.asarray(column)]
    else:
        texts = list(column.info.iter_str_vals())
    return [MISSING if gone else text.strip() for text, gone in zip(texts, missing, strict=True)]
