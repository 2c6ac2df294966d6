import gzip
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table

from hpcmdf import InputError
from hpcmdf.io.tables import TableFile, binary, measurements, numbers, read_table, texts
from hpcmdf.io.tables.reading import open_table


def stars():
    return Table(
        {
            "name": ["a", "bb", "c"],
            "feh": MaskedColumn([-1.5, -7.0, -2.25], mask=[False, True, False]),
            "flag": MaskedColumn([1, 2, 3], mask=[False, False, True]),
            "dist": MaskedColumn([100.0, 200.0, 300.0], unit="pc"),
        }
    )


def write_group(path):
    with h5py.File(path, "w") as file:
        file["data/name"] = ["a", "bb", "c"]
        file["data/feh"] = [-1.5, np.nan, -2.25]
        file["data/flag"] = [1, 2, np.nan]
        file["data/dist"] = [100.0, 200.0, 300.0]
        file["data/dist"].attrs["unit"] = "pc"


WRITERS = {
    "fits": lambda path: stars().write(path, format="fits"),
    "hdf5": lambda path: stars().write(path, format="hdf5", path="data", serialize_meta=True),
    "hdf5 group": write_group,
    "parquet": lambda path: stars().write(path, format="parquet"),
    "votable": lambda path: stars().write(path, format="votable"),
    "binary votable": lambda path: stars().write(
        path, format="votable", tabledata_format="binary2"
    ),
    "ecsv": lambda path: stars().write(path, format="ascii.ecsv"),
    "mrt": lambda path: stars().write(path, format="ascii.mrt"),
    "ipac": lambda path: stars().write(path, format="ascii.ipac"),
}


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_format_is_told_by_its_content(tmp_path, monkeypatch, format, pack):
    monkeypatch.setattr(binary, "CHUNK_ROWS", 2)
    path = tmp_path / "stars.csv"
    WRITERS[format](path)
    path.write_bytes(pack(path.read_bytes()))
    table = read_table(path, columns=["NAME", "FeH", "flag", "dist"])
    assert texts(table, "NAME").tolist() == ["a", "bb", "c"]
    np.testing.assert_array_equal(numbers(table, "FeH"), [-1.5, np.nan, -2.25])
    np.testing.assert_array_equal(numbers(table, "flag"), [1, 2, np.nan])
    np.testing.assert_allclose(numbers(table, "dist", unit="kpc"), [0.1, 0.2, 0.3])


@pytest.mark.parametrize("format", ["fits", "hdf5", "parquet", "votable"])
def test_a_file_cut_short_is_refused(tmp_path, format):
    path = tmp_path / "stars"
    place = {"path": "data"} if format == "hdf5" else {}
    Table({"feh": np.linspace(-3, 0, 2000)}).write(path, format=format, **place)
    path.write_bytes(path.read_bytes()[:-6000])
    with pytest.raises(InputError, match="damaged or cut short"):
        read_table(path)


def test_parquet_from_pandas_keeps_nulls_and_categories(tmp_path):
    frame = pd.DataFrame({"n": pd.array([1, None]), "of": pd.Categorical([None, "For"])})
    frame.to_parquet(tmp_path / "t")
    table = read_table(tmp_path / "t")
    np.testing.assert_array_equal(numbers(table, "n"), [1, np.nan])
    assert texts(table, "of").tolist() == ["", "For"]


def test_blanks_in_a_fits_text_table_are_not_zeros(tmp_path):
    path = tmp_path / "t.fits"
    fits.TableHDU.from_columns([fits.Column("feh", "F6.2", array=[-1.5, -7.77])]).writeto(path)
    path.write_bytes(path.read_bytes().replace(b"-7.77", b"     "))
    np.testing.assert_array_equal(numbers(read_table(path), "feh"), [-1.5, np.nan])


def test_scaled_fits_integers_are_read_as_their_values(tmp_path):
    path = tmp_path / "t.fits"
    Table({"feh": np.array([-150, -32768], "i2")}).write(path)
    fits.setval(path, "TSCAL1", value=0.01, ext=1)
    fits.setval(path, "TNULL1", value=-32768, ext=1)
    np.testing.assert_array_equal(numbers(read_table(path), "feh"), [-1.5, np.nan])


def test_of_several_extensions_the_one_with_the_columns_is_read(tmp_path):
    path = tmp_path / "t.fits"
    tables = {"META": {"run": [1]}, "RV": {"feh": [-1.0]}, "SP": {"feh": [-2.0], "err": [0.1]}}
    hdus = [fits.BinTableHDU(Table(columns), name=name) for name, columns in tables.items()]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(path)
    assert read_table(path, columns=["feh", "err"])["feh"][0] == -2
    assert read_table(path, table="rv")["feh"][0] == read_table(path, table=2)["feh"][0] == -1
    with pytest.raises(
        InputError, match=r"1 \(META\), 2 \(RV\), 3 \(SP\). Choose one with `table`"
    ):
        read_table(path, columns=["feh"])
    with pytest.raises(InputError, match="has no table 7"):
        read_table(path, table=7)


def test_an_unused_column_may_have_a_type_that_numpy_lacks(tmp_path):
    with h5py.File(tmp_path / "t.hdf5", "w") as file:
        file["Subhalo/mass"] = [2.0]
        ids = h5py.h5t.STD_U64LE.copy()
        ids.set_size(6)
        h5py.h5d.create(file["Subhalo"].id, b"id", ids, h5py.h5s.create_simple((1,)))
    assert read_table(tmp_path / "t.hdf5", columns=["mass"])["mass"].tolist() == [2]


def test_numpy_files(tmp_path, monkeypatch):
    monkeypatch.setattr(binary, "CHUNK_ROWS", 2)
    np.save(tmp_path / "plain.npy", np.arange(6.0).reshape(3, 2))
    np.save(tmp_path / "records.npy", stars().as_array().filled(0))
    np.savez(tmp_path / "t.npz", pos=np.ones((3, 3)), id=np.arange(3), h=0.7)
    assert [len(chunk) for chunk in open_table(tmp_path / "plain.npy").chunks()] == [2, 1]
    assert read_table(tmp_path / "plain.npy")["col2"].tolist() == [1, 3, 5]
    assert read_table(tmp_path / "records.npy")["dist"].tolist() == [100, 200, 300]
    assert read_table(tmp_path / "t.npz", columns=["pos", "id"])["pos"].shape == (3, 3)
    with pytest.raises(InputError, match="id has 3 rows, h has 1"):
        read_table(tmp_path / "t.npz", columns=["id", "h"])


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{}]))
    np.savez(tmp_path / "t.npz", feh=[-1.0], meta=np.array([{}]))
    assert read_table(tmp_path / "t.npz", columns=["feh"])["feh"][0] == -1
    for name in ("t.npy", "t.npz"):
        with pytest.raises(InputError, match="could run code"):
            read_table(tmp_path / name)


def test_a_spreadsheet_is_to_be_saved_as_csv(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="Save the table as CSV"):
        read_table(tmp_path / "t.xlsx")


def test_a_cds_table_is_read_through_its_readme(tmp_path):
    rule = "-" * 80
    (tmp_path / "ReadMe").write_text(
        f"Byte-by-byte Description of file: table[12].dat\n{rule}\n"
        f"   Bytes Format Units   Label   Explanations\n{rule}\n"
        "   1-  5  A5    ---     dSph    Galaxy\n"
        f"   7- 11  F5.2  [Sun]   [Fe/H]  ?=-4.99 Metallicity\n{rule}\n"
    )
    (tmp_path / "table2.dat").write_text("Leo I -1.50\nFor\nFor   -4.99\n")
    file = TableFile(file=tmp_path / "table2.dat")
    assert file.files == (tmp_path / "table2.dat", tmp_path / "ReadMe")
    np.testing.assert_array_equal(
        numbers(file.read(["[Fe/H]"])[0], "[Fe/H]"), [-1.5, np.nan, np.nan]
    )
    assert TableFile(file=tmp_path / "other.csv").files == (tmp_path / "other.csv",)


def test_a_latex_table_is_read(tmp_path):
    (tmp_path / "t.tex").write_text(
        "\\begin{tabular}{cc}\nname & feh \\\\\na & $-1.5$ \\\\\nb & $-$2.25 \\\\\n\\end{tabular}\n"
    )
    assert numbers(read_table(tmp_path / "t.tex"), "feh").tolist() == [-1.5, -2.25]


def test_a_pattern_in_a_folder_that_looks_like_one(tmp_path):
    folder = tmp_path / "run [1]"
    files = [folder / f"halo_{number}" / "stars.csv" for number in (2, 10)]
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    assert TableFile(file=folder / "halo_*/stars.csv").matches() == files
    with pytest.raises(InputError, match="No file matches"):
        TableFile(file=folder / "*.fits").matches()


def test_a_deluxetable_as_authors_write_it(tmp_path):
    (tmp_path / "t.tex").write_text(r"""
\begin{deluxetable*}{lcc}[t]
\tablecaption{Stars of 2 galaxies\label{t}}
\tablehead{
\colhead{Star} & \colhead{[Fe/H]\tablenotemark{a}} &
\colhead{$v$} \\
\colhead{} & \colhead{(dex)} & \colhead{(km s$^{-1}$)}
}
\startdata
\cutinhead{Leo I}
S\_1 & $-1.50 \pm 0.10$ & 1 \\ % a remark
%S2 & $-9$ & 1 \\
S3 & \phs$<-3.5$ & \nodata \\[2pt] \hline
\cutinhead{Leo II}
S4 & --2.25$^{+0.1}_{-0.3}$ & 3 \\
S5 & \nodata & 4
\enddata
\tablenotetext{a}{From 2010}
\end{deluxetable*}
""")
    table = read_table(tmp_path / "t.tex")
    table = table[np.char.startswith(table["Star"], "S")]
    found = measurements(table["[Fe/H]"], "feh")
    assert texts(table, "Star").tolist() == ["S_1", "S3", "S4", "S5"]
    assert texts(table, "section").tolist() == ["Leo I", "Leo I", "Leo II", "Leo II"]
    np.testing.assert_array_equal(found.values, [-1.5, np.nan, -2.25, np.nan])
    np.testing.assert_array_equal(found.errors, [0.1, np.nan, 0.2, np.nan])


TABULAR = "\\begin{{tabular}}{{cc}}\nname & {} \\\\\na & {} \\\\\n\\end{{tabular}}\n"
VIZIER = "#   VizieR Astronomical Server\n#Table\tt:\nname\t{}\n \t[Sun]\n---\t---\na\t{}\n\n"


@pytest.mark.parametrize("part", [TABULAR, VIZIER])
def test_a_second_table_is_never_lost(tmp_path, part):
    path = tmp_path / "t"
    path.write_text(part.format("v", 100) + part.format("feh", -1))
    assert numbers(read_table(path, columns=["feh"]), "feh").tolist() == [-1]
    path.write_text(part.format("feh", -2) + part.format("feh", -1))
    assert numbers(read_table(path, table=2), "feh").tolist() == [-1]
    with pytest.raises(InputError, match="holds two tables"):
        read_table(path, columns=["feh"])


def test_a_votable_field_with_no_type_keeps_its_digits(tmp_path):
    Table({"feh": [-1.25]}).write(tmp_path / "t", format="votable")
    (tmp_path / "t").write_text((tmp_path / "t").read_text().replace('datatype="double"', ""))
    assert numbers(read_table(tmp_path / "t"), "feh").tolist() == [-1.25]


def test_long_ids_stay_exact_beside_a_null_in_parquet(tmp_path):
    pd.DataFrame({"id": pd.array([2**60 + 1, None, 2**60 + 2])}).to_parquet(tmp_path / "t")
    table, _ = TableFile(file=tmp_path / "t", where={"id": {"not": 2**60 + 1}}).read([])
    assert table["id"].tolist() == [None, 2**60 + 2]


def test_ecsv_keeps_its_text_as_text(tmp_path):
    Table({"id": ["1.10", "1.1", "1e3"], "feh": [-1, -2, -3]}).write(tmp_path / "t.ecsv")
    assert texts(read_table(tmp_path / "t.ecsv"), "id").tolist() == ["1.10", "1.1", "1e3"]


def test_a_mask_column_applies_to_a_name_with_a_unit(tmp_path):
    table = Table({"feh (dex)": MaskedColumn([-1.0, -2.0], mask=[False, True])})
    table.write(tmp_path / "stars.ecsv", serialize_method="data_mask")
    found = numbers(read_table(tmp_path / "stars.ecsv", ["feh"]), "feh")
    assert found == pytest.approx([-1, np.nan], nan_ok=True)
