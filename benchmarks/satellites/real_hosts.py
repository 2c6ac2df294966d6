"""The bias and coverage of both methods, on skies whose satellites are a real host's subhaloes.

    python -m benchmarks.satellites.real_hosts [--skies 100]

It needs HPCMDF_DATA. A sky takes its positions from one host, rescaled and depleted as in a
census, so it follows no cored law and is not isotropic. It is seen through the DELVE census's
surveys. Each method is scored against the true count in its own volume.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.spatial.transform import Rotation

import hpcmdf
from benchmarks.satellites.population_calibration import COVERAGES, USUAL, quick_totals
from hpcmdf.core.scoring import coverage_error, is_covered, rank_of_truth
from hpcmdf.satellites import paper
from hpcmdf.satellites.population.model import Parameters
from hpcmdf.satellites.surveys.sky import GALACTIC_CENTRE
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS

SUITES = {
    "ELVIS": {"file": "elvis/elvis_*.dat", "layout": "elvis"},
    "Mao et al.": {
        "file": "mao2015_subhaloes.npz",
        "group_by": "host_id",
        "position": ["x_kpc", "y_kpc", "z_kpc"],
        "length_unit": "kpc",
        "v_peak": "vpeak_kms",
        "mass": "host_mvir_msun",
        "mass_definition": "vir",
        "scale_radius": "host_rs_kpc",
    },
    "With orphans": {
        "file": "lmc_hosts_with_orphans.csv",
        "group_by": "host_id",
        "length_unit": "kpc",
        "mass": "host_mvir",
        "mass_definition": "vir",
    },
}
SHAPE = Parameters(slope=0.164, core=20, log_size=2.07, size_slope=-0.128, size_scatter=0.276)
"""The luminosity function and sizes of every sky. The core is not used."""


def hosts_of(catalogue):
    """Return each host's tracers, as rows of x, y, z and the chance of surviving."""
    file = Path(os.environ["HPCMDF_DATA"], "subhaloes", catalogue["file"])
    census = hpcmdf.count_satellites(catalogue | {"file": file}, pointings=1)
    sizes = census.of_hosts("own") + census.of_hosts("filled")
    return np.split(census.of_hosts("tracers"), np.cumsum(sizes)[:-1])


def survivors(tracers, rng):
    return rng.permutation(tracers[rng.random(len(tracers)) < tracers[:, 3], :3])


def mock_sky(tracers, rng):
    """Return the satellites that are found, and the true totals about the centre and the Sun."""
    positions = survivors(tracers, rng)[: rng.integers(180, 400)]
    offsets = Rotation.random(None, rng).apply(positions) + paper.SOLAR_RADIUS * GALACTIC_CENTRE
    radius, distance = np.linalg.norm(positions, axis=1), np.linalg.norm(offsets, axis=1)
    directions, sky = offsets / distance[:, None], USUAL.domain.simulate(SHAPE, len(offsets), rng)
    chances = [c.covers(directions) * c.efficiency(sky.m_v, distance, sky.size) for c in COVERAGES]
    found_by = (rng.random(len(offsets)) < chances).T
    table = Table(
        {
            "M_V": sky.m_v,
            "distance": distance,
            "size": sky.size,
            "ra": np.degrees(np.arctan2(directions[:, 1], directions[:, 0])),
            "dec": np.degrees(np.arcsin(directions[:, 2])),
            "survey": ["+".join(np.array(DELVE_CENSUS)[row]) for row in found_by],
        }
    )
    found = found_by.any(axis=1) | (sky.m_v <= USUAL.domain.complete_to)
    return table[found], np.sum((radius >= 10) & (radius <= 300)), np.sum(distance <= 300)


def estimates(hosts, number, rng):
    """Yield each method's name, draws and truth, and whether it rejects its own profile."""
    table, about_centre, about_sun = mock_sky(hosts[number % len(hosts)], rng)
    yield "Population fit", quick_totals(table, rng), about_centre, np.nan
    another = survivors(hosts[(number + 1 + len(hosts) // 3) % len(hosts)], rng)
    for name, tracers in [
        ("Realizations, the paper's profile", {"synthetic": {"hosts": 1}}),
        ("Realizations, another host of the suite", {"hosts": [another]}),
    ]:
        census = hpcmdf.count_satellites(
            satellites=table,
            surveys=DELVE_CENSUS,
            complete_to=USUAL.domain.complete_to,
            pointings=150,
            seed=number,
            **tracers,
        )
        yield name, census.n_brighter_than(0), about_sun, census.profile_is_rejected


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skies", type=int, default=100, help="for each suite of hosts")
    skies = parser.parse_args().skies
    print("| Hosts | Method | Median bias | 68% covers | 90% covers | Profile rejected |")
    print("|---|---|--:|--:|--:|--:|")
    for suite, catalogue in SUITES.items():
        hosts, scores = hosts_of(catalogue), {}
        for number in range(skies):
            rng = np.random.default_rng([len(hosts), number])
            for method, draws, truth, rejected in estimates(hosts, number, rng):
                score = np.median(draws) / truth, rank_of_truth(draws, truth, rng), rejected
                scores.setdefault(method, []).append(score)
        for method, rows in scores.items():
            ratios, ranks, rejected = np.transpose(rows)
            error = 1.25 * np.std(ratios) / np.sqrt(skies)
            cells = [f"{np.median(ratios) - 1:+.0%} ± {error:.0%}"]
            cells += [f"{is_covered(ranks, level).mean():.0%}" for level in (68, 90)]
            cells += ["" if np.isnan(rejected[0]) else f"{rejected.mean():.0%}"]
            print(f"| {suite} | {method} | {' | '.join(cells)} |", flush=True)
    print(f"A 68% coverage is uncertain by {coverage_error(68, skies):.0%}.")


if __name__ == "__main__":
    main()
