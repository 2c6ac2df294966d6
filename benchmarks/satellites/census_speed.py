"""The census's speed on one core, beside the estimator of Newton et al. (2018).

    python -m benchmarks census_speed

HPCMDF_NEWTON_CODE is a copy of github.com/Musical-Neutron/MW_Satellite_LF, kept outside this
repository. The rows with tabulated selections also need HPCMDF_DATA. Our times are for the whole
of `count_satellites` and `n_brighter_than`, with every file read anew.
"""

import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import hpcmdf
from benchmarks.timing import Ratio, seconds
from hpcmdf.satellites.realizations.sizes import TYPICAL_SIZES
from hpcmdf.satellites.surveys import footprints
from tests.satellites import plain_census

HOST = plain_census.einasto_host(3000)
REALIZATIONS = 1000


def authors_estimator(checkout):
    """Return a function that times their shuffle and `combined_satellite_estimate`, and no more."""
    sys.path.append(checkout)
    from mwsatslf import geometry, luminosity, survey

    rng, (m_v, p_lmc) = np.random.default_rng(0), plain_census.paper_satellites()
    offsets = HOST - [8, 0, 0]
    offsets = offsets[np.linalg.norm(offsets, axis=1) <= 300]
    distance, index = np.linalg.norm(offsets, axis=1), np.arange(len(offsets))
    pointings = geometry.uniform_points_on_sphere_surface(REALIZATIONS)
    calls = []
    for axes in zip(pointings, survey.second_pointings(pointings), strict=True):
        of_lmc = rng.random(len(m_v)) < p_lmc
        kept = np.r_[-8.8, m_v[~of_lmc], 0.2]
        call = []
        for axis, (area, _, (a, b)) in zip(axes, plain_census.PAPER_SURVEYS, strict=True):
            call += [axis, survey.survey_cone(area)[1], survey.survey_Reff(kept, a, b, area)]
        added = 11 + np.searchsorted(m_v[of_lmc], kept, "right")
        calls.append([*call, kept, added, np.linspace(-8.8, 0, 45)])

    def work():
        for call in calls:
            order = rng.permutation(len(index))
            luminosity.combined_satellite_estimate(offsets[order], distance[order], index, *call)

    # Their older versions store an array of one random number as a scalar, which NumPy 2.4 refuses.
    # So a scalar is drawn in its place.
    draw = np.random.mtrand.randint

    def microseconds():
        with mock.patch("numpy.random.randint", lambda low, high, size=1: draw(low, high)):
            return 1e6 * seconds(work) / REALIZATIONS

    return microseconds


def tabulated_surveys(data):
    names = {"DES": ("des", "desy6"), "DELVE": ("delve", "delvedr3"), "PS1": ("ps1", "ps1")}
    return [
        {
            "name": name,
            "footprint": data / "selection" / f"footprint_{footprint}.fits.gz",
            "response": {"file": data / "selection" / f"{response}.csv"},
        }
        for name, (footprint, response) in names.items()
    ]


def census(**settings):
    """Run a census, and return its number of realizations."""
    footprints._read.cache_clear()
    return len(hpcmdf.count_satellites(**settings).n_brighter_than(0))


def cases(data):
    """Each has its name, its settings and its target."""
    yield "one host, 120,000 realizations", {"hosts": [HOST], "pointings": 20_000}, 500
    yield "the default census, 120,000 realizations", {"pointings": 4000}, 500
    yield "the default census, 30,000 realizations", {}, None
    yield "Tollerud's estimator, 30,000 realizations", {"method": "tollerud"}, 50
    if data:
        today = {"satellites": data / "satellites/delve_census_galaxies.csv", "pointings": 4000}
        built_in = today | {"surveys": ["des-y6", "delve-dr3", "ps1"]}
        yield "three built-in selections, 120,000 realizations", built_in, None
        tabulated = today | {"surveys": tabulated_surveys(data)}
        yield "three tabulated selections, 120,000 realizations", tabulated, 150


def mock_skies(data, mocks=100):
    """Compare mock skies with censuses that have as many realizations by each method."""
    shared = {"surveys": tabulated_surveys(data), "sizes": TYPICAL_SIZES}
    known = {"file": data / "satellites/delve_census_galaxies.csv", "draw_errors": False}
    total = hpcmdf.count_satellites(satellites=known, **shared).total[1]

    def skies():
        hpcmdf.compute("census-mocks", shared | {"mocks": mocks, "total": total})

    def censuses():
        # A mock has 200 pointings, or 20 for Tollerud's method, and a census has five hosts.
        for method, pointings in [("newton", 200), ("tollerud", 20)]:
            census(satellites=known, method=method, pointings=mocks * pointings // 5, **shared)

    work = f"{mocks} mock skies with tabulated selections, over the censuses in them"
    return Ratio(work, seconds(skies, 2), seconds(censuses, 2), at_most=1.25)


def ratios():
    data = os.environ.get("HPCMDF_DATA") and Path(os.environ["HPCMDF_DATA"])
    if data and not (data / "selection/desy6.csv").exists():
        data = None
    if checkout := os.environ.get("HPCMDF_NEWTON_CODE"):
        authors = authors_estimator(checkout)
        for name, settings, target in cases(data):
            size = census(**settings)
            # The two take turns, so that a change in the machine's load falls on both.
            times = [(authors(), seconds(lambda s=settings: census(**s))) for _ in range(4)]
            theirs, ours = np.min(times, axis=0)
            work = f"A realization by Newton et al.'s estimator, over ours: {name}"
            yield Ratio(work, theirs, 1e6 * ours / size, at_least=target, unit="µs")
    if data:
        yield mock_skies(data)
