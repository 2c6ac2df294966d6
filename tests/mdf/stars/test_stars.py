import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.table import MaskedColumn, Table
from astropy.utils.masked import Masked

from hpcmdf import InputError
from hpcmdf.core.settings import validate
from hpcmdf.mdf.stars import reading
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarArrays, StarTable

FEH = np.linspace(-2.5, -0.5, 50)
HIDDEN = {"data": [-1.5, -7.0, -2.0], "mask": [False, True, False]}


def from_arrays(**values):
    return read_stars(validate(StarArrays, values))


def from_file(file, feh, feh_err=None, **values):
    return read_stars(validate(StarTable, {"file": file, "feh": feh, "feh_err": feh_err, **values}))


@pytest.mark.parametrize(
    "feh",
    [
        [-1.5, None, -2],
        (-1.5, np.nan, -2),
        ["-1.5", "", "\N{MINUS SIGN}2"],
        np.array([-1.5, np.inf, -2], ">f4"),
        np.array([-1.5, 0, np.nan, 0, -2])[::2],
        np.ma.masked_array(**HIDDEN),
        MaskedColumn(**HIDDEN, unit="dex"),
        Masked(HIDDEN["data"] * units.dex, mask=HIDDEN["mask"]),
        [-1.5, np.nan, -2] * units.one,
        pd.Series([-1.5, np.nan, -2], index=[7, 3, 5]),
        pd.Series([-1.5, None, -2], dtype="Float64"),
    ],
)
def test_any_array_gives_the_same_stars(feh):
    stars = from_arrays(feh=feh)
    assert stars.feh.tolist() == [-1.5, -2]
    assert (stars.rows, stars.dropped) == (3, {"missing [Fe/H]": 1})


@pytest.mark.parametrize("marker", [-9999, -999, -99.99, -9.999, -9, 9.99, 99, -100, 1e20, -88])
def test_markers_are_dropped_and_counted_however_many(marker):
    marked = np.full(500, marker, dtype="f4")
    stars = from_arrays(
        feh=np.r_[FEH, marked, FEH[:2]], feh_err=np.r_[np.full(550, 0.1), marked[:2]]
    )
    np.testing.assert_array_equal(stars.feh, FEH)
    assert stars.dropped == {"missing [Fe/H]": 500, "missing error": 2}


def test_a_few_wild_values_are_dropped_rather_than_refused():
    stars = from_arrays(feh=np.r_[FEH, -20, 4.5])
    assert stars.dropped == {"missing [Fe/H]": 2}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"feh": []}, "no stars to fit"),
        ({"feh": [-9999, np.nan]}, r"Rows read: 2. Dropped for missing \[Fe/H\]: 2"),
        ({"feh": FEH * 1000 + 7000}, "does not look like"),
        ({"feh": np.linspace(-20, 20, 50)}, "are impossible"),
        ({"feh": FEH * 100}, "are impossible"),
        ({"feh": FEH - 8}, "does not look like"),
        ({"feh": FEH + 7.5}, "does not look like"),
        ({"feh": FEH + 3.2}, "its median is 1.7"),
        ({"feh": 10**FEH}, "none of its values is negative"),
        ({"feh": FEH * units.km / units.s}, "feh: is in km / s"),
        ({"feh": "stars.csv"}, "To read a file"),
        ({"feh": Table({"feh": FEH})}, "is a whole table"),
        ({"feh": pd.DataFrame({"feh": FEH})}, "is a whole table"),
        ({"feh": -1.5}, "one number for each star, not one float"),
        ({"feh": np.ones((5, 2))}, r"shape \(5, 2\)"),
        ({"feh": [-1, "x"]}, "data row 2: 'x' is not a number"),
        ({"feh": [-1, -2], "feh_err": [0.1, -0.1]}, "data row 2: an error cannot be negative"),
        ({"feh": FEH, "feh_err": FEH + 5}, "does not look like the error"),
        ({"feh": FEH, "feh_err": [0.1]}, "`feh` has 50 values, `feh_err` 1"),
        ({"feh": FEH, "max_err": 0.2}, "needs `feh_err`"),
        ({"feh": FEH, "feh_err": 0.2, "max_err": 0.2}, "error not < 0.2: 50"),
        ({"feh": [-1, -2], "membership": [0.5, 95]}, "row 2: .* percentages, divide by 100"),
        ({"feh": [-1, -2], "id": [4.2e18, np.nan]}, "lost their last digits"),
        ({"feh": [-1, -2], "weights": [1, -1]}, "a weight cannot be negative"),
    ],
)
def test_absurd_stars_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        from_arrays(**values)


@pytest.mark.parametrize("limit", [0.15, 0.2, 0.35, 0.7])
def test_max_err_is_strict_in_single_precision(tmp_path, limit):
    errors = np.array([limit - 0.001, limit, limit + 0.001], "f4")
    Table({"feh": [-1.0, -2, -3], "e": errors}).write(tmp_path / "t.fits")
    assert from_file(tmp_path / "t.fits", "feh", "e", max_err=limit).feh.tolist() == [-1]


def test_keep_cuts_every_array_and_records_it():
    stars = from_arrays(feh=[-1, -2, -3, -4], feh_err=[0.1, 0.2, 0.3, 0.4], weights=[1, 0, 3, 4])
    kept = stars.keep(stars.feh > -3.5, "outside the window")
    assert (kept.feh_err.tolist(), kept.weights.tolist()) == ([0.1, 0.3], [1, 3])
    assert kept.dropped == {"weight not > 0": 1, "outside the window": 1}
    with pytest.raises(InputError, match="outside the window: 3"):
        stars.keep(stars.feh > 0, "outside the window")


@pytest.mark.parametrize(
    "groups",
    [
        [3, 1, None, 3],
        [3.0, 1.0, np.nan, 3.0],
        ["3", "1", " ", " 3"],
        np.ma.masked_equal([3, 1, 0, 3], 0),
        pd.Series([3, 1, None, 3], dtype="Int64"),
        pd.Series([3, 1, None, 3], dtype="category"),
        np.array([b"3", b"1", b"", b"3"]),
    ],
)
def test_labels_of_any_type_follow_their_stars(groups):
    stars = from_arrays(feh=[-1, np.nan, -2, -3], groups=groups)
    assert (stars.groups.tolist(), stars.id.tolist()) == (["3", "", "3"], [0, 2, 3])
    assert stars.keep(stars.feh < -1, "window").groups.tolist() == ["", "3"]


def test_groups_chances_and_ids_come_from_a_table(tmp_path):
    big = 4295806720000000001
    file = tmp_path / "t.csv"
    file.write_text(f"s,feh,g,p\n{big},-1,GSE,1\n{big + 1},-2,Sgr,\n{big + 2},-3,,0.25\n")
    stars = from_file(file, "feh", 0.2, groups="g", membership="p", id="s")
    assert (stars.id.tolist(), stars.groups.tolist()) == ([big, big + 2], ["GSE", ""])
    assert (stars.membership.tolist(), stars.feh_err.tolist()) == ([1, 0.25], [0.2, 0.2])
    assert stars.dropped == {"missing membership": 1}
    assert from_file(file, "feh", membership="p").id.tolist() == [1, 3]


def test_arrays_are_copied_and_dumped_as_a_digest():
    given = FEH.copy()
    settings = StarArrays(feh=given)
    given[0] = -3
    assert settings.model_dump_json() == StarArrays(feh=FEH).model_dump_json()
    assert settings.model_dump_json() != StarArrays(feh=given).model_dump_json()
    assert len(settings.model_dump_json()) < 200


def test_feh_may_be_left_out_only_for_one_column(tmp_path):
    np.save(tmp_path / "one.npy", FEH)
    np.save(tmp_path / "two.npy", np.c_[FEH, FEH])
    np.testing.assert_array_equal(from_file(tmp_path / "one.npy", None).feh, FEH)
    with pytest.raises(InputError, match=r"has 2 columns. Name the one"):
        from_file(tmp_path / "two.npy", None)


def test_a_negative_error_is_placed_in_its_file(tmp_path):
    (tmp_path / "t.csv").write_text("g,feh,e\na,-1,0.1\nb,-1,-0.3\na,-1,-0.2\n")
    with pytest.raises(InputError, match=r"t\.csv, column 'e', data row 3"):
        from_file(tmp_path / "t.csv", "feh", "e", where={"g": "a"})


def test_too_many_stars_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_STARS", 49)
    np.save(tmp_path / "t.npy", FEH)
    with pytest.raises(InputError, match="over 49 stars"):
        from_file(tmp_path / "t.npy", None)


@pytest.mark.parametrize("ids", [(7, 8, 7, 0, 0), ("a 1", "a 2", "a 1", "", "")])
def test_repeated_stars_count_once_unless_all_are_wanted(tmp_path, ids):
    rows = zip(ids, [-1, -2, -1.1, -3, -3.5], [0.2, 0.1, 0.1, 0.1, 0.1], strict=True)
    file = tmp_path / "t.csv"
    file.write_text("source_id,feh,e\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    stars = from_file(file, "feh")
    assert stars.id.tolist() == [1, 2, 4, 5]
    assert (
        "1 of the 5 rows kept repeat another's source_id, as data rows 1 and 3" in stars.cautions[0]
    )
    assert from_file(file, "feh", repeats="one").id.tolist() == [1, 2, 4, 5]
    assert from_file(file, "feh", "e", repeats="one").id.tolist() == [2, 3, 4, 5]
    assert len(from_file(file, "feh", repeats="all").feh) == 5
    assert from_arrays(feh=FEH[:5], id=ids, repeats="one").dropped == {"repeated id": 1}


@pytest.mark.parametrize("blank", ["NaN", "None", "NULL", "-99"])
def test_stars_without_an_id_are_not_repeats(tmp_path, blank):
    (tmp_path / "t.csv").write_text(f"APOGEE_ID,feh\n2M1,-1\n{blank},-2\n{blank},-3\n")
    assert from_file(tmp_path / "t.csv", "feh").feh.tolist() == [-1, -2, -3]


def test_a_repeated_name_is_certain_only_in_a_copied_row(tmp_path):
    (tmp_path / "t.csv").write_text("name,feh\na,-1\nb,-2\na,-1.5\n")
    assert "repeat another's name" in from_file(tmp_path / "t.csv", "feh").cautions[0]
    (tmp_path / "t.csv").write_text("name,feh\na,-1\nb,-2\na,-1\n")
    assert from_file(tmp_path / "t.csv", "feh").dropped["repeated name"] == 1


@pytest.mark.parametrize(
    ("file", "cuts", "kept", "mean"),
    [
        ("battaglia17.txt", {}, 28, -1.6261),
        ("holmbeck20.txt", {}, 232, -2.2056),
        ("chiti2018_table6.csv", {}, 89, -2.6260),
        ("apj518514t2_ascii.txt", {"where": {"section": "Hydra II"}}, 5, -2.296),
        ("apjad9b0ct2_ascii.txt", {}, 9, -2.2756),
    ],
)
def test_tables_as_journals_serve_them(public_data, file, cuts, kept, mean):
    stars = from_file(public_data / "as-published" / file, "[Fe/H]", **cuts)
    assert (len(stars.feh), stars.feh.mean()) == (kept, pytest.approx(mean, abs=1e-4))


AAS = ("[Fe/H]", "e_[Fe/H]")
MEMBERS = {"where": {"Mm": {"above": 0.5}}}
WINDOW = {"where": {"FeH": {"above": -4, "below": -0.8}}}
FORNAX = {"where": {"dSph": "For"}, "max_err": 0.2}


@pytest.mark.parametrize(
    ("file", "columns", "cuts", "rows", "kept"),
    [
        ("kirby2010.mrt", AAS, FORNAX, 2961, 608),
        ("kirby2010.mrt", AAS, {"where": {"dSph": "Dra"}}, 2961, 298),
        ("kirby2010_cds/table4.dat", AAS, FORNAX, 2961, 608),
        ("kirby15.txt", AAS, {}, 745, 734),
        ("kirby18.txt", ("FeH", "e_FeH"), {}, 4113, 4113),
        ("hill19_sculptor.fits", ("__Fe_H_", "e__Fe_H_"), {}, 99, 99),
        ("theler20_sextans.fits", ("__Fe_H_", "e__Fe_H_"), {}, 87, 87),
        ("apogee_sgr.fits", ("FE_H", "FE_H_ERR"), {"repeats": "one"}, 400, 343),
        ("geha_draco_1.npz", ("FeH", "FeH_err"), {}, 1735, 984),
        ("geha_bootes_1.npz", ("FeH", "FeH_err"), {}, 254, 84),
        ("geha_segue_1.npz", ("FeH", "FeH_err"), {}, 437, 6),
        ("ji2021_table4.csv", ("[Fe/H]1", "e_[Fe/H]1"), {}, 508, 474),
        ("ji2021_table4.csv", ("[Fe/H]2", "e_[Fe/H]2"), MEMBERS, 508, 290),
        ("EriII_MDF.dat", ("FeH", "dFeH"), {}, 60, 60),
        ("segue_kgiants.txt", ("FeH",), WINDOW, 6016, 5667),
        ("segue_bhb.txt", ("FeH [dex]",), {}, 4921, 4799),
        ("Gaia-SDSS_highE_local.csv", ("feh", "feh_e"), {}, 1534, 1534),
        ("apogee_halo.fits", ("fe_h", "fe_h_err"), {}, 1612, 1612),
        ("galah_halo.fits", ("fe_h", "e_fe_h"), {}, 1061, 1061),
    ],
)  # fmt: skip
def test_published_tables(public_data, file, columns, cuts, rows, kept):
    stars = from_file(public_data / "metallicities" / file, *columns, **cuts)
    assert (stars.rows, len(stars.feh)) == (rows, kept)
    assert sum(stars.dropped.values()) == rows - kept
