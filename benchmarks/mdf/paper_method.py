"""`method: paper` on Fornax: its distance from the reference, and its cost, by live points.

    HPCMDF_DATA=... python benchmarks/mdf/paper_method.py [LIVE_POINTS ...]

Each fit pools two replicas, with 25 slices a step. The default sizes take about ten minutes.
"""

import os
import sys
import time
from pathlib import Path

import hpcmdf

sys.path.append(str(Path(__file__).parents[2] / "tests" / "mdf"))
from mdf_references import CASES


def main():
    case = CASES["fornax"]
    feh, _ = case.stars(Path(os.environ["HPCMDF_DATA"]))
    print("| Live points | Distance | ln Z | Converged | CPU seconds |\n|---|---|---|---|---|")
    for live_points in map(int, sys.argv[1:] or (60, 250, 1000)):
        sampler = {"live_points": live_points, "replicas": 2, "steps": 25}
        start = time.process_time()
        fit = hpcmdf.fit_mdf(feh, method="paper", sampler=sampler, **case.settings)
        print(
            f"| {live_points:,} | {case.distance(fit):.2f} "
            f"| {fit.log_evidence:.1f} ± {fit.log_evidence_err:.1f} "
            f"| {'yes' if fit.converged else 'no'} | {time.process_time() - start:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
