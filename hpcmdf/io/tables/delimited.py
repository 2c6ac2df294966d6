"""Reads a text table, such as CSV or ECSV, a block of lines at a time.

`layout` first finds its separator and header. Plain blocks then go to NumPy's fast reader, and
blocks with headings, notes or short rows are read line by line.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables.cells import BLANKS, infer_type, plain_signs
from hpcmdf.io.tables.layout import NOTE, RULER, Layout, find_layout, is_number, is_row
from hpcmdf.io.tables.source import Chunk, Source, astropy_header

BLOCK_CHARACTERS = 4 * 2**20
MAX_LINE = 2**20
MAX_HEADER_LINES = 50_000
MAX_LINES_IN_CELL = 100
SAMPLE_ROWS = 60
"""The layout is worked out from this many rows at the top of the file."""

SECTION = "section"
"""The name of a column that is added if headings divide the rows. It holds each row's heading."""

_SUMMARY = re.compile(r'[ \t,;|"]*((grand |sub)?totals?|sum|mean|average|median):?[ \t,;|"]', re.I)
_FOOTER = re.compile(f"{NOTE.pattern}|{_SUMMARY.pattern}", re.I)
_TWO_TABLES = "starts the second of two tables. Save each in its own file, or join them"
_MAY_NOT_BE_ROW = ' \t,;|"#`'
"""A line that starts with one of these characters may be a comment or empty, and not a row."""


def open_delimited(path: Path, reopen: Callable[[], IO[str]], wanted: Sequence[str]) -> Source:
    """Open the table in the text that `reopen` returns, which is all or a part of the file."""
    lines = top_lines(path, reopen)
    layout = _ecsv_layout(lines) if lines[0].startswith("# %ECSV") else find_layout(lines, wanted)
    first = next((layout.split(line) for line in lines[layout.start :] if is_row(line)), [])
    has_sections = _is_heading(first, layout) and SECTION not in layout.names
    names = [*layout.names, SECTION] if has_sections else layout.names

    def chunks(indices: Sequence[int]) -> Iterator[Chunk[int]]:
        reader = _BlockReader(path, layout, indices)
        with reopen() as file:
            for _ in range(layout.start):
                file.readline()
            while block := plain_signs(_next_block(file)):
                yield dict(zip(indices, reader.read(block), strict=True))

    return Source(names, chunks, dict(enumerate(layout.units)), hint=layout.hint)


def top_lines(path: Path, reopen: Callable[[], IO[str]]) -> list[str]:
    """Return the file's first lines, up to its `SAMPLE_ROWS`th row."""
    lines, rows = list[str](), 0
    with reopen() as file:
        for line in islice(iter(lambda: file.readline(MAX_LINE), ""), MAX_HEADER_LINES):
            if len(line) == MAX_LINE:
                raise InputError(f"{path} has a line of over a million characters: is it a table?")
            lines.append(plain_signs(line.rstrip("\n")))
            if (rows := rows + is_row(lines[-1])) == SAMPLE_ROWS:
                break
    if not rows:
        raise InputError(f"{path} has no rows.")
    return lines


def _ecsv_layout(lines: Sequence[str]) -> Layout:
    """Return the layout that an ECSV header declares: the separator, names, types and units."""
    start = next(index for index, line in enumerate(lines) if is_row(line))
    header, units = astropy_header([line[2:] for line in lines[1:start] if line.startswith("# ")])
    text = [n for n, column in enumerate(header["datatype"]) if column["datatype"] == "string"]
    separator, names = header.get("delimiter", " "), list(units)
    return Layout(separator, names, start + 1, text=text, units=list(units.values()), declared=True)


def _next_block(file: IO[str]) -> str:
    """Read whole rows, although a quoted cell may run over several lines."""
    parts = [file.read(BLOCK_CHARACTERS), file.readline(MAX_LINE)]
    quotes = sum(part.count('"') for part in parts)
    while quotes % 2 and len(parts) < MAX_LINES_IN_CELL:
        parts.append(file.readline(MAX_LINE))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _is_heading(cells: Sequence[str], layout: Layout) -> bool:
    """Return whether a row is a section's heading, with text in its first cell and no other."""
    alone = len(layout.names) > 1 and any(cells[:1]) and not any(cells[1:])
    return alone and not layout.declared and not is_number(cells[0])


def _dtype_like(cells: np.ndarray) -> Any:
    """Return the dtype with which to load such cells. Text and blanks need `object`."""
    return object if cells.dtype.kind == "U" or np.ma.is_masked(cells) else cells.dtype


def _float_or_nan(cell: str) -> float:
    return np.nan if cell in BLANKS else float(cell)


class _BlockReader:
    """Reads the columns with these `indices` from one table, block after block.

    The index just past the last column, which is `width`, stands for `SECTION`.
    """

    def __init__(self, path: Path, layout: Layout, indices: Sequence[int]) -> None:
        self.path, self.layout, self.indices, self.width = path, layout, indices, len(layout.names)
        self.lines_read = layout.start
        self.section = ""  # The last heading.
        self.notes = ""  # The first line of the notes under the table, once it has been met.
        self.after_gap = False  # Has a blank line, comment or ruler come since the last number?
        self.floats_with_blanks: set[int] = set()

    def read(self, block: str) -> list[np.ndarray]:
        columns = self._read_plain(block) or self._read_by_line(block)
        self.lines_read += block.count("\n")
        return columns

    def _read_plain(self, block: str) -> list[np.ndarray] | None:
        """Read a block of full rows with NumPy's compiled reader. Give up on any other block."""
        layout, separator, name = self.layout, self.layout.separator, self.layout.names[0]
        wants_section = self.width in self.indices
        if self.notes or layout.spans or separator == "\t\t" or wants_section:
            return None
        header_again = name in block and re.search(rf'(?m)^[#" ]*{re.escape(name)}\b', block)
        words_after_gap = "\n\n" in block and re.search(r"\n\n[^\d\n]+\n", block)
        padded_quotes = '"' in block and separator != " " and f'{separator} "' in block
        has_footer = any(map(_FOOTER.match, block[-2000:].split("\n")))
        if header_again or words_after_gap or padded_quotes or has_footer:
            return None
        if layout.decimal_comma and separator != ",":
            block = re.sub(r",(?=\d)", ".", block)
        # Most lines show by their first character that they are rows.
        lines = [
            line for line in block.split("\n") if line[:1] not in _MAY_NOT_BE_ROW or is_row(line)
        ]
        if not lines or len(first := layout.split(lines[0])) != self.width:
            return None
        # Try the types of the first row's cells. If a later row does not fit, read all as text.
        expected = {n: _dtype_like(self._column([first[n]], n)) for n in self.indices}
        rows = self._load(lines, expected | dict.fromkeys(self.floats_with_blanks, float))
        if rows is None:
            rows = self._load(lines, dict.fromkeys(self.indices, object))
        if rows is None or len(rows) != len(lines):
            return None
        columns = []
        for index in self.indices:
            column = rows[str(index)]
            if column.dtype == object:
                column = self._column(list(map(str.strip, column)), index)
                if column.dtype == float and np.ma.is_masked(column):
                    self.floats_with_blanks.add(index)
            columns.append(column)
        return columns

    def _load(self, lines: list[str], dtypes: dict[int, Any]) -> np.ndarray | None:
        """Parse the lines, or return None. A column not in `dtypes` is cut to one character."""
        converters: Any = {n: _float_or_nan for n in self.floats_with_blanks if dtypes[n] is float}
        with suppress(ValueError):
            return np.loadtxt(
                lines,
                [(str(index), dtypes.get(index, "U1")) for index in range(self.width)],
                converters=converters,
                delimiter=self.layout.separator.strip(" ") or None,
                quotechar='"',
                comments=None,
                ndmin=1,
            )
        return None

    def _read_by_line(self, block: str) -> list[np.ndarray]:
        """Read a block that may hold headings, short rows and notes."""
        rows, lines = [], enumerate(io.StringIO(block), self.lines_read + 1)
        for number, line in lines:
            while line.count('"') % 2 and is_row(line) and self._ends_in_quotes(line.rstrip()):
                if not (following := next(lines, (0, ""))[1]):
                    raise self._error(number, line, "has a quotation mark that is never closed")
                line += following
            if cells := self._cells(number, line):
                rows.append([*cells[: self.width], *[""] * (self.width - len(cells)), self.section])
        return [self._column([row[index] for row in rows], index) for index in self.indices]

    def _ends_in_quotes(self, line: str) -> bool:
        """Return whether the line ends inside a quoted cell, where a separator adds no cell."""
        split, longer = self.layout.split, f"{line}{self.layout.separator}."
        return not self.layout.spans and len(split(longer)) == len(split(line))

    def _column(self, cells: list[str], index: int) -> np.ndarray:
        if self.layout.decimal_comma:
            cells = [cell.replace(",", ".") if is_number(cell) else cell for cell in cells]
        return np.array(cells, str) if index in self.layout.text else infer_type(cells)

    def _cells(self, number: int, line: str) -> list[str] | None:
        """Return a line's cells, or None for a comment or note. Refuse one that does not fit."""
        layout, text = self.layout, line.removesuffix("\n")
        cells = layout.split(text if is_row(text) else text.lstrip("# "))
        is_full = len(cells) == self.width
        if not is_row(text) or RULER.fullmatch(text):
            if is_full and cells[0] == layout.names[0] and cells != layout.names:
                raise self._error(number, line, _TWO_TABLES)
            self.after_gap = True
            return None
        if layout.declared and is_full:
            return cells
        n_numbers, n_words = layout.count(cells)
        has_number = n_numbers or any(map(is_number, cells))
        self.after_gap &= not has_number
        is_note, only_words = NOTE.match(line), n_words and not has_number
        # A second header has new names after a gap, or repeats a name of the first.
        new_names = self.after_gap and is_full and n_words == len(layout.numeric) and not self.notes
        if only_words and not is_note and (new_names or set(cells) & set(layout.names)):
            raise self._error(number, line, _TWO_TABLES)
        if n_numbers and _SUMMARY.match(line):
            raise self._error(number, line, "sums up the others. Delete it, or start it with #")
        is_sentence = len(cells[0].split()) > 2 and not (is_full and has_number)
        if self.notes and n_numbers > n_words and not is_sentence:
            raise self._error(number, line, f"follows {self.notes[:40]!r}, and {_TWO_TABLES}")
        if _is_heading(cells, layout) and not (self.notes or is_note):
            self.section = cells[0]
            if is_sentence:
                return None
        elif self.notes or is_note or (only_words and not is_full):
            self.notes = self.notes or text.strip()
            return None
        # A short row is taken to lack its last cells. That is unsafe if white space separates the
        # cells, since any of them could be the missing one, or if the file ends in mid-row.
        is_cut_off = not line.endswith("\n") and has_number and "\t" not in line
        may_be_short = layout.separator not in (" ", "\t\t") and not is_cut_off
        if any(cells[self.width :]) or (len(cells) < self.width and not may_be_short):
            problem = f"has {len(cells)} cells, but the table has {self.width} columns"
            cure = "Complete the row, quote text that holds the separator, or start a note with #"
            raise self._error(number, line, f"{problem}. {cure}")
        return cells

    def _error(self, number: int, line: str, problem: str) -> InputError:
        return InputError(f"{self.path}, line {number} {problem}. It reads {line.strip()[:80]!r}.")
