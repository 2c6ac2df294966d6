"""Finds a table's columns by name, and takes their cells as numbers or as text.

Names match in spite of letter case, spacing or a unit. Cells may be written as journals print them,
with errors, limits or a word for a blank.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.hints import Table

FAILED_FORMULAS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?")

BLANKS = {
    "", "-", "--", "---", "----", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}", ".", "...", "?",
    "\N{HORIZONTAL ELLIPSIS}", "\N{MIDLINE HORIZONTAL ELLIPSIS}", "na", "n/a", "<na>", "nan",
    "null", "none", "indef", "\\n", "nodata", "\\nodata", "cdots", "ldots", "dots", "sdotsdotsdot",
    *map(str.lower, FAILED_FORMULAS),
}  # fmt: skip
"""The ways in which files mark a cell that has no value, in lower case."""

TRUTHS = {True: ("true", "t", "yes", "y", "1"), False: ("false", "f", "no", "n", "0")}
"""The ways in which files write true and false, in lower case."""

ROW_NUMBER = "row in file"
"""The name of a column that is added after rows are cut, to keep their numbers in the file."""

PLUS_OR_MINUS = r"(?:±|\+/?-|\+or-|\\pm)"
_UNSIGNED = r"(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|inf)"
MEASUREMENT = re.compile(
    rf"(?P<limit>[<>≤≥≲≳]=?|[<>]or=)?[~≈]?\s*(?P<value>[-+]?{_UNSIGNED})\s*"
    rf"(?:{PLUS_OR_MINUS}\s*(?P<error>{_UNSIGNED})|\((?P<bracketed>\d*\.\d+)\)"
    rf"|(?:\^?\+(?P<up>{_UNSIGNED})\s*|[_/]?-(?P<down>{_UNSIGNED})\s*){{2}})?"
    r"\s*(?:[:*†]|\^[a-z*,]+)?",
    re.IGNORECASE,
)
"""A number as journals print it: it may be a limit, have an error, or carry a footnote's mark."""


def folded(text: str) -> str:
    """Return text in a form for comparing: lower case, normalised Unicode, and _ for spaces."""
    return "_".join(unicodedata.normalize("NFKC", text).casefold().split())


def spelling(name: str) -> str:
    """Return a name without its case, spacing or final stop, so that two spellings of it match."""
    return folded(name).rstrip(".")


def lookalikes(names: Iterable[str]) -> tuple[str, str] | None:
    """Return two different names that have one `spelling`, if there are any."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault(spelling(name), name), name) for name in sorted(set(names) - {""}))
    return next(((earlier, name) for earlier, name in pairs if earlier != name), None)


def split_suffix(name: str) -> tuple[str, str]:
    """Split "X(Mpc)" into "X" and "Mpc". The brackets of a ratio such as [Fe/H] hold no unit."""
    match = re.fullmatch(r"(.*[^\s_])\s*[(\[]([^()\[\]]*)[)\]]", name)
    return (match[1], match[2]) if match and "/H" not in match[2] else (name, "")


def letters(name: str) -> str:
    """Return a name without its unit, signs and capitals: "e_[Fe/H]" gives "efeh"."""
    return re.sub(r"[^a-z\d]", "", split_suffix(name)[0].lower())


def matches(names: Sequence[str], wanted: str) -> list[str]:
    """Return the names that match `wanted`: exactly if any do, or else apart from unit and case."""
    return (
        [name for name in names if name == wanted]
        or [name for name in names if split_suffix(name)[0] == wanted]
        or [name for name in names if folded(name) == folded(wanted)]
        or [name for name in names if folded(split_suffix(name)[0]) == folded(wanted)]
    )


def match_column(names: Sequence[str], wanted: str) -> str | None:
    """Return the one column that `wanted` names, in any letter case, with or without its unit."""
    found = matches(names, wanted)
    return found[0] if len(found) == 1 else None


def find_column(names: Sequence[str], wanted: str, file: object, hint: str = "") -> str:
    """Return the one column that `wanted` names, or raise an error if there is not just one."""
    found = matches(names, wanted)
    if not found:
        raise InputError(f"{file} has no column {wanted!r}. {hint or did_you_mean(wanted, names)}")
    if len(found) > 1:
        raise InputError(
            f"{file} has {len(found)} columns that {wanted!r} could mean: {', '.join(found)}. "
            "Spell it as the file does, or give each column its own name."
        )
    return found[0]


class Measurements(NamedTuple):
    values: np.ndarray
    """The numbers as float64. Blanks are NaN, and so are limits, which are not measurements."""
    errors: np.ndarray
    """The error written in each cell, or NaN. An upper and a lower error are averaged."""
    limits: np.ndarray
    """Whether each cell is an upper or lower limit."""


def plain_signs(text: str) -> str:
    """Replace the typographic minus signs and spaces of text that was pasted from a paper."""
    if text.isascii():
        return text
    text = re.sub("[\N{NO-BREAK SPACE}\N{THIN SPACE}]", " ", text)
    return re.sub(
        "[\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}](?=[.\\d])", "-", text
    )


def row_numbers(table: Table) -> np.ndarray:
    """Return each row's place in its file, from 1, not counting headers, notes and empty lines."""
    if ROW_NUMBER in table.colnames:
        return np.asarray(table[ROW_NUMBER])
    first = table.meta.get("first_row", 1)
    return np.arange(first, first + len(table))


def texts(table: Table, name: str) -> np.ndarray:
    """Return a column as text without padding, and "" where it is masked."""
    return as_text(table[find_column(table.colnames, name, table.meta.get("file"))])


def numbers(
    table: Table, name: str, among: np.ndarray | None = None, unit: str | None = None
) -> np.ndarray:
    """Return a column as floats, converted to `unit` if the column states its own.

    Text that is not a number is an error, but only in the rows that the mask `among` marks.
    """
    label = f"{table.meta.get('file')}, column {name!r}"
    column = table[find_column(table.colnames, name, table.meta.get("file"))]
    values = measurements(column, label, among, row_numbers(table)).values
    try:
        return values * column.unit.to(unit) if unit and column.unit else values
    except ValueError:
        raise InputError(
            f"{label} is in {column.unit}, which cannot be converted to {unit}. "
            "Name another column, or correct its unit."
        ) from None


def require(
    table: Table, column: str, good: np.ndarray, what: str, cure: str, values: Any = None
) -> None:
    """Raise an error for the first row that is not `good`, saying that its cell is not `what`.

    The message quotes the cell or, if they are given, that row's number in `values`.
    """
    if not good.all():
        row = np.argmin(good)
        cell = "a blank" if np.ma.is_masked(table[column][row]) else f"'{table[column][row]}'"
        raise InputError(
            f"{table.meta['file']}, column {column!r}, row {row_numbers(table)[row]}: "
            f"{cell if values is None else format(values[row], 'g')} is not {what}. {cure}."
        )


def measurements(
    cells: Any, label: str, among: np.ndarray | None = None, rows: np.ndarray | None = None
) -> Measurements:
    """Read any array, masked or not, as numbers.

    Other text is an error, but only in the rows that the mask `among` marks. The error names the
    array by its `label`, and the cell by its number in `rows`.
    """
    data = np.asarray(cells)
    if data.dtype.kind in "biuf":
        values = data.astype(np.float64)
        if data.dtype.kind == "f" and data.dtype.itemsize == 4:
            # A catalogue's 0.35 is 0.34999999 in float32, which would pass a cut "below 0.35".
            with np.errstate(invalid="ignore"):
                rounded = np.round(values, 5)
            np.copyto(values, rounded, where=rounded.astype(np.float32) == data)
        values[getattr(cells, "mask", False)] = np.nan
        errors, limits = np.broadcast_to(np.nan, data.shape), np.broadcast_to(False, data.shape)
        return Measurements(values, errors, limits)
    values = np.full(data.shape, np.nan)
    found = Measurements(values, values.copy(), np.zeros(data.shape, bool))
    for index, cell in enumerate(as_text(cells).ravel().tolist()):
        row = index * len(data) // data.size  # A row may hold several cells.
        if cell.lower() in BLANKS or (among is not None and not among[row]):
            continue
        match = MEASUREMENT.fullmatch(plain_signs(cell).lower().replace("d", "e"))  # Fortran's 1d3
        if not match or bool(match["up"]) != bool(match["down"]):
            cure = "Correct the cell or leave it blank."
            if re.fullmatch(r"[-+]?[\d.]*,[\d.,]+", cell):
                cure = "A comma could mark decimals or thousands: write points, and no commas."
            number = row + 1 if rows is None else rows[row]
            raise InputError(f"{label}, data row {number}: {cell[:60]!r} is not a number. {cure}")
        if match["limit"]:
            found.limits.flat[index] = True
            continue
        found.values.flat[index] = float(match["value"])
        if sides := [float(s) for s in match.group("error", "bracketed", "up", "down") if s]:
            found.errors.flat[index] = sum(sides) / len(sides)
    return found


def as_array(cells: Any) -> np.ndarray:
    """Return a list, a pandas series or any array as an array whose missing values are masked."""
    if hasattr(cells, "isna"):
        # NumPy would turn pandas's integers into floats if one of them were missing.
        filled = cells.fillna(0) if cells.dtype.kind in "iu" else cells
        return np.ma.masked_array(np.asarray(filled), np.asarray(cells.isna()))
    return np.ma.masked_array(np.asarray(cells), getattr(cells, "mask", False))


def as_text(cells: Any) -> np.ndarray:
    """Return any array as text without padding, with "" where it is masked."""
    data = np.asarray(cells)
    if data.dtype.kind == "O" and data.size and isinstance(data.flat[0], bytes):
        data = data.astype(bytes)
    try:
        text = data.astype(str)
    except UnicodeDecodeError:
        text = np.char.decode(data, "utf-8", "replace")
    return np.where(getattr(cells, "mask", False), "", np.char.strip(text))


def labels(cells: Any) -> np.ndarray:
    """Return any array as text, with "" for blanks. Whole numbers lose their decimals."""
    distinct, inverse = np.unique(as_text(cells), return_inverse=True)
    tidy = [re.sub(r"^(-?\d+)\.0*$", r"\1", text) for text in distinct.tolist()]
    return np.array(["" if text.lower() in BLANKS else text for text in tidy], str)[inverse]


def infer_type(cells: list[str]) -> np.ndarray:
    """Return a column of text as integers or floats if that loses nothing, with blanks masked."""
    blanks = {cell for cell in set(cells) if cell.lower() in BLANKS}
    filled = ["0" if cell in blanks else cell for cell in cells] if blanks else cells
    # Python would read the names 7_4 and 007 as numbers, and 64-bit IDs do not fit in floats.
    if "_" not in (joined := "\n".join(["", *filled, ""])) and not re.search(r"\n0\d+\n", joined):
        for dtype in (int, float):
            with suppress(ValueError, OverflowError):
                values = np.array(filled, dtype)
                if dtype is int or np.abs(values).max() < 2**53 or "e" in joined.lower():
                    return np.ma.masked_array(values, [cell in blanks for cell in cells])
    return np.array(cells, str)
