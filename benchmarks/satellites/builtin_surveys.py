"""The errors of the built-in selections and footprints, against tables of the published ones.

    python -m benchmarks.satellites.builtin_surveys [--refit]

It needs the folder selection/ under HPCMDF_DATA, which has each published classifier on a grid,
averaged over its footprint's star density. --refit prints coefficients for surveys/published.py.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

import hpcmdf
from hpcmdf.satellites.surveys.responses import SELECTIONS, SoftCuts
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, Coverage, Survey

DATA = Path(os.environ.get("HPCMDF_DATA", "."))
FILES = {
    "des-y6": ("desy6", "des"),
    "delve-dr3": ("delvedr3", "delve"),
    "ps1": ("ps1", "ps1"),
    "des-y3": ("desy3", "des"),
    "lsst-ideal": ("lsst_ideal", "lsst"),
    "lsst-measured": ("lsst_meas", "lsst"),
    "lsst-corrected": ("lsst_corr", "lsst"),
}
RUBIN = list(FILES)[-3:]


def tabulated(name):
    response, footprint = FILES[name]
    return {
        "name": name,
        "response": {"file": DATA / f"selection/{response}.csv"},
        "footprint": DATA / f"selection/footprint_{footprint}.fits.gz",
    }


def grid_of(name):
    """Return the classifier's grid, its chances, and a Milky Way's satellites at each point."""
    rows = np.loadtxt(tabulated(name)["response"]["file"], delimiter=",", skiprows=1)
    m_v, distance, size, chance = rows[(rows[:, 1] > 7) & (rows[:, 2] > 4)].T
    off_line = np.log10(size) - 2.07 + 0.128 * (m_v + 6)
    number = 10 ** (0.164 * m_v) * (1 + 22 / distance) ** -3 * np.exp(-((off_line / 0.35) ** 2) / 2)
    number *= (m_v <= 0) & (distance < 320) & (size > 12)
    return (m_v, distance, size), chance, number / number.mean()


def refit(name):
    """Fit the whole grid, with more weight where satellites are, from today's coefficients."""
    points, chance, number = grid_of(name)

    def residuals(values):
        formula = SoftCuts("", *values[:2], values[2:].reshape(-1, 4))
        return (formula(*points) - chance) * np.sqrt(number + 0.5)

    now = SELECTIONS[name]
    start = np.r_[now.floor, now.ceiling, np.ravel(now.cuts)]
    bounds = np.r_[0, 0.9, [-30] * 16], np.r_[0.3, 1, [30] * 16]
    best = least_squares(residuals, start, bounds=bounds, max_nfev=80).x
    print(name, best[:2].round(3).tolist(), best[2:].reshape(-1, 4).round(2).tolist())


def print_errors():
    print("| Survey | Chance, rms | Number found | Area | Map's area | Map covered |")
    for name in FILES:
        points, chance, number = grid_of(name)
        error = SELECTIONS[name](*points) - chance
        ours, theirs = Coverage(Survey(name=name)), Coverage(Survey(**tabulated(name)))
        print(
            f"| `{name}` | {np.sqrt(np.mean(number * error**2)):.3f}"
            f" | {(number @ error) / (number @ chance):+.1%} | {ours.area:,.0f}"
            f" | {theirs.area:,.0f} | {ours.covered[theirs.covered].mean():.0%} |"
        )


def print_counts():
    census = DATA / "satellites/delve_census_galaxies.csv"
    cases = {
        "Built in": (str, {}),
        "Tables": (tabulated, {}),
        "Built in, flat priors": (str, {"priors": "flat"}),
    }
    for label, (form, settings) in cases.items():
        surveys, planned = [*map(form, DELVE_CENSUS)], [*map(form, RUBIN)]
        fit = hpcmdf.fit_population(census, surveys, forecast=planned, **settings)
        print(f"{label}: {np.percentile(fit.n_brighter_than(0), [16, 50, 84])} in all")
        for name in RUBIN:
            new, detectable = fit.n_new(name), fit.n_detectable(name)
            print(
                f"  {name}: {detectable.mean():.0f} ± {detectable.std():.0f} detectable, of which"
                f" {np.mean(detectable - new):.0f} are known and {new.mean():.0f} are new"
            )
    for errors in (False, True):
        table = {"file": census, "draw_errors": errors}
        fit = hpcmdf.fit_population(table, [*map(tabulated, DELVE_CENSUS)], priors="flat")
        print(f"Flat priors, {'with' if errors else 'no'} errors: 16th, 50th and 84th percentiles")
        for name, draws in fit.draws().items():
            print(f"  {name}: {np.percentile(draws, [16, 50, 84]).round(3)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refit", action="store_true")
    if parser.parse_args().refit:
        for name in FILES:
            refit(name)
    else:
        print_errors()
        print_counts()
