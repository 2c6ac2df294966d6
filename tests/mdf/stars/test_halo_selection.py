import numpy as np
import pytest
from astropy.table import Table

from hpcmdf import InputError
from hpcmdf.core.settings import validate
from hpcmdf.io.tables import read_table
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarTable

# At the north Galactic pole, where the Sun's motion alone gives a star at rest 245.6 km/s.
POLE = {"ra": 192.85948, "dec": 27.12825}
ROTATION_AT_POLE = np.array([0.545, 0.839])
"""The direction of Galactic rotation there, towards increasing RA and Dec."""


def star(feh, v_phi=-100.0, kpc=2.0, **changes):
    pmra, pmdec = ROTATION_AT_POLE * (v_phi - 245.6) / (4.74 * kpc)
    motion = {"pmra": pmra, "pmdec": pmdec, "radial_velocity": 30.0}
    place = {"parallax": 1 / kpc, "parallax_error": 0.01, "r_med_photogeo": 1000 * kpc, **POLE}
    return {"feh": feh, "logg": 4.0, **motion, **place, **changes}


@pytest.fixture
def select(tmp_path):
    def select(rows, units=None, **halo):
        Table(rows, units=units).write(tmp_path / "t.fits", overwrite=True)
        values = {"file": "t.fits", "feh": "feh", "halo": halo}
        return read_stars(validate(StarTable, values, tmp_path))

    return select


def test_each_of_the_papers_cuts_reports_its_rows(select):
    stars = select(
        [
            star(-1.0, v_phi=-60),
            star(-1.1, v_phi=-40),
            star(-1.2, v_phi=230),
            star(-1.3, kpc=0.9),
            star(-1.4, kpc=10.5),
            star(-1.5, parallax_error=0.25),
            star(-1.6, parallax=-0.5),
            star(-1.7, radial_velocity=-9999.0),
            star(-1.8, r_med_photogeo=np.nan),
        ]
    )
    assert stars.feh.tolist() == [-1]
    assert stars.dropped == {
        "parallax error not < 0.5 parallax": 2,
        "missing distance": 1,
        "distance not < 10 kpc": 1,
        "missing proper motion or velocity": 1,
        "|z| not > 1 kpc": 1,
        "v_phi not < -50 km/s": 2,
    }


def test_gravity_splits_giants_from_dwarfs(select):
    rows = [star(-1.0, logg=2.0), star(-2.0), star(-3.0, logg=-9999.0)]
    assert select(rows, max_logg=3.5).feh.tolist() == [-1]
    assert select(rows, min_logg=3.5).feh.tolist() == [-2]


def test_distance_may_be_galactocentric_or_from_parallax(select):
    rows = [star(-1.0, kpc=5.0), star(-2.0, kpc=7.0)]
    assert select(rows, max_radius="10 kpc").feh.tolist() == [-1]
    assert select(rows, distance=None, max_distance=6).feh.tolist() == [-1]


def test_distances_in_kpc_need_their_unit(select):
    rows = [star(-1.0, r_med_photogeo=2.0)] * 10
    assert len(select(rows, units={"r_med_photogeo": "kpc"}).feh) == 10
    assert len(select(rows, distance_unit="kpc").feh) == 10
    with pytest.raises(InputError, match=r"typically 0.002 kpc away. Check `halo.distance_unit`"):
        select(rows)


def test_the_selection_agrees_with_published_orbits(public_data):
    file = public_data / "metallicities" / "Gaia-SDSS_highE_local.csv"
    halo = {"distance": "helio_dist", "radial_velocity": "hrv", "max_parallax_error": None}
    ours = read_stars(
        validate(StarTable, {"file": file, "feh": "feh", "weights": "ra", "halo": halo})
    )
    table = read_table(file, columns=["ra", "Galz", "GalphiVel"])
    chosen = np.isin(table["ra"], ours.weights)
    height, v_phi = np.abs(table["Galz"]), table["GalphiVel"]
    # The margins allow for its other position and motion of the Sun.
    assert chosen[(height > 1.03) & (v_phi < -70)].all()
    assert not chosen[(height < 0.97) | (v_phi > -30)].any()
    assert chosen.sum() > 100
