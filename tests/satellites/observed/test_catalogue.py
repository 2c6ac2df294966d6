"""Tables of known satellites."""

import pytest

import hpcmdf
from hpcmdf.errors import InputError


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
