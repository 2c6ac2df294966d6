"""Find the separator, the header and the first row in the top lines of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from hpcmdf.io.tables.columns import BLANKS, SPREADSHEET_ERRORS, as_typed
from hpcmdf.io.tables.source import numbered_names

SEPARATORS = ("\t", ";", "|", ",", " ")
"""In order of trust: a comma may be a decimal mark, and a space may be part of a name."""

EMPTY_ROW = r'[ \t,;|"]*'
COMMENT = rf" *(?!{'|'.join(map(re.escape, SPREADSHEET_ERRORS))})#.*"

_NUMBER = re.compile(r"[-+]?((\d+([.,]\d{3})*([.,]\d*)?|[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.I)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"[-+]?[\d,]*\.\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_RULER = re.compile(r"[-=+_:|,;\s]*(---|===|___|:--|--:)[-=+_:|,;\s]*")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: Sequence[str]
    start: int
    """How many lines come before the rows."""
    decimal_comma: bool
    units: Sequence[str] = ()
    """From a line of units under the header."""
    hint: str = ""


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_row(line: str) -> bool:
    """Whether a line is neither empty nor a comment."""
    return not (_is_comment(line) or re.fullmatch(EMPTY_ROW, line))


def find_layout(lines: Sequence[str]) -> Layout:
    """The layout of a table that starts with these lines, of which some must be rows."""
    lines = [as_typed(line) for line in lines]
    readings = [_Reading(lines, separator) for separator in SEPARATORS]
    readings = [reading for reading in readings if reading.width > 1 or reading.separator == " "]
    readings = [reading for reading in readings if reading.numeric] or readings
    if readings[0].separator == "\t" and readings[0].uneven and not readings[-1].uneven:
        readings.reverse()  # The tabs only line the columns up.
    for reading in readings:
        if layout := reading.with_header(reading.separator):
            return layout
    for reading in readings:
        # Some headers part their names otherwise than the rows, because the names hold spaces.
        for separator in SEPARATORS:
            if layout := reading.with_header(separator):
                return layout
    return max(readings, key=lambda reading: len(reading.numeric)).without_header()


class _Reading:
    """The lines, as one separator would part them."""

    def __init__(self, lines: Sequence[str], separator: str) -> None:
        self.lines = lines
        self.separator = separator
        rows = {index: split(line, separator) for index, line in enumerate(lines) if is_row(line)}
        lower_half = list(rows.values())[len(rows) // 2 :]
        self.width = Counter(map(len, lower_half)).most_common(1)[0][0]
        self.rows = {index: row for index, row in rows.items() if len(row) == self.width}
        body = [row for row in lower_half if len(row) == self.width]
        shares = [_share_of_numbers(cells) for cells in zip(*body, strict=True)]
        self.numeric = [column for column, share in enumerate(shares) if share >= 0.5]
        self.first_row = next(
            (
                index
                for index, row in self.rows.items()
                if _share_of_numbers([row[column] for column in self.numeric]) > 0.5
            ),
            min(self.rows) + 1,
        )
        self.uneven = [
            i for i, row in rows.items() if i not in self.rows and _share_of_numbers(row) > 0.5
        ]
        self.ends_with_separator = not any(row[-1] for row in body)

    def with_header(self, separator: str) -> Layout | None:
        """The layout, if a line above the rows names each column when parted by `separator`."""
        headers = {
            index: cells
            for index, line in enumerate(self.lines[: self.first_row])
            if self._could_be_header(cells := self._names(line, separator))
            and not _RULER.fullmatch(line)
        }
        if not headers:
            return None
        index = max(
            (i for i in headers if i - 1 not in headers or not self._are_units(headers[i])),
            key=lambda i: (not _is_comment(self.lines[i]), headers[i][0].endswith("(0)"), i),
        )
        start, units = index + 1, []
        if start < self.first_row and start in self.rows and self._are_units(self.rows[start]):
            start, units = start + 1, self.rows[start]
        while start < self.first_row and _RULER.fullmatch(self.lines[start]):
            start += 1
        names = [
            re.sub(rf"\({column}\)$", "", name) or f"col{column + 1}"  # Rockstar writes "x(17)".
            for column, name in enumerate(headers[index])
        ]
        return Layout(self.separator, names, start, self._has_decimal_commas(), units)

    def without_header(self) -> Layout:
        names = numbered_names(self.width)
        layout = Layout(
            self.separator, names, min([*self.rows, *self.uneven]), self._has_decimal_commas()
        )
        above = [index for index in range(layout.start) if self.lines[index].strip("# \t")]
        cause = "It has no header"
        if above:
            count = len(split(self.lines[above[-1]].lstrip("# "), self.separator))
            cause = f"Line {above[-1] + 1} has {count} names, but the rows have {self.width} cells"
        return replace(
            layout,
            hint=f"{cause}, so its columns are called col1 to col{self.width}. "
            "Use those, mend the header, or list every column's name under `names`.",
        )

    def _names(self, line: str, separator: str) -> list[str]:
        """A separator at the end of only the header, or of only the rows, is forgiven."""
        cells = split(line.lstrip(" ").lstrip("#"), separator)
        if len(cells) == self.width - 1 and self.ends_with_separator:
            return [*cells, ""]
        return cells[: self.width] if not any(cells[self.width :]) else cells

    def _could_be_header(self, cells: Sequence[str]) -> bool:
        if len(cells) != self.width:
            return False
        over_numbers = [cells[column] for column in self.numeric] or cells
        named = [cell for cell in over_numbers if cell.lower() not in BLANKS]
        return 2 * len(named) >= len(over_numbers) and not any(map(_NUMBER.fullmatch, named))

    def _are_units(self, cells: Sequence[str]) -> bool:
        filled = [cells[column] for column in self.numeric if cells[column].lower() not in BLANKS]
        return 2 * sum(map(_is_unit, filled)) > len(filled)

    def _has_decimal_commas(self) -> bool:
        cells = [cell for i, row in self.rows.items() if i >= self.first_row for cell in row]
        return any(
            _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells
        ) and not any(map(_DECIMAL_POINT.fullmatch, cells))


def _is_comment(line: str) -> bool:
    return bool(re.match(COMMENT, line))


def _share_of_numbers(cells: Sequence[str]) -> float:
    filled = [cell for cell in cells if cell.lower() not in BLANKS]
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) / max(len(filled), 1)


@lru_cache  # Astropy takes 20 ms to find that a word is not a unit.
def _is_unit(cell: str) -> bool:
    from astropy.units import Unit, UnrecognizedUnit

    if re.fullmatch(r"[(\[].*[)\]]", cell):
        return "/H" not in cell
    return not _NUMBER.fullmatch(cell) and not isinstance(
        Unit(cell, parse_strict="silent"), UnrecognizedUnit
    )
