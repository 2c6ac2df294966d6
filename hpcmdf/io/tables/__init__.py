"""The one place where files of rows are read. Importing it loads no astropy."""

from hpcmdf.io.tables.cells import as_array, labels, measurements, numbers, row_numbers, texts
from hpcmdf.io.tables.names import find_column, match_column
from hpcmdf.io.tables.reading import SeveralTables, column_names, header_comments, read_table
from hpcmdf.io.tables.table_file import TableFile
from hpcmdf.io.tables.where import Tally

__all__ = [
    "SeveralTables", "TableFile", "Tally", "as_array", "column_names", "find_column",
    "header_comments", "labels", "match_column", "measurements", "numbers", "read_table",
    "row_numbers", "texts",
]  # fmt: skip
