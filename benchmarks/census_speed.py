"""The census's speed on one core, through `hpcmdf.count_satellites`.

    python benchmarks/census_speed.py [CHECKOUT]

CHECKOUT is a copy of github.com/Musical-Neutron/MW_Satellite_LF, kept outside this repository.
Without it the comparison is with the plain NumPy estimator of the tests. The rows that need real
footprints and catalogues run if HPCMDF_DATA is set. Times are CPU time, and the best of three.
"""

import os
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np

import hpcmdf

sys.path.append(str(Path(__file__).parents[1] / "tests" / "satellites"))
import plain_census

HOST = plain_census.einasto_host(3000)
REALIZATIONS = 1000


def best_of_three(work):
    def seconds():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(seconds() for _ in range(3))


def plain_estimator():
    rng, satellites = np.random.default_rng(0), plain_census.paper_satellites()
    return best_of_three(
        lambda: [plain_census.realization(HOST, satellites, [0], rng) for _ in range(REALIZATIONS)]
    )


def authors_estimator(checkout):
    """Only their shuffle and `combined_satellite_estimate` are timed, not what feeds them."""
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

    # They store an array of one random number as a scalar, which NumPy 2.4 refuses. Drawing a
    # scalar in its place is a little faster.
    draw = np.random.mtrand.randint
    with mock.patch("numpy.random.randint", lambda low, high, size: draw(low, high)):
        return best_of_three(work)


def cases():
    yield "the same host, 6,000 realizations", {"hosts": [HOST]}
    yield "the same host, 120,000 realizations", {"hosts": [HOST], "pointings": 20_000}
    dense = [plain_census.einasto_host(30_000)]
    yield "30,000 tracers, 6,000 realizations", {"hosts": dense}
    yield "30,000 tracers, 120,000 realizations", {"hosts": dense, "pointings": 20_000}
    yield "the default census, 30,000 realizations", {}
    yield "  with an LSST forecast", {"forecast": "lsst"}
    yield "  by Tollerud's estimator (3,000)", {"method": "tollerud", "pointings": 100}
    if data := os.environ.get("HPCMDF_DATA"):
        files = {"sdss": "P-SDSS9-r.fits", "des": "des-round19-poly.txt"}
        real = [{"name": n, "footprint": Path(data, "footprints", f)} for n, f in files.items()]
        yield "  with real footprints", {"surveys": real}
        today = {"surveys": real, "satellites": Path(data, "satellites", "dwarf_mw.csv")}
        yield "  and today's satellites, with errors", today
        response = {"a": 0.2, "b": 1.5, "size_slope": 0.3}
        sized = [survey | {"response": response} for survey in real]
        yield "  and size-dependent responses", today | {"surveys": sized}


def microseconds(settings):
    """For each realization, with every file read anew and the count at M_V = 0 read back."""
    counts = []

    def work():
        if footprints := sys.modules.get("hpcmdf.satellites.surveys.footprints"):
            footprints._read.cache_clear()
        counts[:] = [hpcmdf.count_satellites(**settings).n_brighter_than(0)]

    work()
    return 1e6 * best_of_three(work) / len(counts[0])


def main(checkout=None):
    name = "the authors' estimator" if checkout else "plain NumPy (not the authors' estimator)"
    baseline = 1e6 * (authors_estimator(checkout) if checkout else plain_estimator()) / REALIZATIONS
    print(f"{'':44}{'us each':>9}{'speed-up':>10}")
    print(f"{name:44}{baseline:9.1f}{1:9}x")
    for label, settings in cases():
        each = microseconds(settings)
        print(f"{label:44}{each:9.2f}{baseline / each:9.0f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
