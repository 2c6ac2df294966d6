"""Works out the separator and the header of a text table, for `delimited` to read its rows by.

Each separator is tried in turn on the file's top lines. The first is taken for which some line
above the rows has a name for each of their cells. That line is the header.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import mode
from typing import Any

from hpcmdf.io.tables.cells import BLANKS, FAILED_FORMULAS, MEASUREMENT, PLUS_OR_MINUS, matches

SEPARATORS = ("\t\t", "\t", ";", "|", ",", " ")
"""In the order of trial. Two tabs stand for any run of tabs, and a space for any white space."""

COMMENT = re.compile(rf" *(?!{'|'.join(map(re.escape, FAILED_FORMULAS))})#")
EMPTY = re.compile(r'[ \t,;|"]*|```.*')
RULER = re.compile(r'[-=+_:|,;"\s]*(---|===|___|:--|--:)[-=+_:|,;"\s]*')  # A line of dashes.
NOTE = re.compile(r'[\s"]*(\^\w\s|(notes?|references?|refs?)(\s*[.:\N{EM DASH}](?!\d)|\W*$))', re.I)
_ZERO_PADDED = re.compile(r"0\d+")


@dataclass(frozen=True)
class Layout:
    """How a text table's lines are split into cells, and what its header says."""

    separator: str
    names: Sequence[str] = ()
    start: int = 0
    """How many lines come before the rows."""
    numeric: Sequence[int] = ()
    """The columns that mostly hold numbers."""
    text: Sequence[int] = ()
    """The columns that stay text even where their cells look like numbers, as 007 does."""
    spans: Sequence[tuple[int, int | None]] = ()
    """In a table of fixed width, where each column starts and ends."""
    decimal_comma: bool = False
    units: Sequence[str] = ()
    hint: str = ""
    """If no header was found, this tells the user why, and what the columns are called."""
    declared: bool = False
    """Whether the file states its own layout, as ECSV does. It then has no headings or notes."""

    def split(self, line: str) -> list[str]:
        if self.spans:
            return [line[start:end].strip() for start, end in self.spans]
        if self.separator == " ":
            line = re.sub(rf" +({PLUS_OR_MINUS}) +", r"\1", line.replace("\t", " ").strip())
        elif self.separator == "\t\t":
            line = re.sub("\t+", "\t", line.strip())
        cells = next(csv.reader([line], delimiter=self.separator[0], skipinitialspace=True), [])
        return [cell.strip() for cell in cells]

    def count(self, cells: Sequence[str]) -> tuple[int, int]:
        """Count the numbers, and the words, that a line has in the numeric columns."""
        return _count([cells[column] for column in self.numeric if column < len(cells)])


@lru_cache(2**12)
def is_number(cell: str) -> bool:
    return bool(MEASUREMENT.fullmatch(re.sub(r"(?<=\d),(?=\d)", "", cell)))


def is_row(line: str) -> bool:
    return not (COMMENT.match(line) or EMPTY.fullmatch(line))


def find_layout(lines: Sequence[str], wanted: Sequence[str]) -> Layout:
    """Find the layout from a table's top lines. A line with the `wanted` names is preferred."""
    candidates = [Layout(sep) for sep in SEPARATORS if sep == " " or sep in "\n".join(lines)]
    trials = [_Trial(lines, layout) for layout in [*_fixed_width(lines), *candidates]]
    trials = [trial for trial in trials if trial.width > 1 or trial.layout.separator == " "]
    trials = [trial for trial in trials if trial.layout.numeric] or trials
    # Each pair is a way to split the rows and a way to split the header, from the most likely on.
    pairs = [
        *((trial, trial.layout) for trial in trials if trial.is_even),
        *((trial, trial.layout) for trial in trials if trial.layout.separator != "\t\t"),
        # A header may have another separator than its rows, if its names hold spaces.
        *((trial, layout) for trial in trials if trial.is_even for layout in candidates),
    ]
    for trial, header_layout in pairs:
        if layout := trial.with_header(header_layout, wanted):
            return layout
    return max(trials, key=lambda trial: len(trial.layout.numeric)).without_header()


def _fixed_width(lines: Sequence[str]) -> list[Layout]:
    """Return the layout that a row of dashes under the names marks out, in a list of one or none.

    The dashes count only if no cell crosses the gaps between them.
    """
    for index, line in enumerate(lines):
        if index and re.fullmatch(r" *[-=]+( +[-=]+)+ *", line) and RULER.fullmatch(line):
            starts = [0, *(dashes.start() for dashes in re.finditer("(?<=[-=]) +", line))]
            rows = [row for row in lines[index - 1 : index + 9] if not NOTE.match(row)]
            if "\t" not in "".join(rows) and not any(
                row[at : at + 1].strip() for row in rows for at in starts[1:]
            ):
                return [Layout("\0", spans=list(zip(starts, [*starts[1:], None], strict=True)))]
    return []


def _count(cells: Sequence[str]) -> tuple[int, int]:
    """Return how many cells are numbers and how many are words. Blanks are neither."""
    filled = [is_number(cell) for cell in cells if cell.lower() not in BLANKS]
    return sum(filled), len(filled) - sum(filled)


class _Trial:
    """The top lines of a table, split into cells by one candidate layout.

    `rows` are the lines that hold a number, by their index. `width` is the commonest number of
    cells in a row, and `filled` is the same without empty cells at the end. `first` and `second`
    index the first two lines of data, and `is_even` says if all rows from `first` on are full.
    """

    def __init__(self, lines: Sequence[str], layout: Layout) -> None:
        self.lines = lines
        split = {i: layout.split(line) for i, line in enumerate(lines) if is_row(line)}
        rows = {i: row for i, row in split.items() if not NOTE.match(lines[i])}
        self.rows = {i: row for i, row in rows.items() if any(map(is_number, row))} or split
        self.width = mode(len(row) for row in reversed(self.rows.values()))  # Ties go to the last.
        full = {i: row for i, row in self.rows.items() if len(row) == self.width}
        columns = list(zip(*full.values(), strict=True))
        counts = enumerate(map(_count, columns))
        numeric = [n for n, (numbers, words) in counts if numbers and numbers >= words]
        text = [n for n, cells in enumerate(columns) if any(map(_ZERO_PADDED.fullmatch, cells))]
        layout = replace(layout, numeric=numeric, text=text)
        data = [i for i, row in full.items() if layout.count(row)[0] > layout.count(row)[1]]
        self.first = data[0] if data else min(split) + 1
        self.second = data[1] if len(data) > 1 else self.first
        body = [row for i, row in self.rows.items() if i >= self.first]
        self.is_even = all(len(row) == self.width for row in body)
        self.filled = mode([len(_trimmed(row)) for row in body] or [self.width])
        printed = "\n".join(cell for row in body for cell in row if is_number(cell))
        # In 1,250 the comma could mark thousands, so other numbers must show that it does not.
        commas = re.search(r"(?m),(?!\d{3}\b)|\b0,|\d{4},", printed) and "." not in printed
        self.layout = replace(layout, decimal_comma=bool(commas))

    def _header_line(self, header_layout: Layout, wanted: Sequence[str]) -> tuple[int, Any] | None:
        """Return the index and cells of the line that is most like a header, if any could be."""
        found, separator = {}, self.layout.separator
        for index, line in enumerate(self.lines[: max(self.first + 1, self.second)]):
            # Spaces replace a comment's #, so that columns of fixed width keep their places.
            cells = header_layout.split(re.sub(r"^ *#+", lambda mark: " " * len(mark[0]), line))
            numbers, words = self.layout.count(cells) if self.layout.numeric else _count(cells)
            if separator in (" ", "\t\t") or header_layout.separator != separator:
                fits = len(_trimmed(cells)) == self.width
            else:  # Rows may be short, and a separator at the end of a line is forgiven.
                fits = len(_trimmed(cells)) >= self.filled or len(cells) == self.width
            if fits and words and not RULER.fullmatch(line):
                named = sum(bool(matches(cells, name)) for name in wanted)
                is_units = index - 1 in found and self._are_units(cells)
                if named or (index < self.first and words >= numbers and not is_units):
                    numbered = cells[0].endswith("(0)")  # Halo finders write "x(17)".
                    rank = named, not COMMENT.match(line), numbered, words  # The highest wins.
                    found[index] = rank, index, cells
        return max(found.values())[1:] if found else None

    def with_header(self, header_layout: Layout, wanted: Sequence[str]) -> Layout | None:
        """Return the whole layout if a top line, split by `header_layout`, names the columns."""
        if not (header := self._header_line(header_layout, wanted)):
            return None
        index, cells = header
        used = "\n".join(self.lines[i].strip() for i in (index, *self.rows))
        if header_layout.separator == "\t\t" and "\t\t" not in used:
            return None
        cells = [*cells, *[""] * self.width][: max(len(_trimmed(cells)), self.width)]
        names = [re.sub(rf"\({n}\)$", "", name) or f"col{n + 1}" for n, name in enumerate(cells)]
        start, units = index + 1, list[str]()
        for line in self.lines[start : self.first]:
            cells = self.layout.split(line.lstrip("#"))
            if self._are_units(cells):
                units = cells if not units and len(cells) >= self.filled else units
            elif is_row(line) and not RULER.fullmatch(line):
                break
            start += 1
        return replace(self.layout, names=names, start=start, units=units)

    def without_header(self) -> Layout:
        """Return a layout whose columns are called col1, col2 and so on."""
        start = min(
            i for i, row in self.rows.items() if i >= self.first or _count(row)[0] >= _count(row)[1]
        )
        cause = "It has no header"
        if above := [index for index in range(start) if self.lines[index].strip("# \t")]:
            count = len(self.layout.split(self.lines[above[-1]].lstrip("# ")))
            cause = f"Line {above[-1] + 1} has {count} names, but the rows have {self.width} cells"
        hint = (
            f"{cause}, so its columns are called col1 to col{self.width}. "
            "Use those, mend the header, or list every column's name under `names`."
        )
        names = [f"col{number + 1}" for number in range(self.width)]
        return replace(self.layout, names=names, start=start, hint=hint)

    def _are_units(self, cells: Sequence[str]) -> bool:
        """Return whether most of a line's filled cells in the numeric columns are units."""
        numeric = [cells[n] for n in self.layout.numeric if n < len(cells)]
        filled = [cell for cell in numeric if cell.lower() not in BLANKS]
        return 2 * sum(map(_is_unit, filled)) > len(filled)


def _is_unit(cell: str) -> bool:
    from astropy.units import Unit, UnrecognizedUnit

    if re.fullmatch(r"[(\[](?!.*/H).*[)\]]|degrees|sun|solar", cell, re.IGNORECASE):
        return True
    return not (is_number(cell) or isinstance(Unit(cell, parse_strict="silent"), UnrecognizedUnit))


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    """Return the cells without the empty ones at the end."""
    return cells[: max((number + 1 for number, cell in enumerate(cells) if cell), default=0)]
