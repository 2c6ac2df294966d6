"""Tables of known satellites."""

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.table import QTable, Table

import hpcmdf
from hpcmdf.core.settings import validate
from hpcmdf.errors import InputError
from hpcmdf.satellites.observed.catalogue import SatelliteTable, citations, read_satellites


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,-4,60000,sdss", "row 1: 60000 is not from 1 to 10000 kpc"),
        ("a,16.2,60,sdss", "16.2 is not from -25 to 10"),
        ("a,-4,60,SDSS DR9", "Their surveys are named: sdss dr9"),
        ("a,-4,60,sdss\na,-4,60,des", "'a' is listed twice"),
    ],
)
def test_bad_satellites_are_explained(tmp_path, rows, message):
    (tmp_path / "known.csv").write_text(f"name,M_V,distance,survey\n{rows}\n")
    with pytest.raises(InputError, match=message):
        hpcmdf.count_satellites(satellites=tmp_path / "known.csv")


def test_the_local_volume_database_as_published(public_data):
    everywhere = {"name": "all", "area": 41253, "ra": 0, "dec": 0, "response": {"a": 0.1, "b": -1}}
    satellites = {"file": public_data / "satellites/dwarf_mw.csv", "candidates": 0.5}
    census = hpcmdf.count_satellites(surveys=everywhere, satellites=satellites, faintest=4)
    # Of its 68 rows, Eridanus II is too far and 14 are unconfirmed. The SMC is classical.
    assert census.n_brighter_than(4).mean() == pytest.approx(67 - 7, abs=0.1)
    assert census.observed("p_lmc").sum() == 7


def test_the_delve_census_as_published(public_data):
    surveys = [
        {"name": name, "area": 9000, "ra": ra, "dec": 0, "response": "J16"}
        for name, ra in [("DES", 0), ("DELVE", 120), ("PS1", 240)]
    ]
    files = [public_data / f"satellites/delve_census_{n}.csv" for n in ("galaxies", "ambiguous")]
    galaxies, both = (
        hpcmdf.count_satellites(
            surveys=surveys, satellites=each, complete_to=-14, outer_radius=400, pointings=1
        )
        for each in (files[0], files)
    )
    assert list(galaxies.observed("member").sum(axis=0)) == [17, 21, 11]
    # Of 15 more in the census, 3 are star clusters and 2 are fainter than the count goes.
    assert both.observed("member").sum() == 49 + 10


def read(**values):
    return read_satellites(validate(SatelliteTable, values))[0]


FLAGGED = """\
name,M_V,distance,size,size_err,survey,confirmed_dwarf
a,-4,60,50,5,sdss,1
b,-5,70,,,des,0
c,-6,80,90,9,sdss+des,
"""


@pytest.fixture
def flagged(tmp_path):
    (tmp_path / "known.csv").write_text(FLAGGED)
    return tmp_path / "known.csv"


def test_only_1_means_confirmed(flagged):
    satellites = read(file=flagged, candidates=0.25)
    assert satellites["p_galaxy"].tolist() == [1, 0.25, 0.25]
    assert read(file=flagged)["p_galaxy"].tolist() == [1, 1, 1]
    assert satellites["size_err"].tolist() == [5, 0, 9]


@pytest.mark.parametrize(
    "settings",
    [
        {"candidates": 0, "p_galaxy": "confirmed_dwarf"},
        {
            "candidates": 0,
            "names": ["name", "M_V", "distance", "size", "size_err", "survey", "note"],
        },
        {"survey": "survey", "by_position": True},
        {"size_err": "size_err", "draw_errors": False},
    ],
)
def test_a_setting_that_can_have_no_effect_is_refused(flagged, settings):
    with pytest.raises(InputError, match="no effect"):
        read(file=flagged, **settings)


def test_a_table_in_memory_gives_what_its_file_does(flagged):
    in_parsecs = QTable.read(flagged)
    in_parsecs["distance"] = (in_parsecs["distance"] * 1000) * units.pc
    frame = pd.read_csv(flagged)
    expected = read(file=flagged, candidates=0.5)
    for table in (frame, frame.convert_dtypes().set_index("name"), Table.read(flagged), in_parsecs):
        satellites = read(file=table, candidates=0.5)
        for field in expected.dtype.names:
            np.testing.assert_array_equal(satellites[field], expected[field])


def test_an_older_release_of_the_local_volume_database(public_data):
    file = public_data / "as-published/lvdb_v1.0.5_comb_all.csv"
    satellites = read(file=file, where={"table": "dwarf_mw"}, candidates=0)
    rows = pd.read_csv(file).query("table == 'dwarf_mw'")
    assert satellites["p_galaxy"].tolist() == (rows["confirmed_dwarf"] == 1).tolist()
    assert citations(SatelliteTable(file=file))[0].startswith("Pace")
    with pytest.raises(InputError, match="holds the whole Local Volume Database"):
        read(file=file)
