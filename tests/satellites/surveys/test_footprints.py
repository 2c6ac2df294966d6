"""Footprints in each of their formats."""

import gzip

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy_healpix import HEALPix
from mocpy import MOC

import hpcmdf
from hpcmdf.satellites.surveys.footprints import read_footprint
from hpcmdf.satellites.surveys.sky import unit_vectors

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


PIXELS = np.arange(12 * 8**2)
CENTRES = SkyCoord(*HEALPix(8, "nested").healpix_to_lonlat(PIXELS))
INSIDE = CENTRES.separation(DES) < DES_RADIUS
FRACTIONS = np.where(INSIDE, 0.9, 0.2 * (PIXELS % 2))
MAPS = {
    "an index first": ({"HPXPIXEL": PIXELS, "FRACAREA": FRACTIONS}, {}),
    "an index of any name": ({"n": PIXELS, "f": FRACTIONS}, {}),
    "an index last, shuffled": ({"f": FRACTIONS[::-1], "pixel": PIXELS[::-1]}, {}),
    "positions too": ({"ra": CENTRES.ra.deg, "dec": CENTRES.dec.deg, "MASK": INSIDE}, {}),
    "a fraction over 1": ({"T": np.where(INSIDE.argmax() == PIXELS, 1.0000001, FRACTIONS)}, {}),
    "only pixels": ({"HPX_8": PIXELS[INSIDE]}, {}),
    "NSIDE as text": ({"T": INSIDE * 1}, {"NSIDE": "8"}),
    "NaN outside": ({"T": np.where(INSIDE, 24.0, np.nan)}, {"COORD": "C"}),
}


def write_map(path, columns, header, pack=bytes):
    Table(columns, meta={"ORDERING": "NESTED", "NSIDE": 8, **header}).write(path, format="fits")
    path.write_bytes(pack(path.read_bytes()))
    return path


def covered_centres(footprint):
    return footprint.covers(unit_vectors(CENTRES.ra.deg, CENTRES.dec.deg)).tolist()


@pytest.mark.parametrize("form", MAPS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_map_gives_exactly_its_pixels(tmp_path, form, pack):
    footprint = read_footprint(write_map(tmp_path / "mask", *MAPS[form], pack))
    assert covered_centres(footprint) == INSIDE.tolist()
    assert footprint.sky_fraction == INSIDE.mean()


def test_values_are_picked_from_a_map(tmp_path):
    path = write_map(tmp_path / "mask", {"a": PIXELS % 3, "b": PIXELS % 9}, {})
    footprint = read_footprint(path, values=(1, 5), column="B")
    assert covered_centres(footprint) == np.isin(PIXELS % 9, [1, 5]).tolist()
    with pytest.raises(hpcmdf.InputError, match="Its values are: 0, 1, 2"):
        read_footprint(path, values=(5,), column="a")
    with pytest.raises(hpcmdf.InputError, match="several columns"):
        read_footprint(path)


@pytest.mark.parametrize("key", ["COORD", "COORDSYS"])
def test_a_galactic_map_is_rotated(tmp_path, key):
    centres = SkyCoord(CENTRES.ra.deg, CENTRES.dec.deg, unit="deg", frame="galactic")
    path = write_map(tmp_path / "mask", {"T": centres.separation(DES) < DES_RADIUS}, {key: "G"})
    assert read_footprint(path).covers(unit_vectors(74.38, -40))
    assert read_footprint(path).covers(unit_vectors(90, -65))
    assert not read_footprint(path).covers(unit_vectors(DES.galactic.l.deg, DES.galactic.b.deg))


def test_a_healsparse_map(tmp_path):
    blocks = np.where(INSIDE, 1, -1.6375e30).astype("f4").reshape(12, 64)
    used = np.flatnonzero(blocks.max(axis=1) > 0)[::-1]
    offsets = -64 * np.arange(12)
    offsets[used] += 64 * np.arange(1, len(used) + 1)
    hdus = [fits.PrimaryHDU(offsets), fits.ImageHDU(np.r_[np.zeros(64), blocks[used].ravel()])]
    for hdu, nside in zip(hdus, (1, 8), strict=True):
        hdu.header.update(PIXTYPE="HEALSPARSE", NSIDE=nside)
    fits.HDUList(hdus).writeto(tmp_path / "mask.hsp")
    assert covered_centres(read_footprint(tmp_path / "mask.hsp")) == INSIDE.tolist()


@pytest.mark.parametrize("format", ["fits", "ascii", "json"])
def test_a_moc_in_any_form_gzipped(tmp_path, format):
    path = tmp_path / "moc"
    MOC.from_healpix_cells(PIXELS[INSIDE], depth=3, max_depth=3).save(path, format=format)
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert covered_centres(read_footprint(path)) == INSIDE.tolist()


# Each is one eighth of the sky.
ONE, OTHER = "0 0{0}\n90 0{0}\n0 90{0}\n", "180 0{0}\n270 0{0}\n180 -90{0}\n"


@pytest.mark.parametrize(
    "text",
    [
        "# RA Dec POLY\n" + ONE.format(" 1") + OTHER.format(" 2"),
        "ra dec field\n" + ONE.format(" north") + OTHER.format(" south"),
        ONE.format("") + "nan nan\n" + OTHER.format(""),
        ONE.format("") + "0 0\n\n" + OTHER.format("") + "180 0\n",
    ],
)
def test_several_outlines_stay_apart(tmp_path, text):
    (tmp_path / "t").write_text(text)
    footprint = read_footprint(tmp_path / "t")
    assert footprint.sky_fraction == pytest.approx(1 / 4, rel=0.01)
    places = unit_vectors(np.array([45, 225, 135]), np.array([30, -30, 5]))
    assert footprint.covers(places).tolist() == [True, True, False]


def test_an_outline_in_galactic_coordinates(tmp_path):
    (tmp_path / "t").write_text("b,l\n-5,355\n-5,5\n5,5\n5,355\n")
    assert read_footprint(tmp_path / "t").covers(unit_vectors(266.4, -28.9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ra,dec\n20,-60\n20,-20\n80,-60\n80,-20\n", "data rows 2 and 4 cross"),
        (ONE.format("") + "\n" + OTHER.format(""), "add a column that numbers the outlines"),
        ("ra dec n\n" + ONE.format(" 1") + "9 9 2\n20 9 2\n9 20 2\n", "row 4 lies inside"),
        ("ra,dec\n0,0\n10,95\n5,5\n", "data row 2 is not a position"),
        ("ra,dec\n0,0\n10,5\n", "under three corners"),
    ],
)
def test_an_outline_that_could_be_misread_is_refused(tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(hpcmdf.InputError, match=message):
        read_footprint(tmp_path / "t")


def test_the_six_outlines_of_the_roman_survey(public_data):
    footprint = read_footprint(public_data / "as-published/roman-hlwas-poly.txt")
    assert footprint.area == pytest.approx(5199, rel=0.01)
