"""Default fits of the reference cases: distance from the answer, scatter of ln Z, and speed.

    HPCMDF_DATA=... python benchmarks/mdf/references.py [--authors CHECKOUT] [CASE ...]

CHECKOUT is a copy of github.com/segasai/mdf_modeling_paper, kept outside this repository. With it,
each fit's CPU time is also given in calls of its `logp` on the same stars, timed between the fits.
All the cases take about six minutes.
"""

import argparse
import importlib
import math
import os
import sys
import time
from pathlib import Path

import numpy as np

import hpcmdf

sys.path.append(str(Path(__file__).parents[2] / "tests" / "mdf"))
from mdf_references import CASES

SEEDS = {"fornax": 10, "segue-k-giants": 10, "mock-halo-21813": 10}


def seconds_per_call(checkout, feh, settings, fit):
    """The authors' likelihood at this fit's posterior counts, which the host's light allows."""
    sys.path.append(checkout)
    importlib.import_module("scipy.interpolate")
    authors = importlib.import_module("mdf_decompose")
    low, high = settings.get("window", (-4, 0.5))
    log_l = (4.81 - fit.posterior.centres) / 2.5
    host = (4.81 - settings["m_v"]) / 2.5
    data = (feh, log_l, host, 0.04, 200, authors.KirbyMassMetInfo, False, low, high)
    counts = fit.posterior.counts[:: math.ceil(len(feh) / 1e5) * 40]
    start = time.process_time()
    for seed, row in enumerate(counts):
        authors.logp(np.r_[feh.mean(), host - 0.1, row, seed], data)
    return (time.process_time() - start) / len(counts)


def measure(case, checkout):
    feh, feh_err = case.stars(Path(os.environ["HPCMDF_DATA"]))
    fits, seconds, calls = [], [], []
    for seed in range(SEEDS.get(case.name, 3)):
        start = time.process_time()
        fits.append(hpcmdf.fit_mdf(feh, feh_err=feh_err, seed=seed, **case.settings))
        seconds.append(time.process_time() - start)
        if checkout:
            calls.append(seconds[-1] / seconds_per_call(checkout, feh, case.settings, fits[-1]))
    log_z = [fit.log_evidence for fit in fits]
    return [
        case.name,
        f"{sum(fit.converged for fit in fits)} of {len(fits)}",
        f"{max(case.distance(fit) for fit in fits):.3f} ({case.tolerance})",
        f"{np.mean(log_z):.1f}",
        f"{np.std(log_z, ddof=1):.2f} ({np.mean([fit.log_evidence_err for fit in fits]):.2f})",
        f"{np.median(seconds):.1f} ({max(seconds):.1f})",
        f"{np.median(calls):,.0f} ({max(calls):,.0f})" if calls else "",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--authors")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    hpcmdf.fit_mdf([-2.0, -1.5], m_v=-9, model="deason")  # Compiles, or loads what is compiled.
    print(
        "| Case | Converged | Worst distance (tolerance) | ln Z | Its scatter (quoted error) "
        "| CPU seconds, median (worst) | In the authors' calls |\n|---|---|---|---|---|---|---|"
    )
    for name in arguments.cases:
        print("|", " | ".join(measure(CASES[name], arguments.authors)), "|", flush=True)


if __name__ == "__main__":
    main()
