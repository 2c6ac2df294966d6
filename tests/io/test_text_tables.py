import csv
import gzip

import numpy as np
import pytest

from hpcmdf import InputError
from hpcmdf.io.tables import (
    column_names,
    delimited,
    header_comments,
    numbers,
    read_table,
    texts,
)
from hpcmdf.io.tables.reading import open_table
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarTable

CLEAN = "name,feh,err\na,-1.5,0.1\nb,,0.2\nc,-2.25,0.125\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SPACES = "name feh err\na  -1.5\t0.1\n b nan 0.2 \nc -2.25 0.125\n"
AS_SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "quoted decimal commas": 'name,feh,err\na,"-1,5","0,1"\nb,,"0,2"\nc,"-2,25","0,125"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars and a ruler": CLEAN.replace(",", " | ").replace("err\n", "err\n---|---|---\n"),
    "spaces": SPACES,
    "spaces and decimal commas": SPACES.replace(".", ","),
    "commented header": "# Made by me\n#\n# " + SPACES,
    "header parted otherwise": SPACES.replace("name feh err", "name; FeH [dex]; err [dex]"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.strip(),
    "title": "Table 1: Fornax, 2010\n\n" + CLEAN,
    "padded title": "Fornax stars;;\n;;\n" + SEMICOLONS,
    "title as wide as the table": "Fornax member stars\n" + SPACES,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("\nb", "\n\n,,\n# note\nb") + " \n,,\n",
    "capitals": CLEAN.replace("name,feh,err", "Name, FEH ,Err"),
    "units": CLEAN.replace("err\n", "err\n,dex,dex\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "en dash": CLEAN.replace("-", "\N{EN DASH}"),
    "n/a": CLEAN.replace("b,,", "b,N/A,"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after each row": CLEAN.replace("\n", ",\n").replace("err,", "err"),
    "separator after the header": CLEAN.replace("err", "err,"),
    "aligned with tabs": "name\t\tfeh\terr\na\t-1.5\t0.1\nb\t\tnan\t0.2\nc\t\t-2.25\t0.125\n",
    "vizier": CLEAN.replace("err\n", "err\n,[Sun],[-]\n----,---,---\n").replace(",", "\t"),
    "a number in the header": CLEAN.replace("\n", ",7\n").replace("err,7", "err,2019"),
    "a title with a number": "Fornax, DR, 2\n" + CLEAN,
    "a bad unused cell": "name,feh,err,x,y\na,-1.5,0.1,bad,?!\nb,,0.2,1,2\nc,-2.25,.125,3,4",
    "notes": CLEAN + "Note. Errors of 0.1, or 0.2, are typical.\na From 2010, 3\n",
    "prose below": SPACES + "\nOnly part of the table is shown.\n",
    "numbered columns": CLEAN.replace("err\n", "err\n(1),(2),(3)\n"),
    "errors in the cells": SPACES.replace("-1.5", "-1.5 ± 0.3").replace("-2.25", "-2.25^a"),
    "markdown": "".join(f"| {row.replace(',', ' | ')} |\n" for row in CLEAN.split()),
    "fortran": SPACES.replace("-1.5", "-0.15D+01"),
    "repeated unused names": CLEAN.replace("\n", ",1,2\n").replace("err,1,2", "err,x,x"),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="stars.dat"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("form", AS_SAVED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_as_people_save_it_gives_the_clean_result(save, form, pack):
    table = read_table(save(pack(AS_SAVED[form].encode())), columns=["name", "feh", "err"])
    assert texts(table, "name").tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(numbers(table, "feh"), [-1.5, np.nan, -2.25])
    np.testing.assert_array_equal(numbers(table, "err"), [0.1, 0.2, 0.125])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("name,feh\n", "has no rows"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        ("<!DOCTYPE html><p>Not found", "is a web page"),
        (CLEAN + "d,-1,0.1\ne,-1,0.1\nf,-1.", "line 7 has 2 cells, but the table has 3"),
        (CLEAN + "d,-1,5,0.1\ne,-1,0.1\nf,-1,0.1\n", "line 5 has 4 cells"),
        (
            CLEAN.replace(".", ",").replace("b,,", "b,-1,0,"),
            "Line 1 has 3 names, but the rows have 5",
        ),
        (CLEAN + "Mean,-1.875,0.14\n", "line 5 sums up the others"),
        (CLEAN.replace("-1.5", "low"), "column 'feh', data row 1: 'low' is not a number"),
        (CLEAN + CLEAN, "line 5 starts the second of two tables"),
        (
            CLEAN + "\nstar,v\nd,-1\n",
            "line 7 follows 'star,v', and starts the second of two tables",
        ),
        ("# " + SPACES + "# name v e\nd -1 0.1\n", "line 5 starts the second of two tables"),
        (CLEAN + "\nstar,v,dv\nd,-1,0.5\n", "line 6 starts the second of two tables"),
        (SPACES + "Leo I star -1.5\n", "line 5 has 4 cells"),
        (SPACES + "d -1.5\n", "line 5 has 2 cells"),
        (CLEAN.replace("-1.5", "1_5"), "'1_5' is not a number"),
        ("name;feh\na;-1,250\nb;-2,125\n", "decimals or thousands"),
        ("name;feh\na;-1,25\nb;-2.5\n", "decimals or thousands"),
        ("feh,feh\n-1,-2\n", "2 columns that 'feh' could mean"),
        ("FEH,Feh\n-1,-2\n", "could mean: FEH, Feh"),
        ("name,fe_h\na,-1\n", "no column 'feh'. Did you mean 'fe_h'"),
        ("-1.5 0.1\n-2 0.2\n", "It has no header, so its columns are called col1 to col2"),
        ('feh,note\n-1,a\n-1.1,"b\n-1.2,c\n-1.3,d\n', "quotation mark that is never closed"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
    ],
)
def test_a_table_that_could_be_misread_names_the_cause(save, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        numbers(read_table(save(content), columns=["feh"]), "feh")
    assert "stars.dat" in str(refusal.value)


def test_a_limit_in_the_first_row_is_a_row_with_or_without_a_header(save):
    for header, names in (("name feh\n", None), ("", ["name", "feh"])):
        path = save(f"{header}a <-3.5\nb -1\nc >0\n")
        stars = read_stars(StarTable(file=path, feh="feh", names=names))
        assert (stars.feh.tolist(), stars.dropped) == ([-1], {"[Fe/H] only a limit": 2})


@pytest.mark.parametrize(
    "cell",
    [
        "-1.5 +or- 0.2",
        "-1.5+/-0.2",
        "-1.5±.2",
        "-1.5 (0.2)",
        "-1.5^+0.1_-0.3",
        "-1.5 -0.3 +0.1",
        "-1.5d0+/-2d-1",
    ],
)
def test_a_value_and_its_error_may_share_a_cell(save, cell):
    path = save(f"name,feh\na,{cell}\nb,-2\n")
    stars = read_stars(StarTable(file=path, feh="feh", feh_err="FEH"))
    assert (stars.feh.tolist(), stars.feh_err.tolist()) == ([-1.5], [0.2])
    assert stars.dropped == {"missing error": 1}


def test_a_star_whose_name_starts_like_a_note_is_a_row(save):
    assert read_table(save("name,feh\na,-1\nref.1,-2\n"))["feh"].tolist() == [-1, -2]


def test_headings_among_the_rows_become_a_column(save):
    path = save("id\tfeh\nHydra II\t\n1\t-2\nPisces II\t\n2\t-2.5\n3\t-3\n")
    stars = read_stars(StarTable(file=path, feh="feh", where={"section": "Pisces II"}))
    assert stars.feh.tolist() == [-2.5, -3]


def test_a_missing_file_gets_its_nearest_neighbour(save):
    with pytest.raises(InputError, match=r"Did you mean 'stars\.dat'"):
        read_table(save(CLEAN).with_name("star.dat"))


def test_one_column_may_have_decimal_commas_or_no_header(save):
    assert read_table(save("feh\n-1,5\n-2,25\n"))["feh"].tolist() == [-1.5, -2.25]
    assert read_table(save("-1.5\n-2.25\n"))["col1"].tolist() == [-1.5, -2.25]


def test_a_short_first_row_is_not_taken_for_a_title(save):
    with pytest.raises(InputError, match="line 1 has 2 cells"):
        read_table(save("1 -1.5\n2 -2 0.1\n3 -2 0.1\n"))


def test_a_first_row_without_numbers_is_a_row(save):
    table = read_table(save("name,feh,err\na,NA,NA\nb,-1,0.1\n"))
    assert texts(table, "name").tolist() == ["a", "b"]


def test_halo_finders_name_columns_in_a_comment(save):
    path = save("#scale(0) id(1) x(2)\n#h0 = 0.68\n1.0 9007199254740993 2.5\n")
    assert column_names(path) == ["scale", "id", "x"]
    assert header_comments(path)[1] == "h0 = 0.68"
    assert read_table(path)["id"][0] == 9007199254740993


def test_a_unit_in_a_name_is_converted(save):
    table = read_table(save("#\n# ID\tX(Mpc)\n#\n1 0.25\n"), columns=["x"])
    assert numbers(table, "x", unit="kpc").tolist() == [250]
    with pytest.raises(InputError, match="is in Mpc, which cannot be converted to km/s"):
        numbers(table, "x", unit="km/s")


def test_names_replace_a_header_that_does_not_fit(save):
    path = save("# id pos(3)\n7 1.0 2.0 3.0\n")
    assert read_table(path, names=["id", "x", "y", "z"], columns=["z"])["z"].tolist() == [3]
    with pytest.raises(InputError, match="has 4 columns, but `names` has 2"):
        read_table(path, names=["id", "pos"])


def test_names_tell_apart_columns_that_share_a_name(save):
    path = save("mg,err,x,err\n,dex,kpc,pc\n0.3,0.9,1.5,100\n0.2,0.8,1.6,200\n")
    table = read_table(path, names=["mg", "mg_err", "x", "x_err"])
    assert numbers(table, "mg_err", unit="dex").tolist() == [0.9, 0.8]
    assert numbers(table, "x_err", unit="kpc") == pytest.approx([0.1, 0.2])


@pytest.mark.parametrize(
    ("header", "names"), [("", ["feh", "feh_limit"]), ("Fe,l_Fe\n", ["feh", "flag"])]
)
def test_a_flag_marks_limits_by_either_of_its_names(save, header, names):
    table = read_table(save(f"{header}-1.5,0\n-3.5,1\n-1.2,0\n"), ["feh"], names=names)
    assert numbers(table, "feh") == pytest.approx([-1.5, np.nan, -1.2], nan_ok=True)


def test_chunks_number_their_rows_and_join_whatever_their_types(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    path = save("id,feh\n" + "".join(f"{row},-1\n" for row in range(40)) + "last,oops\n")
    chunks = list(open_table(path).chunks())
    assert len(chunks) > 3
    assert texts(read_table(path), "id").tolist() == [*map(str, range(40)), "last"]
    with pytest.raises(InputError, match="data row 41"):
        numbers(chunks[-1], "feh")


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)
    rng = np.random.default_rng(seed)
    words = ["Leo I", "Boötes", "a,b", "c;d", 'e"f', "back\\new", "星", "two\nlines", "x|y", "a#b"]
    labels = rng.choice(words, rng.integers(2, 60)).tolist()
    values = rng.normal(size=(len(labels), rng.integers(1, 5))) * 10.0 ** rng.integers(-8, 8)
    names = [f"v{index}" for index in range(values.shape[1])]
    with (tmp_path / "t").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=",;\t| "[seed % 5])
        writer.writerow(["label", *names])
        writer.writerows([label, *row] for label, row in zip(labels, values.tolist(), strict=True))
    table = read_table(tmp_path / "t")
    assert texts(table, "label").tolist() == labels
    np.testing.assert_array_equal(np.transpose([numbers(table, name) for name in names]), values)


def test_a_failed_formula_in_the_first_column_is_not_a_comment(tmp_path):
    path = tmp_path / "stars.csv"
    path.write_text("ratio,feh\n#DIV/0!,-1.5\n2,-2.5\n# a note\n3,#VALUE!\n4,-1.0\n")
    stars = read_stars(StarTable(file=path, feh="feh"))
    assert (stars.rows, list(stars.feh)) == (4, [-1.5, -2.5, -1.0])
