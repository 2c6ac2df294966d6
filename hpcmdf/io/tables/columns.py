"""Find a column by name, and take its cells as numbers or as text."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from astropy.table import Table

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?")
"""Cells whose formula failed. At the start of a line they are not comments."""

BLANKS = {
    "", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "...", "\N{HORIZONTAL ELLIPSIS}", "?",
    "na", "n/a", "<na>", "null", "none", "\\n", "\\nodata", "indef",
    *map(str.lower, SPREADSHEET_ERRORS),
}  # fmt: skip
"""How people and programs write a cell that has no value, in lower case."""

ROW_NUMBER = "row in file"
"""The column in which a table that was cut keeps each row's place in its file."""

_SUFFIX = re.compile(r"(.*[^\s_])\s*[(\[]([^()\[\]]*)[)\]]")
_TYPOGRAPHIC_MINUS = re.compile(
    "[\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}](?=[.\\d])"
)


def as_typed(text: str) -> str:
    """Text pasted from a paper or a web page has typographic minus signs and spaces."""
    if text.isascii():
        return text
    return _TYPOGRAPHIC_MINUS.sub("-", text.replace("\N{NO-BREAK SPACE}", " "))


def folded(text: str) -> str:
    """Text without what people do not tell apart: case, spacing, and how an accent is stored."""
    return "_".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_suffix(name: str) -> tuple[str, str]:
    """Part a name such as "X(Mpc)" or "FeH [dex]" from what is in its brackets."""
    match = _SUFFIX.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def _matches(names: Sequence[str], wanted: str) -> list[str]:
    """The names that are spelled most nearly as `wanted`."""
    loose = folded(wanted)
    return (
        [name for name in names if name == wanted]
        or [name for name in names if split_suffix(name)[0] == wanted]
        or [name for name in names if folded(name) == loose]
        or [name for name in names if folded(split_suffix(name)[0]) == loose]
    )


def match_column(names: Sequence[str], wanted: str) -> str | None:
    """The one column that `wanted` names, forgiving letter case and a unit in brackets."""
    found = _matches(names, wanted)
    return found[0] if len(found) == 1 else None


def find_column(names: Sequence[str], wanted: str, file: object, hint: str = "") -> str:
    """As `match_column`, but with an error if there is not just one."""
    found = _matches(names, wanted)
    if not found:
        raise InputError(f"{file} has no column {wanted!r}. {hint or did_you_mean(wanted, names)}")
    if len(found) > 1:
        raise InputError(
            f"{file} has {len(found)} columns that {wanted!r} could mean: {', '.join(found)}. "
            "Spell it as the file does, or give each column its own name."
        )
    return found[0]


def row_numbers(table: Table) -> np.ndarray:
    """Each row's place in its file, from 1, not counting headers and empty lines."""
    if ROW_NUMBER in table.colnames:
        return np.asarray(table[ROW_NUMBER])
    return table.meta.get("first_row", 1) + np.arange(len(table))


def texts(table: Table, name: str) -> np.ndarray:
    """A column as text without padding, and "" where it is masked."""
    return _as_text(table[find_column(table.colnames, name, _file_of(table))])


def numbers(
    table: Table, name: str, among: np.ndarray | None = None, unit: str | None = None
) -> np.ndarray:
    """A column as float64, with NaN for blanks.

    Text is an error, but only in the rows that the mask `among` marks. A column that states its
    unit is converted to `unit`.
    """
    file = _file_of(table)
    column = table[find_column(table.colnames, name, file)]
    values = floats(column, f"{file}, column {name!r}", among, row_numbers(table))
    if unit is None or not column.unit:
        return values
    try:
        return values * column.unit.to(unit)
    except ValueError:
        raise InputError(
            f"{file}, column {name!r} is in {column.unit}, which cannot be converted to {unit}. "
            "Name another column, or correct its unit."
        ) from None


def floats(
    cells: Any, label: str, among: np.ndarray | None = None, rows: np.ndarray | None = None
) -> np.ndarray:
    """Any array, masked or not, as float64 with NaN for blanks. `label` names it in an error."""
    data = np.asarray(cells)
    blank = np.broadcast_to(getattr(cells, "mask", False), data.shape)
    if data.dtype.kind in "biuf":
        values = data.astype(np.float64)
        if data.dtype.kind == "f" and data.dtype.itemsize == 4:
            _restore_decimals(values, data)
    else:
        values = _parse(_as_text(cells), label, among, rows)
    values[blank] = np.nan
    return values


def as_array(cells: Any) -> np.ndarray:
    """A list, a pandas series or any array, as an array that is masked where values are missing."""
    if hasattr(cells, "isna"):
        # NumPy would turn pandas's integers into floats if one of them were missing.
        missing = np.asarray(cells.isna())
        filled = cells.fillna(0) if cells.dtype.kind in "iu" else cells
        return np.ma.masked_array(np.asarray(filled), missing)
    return np.ma.masked_array(np.asarray(cells), getattr(cells, "mask", False))


def labels(cells: Any) -> np.ndarray:
    """Any array as text, with "" for blanks. A whole number has no decimals: 3.0 gives "3"."""
    distinct, inverse = np.unique(_as_text(cells), return_inverse=True)
    tidy = [
        "" if text.lower() in {"nan", *BLANKS} else re.sub(r"^(-?\d+)\.0*$", r"\1", text)
        for text in distinct.tolist()
    ]
    return np.array(tidy, str)[inverse]


def _restore_decimals(wide: np.ndarray, narrow: np.ndarray) -> None:
    # A catalogue's 0.35 is 0.34999999 in float32, which would pass a cut "below 0.35".
    with np.errstate(invalid="ignore"):
        rounded = np.round(wide, 5)
    np.copyto(wide, rounded, where=rounded.astype(np.float32) == narrow)


def _as_text(cells: Any) -> np.ndarray:
    data = np.asarray(cells)
    if data.dtype.kind == "O" and data.size and isinstance(data.flat[0], bytes):
        data = data.astype(bytes)
    try:
        text = data.astype(str)
    except UnicodeDecodeError:
        text = np.char.decode(data, "utf-8", "replace")
    return np.where(getattr(cells, "mask", False), "", np.char.strip(text))


def _parse(
    text: np.ndarray, label: str, among: np.ndarray | None, rows: np.ndarray | None
) -> np.ndarray:
    values = np.full(text.size, np.nan)
    for index, cell in enumerate(text.ravel().tolist()):
        try:
            values[index] = float(as_typed(cell).replace("D", "E"))  # Fortran writes 1.5D+00.
        except ValueError:
            row = index * len(text) // text.size
            if cell.lower() in BLANKS or (among is not None and not among[row]):
                continue
            cure = (
                "A comma could mark decimals or thousands: write decimal points, and no commas."
                if re.fullmatch(r"[-+]?[\d.]*,[\d.,]+", cell)
                else "Correct the cell or leave it blank."
            )
            number = row + 1 if rows is None else rows[row]
            raise InputError(
                f"{label}, data row {number}: {cell[:60]!r} is not a number. {cure}"
            ) from None
    return values.reshape(text.shape)


def _file_of(table: Table) -> str:
    return table.meta.get("file", "The table")
