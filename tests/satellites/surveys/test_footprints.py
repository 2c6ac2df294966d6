"""Footprints in each of their formats."""

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astropy_healpix import HEALPix
from mocpy import MOC

import hpcmdf

DES = SkyCoord(74.38, -40, unit="deg")
DES_RADIUS = np.degrees(np.arccos(1 - 2 * 5000 / 41252.96)) * units.deg


def percentiles(**settings):
    counts = hpcmdf.count_satellites(**settings).n_brighter_than([-4, -2, 0])
    return np.percentile(counts, [16, 50, 84], axis=0)


def write_cone(path, form):
    if form == "moc":
        MOC.from_cone(DES.ra, DES.dec, radius=DES_RADIUS, max_depth=9).save(path, format="fits")
    elif form == "polygon":
        rim = DES.directional_offset_by(np.linspace(0, 360, 91) * units.deg, DES_RADIUS)
        Table({"Dec": rim.dec.deg, "RA": rim.ra.deg}).write(path, format="csv")
    else:
        order, frame = ("nested", "galactic") if form == "galactic" else ("ring", "icrs")
        pixels = np.arange(12 * 64**2)
        centres = SkyCoord(*HEALPix(64, order).healpix_to_lonlat(pixels), frame=frame)
        inside = centres.separation(DES) < DES_RADIUS
        columns = {"T": np.where(inside, 7.0, -1.6375e30).reshape(-1, 1024)}
        if form == "partial":
            columns = {"PIXEL": pixels[inside], "SIGNAL": np.ones(inside.sum())}
        header = {"ORDERING": order.upper(), "NSIDE": 64, "COORDSYS": frame[0].replace("i", "C")}
        Table(columns, meta=header).write(path)


@pytest.mark.parametrize("form", ["moc", "polygon", "mask", "galactic", "partial"])
def test_a_footprint_that_is_a_cone_gives_the_cones_result(tmp_path, form):
    path = tmp_path / ("cone.csv" if form == "polygon" else "cone.fits")
    write_cone(path, form)
    census = hpcmdf.count_satellites(surveys=["sdss", {"name": "des", "footprint": path}])
    assert census.observed("area") == pytest.approx([14555, 5000], rel=0.01)
    counts = np.percentile(census.n_brighter_than([-4, -2, 0]), [16, 50, 84], axis=0)
    assert counts == pytest.approx(percentiles(), rel=0.015)
    # It turns with the cones as one sky, so a smaller cone inside it adds nothing.
    inner = {"name": "inner", "area": 4500, "ra": 74.38, "dec": -40, "response": "J16"}
    surveys = ["sdss", {"name": "des", "footprint": path}]
    assert hpcmdf.count_satellites(surveys=surveys, forecast=inner, pointings=50).n_new().max() == 0


def test_the_public_footprints_have_their_published_areas(public_data):
    files = ["P-SDSS9-r.fits", "des-round19-poly.txt", "desy6_stellar_density_r22_n128_v0.fits.gz"]
    surveys = [
        {"name": name, "footprint": public_data / "footprints" / file, "response": "W09"}
        for name, file in zip(["sdss", "des", "y6"], files, strict=True)
    ]
    census = hpcmdf.count_satellites(surveys=surveys, pointings=1)
    assert census.observed("area") == pytest.approx([14952, 5083, 5344], rel=0.01)
