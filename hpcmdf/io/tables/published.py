"""Readers of the formats of journals and archives: VOTable, IPAC, CDS, VizieR and LaTeX.

Each yields a `Source` for every table in its file. These files are read whole.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hpcmdf.errors import InputError
from hpcmdf.io.tables.cells import plain_signs
from hpcmdf.io.tables.delimited import open_delimited
from hpcmdf.io.tables.source import Source, open_bytes, open_text

MAX_BYTES = 2**30

_ROW_END = "\0"
"""This marks the ends of a LaTeX table's rows, since a newline in LaTeX is only a space."""
# How the cells of a LaTeX table become plain text: each pattern and its replacement, in order.
_LATEX: dict[str, Any] = {
    r"\\\\(\[[\d.-]+\w+\])?|\\cr\b": _ROW_END,
    r"\\(cutinhead|sidehead)\{(.*?)\}\s*": rf"\2{_ROW_END}",  # A heading becomes a row.
    r"\\(\w+notemark|phantom|[hv]space\*?|cline|cmidrule(\(\w+\))?)(\{.*?\}|\[.*?\])": "",
    r"\\(hline|tableline|\w+rule|noalign\{.*?\}+|ph[nds]\b|[,;! ])|(?<!\\)~": " ",
    r"\\multicolumn\{(\d+)\}\{[^}]*\}([^&]*?)(?=[&\0])": lambda m: m[2] + "&" * (int(m[1]) - 1),
    r"\\(?:le|leq|lesssim|la|lt|textless)(?![a-z])": "<",
    r"\\(?:ge|geq|gtrsim|ga|gt|textgreater)(?![a-z])": ">",
    r"\\(colhead|dcolhead|(text|math)(rm|bf|it)?|rm|bf|it)\b|[${}]|\\(?=[_%#]|[cl]?dots)": "",
    r"(?<![\w-])-- ?(?=\.?\d)|- +(?=\.?\d)": "-",  # A minus sign written as -- or set apart.
}


def open_votable(path: Path) -> Iterator[Source]:
    from astropy.io import votable

    with open_bytes(_small_enough(path)) as file:
        # Astropy would keep only the first character of each cell of a field that has no type.
        xml = re.sub(
            rb"<FIELD(?=\s)(?![^>]*(datatype|arraysize))",
            rb'\g<0> datatype="char" arraysize="*"',
            file.read(),
        )
    for index, table in enumerate(votable.parse(io.BytesIO(xml), verify="ignore").iter_tables()):
        source = _in_memory(table.to_table(use_names_over_ids=True))
        yield replace(source, key=index, title=table.name or "")


def open_ipac(path: Path) -> Iterator[Source]:
    from astropy.io import ascii as astropy_ascii

    yield _in_memory(astropy_ascii.read(_text(path), format="ipac", guess=False))


def open_cds(path: Path) -> Iterator[Source]:
    """Open a CDS table through its ReadMe, or the AAS's dialect, which has its own description."""
    from astropy.io import ascii as astropy_ascii

    readme, text = readme_of(path), _text(path)
    parts = re.split(r"(?m)^(?=Title:)", text) if text.count("\nByte-by-byte") > 1 else [text]
    for number, part in enumerate(filter(str.strip, parts), 1):
        if part.count("Byte-by-byte Description") > 1:
            raise InputError(f"{path} describes two tables or more. Name the file of one of them.")
        lines = [line for line in part.split("\n") if line.strip()]
        if readme and "Byte-by-byte" not in part:
            lines = [*_description(readme, path), "-" * 80, *lines]
        read = partial(astropy_ascii.read, lines, format="cds", guess=False)
        try:
            table = read()
        except ValueError:  # Read as text, a bad cell matters only if its column is used.
            table = read(converters={"*": object})
        yield replace(_in_memory(table), key=number)


def open_vizier(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    """Open VizieR's text export, in which each table starts with a comment that names it."""
    text = _text(path)
    starts = list(re.finditer(r"(?m)^#Table\s+([^\s:]*)", text))
    for number, start in enumerate(starts, 1):
        part = text[start.start() : starts[number].start() if starts[number:] else None]
        if re.search(r"(?m)^[^#\n]", part):
            # Blank lines stand in for the text above, so that errors give the file's line numbers.
            part = "\n" * text.count("\n", 0, start.start()) + part
            source = open_delimited(path, partial(io.StringIO, part), wanted)
            yield replace(source, key=number, title=start[1])


def open_latex(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    """Turn each tabular, longtable or deluxetable into text with tabs, and open that."""
    text = re.sub(r"(?<!\\)%.*", "", _text(path))
    argument = r"\s*(?:\[[^]]*\]|\{(?:[^{}]|\{[^{}]*\})*\})"
    environment = r"(tabular[x*]?|longtable|deluxetable\*?)"
    pattern = rf"(?s)\\begin\{{{environment}\}}(?:{argument})*(.*?)\\end\{{\1\}}"
    for number, table in enumerate(re.finditer(pattern, text), 1):
        body = re.sub(r"(?s).*\\tablehead(.*?)\\startdata(.*)\\enddata.*", r"\1\\\\\2", table[2])
        repeated_header = r"\\endfirsthead.*\\end(head|(last)?foot)"
        body = re.sub(rf"(?s){repeated_header}|\\endhead|\\colnumbers", "", body)
        body = re.sub(rf"\\(caption|label)(?:{argument})+", "", body) + r"\\"
        for markup, plain in _LATEX.items():
            body = re.sub(markup, plain, body)
        rows = (" ".join(row.split()) for row in body.split(_ROW_END))
        part = "".join(re.sub(r"(?<!\\)&", "\t", row).replace('"', "'") + "\n" for row in rows)
        yield replace(open_delimited(path, partial(io.StringIO, part), wanted), key=number)


def readme_of(path: Path) -> Path | None:
    """Return the CDS ReadMe beside a file, if it describes that file."""
    readme = path.with_name("ReadMe")
    return readme if readme.is_file() and _description(readme, path) else None


def _description(readme: Path, path: Path) -> list[str]:
    """Return the part of a ReadMe that gives the bytes of each of the file's columns."""
    name = Path(path.name.removesuffix(".gz"))
    for part in re.split(r"(?im)^(?=Byte-by-byte Description of file)", _text(readme))[1:]:
        lines = part.split("\n")
        patterns = lines[0].partition(":")[2].replace(",", " ").split()
        rulers = [index for index, line in enumerate(lines) if line.startswith("------")]
        if len(rulers) >= 3 and any(map(name.match, patterns)):
            return lines[: rulers[2]]
    return []


def _text(path: Path) -> str:
    with open_text(_small_enough(path)) as file:
        return plain_signs(file.read())


def _small_enough(path: Path) -> Path:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES >> 30} GB, the limit for a format that must be read whole. "
            "Save it as FITS, HDF5, Parquet or CSV, which have no limit."
        )
    return path


def _in_memory(table: Any) -> Source:
    return Source.in_memory(table.columns, {name: table[name].unit for name in table.colnames})
