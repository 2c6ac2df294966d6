"""Text tables with separators (CSV, TSV, ECSV, spaces), a block of lines at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables.columns import as_typed
from hpcmdf.io.tables.layout import COMMENT, EMPTY_ROW, Layout, find_layout, is_row, split
from hpcmdf.io.tables.source import Chunk, Source, numbered_names, open_text, units_in_header

BLOCK_CHARACTERS = 8 * 2**20
MAX_LINE = 2**20
MAX_HEADER_LINES = 50_000
MAX_LINES_IN_CELL = 100
SAMPLE_ROWS = 200

_SKIPPED_LINE = re.compile(rf"\n(?:{EMPTY_ROW}|{COMMENT})(?=\n)")
_SUMMARY_ROW = re.compile(
    rf"\n{EMPTY_ROW}((grand |sub)?totals?|sum|mean|average|median):?[ \t,;|\"].*", re.IGNORECASE
)
_COMMON_BLANKS = ("", "null", "NULL", "NA", "--")


def open_delimited(path: Path, names: Sequence[str] | None) -> Source:
    lines = _top_lines(path)
    layout = find_layout(lines)
    if names is not None and len(names) == len(layout.names):
        layout = replace(layout, names=names, hint="")
    units = dict(zip(layout.names, layout.units, strict=False))
    if lines[0].startswith("# %ECSV"):
        units = units_in_header([line[2:] for line in lines[1:] if line.startswith("# ")])

    def chunks(columns: Sequence[str]) -> Iterator[Chunk]:
        with open_text(path) as file:
            next(islice(file, layout.start, layout.start), None)
            while block := _next_block(file):
                block = _tidy(block, layout)
                if summary := _SUMMARY_ROW.search(block[-4096:]):
                    raise InputError(
                        f"{path} has a row that sums up the others: {summary[0].strip()[:80]!r}. "
                        "Delete it, or start it with #."
                    )
                if block.strip():
                    yield _parse(path, block, layout, columns)

    return Source(layout.names, chunks, units, layout.hint)


def leading_comments(path: Path) -> list[str]:
    """The comment lines above the first row, without their "#"."""
    above = takewhile(lambda line: not is_row(line), _top_lines(path))
    return [line.strip("# \t") for line in above if line.strip("# \t")]


def _top_lines(path: Path) -> list[str]:
    lines, rows = [], 0
    with open_text(path) as file:
        for line in islice(iter(lambda: file.readline(MAX_LINE), ""), MAX_HEADER_LINES):
            if len(line) == MAX_LINE:
                raise InputError(f"{path} has a line of over a million characters: is it a table?")
            lines.append(line.rstrip("\n"))
            rows += is_row(lines[-1])
            if rows == SAMPLE_ROWS:
                break
    if not rows:
        raise InputError(f"{path} has no rows.")
    return lines


def _next_block(file: IO[str]) -> str:
    """Whole rows, although a quoted cell may run over several lines."""
    parts = [file.read(BLOCK_CHARACTERS), file.readline(MAX_LINE)]
    quotes = sum(part.count('"') for part in parts)
    while quotes % 2 and len(parts) < MAX_LINES_IN_CELL:
        parts.append(file.readline(MAX_LINE))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _tidy(block: str, layout: Layout) -> str:
    """The block's rows, each after a line end, with decimal points."""
    block = _SKIPPED_LINE.sub("", f"\n{as_typed(block)}\n")
    if layout.decimal_comma and layout.separator == ",":
        block = re.sub(r'"([-+]?\d*),(\d[-+\deE]*)"', r"\1.\2", block)
    elif layout.decimal_comma:
        block = re.sub(r",(?=\d)", ".", block)
    return block.replace("\t", " ") if layout.separator == " " else block


def _parse(path: Path, block: str, layout: Layout, columns: Sequence[str]) -> Chunk:
    from astropy.io import ascii as astropy_ascii

    # The file's own names may be repeated or hard to quote, so astropy is given plain ones.
    plain = numbered_names(len(layout.names))
    wanted = {name: plain[layout.names.index(name)] for name in columns}
    # Astropy's compiled reader takes only ASCII, so other letters pass through it escaped.
    escaped = not block.isascii()
    if escaped:
        block = block.replace("\\", "\\\\").encode("ascii", "backslashreplace").decode()
    # Each blank that is listed slows the reading of every cell. One letter is quick to look for.
    blanks = [blank for blank in _COMMON_BLANKS if blank[:1] in block and blank in block]
    try:
        table = astropy_ascii.read(
            layout.separator.join(plain) + block,
            format="tab" if layout.separator == "\t" else "basic",
            delimiter=layout.separator,
            guess=False,
            comment=None,
            include_names=list(wanted.values()),
            fill_values=[(blank, "0") for blank in blanks],
        )
    except astropy_ascii.InconsistentTableError:
        raise _uneven_row(path, layout) from None
    if block.count('"') % 2 and len(table) < block.count("\n") - 1:
        raise _uneven_row(path, layout)
    return {
        name: _unescape(table[alias]) if escaped else table[alias] for name, alias in wanted.items()
    }


def _unescape(column: Any) -> np.ndarray:
    if column.dtype.kind != "U":
        return column
    text = np.char.decode(np.asarray(column).astype(bytes), "unicode_escape")
    return np.ma.masked_array(text, np.ma.getmask(column))


def _uneven_row(path: Path, layout: Layout) -> InputError:
    with open_text(path) as file:
        for number, line in enumerate(islice(file, layout.start, None), layout.start + 1):
            line = line.rstrip("\n")
            if is_row(line) and (count := len(split(line, layout.separator))) != len(layout.names):
                return InputError(
                    f"{path}, line {number} has {count} cells, but the table has "
                    f"{len(layout.names)} columns: {line[:80]!r}. Complete the row, put quotes "
                    "round text that holds the separator, or start a line of notes with #."
                )
    return InputError(f"{path} has a quotation mark that is never closed.")
