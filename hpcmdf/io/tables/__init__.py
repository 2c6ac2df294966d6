"""The one place where files of rows are read. Importing it loads no astropy."""

from hpcmdf.io.tables.columns import (
    as_array,
    find_column,
    floats,
    labels,
    match_column,
    numbers,
    row_numbers,
    texts,
)
from hpcmdf.io.tables.reading import (
    column_names,
    explained,
    format_of,
    header_comments,
    read_chunks,
    read_table,
)
from hpcmdf.io.tables.source import SeveralTables, open_bytes, open_text
from hpcmdf.io.tables.table_file import TableFile
from hpcmdf.io.tables.where import Tally, Where

__all__ = [
    "SeveralTables",
    "TableFile",
    "Tally",
    "Where",
    "as_array",
    "column_names",
    "explained",
    "find_column",
    "floats",
    "format_of",
    "header_comments",
    "labels",
    "match_column",
    "numbers",
    "open_bytes",
    "open_text",
    "read_chunks",
    "read_table",
    "row_numbers",
    "texts",
]
