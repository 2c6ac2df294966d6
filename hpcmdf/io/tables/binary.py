"""Readers of FITS, HDF5, NumPy and Parquet tables, which `reading.open_table` chooses among.

Each yields a `Source` for every table in its file. Only the wanted columns are held in memory.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables.source import Chunk, Source, astropy_header, is_gzipped, open_bytes

CHUNK_ROWS = 500_000
CHUNK_BYTES = 64 * 2**20


def open_fits(path: Path) -> Iterator[Source]:
    from astropy.io import fits

    def chunks(index: int, header: Any, nulls: Any, names: Sequence[str]) -> Iterator[Chunk[str]]:
        for part in _slices(path, header["NAXIS2"], row_bytes=header["NAXIS1"]):
            # The file is mapped anew for each chunk, or all of it would end up in memory.
            with fits.open(path, character_as_bytes=True) as hdus:
                rows, is_text = hdus[index].data[part], header["XTENSION"] == "TABLE"
                chunk = {name: _fits_column(rows, name, nulls[name], is_text) for name in names}
                # TOPCAT's "colfits" has a single row, with a whole column in each cell.
                if header["NAXIS2"] == 1 and all(rows[name].ndim > 1 for name in rows.names):
                    chunk = {name: cells[0] for name, cells in chunk.items()}
                del rows
            yield chunk

    with fits.open(path) as hdus:
        for index, hdu in enumerate(hdus):
            if type(hdu) in (fits.BinTableHDU, fits.TableHDU):
                units = {column.name: column.unit for column in hdu.columns}
                nulls = {column.name: column.null for column in hdu.columns}
                read = partial(chunks, index, hdu.header, nulls)
                yield Source.by_name(list(units), read, units, key=index, title=hdu.name)


def _fits_column(rows: Any, name: str, null: Any, is_text: bool) -> np.ndarray:
    stored = np.asarray(rows)[name]
    if is_text:  # Astropy turns the blank cells of an ASCII table into zeros.
        blank = np.isin(np.char.strip(stored.astype(str)), ["", str(null).strip()])
        return np.ma.masked_array(np.array(rows[name]), blank)
    cells = np.array(rows[name])
    return cells if null is None else np.ma.masked_array(cells, stored == null)


def open_hdf5(path: Path) -> Iterator[Source]:
    """Yield each table: a dataset of records, or a group whose datasets are the columns."""
    import h5py

    from hpcmdf.archive import hdf5

    def opened() -> Any:
        return h5py.File(open_bytes(path)) if is_gzipped(path) else hdf5.open_hdf5(path)

    def chunks(table: str, columns: Sequence[str]) -> Iterator[Chunk[str]]:
        with opened() as file:
            if isinstance(node := file[table], h5py.Dataset):
                for part in _slices(path, len(node)):
                    rows = node.fields(list(columns))[part]
                    yield {name: rows[name] for name in columns}
            else:
                for part in _slices(path, _length(path, {name: node[name] for name in columns})):
                    yield {name: node[name][part] for name in columns}

    units_by_table: dict[str, dict[str, Any]] = {}

    def find_tables(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or not item.ndim or "__table_column_meta__" in name:
            return
        # Asking for `item.dtype` would fail on Gadget's 48-bit IDs, which NumPy has no type for.
        if item.id.get_type().get_class() != h5py.h5t.COMPOUND:
            units = units_by_table.setdefault(item.parent.name, {})
            units[name.rpartition("/")[2]] = item.attrs.get("unit")
        else:
            units = units_by_table[item.name] = dict.fromkeys(item.dtype.names)
            if header := item.file.get(f"{name}.__table_column_meta__"):
                units |= astropy_header([line.decode() for line in header[()]])[1]

    with opened() as file:
        file.visititems(find_tables)
    for table, units in units_by_table.items():
        yield Source.by_name(list(units), partial(chunks, table), units, key=table)


def open_npy(path: Path) -> Iterator[Source]:
    def load() -> dict[str, np.ndarray]:
        with open_bytes(path) as file:
            array = np.load(file) if is_gzipped(path) else np.load(path, mmap_mode="r")
        if array.ndim == 1 and array.dtype.names:
            return {name: array[name] for name in array.dtype.names}
        if array.ndim not in (1, 2):
            raise InputError(f"{path} holds an array of shape {array.shape}, not rows and columns.")
        return {f"col{number}": cells for number, cells in enumerate(np.atleast_2d(array.T), 1)}

    def chunks(columns: Sequence[str]) -> Iterator[Chunk[str]]:
        first = load()[columns[0]]
        for part in _slices(path, len(first), row_bytes=first.strides[0]):
            mapped = load()
            yield {name: np.array(mapped[name][part]) for name in columns}

    yield Source.by_name(list(load()), chunks, {})


def open_npz(path: Path) -> Iterator[Source]:
    def chunks(columns: Sequence[str]) -> Iterator[Chunk[str]]:
        with open_bytes(path) as file, np.load(file, allow_pickle=False) as arrays:
            whole = {name: np.atleast_1d(arrays[name]) for name in columns}
        for part in _slices(path, _length(path, whole)):
            yield {name: array[part] for name, array in whole.items()}

    with open_bytes(path) as file, np.load(file, allow_pickle=False) as arrays:
        if not all(name.endswith(".npy") for name in arrays.zip.namelist()):
            raise InputError(f"{path} is a spreadsheet or a zip archive. Save the table as CSV.")
        yield Source.by_name(list(arrays), chunks, {})


def open_parquet(path: Path) -> Iterator[Source]:
    from pyarrow import parquet, types

    def to_array(cells: Any) -> np.ndarray:
        if types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if not cells.null_count:
            return cells.to_numpy(zero_copy_only=False)
        # With a null among them, integers would become floats and lose digits.
        filled = cells.fill_null(0) if types.is_integer(cells.type) else cells
        return np.ma.masked_array(filled.to_numpy(False), cells.is_null().to_numpy(False))

    def chunks(columns: Sequence[str]) -> Iterator[Chunk[str]]:
        with open_bytes(path) as file:
            reader = parquet.ParquetFile(file, pre_buffer=False)
            for batch in reader.iter_batches(CHUNK_ROWS, columns=columns, use_threads=False):
                yield {name: to_array(batch[name]) for name in columns}

    with open_bytes(path) as file:
        schema = parquet.read_schema(file)
    header = (schema.metadata or {}).get(b"table_meta_yaml")
    units = astropy_header(header.decode().splitlines())[1] if header else {}
    yield Source.by_name(schema.names, chunks, units)


def _length(path: Path, columns: Chunk[str]) -> int:
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        listing = ", ".join(f"{name} has {len(cells):,} rows" for name, cells in columns.items())
        raise InputError(f"{path} has columns of different lengths: {listing}.")
    return lengths.pop()


def _slices(path: Path, rows: int, row_bytes: int = 1) -> Iterator[slice]:
    """Divide the rows into chunks. A gzipped file is one chunk, so that it is unpacked once."""
    step = rows + 1 if is_gzipped(path) else min(CHUNK_ROWS, 1 + CHUNK_BYTES // max(row_bytes, 1))
    return (slice(start, start + step) for start in range(0, rows, step))
