import numpy as np
import pytest
from astropy.table import Table

from hpcmdf.api import compute
from hpcmdf.core.settings import validate
from hpcmdf.errors import InputError
from hpcmdf.recovery.analysis import RecoverySettings

ROWS = """\
FeH,galaxy,L,M,t,r
-1.0,Sausage,1e4,-17,9,5
-1.4,sausage.,3e4,-17,7,25
-2.0,Sequoia,1e3,-12,,10
-9999,Sequoia,1e3,-12,,10
"""
NAMES = {"progenitor": "galaxy", "lookback": "t", "distance": "r"}


def read(folder, text=ROWS, **columns):
    (folder / "one.csv").write_text(text)
    settings = validate(RecoverySettings, {"tables": {"file": "one.csv"} | NAMES | columns}, folder)
    return settings.sources()[0].read(settings.selection)


def test_luminosities_from_the_particles(tmp_path):
    halo = read(tmp_path, light="L")
    assert list(halo.stars.feh) == [-1, -2] and list(halo.stars.weights) == [1e4, 1e3]
    assert halo.stars.dropped["outside the radius"] == 1 and halo.stars.rows == 4
    assert list(halo.progenitors["progenitor_id"]) == [b"sausage", b"sequoia"]
    assert halo.progenitors["progenitor_m_v"] == pytest.approx(4.81 - 2.5 * np.log10([4e4, 2e3]))
    assert halo.progenitors["progenitor_feh"] == pytest.approx([-1.3, -2])
    assert halo.progenitors["progenitor_lookback"] == pytest.approx([8, np.nan], nan_ok=True)


def test_luminosities_as_stated(tmp_path):
    halo = read(tmp_path, progenitor_m_v="M")
    assert halo.stars.weights is None
    assert list(halo.progenitors["progenitor_m_v"]) == [-17, -12]
    assert halo.m_v == pytest.approx(-17 - 2.5 * np.log10(1.01))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("3e4", "-3e4", "column 'L', row 2"),
        ("-17,7", "-16,7", "column 'M', row 1"),
        ("-17,7", "-17,7000", "column 't', row 2"),
        ("-2.0,Sequoia", "-2.0,", "column 'galaxy', row 3"),
        ("-2.0,Sequoia", "-2.0,NA", "row 3: 'NA' is not a progenitor"),
        ("-2.0,Sequoia", "-2.0,-1", "row 3: '-1' is not a progenitor"),
        ("galaxy", "origin", "no column 'galaxy'"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, ROWS.replace(old, new), light="L", progenitor_m_v="M")


def test_particles_of_unknown_origin_are_not_a_galaxy(tmp_path):
    text = "feh,galaxy,L,t,r\n-1,4,1e5,9,1\n-2,-1,1e5,9,1\n"
    with pytest.raises(InputError, match="row 2: '-1' is not a progenitor"):
        read(tmp_path, text, light="L")
    assert list(read(tmp_path, text, light="L", where={"galaxy": {"min": 0}}).stars.feh) == [-1]
    halo = read(tmp_path, text.replace("-2,-1", "-2,-9"), light="L")
    assert list(halo.progenitors["progenitor_id"]) == [-9, 4]


def test_a_pattern_gives_a_halo_for_each_file(tmp_path):
    table = Table({"feh": [-1.0, -2.0], "progenitor": [7, 3], "L": [1e5, 1e4], "r": [0.01, 0.03]})
    table["r"].unit = "Mpc"
    for number in (10, 2):
        table.write(tmp_path / f"h{number}.fits")
    entry = {"file": "h*.fits", "light": "L", "distance": "r"}
    settings = validate(RecoverySettings, {"tables": entry}, tmp_path)
    assert [source.name for source in settings.sources()] == ["h2", "h10"]
    assert list(settings.sources()[0].read(settings.selection).stars.feh) == [-1]
    with pytest.raises(InputError, match="2 tables are named 'h2'"):
        validate(RecoverySettings, {"tables": [entry, entry]}, tmp_path).sources()


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "exactly one of"),
        ({"mocks": {}, "auriga": {"folder": "."}}, "exactly one of"),
        ({"mocks": {}, "window": [-1, -3]}, "window"),
        ({"mocks": {"brightest": -5}}, "more negative"),
        ({"tables": {"file": "a.csv"}}, "`light` or `progenitor_m_v`"),
    ],
)
def test_bad_settings(values, words):
    with pytest.raises(InputError, match=words):
        validate(RecoverySettings, values)


def test_a_missing_table_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"There is no file .*halo\.csv"):
        compute("recovery", {"tables": {"file": tmp_path / "halo.csv", "light": "L"}})
