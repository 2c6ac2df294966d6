"""Reads every table of input, in any format. Importing this package loads no astropy.

`TableFile` is the setting that names a table. `reading` detects its format and calls the reader in
`binary`, `published` or `delimited`. `cells` then takes columns as numbers or text.
"""

from hpcmdf.io.tables.cells import (
    as_array,
    find_column,
    labels,
    match_column,
    measurements,
    numbers,
    require,
    row_numbers,
    texts,
)
from hpcmdf.io.tables.reading import SeveralTables, column_names, header_comments, read_table
from hpcmdf.io.tables.table_file import TableFile, Tally

__all__ = [
    "SeveralTables", "TableFile", "Tally", "as_array", "column_names", "find_column",
    "header_comments", "labels", "match_column", "measurements", "numbers", "read_table",
    "require", "row_numbers", "texts",
]  # fmt: skip
