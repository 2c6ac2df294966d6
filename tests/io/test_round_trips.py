"""Random tables, written in each format and layout, give back exactly their rows."""

import csv
import gzip
import io

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table

from hpcmdf.io.tables import binary, delimited, labels, measurements, numbers, read_table

NAMES = ["Leo I 7", "2MASS J01", "7_4_3266", "007", "HD-1", "S12", "a.b", "Boötes"]


def random_table(rng, names=NAMES):
    """Stars with blanks, limits and 64-bit IDs, in columns of a random order."""
    rows = rng.choice([1, 2, 3, 10, 150])

    def with_blanks(values):
        return MaskedColumn(values, mask=(rng.random(rows) < 0.2) & (np.arange(rows) != rows // 2))

    columns = {
        "name": [
            f"{name}x" if row == 0 else name for row, name in enumerate(rng.choice(names, rows))
        ],
        "source_id": with_blanks(rng.integers(2**60, 2**62, rows)),
        "feh": with_blanks(rng.normal(-2, 1, rows).round(2)),
        "err": rng.uniform(0.01, 0.5, rows).round(3),
    }
    return Table({name: columns[name] for name in rng.permutation(list(columns)).tolist()})


def assert_same(path, table, limits=False):
    found = read_table(path, columns=table.colnames)
    for name in ("name", "source_id"):
        assert labels(found[name]).tolist() == labels(table[name]).tolist()
    feh = np.where(limits, np.nan, table["feh"].filled(np.nan))
    np.testing.assert_array_equal(numbers(found, "feh"), feh)
    np.testing.assert_array_equal(numbers(found, "err"), table["err"])
    assert np.all(measurements(found["feh"], "feh").limits == limits)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(binary, "CHUNK_ROWS", 64)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)


ASTROPY_FORMATS = {
    "fits": {},
    "hdf5": {"path": "stars", "serialize_meta": True},
    "parquet": {},
    "votable": {},
    "ascii.ecsv": {},
    "ascii.mrt": {},
    "ascii.ipac": {},
    "ascii.latex": {},
    "ascii.aastex": {},
    "ascii.csv": {},
    "ascii.tab": {},
    "ascii.basic": {},
    "ascii.commented_header": {},
    "ascii.fixed_width": {},
    "ascii.fixed_width_two_line": {},
    "ascii.rst": {},
}


@pytest.mark.parametrize("format", ASTROPY_FORMATS)
def test_what_astropy_writes(tmp_path, format):
    for seed in range(8):
        rng = np.random.default_rng([seed, *format.encode()])
        table, path = random_table(rng, NAMES[:-1]), tmp_path / str(seed)
        if format == "ascii.mrt":  # Astropy's writer gives a column the width of its first cell.
            table["source_id"].mask[0] = False
        table.write(path, format=format, **ASTROPY_FORMATS[format])
        if seed % 4 == 3:
            path.write_bytes(gzip.compress(path.read_bytes()))
        assert_same(path, table)


@pytest.mark.parametrize("seed", range(200))
def test_text_in_any_layout(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    separator = ",;\t| "[seed % 5]
    blank = rng.choice(["--", "...", "NaN", "cdots", "\N{EM DASH}", *[""] * 3 * (separator != " ")])
    limits = (rng.random(len(table)) < rng.choice([0, 0.3])) & ~table["feh"].mask
    cells = {name: [cell or blank for cell in as_cells(table[name])] for name in table.colnames}
    if rng.random() < 0.3:
        cells["l_feh"] = np.where(limits, "<", blank)
    else:
        cells["feh"] = np.char.add(np.where(limits, "<", ""), cells["feh"])
    if rng.random() < 0.3:
        cells["2019"] = rng.choice(["1", "2.5", "3", "bad"], len(table))
    if separator == ";" and rng.random() < 0.5 and "2019" not in cells:
        cells |= {name: np.char.replace(cells[name], ".", ",") for name in ("feh", "err")}
        cells |= {"feh": np.where(table["feh"].mask, blank, cells["feh"])}
    rows = np.transpose(list(cells.values())).tolist()
    if separator != " " and rng.random() < 0.3:
        rows = [row[: 1 + max(n for n, cell in enumerate(row) if cell)] for row in rows]
    units = [["(dex)" if name in ("feh", "err") else blank for name in cells]] * rng.integers(2)
    text = io.StringIO()
    text.write(rng.choice(["", "Table 2\nMember stars\n\n", "# Made in 2024, by me\n"]))
    writer = csv.writer(text, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerows([list(cells), *units])
    for row in rows:
        writer.writerow(row)
        text.write(rng.choice(["", "\n", "# A remark\n"], p=[0.98, 0.01, 0.01]))
    text.write(rng.choice(["", "\nNotes.\n^a To convert, multiply by 0.57.\n"]))
    (tmp_path / "t").write_text(text.getvalue(), encoding="utf-8", newline="")
    assert_same(tmp_path / "t", table, limits)


def as_cells(column):
    return ["" if cell is None else str(cell) for cell in column.tolist()]


def test_colfits_and_numpy(tmp_path):
    for seed in range(6):
        table = random_table(np.random.default_rng(seed), NAMES[:-1])
        table["source_id"], table["feh"].mask = table["source_id"].filled(1), False
        np.save(tmp_path / "t.npy", np.asarray(table.filled().as_array()))
        np.savez(tmp_path / "t.npz", **{name: np.asarray(table[name]) for name in table.colnames})
        in_one_row = Table({name: [np.asarray(table[name])] for name in table.colnames})
        fits.BinTableHDU(in_one_row).writeto(tmp_path / "t.fits", overwrite=True)
        for name in ("t.npy", "t.npz", "t.fits"):
            assert_same(tmp_path / name, table)
