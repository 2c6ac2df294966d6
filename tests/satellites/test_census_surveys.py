"""Footprints, responses and tables of known satellites."""

import itertools

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astropy_healpix import HEALPix
from mocpy import MOC

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites.surveys.responses import Response, Sizes

DES = SkyCoord(74.38, -40, unit="deg")
DES_RADIUS = np.degrees(np.arccos(1 - 2 * 5000 / 41252.96)) * units.deg
SIZES = {"median": "130 pc", "slope": -0.17, "scatter": 0.25}
W09 = {"a": 0.187, "b": 1.58}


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


def test_a_response_that_ignores_size_gives_equation_3():
    surveys = [{"name": "sdss", "response": W09 | {"size_slope": 0}}, "des"]
    assert percentiles(surveys=surveys, sizes=SIZES) == pytest.approx(percentiles(), rel=0.015)


def test_two_identical_soft_surveys_count_as_one():
    soft = {"name": "sdss", "response": W09 | {"edge": 0.8}}
    assert np.array_equal(percentiles(surveys=[soft, soft]), percentiles(surveys=soft))


def test_a_more_diffuse_population_is_more_numerous_and_is_named():
    survey = {"name": "sdss", "response": W09 | {"size_slope": 0.5}}
    compact, diffuse = (
        hpcmdf.count_satellites(surveys=survey, sizes=SIZES | {"median": size}, pointings=100)
        for size in (100, 400)
    )
    assert diffuse.row()["n_median"] > 1.5 * compact.row()["n_median"]
    assert any("size / 400 pc" in caution for caution in diffuse.cautions())


@pytest.mark.parametrize("by_size", [False, True])
def test_a_table_of_detection_gives_what_its_formula_does(tmp_path, by_size):
    formula = W09 | {"edge": 0.5} | ({"size_slope": 0.3} if by_size else {})
    axes = [np.linspace(-9, 1, 21), np.geomspace(3, 320, 40), np.geomspace(1, 3000, 12)]
    rows = np.array(list(itertools.product(*axes if by_size else (*axes[:2], [100]))))
    table = Table(np.random.default_rng(0).permutation(rows), names=["M_V", "distance", "size"])
    table["probability"] = Response(**formula).efficiency()[0](*table.columns.values())
    if not by_size:
        del table["size"]
    table.write(tmp_path / "response.csv")
    tabulated, exact = (
        percentiles(surveys={"name": "sdss", "response": response}, sizes=SIZES)
        for response in ({"file": tmp_path / "response.csv"}, formula)
    )
    assert tabulated == pytest.approx(exact, rel=0.03)
    table[1:].write(tmp_path / "response.csv", overwrite=True)
    with pytest.raises(InputError, match="one row for each combination"):
        percentiles(surveys={"name": "sdss", "response": {"file": tmp_path / "response.csv"}})


def test_thresholds_are_interpolated_in_log_distance():
    rows = [{"distance": d, "a0": 10, "m_v0": 1, "log_r0": r} for d, r in [(100, 5), (1, 3)]]
    efficiency, _ = Response(thresholds=rows).efficiency()
    seen = efficiency(np.array([-4, -4, 2]), np.array(10), np.array([99, 101, 1]))
    assert list(seen) == [1, 0, 0]


def test_sizes_are_fitted_to_the_satellites():
    rng, true = np.random.default_rng(0), Sizes(**SIZES)
    m_v = rng.uniform(-8, 0, 3000)
    fit = Sizes.fit(m_v, true.at(m_v, rng.normal(size=3000)))
    assert fit.model_dump() == pytest.approx(true.model_dump(), rel=0.04)


def test_membership_by_position_needs_the_footprint_and_the_depth(tmp_path):
    (tmp_path / "known.csv").write_text(
        "name,ra,dec,M_V,distance\nbright,0,-80,-12,90\nin,10,5,-4,60\nfar,10,5,-1,90\n"
        "outside,190,5,-4,60\nlost,,,-4,60\nblank,10,5,,60\n"
    )
    cone = {"name": "mine", "area": 9000, "ra": 0, "dec": 0, "response": "W09"}
    census = hpcmdf.count_satellites(surveys=cone, satellites=tmp_path / "known.csv", pointings=1)
    assert list(census.section().tables["satellites"]["name"]) == ["bright", "in"]
    assert list(census.section().dropped["reason"]) == [
        "no M_V or distance: blank",
        "no position: lost",
        "found by none of the surveys: outside, far",
    ]
    with pytest.raises(InputError, match="needs its real `footprint`"):
        hpcmdf.count_satellites(satellites=tmp_path / "known.csv")


def test_a_mistyped_survey_is_pointed_out(tmp_path):
    (tmp_path / "known.csv").write_text("name;mv;dist;Survey\na;-4;60;SDSS+DES\nb;-3;40;SDDS\n")
    census = hpcmdf.count_satellites(satellites=tmp_path / "known.csv", pointings=1)
    assert census.observed("member").tolist() == [[True, True]]
    assert "Left out, listed under other surveys (sdds): b." in census.cautions()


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


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"surveys": "sdds"}, "Did you mean 'sdss'"),
        ({"surveys": {"name": "sdss", "response": "W08"}}, "no response is named"),
        ({"surveys": {"name": "hsc", "response": "J16"}}, "an area or a footprint"),
        ({"surveys": ["sdss", {"name": "hsc", "area": 9, "response": "J16"}]}, "ra and dec"),
        ({"surveys": {"name": "sdss", "response": {"a": 0.2}}}, "just one of"),
        ({"surveys": {"name": "sdss", "response": W09 | {"size_slope": 1}}}, "depends on size"),
        ({"surveys": {"name": "sdss", "footprint": "absent.fits"}}, "no file"),
        ({"surveys": []}, "surveys"),
        ({"v_peak": 20}, "other cuts need `hosts`"),
        ({"forecast": "lsst", "method": "tollerud"}, "needs method: newton"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        hpcmdf.count_satellites(**settings)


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
