"""A table as text, for the page and for LaTeX."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from astropy.table import Column, Table

MISSING = "\N{EN DASH}"

_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {character: f"${character}$" for character in "<>|"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "\n": " ",
        "\N{EN DASH}": "--",
        "\N{MINUS SIGN}": "$-$",
        "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$",
        "\N{GREEK SMALL LETTER SIGMA}": r"$\sigma$",
        "Δ": r"$\Delta$",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "☉": r"$_\odot$",
    }
)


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


def as_latex(cells: Cells) -> str:
    """A table environment that needs no package."""

    def line(texts: Sequence[str], numeric: Sequence[bool]) -> str:
        return " & ".join(map(_latex_cell, texts, numeric)) + r" \\"

    alignment = "".join("r" if numeric else "l" for numeric in cells.numeric)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{cells.caption.translate(_LATEX)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        line(cells.headings, [False] * len(cells.headings)),
        r"\hline",
        *(line(row, cells.numeric) for row in cells.rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(text: str, numeric: bool) -> str:
    if numeric and text.startswith("-"):
        text = "\N{MINUS SIGN}" + text[1:]
    return text.translate(_LATEX)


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
