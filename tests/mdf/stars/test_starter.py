import pytest
from astropy.io import fits
from astropy.table import Table

from hpcmdf import InputError
from hpcmdf.config.config_file import read_config
from hpcmdf.mdf.settings import MdfSettings
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.starter import starter_config


@pytest.fixture
def settings_in(tmp_path):
    def settings_in(text):
        (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
        config = read_config(tmp_path / "c.yaml")
        [entry] = config.analyses.values()
        return config.validate(MdfSettings, entry.values)

    return settings_in


@pytest.fixture
def table_with(tmp_path):
    def table_with(header, name="stars.csv"):
        cells = ["0.1" if "!" in column else "-1.5" for column in header.split(",")]
        (tmp_path / name).write_text(f"{header.replace('!', '')}\n{','.join(cells)}\n")
        return tmp_path / name

    return table_with


@pytest.mark.parametrize(
    ("header", "feh", "feh_err"),
    [
        ("[Mg/Fe],e_[Mg/Fe],[Fe/H],e_[Fe/H]!", "[Fe/H]", "e_[Fe/H]"),
        ("RV_FEH,M_H,FE_H,FE_H_ERR!,FE_H_FLAG", "FE_H", "FE_H_ERR"),
        ("flag_fe_h,fe_h_atmo,fe_h,e_fe_h!", "fe_h", "e_fe_h"),
        ("o__Fe_H_,__Fe_H_,e__Fe_H_!", "__Fe_H_", "e__Fe_H_"),
        ("RA,FeH,dFeH!", "FeH", "dFeH"),
        ("fehadop,fehadopunc!", "fehadop", "fehadopunc"),
        ("x,metallicity,error!", "metallicity", "error"),
        ("x [kpc],FeH [dex]", "FeH [dex]", None),
    ],
)
def test_the_columns_are_listed_and_proposed(table_with, settings_in, header, feh, feh_err):
    text = starter_config(table_with(header), m_v=-13.4)
    stars = settings_in(text).stars
    assert (stars.feh, stars.feh_err) == (feh, feh_err)
    assert header.replace("!", "").replace(",", ", ") in text


def test_it_asks_where_two_could_be_meant(table_with, settings_in):
    file = table_with("[Fe/H]1,e_[Fe/H]1!,[Fe/H]2,e_[Fe/H]2!")
    with pytest.raises(InputError, match=r"\[Fe/H\]1, \[Fe/H\]2\. Say which, as in --feh "):
        starter_config(file)
    asked = starter_config(file, m_v=-9, ask=lambda question, choices: choices[1])
    assert asked == starter_config(file, m_v=-9, feh="[fe/h]2")
    assert settings_in(asked).stars.feh_err == "e_[Fe/H]2"
    assert "feh_err" not in starter_config(file, feh="[Fe/H]2", feh_err="none")


def test_the_magnitude_is_never_guessed(table_with, settings_in):
    with pytest.raises(InputError, match="m_v: has no value"):
        settings_in(starter_config(table_with("feh")))


def test_odd_names_stay_text(table_with, settings_in):
    file = table_with("a: {b},feh #1", name='it\'s <a> "b": #c.csv')
    stars = settings_in(starter_config(file, m_v=-9)).stars
    assert (stars.file, stars.feh) == (file, "feh #1")


def test_the_extension_with_metallicities_is_found(tmp_path, settings_in):
    hdus = [fits.BinTableHDU(Table(columns)) for columns in ({"run": [1]}, {"FEH": [-2.0]})]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "t.fits")
    stars = settings_in(starter_config(tmp_path / "t.fits", m_v=-9)).stars
    assert read_stars(stars).feh.tolist() == [-2]


def test_galaxies_are_never_mixed_by_default(tmp_path, settings_in):
    (tmp_path / "t.csv").write_text("dSph,Pmem,feh\nFor,0.9,-1\nFor,0.1,-2\nScl,0.9,-3\n")
    text = starter_config(tmp_path / "t.csv", m_v=-9)
    assert "For (2), Scl (1)" in text
    with pytest.raises(InputError, match="dSph: has no value"):
        settings_in(text)
    text = text.replace('"dSph":', '"dSph": For').replace('# "Pmem"', '"Pmem"')
    assert read_stars(settings_in(text).stars).feh.tolist() == [-1]


def test_the_suggested_membership_cut_works_once_uncommented(tmp_path, settings_in):
    (tmp_path / "t.csv").write_text("member,feh\nyes,-1\nno,-2\n")
    text = starter_config(tmp_path / "t.csv", m_v=-9).replace("# where", "where")
    assert read_stars(settings_in(text).stars).feh.tolist() == [-1]


@pytest.mark.parametrize(
    ("cells", "rule"),
    [("NM M", '"M"'), ("0 1", '"1"'), ("N Y", '"Y"'), ("0.1 0.9", "{above: 0.5}"), ("0.1 0.2", "")],
)
def test_a_cut_on_members_is_suggested_only_if_it_keeps_some(tmp_path, settings_in, cells, rule):
    (tmp_path / "t.csv").write_text("Mem,feh\n{},-1\n{},-2\n".format(*cells.split()))
    text = starter_config(tmp_path / "t.csv", m_v=-9)
    assert (f'"Mem": {rule}' in text) == bool(rule)
    stars = read_stars(settings_in(text.replace("# where", "where")).stars)
    assert stars.feh.tolist() == ([-2] if rule else [-1, -2])


@pytest.mark.parametrize(
    ("column", "cells", "asks"),
    [("Object", "A B", True), ("x", "For Scl M15", True), ("Type", "RGB HB", False)],
)
def test_any_column_that_names_several_systems_is_noticed(tmp_path, column, cells, asks):
    rows = "".join(f"{cell},-1.{row},0.1\n" for row, cell in enumerate(cells.split() * 3))
    (tmp_path / "t.csv").write_text(f"{column},[Fe/H],e_fe\n{rows}")
    text = starter_config(tmp_path / "t.csv")
    assert (f'"{column}":  # Fill in' in text) == asks
    assert 'feh_err: "e_fe"' in text


def test_whole_percentages_are_not_taken_for_flags(tmp_path):
    (tmp_path / "t.csv").write_text("Pmem,feh\n" + "".join(f"{p},-1\n" for p in range(100)))
    assert '"Pmem": {above: 50}' in starter_config(tmp_path / "t.csv")
