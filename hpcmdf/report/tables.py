"""A table as a paper prints it: a value with its errors in one cell, under a heading in symbols.

Columns are joined by their names. `X_p16`, `X` or `X_median`, and `X_p84` make one cell, and so do
`X` and `X_err`. The other percentiles of `X` are left to the ECSV file.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from astropy.table import Column, Table

from hpcmdf.report.headings import HEADINGS
from hpcmdf.report.typesetting import Typeset

MISSING = Typeset.text("\N{EN DASH}")
FEW_COLUMNS = 5
"""In a table with more columns than this, one that is the same in every row becomes a note."""

COLUMN_POINTS, PAGE_POINTS = 240, 500
"""These are the widths, in points, of one column and of both on a typical two-column page."""
ROWS_ON_PAGE = 40


@dataclass(frozen=True)
class PrintedColumn:
    heading: Typeset
    cells: Sequence[Typeset]
    numeric: bool
    description: str
    has_interval: bool


@dataclass(frozen=True)
class PrintedTable:
    caption: Typeset
    columns: Sequence[PrintedColumn]
    constants: Sequence[PrintedColumn]
    """The columns that are left out because they are the same in every row."""

    @property
    def rows(self) -> list[tuple[Typeset, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def latex_table(table: Table) -> str:
    """A table as LaTeX for a two-column paper.

    Parameters
    ----------
    table
        Any table of a result or of a sweep, or some of its columns. Its caption is
        ``table.meta["caption"]``.

    Returns
    -------
    str
        One float, or one for each page of a long table. It needs no package, unless it is so wide
        that it must be scaled to the page with `graphicx`.
    """
    return as_latex(as_printed(table))


def as_printed(table: Table) -> PrintedTable:
    columns = list(_joined_columns(table))
    caption = table.meta.get("caption", "")
    if any(column.has_interval for column in columns):
        caption += " A value with two errors is a median with its 68% interval."
    constants = []
    if len(columns) > FEW_COLUMNS and len(table) > 1:
        constants = [c for c in columns[1:] if len(set(c.cells)) == 1 and not c.has_interval]
    kept = [column for column in columns if column not in constants]
    return PrintedTable(Typeset.prose(caption.strip()), kept, constants)


def as_latex(table: PrintedTable) -> str:
    # The width is estimated at 5 points for a character and 12 between columns.
    points = sum(
        12 + 5 * max(cell.width for cell in [column.heading, *column.cells])
        for column in table.columns
    )
    kind = "table*" if points > COLUMN_POINTS else "table"
    before, after = [], []
    if points > 1.3 * PAGE_POINTS:
        before, after = [r"\resizebox{\linewidth}{!}{% needs \usepackage{graphicx}"], ["}"]
    elif points > PAGE_POINTS:
        before = [r"\footnotesize\setlength{\tabcolsep}{2pt}"]
    caption = table.caption.latex
    if table.constants:
        same = "; ".join(f"{c.heading.latex}: {c.cells[0].latex}" for c in table.constants)
        caption += f" In every row, {same}."
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    floats: list[str] = []
    for rows in list(itertools.batched(table.rows, ROWS_ON_PAGE, strict=False)) or [()]:
        lines = [
            rf"\begin{{{kind}}}",
            r"\centering\renewcommand{\arraystretch}{1.25}",
            r"\addtocounter{table}{-1}\caption{Continued.}"
            if floats
            else rf"\caption{{{caption}}}",
            r"\smallskip",
            *before,
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\hline",
            _latex_row([column.heading for column in table.columns]),
            r"\hline",
            *map(_latex_row, rows),
            r"\hline",
            r"\end{tabular}",
            *after,
            rf"\end{{{kind}}}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "\\clearpage\n".join(floats)  # LaTeX holds only so many floats at once.


def _latex_row(cells: Sequence[Typeset]) -> str:
    return " & ".join(cell.latex for cell in cells) + r" \\"


def _joined_columns(table: Table) -> Iterator[PrintedColumn]:
    """Yield the columns to print, with each value and its errors joined in one cell."""
    names = table.colnames
    numeric = {name for name in names if table[name].dtype.kind in "iuf"}
    limits: dict[str, list[str]] = {}
    absorbed: set[str] = set()
    for name in numeric:
        stem = name.removesuffix("median") if name.endswith("median") else f"{name}_"
        if {f"{stem}p16", f"{stem}p84"} <= numeric:
            limits[name] = [f"{stem}p16", f"{stem}p84"]
            absorbed |= {other for other in names if re.fullmatch(rf"{re.escape(stem)}p\d+", other)}
        elif f"{name}_err" in numeric and name != "m_v":  # `m_v_err` is a setting of its own.
            limits[name] = [f"{name}_err"]
            absorbed.add(f"{name}_err")
    for name in names:
        if name in absorbed:
            continue
        column = table[name]
        if name in limits:
            values = (np.ma.filled(table[n].astype(float), np.nan) for n in [name, *limits[name]])
            cells = list(
                map(_with_errors, *(np.asarray(each).tolist() for each in values), strict=True)
            )
        else:
            cells = _cells(column)
        heading = _heading(column, against_m_v="m_v" in names)
        has_interval = len(limits.get(name, [])) == 2
        description = column.info.description or ""
        yield PrintedColumn(heading, cells, name in numeric, description, has_interval)


def _heading(column: Column, against_m_v: bool) -> Typeset:
    name = column.info.name.removesuffix("_median")
    if name == "median" and against_m_v:
        name = "n"
    if latex := (column.info.meta or {}).get("heading") or HEADINGS.get(name):
        heading = Typeset.formula(latex)
    else:
        heading = Typeset.text(name[:1].upper() + name[1:].replace("_", " "))
    if not column.unit:
        return heading
    unit = Typeset.text(f" ({column.unit})".replace("solMass", "M☉").replace("solLum", "L☉"))
    return Typeset(heading.html + unit.html, heading.latex + unit.latex, heading.width + unit.width)


def _with_errors(value: float, *limits: float) -> Typeset:
    """A value with its error, or with its lower and upper limits, to the errors' second digit."""
    if not math.isfinite(value):
        return MISSING
    errors = [*limits] if len(limits) == 1 else [value - limits[0], limits[1] - value]
    smallest = min((error for error in errors if 0 < error < math.inf), default=0)
    if not smallest or not all(map(math.isfinite, errors)):
        return _number(f"{value:.5g}")
    power = math.floor(math.log10(abs(value))) if abs(value) >= 1e6 else 0
    digits = max(0, power + 1 - math.floor(math.log10(smallest)))
    if not power and all(number.is_integer() for number in [value, *errors]):
        digits = 0
    middle, *spread = (f"{number / 10**power:.{digits}f}" for number in [value, *errors])
    if len(spread) == 1:
        text = rf"({middle} \pm {spread[0]})" if power else rf"{middle} \pm {spread[0]}"
    else:
        text = f"{middle}^{{+{spread[1]}}}_{{-{spread[0]}}}"
    return Typeset.formula(rf"${text} \times 10^{{{power}}}$" if power else f"${text}$")


def _cells(column: Column) -> list[Typeset]:
    values, missing = np.asarray(column), np.ma.getmaskarray(column)
    kind = values.dtype.kind
    if kind == "b":
        texts = ["yes" if value else "no" for value in values]
    elif kind == "f" and column.info.format is None:
        texts = [f"{value:.5g}" for value in values]
        if not np.allclose(np.array(texts, float), values, rtol=1e-9, atol=0, equal_nan=True):
            # These were computed, not typed, so three digits are enough.
            texts = [f"{v:.0f}" if 100 <= abs(v) < 1e6 else f"{v:#.3g}" for v in values]
    else:
        texts = [text.strip() for text in column.info.iter_str_vals()]
    if kind == "f":
        missing = missing | np.isnan(values)
        if re.search("(_p|p_value)$", column.info.name):
            texts = ["<0.001" if value < 0.001 else f"{value:#.2g}" for value in values]
    typeset = _number if kind in "iuf" else Typeset.text
    return [MISSING if gone else typeset(text) for text, gone in zip(texts, missing, strict=True)]


def _number(text: str) -> Typeset:
    if scientific := re.fullmatch(r"(-?[\d.]+)e([-+]\d+)", text):
        return Typeset.formula(rf"${scientific[1]} \times 10^{{{int(scientific[2])}}}$")
    return Typeset.text(text.replace("-", "\N{MINUS SIGN}"))
