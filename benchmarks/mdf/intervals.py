"""Do the default fit's intervals hold the truth, on galaxies that its model does not describe?

    python -m benchmarks.mdf.intervals [STUDY...] [--mocks N] [--quick]

It prints the tables of docs/mdf-validation.md. Some studies need HPCMDF_DATA.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import numpy as np

import hpcmdf
from hpcmdf.core.counts import percentiles
from hpcmdf.core.scoring import PERCENTS, Scores
from hpcmdf.mdf.flexible import rounds
from hpcmdf.recovery.mock_haloes import read_histories

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "mdf"))
from one_zone_mocks import ERROR, MockSystem, contaminate, observe, power_law, random_groups

DATA = Path(os.environ.get("HPCMDF_DATA", ""))
LONE, HALO, AURIGA = (3, 5, 7, 8), (3, 5, 7, 10), (2, 3, 4, 5)


def plain(mock):
    return mock, {"feh": mock.feh, "feh_err": ERROR}


def lone(rng, _, n_stars=20_000, m_v=(-16, -10)):
    return plain(observe(rng, rng.uniform(*m_v), n_stars))


def halo(rng, _, n_stars=20_000, m_v=(-18, -16.5)):
    return plain(observe(rng, power_law(rng, m_v), n_stars))


def auriga(rng, number):
    histories = list(
        read_histories(DATA / "auriga" / "riley2025-shipp2025-combined-tables.txt").values()
    )
    return plain(observe(rng, histories[number % len(histories)].m_v, 20_000))


def reference(kind, number):
    mocks = np.load(DATA.parent / "reference" / "one-zone-mocks.npz")
    m_v, feh = (mocks[f"{kind}_{number}_{name}"].astype(float) for name in ("m_v", "feh"))
    return plain(MockSystem(m_v, feh, None))


def told(halo_chance, mock, settings):
    return mock, settings | {"halo_chance": halo_chance}


def reference_1000(_, number):
    mock, _ = reference("lone", number % 20)
    return plain(mock._replace(feh=mock.feh[1000 * (number // 20) :][:1000]))


def grouped(rng, number, wrong=0.0):
    mock, settings = halo(rng, number)
    return mock, settings | {"groups": random_groups(rng, mock, 8, wrong), "wrong_labels": wrong}


def contaminated(rng, number):
    mock, membership = contaminate(rng, halo(rng, number)[0], 0.2)
    return mock, plain(mock)[1] | {"membership": membership}


def two_surveys(rng, number):
    mock, _ = halo(rng, number)
    halves = {"first": mock.feh[:10_000], "second": mock.feh[10_000:] + 0.2}
    stars = {name: {"stars": {"feh": feh, "feh_err": ERROR}} for name, feh in halves.items()}
    return mock, {"samples": stars}


STUDIES = {  # How to make a mock, how many, and the magnitudes below the host at which to score.
    "lone": (lone, 100, LONE),
    "lone-1000": (lambda *place: lone(*place, n_stars=1000), 100, LONE),
    "halo": (halo, 100, HALO),
    "halo-million": (lambda *place: halo(*place, n_stars=1_000_000), 30, HALO),
    "auriga": (auriga, 28, AURIGA),
    "reference-lone": (lambda _, number: reference("lone", number), 20, LONE),
    "reference-lone-1000": (reference_1000, 40, LONE),
    "reference-halo": (lambda _, number: reference("halo", number), 20, HALO),
    "bright-lone": (lambda *place: lone(*place, m_v=(-19, -17)), 30, LONE),
    "faint-halo": (lambda *place: halo(*place, m_v=(-15, -12)), 30, HALO),
    "bright-lone-told": (lambda *place: told(0, *lone(*place, m_v=(-19, -17))), 30, LONE),
    "faint-halo-told": (lambda *place: told(1, *halo(*place, m_v=(-15, -12))), 30, HALO),
    "groups": (grouped, 100, HALO),
    "wrong-labels": (lambda *place: grouped(*place, wrong=0.1), 100, HALO),
    "contaminated": (contaminated, 100, HALO),
    "two-surveys": (two_surveys, 50, HALO),
}


def study(name, most_mocks, sampler):
    make, mocks, below_host = STUDIES[name]
    true, found, seconds, converged, offsets, origins = [], [], [], [], [], []
    for number in range(min(mocks, most_mocks)):
        mock, settings = make(np.random.default_rng([2027, number]), number)
        began = time.process_time()
        fit = hpcmdf.fit_mdf(**settings, m_v=mock.host_m_v, sampler=sampler, seed=number)
        seconds.append(time.process_time() - began)
        limits = mock.host_m_v + np.array(below_host)
        true.append(mock.true_counts(limits))
        found.append(percentiles(fit.n_brighter_than(limits), PERCENTS))
        converged.append(fit.converged)
        if "samples" in settings:
            offsets.append(percentiles(fit.zero_points["second"], (5, 50, 95)))
        if settings.keys() & {"groups", "membership"}:
            origins.append(_origins_by_fifth(fit, mock))
    scores = Scores.of_percentiles(np.array(true), np.array(found))
    low, high = np.maximum(scores.interval(68), 1)
    columns = (
        scores.coverage(90),
        np.log10(1 + scores.bias()),
        np.median(np.log10(high / low), 0) / 2,
    )
    cells = [name, len(true), ", ".join(map(str, below_host))]
    cells += [", ".join(f"{value + 0:.2f}" for value in np.round(column, 2)) for column in columns]
    cells += [f"{np.median(seconds):.1f}, {max(seconds[1:]):.1f}", f"{np.mean(converged):.0%}"]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if offsets:
        low, median, high = np.transpose(offsets)
        inside = np.mean((low < 0.2) & (high > 0.2))
        print(f"Offset: {median.mean():.3f} ± {median.std():.3f}, in the 90% interval {inside:.0%}")
    if origins:
        stars, stated, came_true = np.sum(origins, axis=0)
        # A halo's stars are right or wrong together, so the error comes from resampling haloes.
        again = np.random.default_rng(0).choice(origins, (1000, len(origins))).sum(axis=1)
        error = np.std((again[:, 2] - again[:, 1]) / again[:, 0], axis=0)
        print(f"Stars' chances: stated {(stated / stars).round(2)}, ", end="")
        print(f"true {(came_true / stars).round(2)} ± {error.round(2)}")


def _origins_by_fifth(fit, mock):
    """In each fifth of the range of chances: their number, their sum, and how many came true."""
    table = fit.star_origins()
    names = {"progenitor_1": 0, "progenitor_2": 1, "progenitor_3": 2, "contaminant": -1}
    chances, truths = np.hstack(
        [[table[name], mock.galaxy[table["id"]] == galaxy] for name, galaxy in names.items()]
    )
    fifths = np.minimum(5 * chances, 4).astype(int)
    return [np.bincount(fifths, weights, 5) for weights in (None, chances, truths)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", choices=STUDIES)
    parser.add_argument("--mocks", type=int, default=1000, help="at most this many in each study")
    parser.add_argument("--quick", action="store_true", help="two short replicas for each fit")
    options = parser.parse_args()
    sampler = {}
    if options.quick:  # Too few draws to pass the verdict, but enough for an interval.
        sampler, rounds._EFFECTIVE_DRAWS = {"replicas": 2, "max_rounds": 1}, 250
    print("| Mocks | Number | Mag below host | In the 90% interval | Median's bias (dex) ", end="")
    print("| 68% half-width (dex) | CPU s: median, most | Converged |\n" + "|---" * 8 + "|")
    for name in options.studies or STUDIES:
        study(name, options.mocks, sampler)


if __name__ == "__main__":
    main()
