"""A table as LaTeX that needs no package, and fits a journal's page."""

from collections.abc import Iterator, Sequence

from hpcmdf.report.tables import Cells

COLUMN_POINTS, PAGE_POINTS = 240, 500
"""The widths of one column and of both, on a typical two-column page."""
ROWS_ON_PAGE = 50
_CONTINUED = r"\addtocounter{table}{-1}\caption{Continued.}"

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


def as_latex(cells: Cells) -> str:
    """A float or, if the table is too wide or too long for a page, one for each part of it."""
    widths = [
        12 + 5.5 * max(map(len, column)) for column in zip(cells.headings, *cells.rows, strict=True)
    ]
    lines: list[str] = []
    for first in range(0, len(cells.rows) or 1, ROWS_ON_PAGE):
        if first:
            lines.append(r"\clearpage")  # LaTeX holds only so many floats at once.
        for columns in _side_by_side(widths):
            kind = "table*" if sum(widths[k] for k in columns) > COLUMN_POINTS else "table"
            caption = _CONTINUED if lines else rf"\caption{{{cells.caption.translate(_LATEX)}}}"
            tabular = _tabular(cells, cells.rows[first : first + ROWS_ON_PAGE], columns)
            lines += [rf"\begin{{{kind}}}", r"\centering", caption, *tabular, rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


def _side_by_side(widths: Sequence[float]) -> Iterator[list[int]]:
    """Sets of columns that fit the page. Each starts with the first column."""
    columns = [0]
    for column in range(1, len(widths)):
        if len(columns) > 1 and sum(widths[k] for k in [*columns, column]) > PAGE_POINTS:
            yield columns
            columns = [0]
        columns.append(column)
    yield columns


def _tabular(cells: Cells, rows: Sequence[Sequence[str]], columns: Sequence[int]) -> list[str]:
    def line(texts: Sequence[str]) -> str:
        return " & ".join(_cell(texts[k], cells.numeric[k]) for k in columns) + r" \\"

    alignment = "".join("r" if cells.numeric[k] else "l" for k in columns)
    body = [r"\hline", line(cells.headings), r"\hline", *map(line, rows), r"\hline"]
    return [rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}"]


def _cell(text: str, numeric: bool) -> str:
    if numeric and text.startswith("-"):
        text = "\N{MINUS SIGN}" + text[1:]
    return text.translate(_LATEX)
