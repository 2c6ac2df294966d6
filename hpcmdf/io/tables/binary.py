"""FITS, HDF5, NumPy and Parquet tables, of which only the wanted columns are held in memory."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.io.tables.source import (
    CHUNK_ROWS,
    Chunk,
    Source,
    choose_table,
    is_gzipped,
    numbered_names,
    open_bytes,
    row_slices,
    units_in_header,
)


def open_fits(path: Path, table: int | str | None) -> Source:
    from astropy.io import fits

    with fits.open(path) as hdus:
        kinds = (fits.BinTableHDU, fits.TableHDU)
        tables = {index: hdu.name for index, hdu in enumerate(hdus) if type(hdu) in kinds}
        index = choose_table(path, tables, table)
        header, described = hdus[index].header, hdus[index].columns
        units = {column.name: column.unit for column in described}
        nulls = {column.name: column.null for column in described}
        is_ascii = type(hdus[index]) is fits.TableHDU

    def take(rows: Any, name: str) -> np.ndarray:
        if is_ascii:  # As text, because astropy turns the blank cells of such a table into zeros.
            cells = np.char.strip(np.asarray(rows)[name].astype(str))
            if rows[name].dtype.kind in "if":
                return np.ma.masked_array(
                    rows[name], np.isin(cells, ["", str(nulls[name]).strip()])
                )
            return cells
        cells = np.array(rows[name])
        if nulls[name] is None:
            return cells
        return np.ma.masked_array(cells, np.asarray(rows)[name] == nulls[name])

    def chunks(columns: Sequence[str]) -> Iterator[Chunk]:
        whole = [slice(None)]
        for part in whole if is_gzipped(path) else row_slices(header["NAXIS2"], header["NAXIS1"]):
            # Mapped anew for each chunk, or the whole file would end up resident.
            with fits.open(path, character_as_bytes=True) as hdus:
                rows = hdus[index].data[part]
                chunk = {name: take(rows, name) for name in columns}
                del rows
            yield chunk

    return Source(list(units), chunks, units)


def open_hdf5(path: Path, table: int | str | None) -> Source:
    """A dataset of records, or a group whose datasets are the columns."""
    import h5py

    tables: dict[str, str] = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.ndim and "__table_column_meta__" not in name:
            # Not by its dtype: NumPy has none for Gadget's 48-bit ids.
            has_records = item.id.get_type().get_class() == h5py.h5t.COMPOUND
            place = item.name if has_records else item.parent.name
            tables[place] = place

    with open_bytes(path) as raw, h5py.File(raw) as file:
        file.visititems(note)
        place = choose_table(path, tables, table)
        header = file.get(f"{place}.__table_column_meta__")
        units = units_in_header([line.decode() for line in header[()]]) if header else {}
        if isinstance(node := file[place], h5py.Dataset):
            lengths = dict.fromkeys(node.dtype.names, len(node))
        else:
            arrays = {name: item for name, item in node.items() if getattr(item, "ndim", 0)}
            lengths = {name: len(item) for name, item in arrays.items()}
            units = {name: item.attrs.get("unit") for name, item in arrays.items()}

    def chunks(columns: Sequence[str]) -> Iterator[Chunk]:
        with open_bytes(path) as raw, h5py.File(raw if is_gzipped(path) else path) as file:
            node = file[place]
            for part in row_slices(_common_length(path, {name: lengths[name] for name in columns})):
                if isinstance(node, h5py.Dataset):
                    rows = node.fields(list(columns))[part]
                    yield {name: rows[name] for name in columns}
                else:
                    yield {name: node[name][part] for name in columns}

    return Source(list(lengths), chunks, units)


def open_npy(path: Path) -> Source:
    def load() -> np.ndarray:
        if not is_gzipped(path):
            return np.load(path, mmap_mode="r", allow_pickle=False)
        with open_bytes(path) as file:
            return np.load(file, allow_pickle=False)

    array = load()
    names, rows, row_bytes = list(_columns_of(path, array)), len(array), array[:1].nbytes

    def chunks(columns: Sequence[str]) -> Iterator[Chunk]:
        for part in [slice(None)] if is_gzipped(path) else row_slices(rows, row_bytes):
            mapped = _columns_of(path, load())
            yield {name: np.array(mapped[name][part]) for name in columns}

    return Source(names, chunks)


def open_npz(path: Path) -> Source:
    with open_bytes(path) as file, np.load(file, allow_pickle=False) as arrays:
        if not all(name.endswith(".npy") for name in arrays.zip.namelist()):
            raise InputError(f"{path} is a spreadsheet or a zip archive. Save the table as CSV.")
        names = list(arrays)

    def chunks(columns: Sequence[str]) -> Iterator[Chunk]:
        with open_bytes(path) as file, np.load(file, allow_pickle=False) as arrays:
            whole = {name: np.atleast_1d(arrays[name]) for name in columns}
        lengths = {name: len(array) for name, array in whole.items()}
        for part in row_slices(_common_length(path, lengths)):
            yield {name: array[part] for name, array in whole.items()}

    return Source(names, chunks)


def open_parquet(path: Path) -> Source:
    from pyarrow import parquet, types

    with open_bytes(path) as file:
        schema = parquet.read_schema(file)
    header = (schema.metadata or {}).get(b"table_meta_yaml")

    def take(cells: Any) -> np.ndarray:
        if types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        values = cells.to_numpy(zero_copy_only=False)
        if not cells.null_count:
            return values
        return np.ma.masked_array(values, cells.is_null().to_numpy(zero_copy_only=False))

    def chunks(columns: Sequence[str]) -> Iterator[Chunk]:
        with open_bytes(path) as file:
            reader = parquet.ParquetFile(file, pre_buffer=False)
            for batch in reader.iter_batches(CHUNK_ROWS, columns=columns, use_threads=False):
                yield {name: take(batch[name]) for name in columns}

    units = units_in_header(header.decode().splitlines()) if header else {}
    return Source(schema.names, chunks, units)


def _columns_of(path: Path, array: np.ndarray) -> dict[str, np.ndarray]:
    if array.ndim == 1 and array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim not in (1, 2):
        raise InputError(f"{path} holds an array of shape {array.shape}, not rows and columns.")
    columns = np.atleast_2d(array.T)
    return dict(zip(numbered_names(len(columns)), columns, strict=True))


def _common_length(path: Path, lengths: Mapping[str, int]) -> int:
    if len(set(lengths.values())) > 1:
        listing = ", ".join(f"{name} has {length:,} rows" for name, length in lengths.items())
        raise InputError(f"{path} has columns of different lengths: {listing}.")
    return next(iter(lengths.values()))
