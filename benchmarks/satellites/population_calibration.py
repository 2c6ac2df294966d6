"""How well a population fit recovers the total on mock skies.

    python -m benchmarks.satellites.population_calibration [--skies 300] [--whole]

Each sky has its own total, slope, core and sizes. It is seen through the DELVE census's surveys,
once exactly and once with errors like the real table's. To be quick, a fit is one posterior chain
and the skies share their selection tables. With --whole, each is a call of `fit_population`.
"""

import argparse
from functools import cache

import numpy as np
from astropy.table import Table

import hpcmdf
from hpcmdf.core.scoring import coverage_error, is_covered, rank_of_truth
from hpcmdf.satellites.population.analysis import draw_counts
from hpcmdf.satellites.population.inputs import Inputs, satellite_tables, selection_tables
from hpcmdf.satellites.population.model import Parameters
from hpcmdf.satellites.population.predictive import detect
from hpcmdf.satellites.population.settings import PopulationSettings
from hpcmdf.satellites.population.target import PopulationTarget
from hpcmdf.satellites.surveys.sky import even_directions
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, Coverage

USUAL = PopulationSettings(surveys=DELVE_CENSUS)
COVERAGES = [Coverage(survey) for survey in USUAL.surveys]


def mock_sky(rng, with_errors):
    """Return the table of the satellites that are found, and the true total."""
    shape = Parameters(
        slope=rng.uniform(0.12, 0.22),
        core=np.exp(rng.uniform(np.log(8), np.log(80))),
        log_size=rng.uniform(1.95, 2.2),
        size_slope=rng.uniform(-0.15, -0.1),
        size_scatter=rng.uniform(0.2, 0.35),
    )
    total = round(np.exp(rng.uniform(np.log(130), np.log(600))))
    sky = USUAL.domain.simulate(shape, total, rng)
    found, found_by = detect(sky, USUAL.domain, COVERAGES, rng)
    x, y, z = even_directions()[sky.direction].T
    table = Table(
        {
            "M_V": sky.m_v,
            "distance": sky.distance,
            "size": sky.size,
            "ra": np.degrees(np.arctan2(y, x)),
            "dec": np.degrees(np.arcsin(z)),
            "survey": ["+".join(np.array(DELVE_CENSUS)[row]) for row in found_by],
        }
    )[found]
    if with_errors:
        in_distance, in_m_v, in_size = rng.normal(size=(3, len(table)))
        table["M_V_err"] = np.interp(table["M_V"], [-8, 0], [0.1, 0.6])
        stretch = np.exp(0.05 * in_distance)
        table["M_V"] += table["M_V_err"] * in_m_v - 5 * np.log10(stretch)
        table["distance"] *= stretch
        table["size"] *= stretch * np.exp(0.15 * in_size)
        table["distance_err"], table["size_err"] = 0.05 * table["distance"], 0.15 * table["size"]
    return table, total


@cache
def _selection(priors):
    return selection_tables(USUAL.domain, priors, COVERAGES)


def quick_totals(table, rng, priors="calibrated"):
    """Return posterior draws of the total from one chain, for a table with a survey column."""
    settings = PopulationSettings(satellites=table, priors=priors)
    domain, priors = settings.domain, settings.priors
    sample = Inputs(settings.satellites, settings.surveys, domain, True, priors).sample(COVERAGES)
    shared = _selection(priors)
    own = satellite_tables(domain, priors, COVERAGES, sample, shared["log_size_edges"])
    arrays = {**shared, **own, **{n: sample.satellites[n] for n in ("p_galaxy", "p_lmc")}}
    target = PopulationTarget(arrays)
    _, chain = target.walk_posterior(rng, target.tune(rng), steps=12, draws=800)
    counts = draw_counts(target, arrays, chain["state"], rng)
    return counts["is_galaxy"].sum(axis=1) + counts["missed"].sum(axis=1, dtype=int)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skies", type=int, default=300)
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()
    print("| Priors | Errors | Median bias | 68% covers | 90% covers |\n|---|---|---|---|---|")
    for priors, with_errors in [("calibrated", False), ("calibrated", True), ("flat", False)]:
        ratios, ranks = [], []
        for number in range(options.skies):
            rng = np.random.default_rng(1000 + number)  # The priors were chosen on seeds below 300.
            table, total = mock_sky(rng, with_errors)
            if options.whole:
                draws = hpcmdf.fit_population(table, priors=priors, seed=number).n_brighter_than(0)
            else:
                draws = quick_totals(table, rng, priors)
            ratios.append(np.median(draws) / total)
            ranks.append(rank_of_truth(draws, np.array(total), rng))
        error = 1.25 * np.std(np.log(ratios)) / np.sqrt(options.skies)
        covered = " | ".join(
            f"{is_covered(np.array(ranks), level).mean():.2f}"
            f" ± {coverage_error(level, options.skies):.2f}"
            for level in (68, 90)
        )
        bias = f"{np.median(ratios) - 1:+.1%} ± {error:.1%}"
        print(f"| {priors} | {'yes' if with_errors else 'no'} | {bias} | {covered} |", flush=True)


if __name__ == "__main__":
    main()
