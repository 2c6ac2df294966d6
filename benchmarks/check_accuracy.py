"""The cost that `hpcmdf check` predicts for a campaign, beside the CPU time of running it.

    python benchmarks/check_accuracy.py [--keep FOLDER] [CONFIG ...]

With no CONFIG it runs the varied campaigns below. They take half an hour, and need HPCMDF_DATA.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from hpcmdf.engine.durations import parse_duration


def mocks(number, m_v, stars, **settings):
    sweep = {"stars.mock": {"from": 1, "to": number}}
    return {"kind": "mdf", "m_v": m_v, "stars": stars, "sweep": sweep, **settings}


def real(file, m_v, sweep, **columns):
    stars = {"file": "${HPCMDF_DATA}/metallicities/" + file, **columns}
    return {"kind": "mdf", "m_v": m_v, "stars": stars, "sweep": sweep}


RELATIONS = {"relation": ["dwarfs", "destroyed", "auriga"]}
TOY = [{"m_v": -16}, {"m_v": -14, "number": 1}, {"m_v": -9, "number": 20}]
ELVIS = {"file": "${HPCMDF_DATA}/subhaloes/elvis/elvis_*.dat", "layout": "elvis"}
CAMPAIGNS = {
    "30 mocks of 40 stars": mocks(30, -6, {"n_stars": 40}),
    "12 mocks of 9,000 stars with errors": mocks(12, -11, {"n_stars": 9000, "feh_err": 0.1}),
    "8 mocks of 50,000 stars": mocks(8, -20, {"n_stars": 50_000}),
    "6 toys of 300,000 stars": mocks(6, -16.2, {"n_stars": 300_000, "galaxies": TOY}),
    "10 mocks with 12 replicas": mocks(10, -14, {"n_stars": 2000}, sampler={"replicas": 12}),
    "Sagittarius": real("apogee_sgr.fits", -13.5, RELATIONS, feh="FE_H", feh_err="FE_H_ERR"),
    "BHB stars": real("segue_bhb.txt", -17.7, RELATIONS, feh="FeH"),
    "High-energy stars": real("Gaia-SDSS_highE_local.csv", -17, RELATIONS, feh="feh"),
    "6 haloes of 12,000 particles": {
        "kind": "recovery",
        "mocks": {"seed": 3, "haloes": 6, "particles": 12_000, "progenitors": 40},
        "feh_err": 0.1,
    },
    "ELVIS at 2 radii": {
        "kind": "satellites",
        "hosts": ELVIS,
        "pointings": 10_000,
        "sweep": {"outer_radius": [200, 400]},
    },
    "3,000 mock skies": {"kind": "census-mocks", "mocks": 3000, "surveys": ["sdss", "des"]},
}


def hpcmdf(*arguments):
    """What the command printed, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "hpcmdf", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return done.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", type=Path, metavar="CONFIG")
    parser.add_argument("--keep", type=Path, default=scratch, help="an empty folder for the runs")
    options = parser.parse_args()
    configs = options.configs or [scratch / f"{name}.yaml" for name in CAMPAIGNS]
    for name, analysis in CAMPAIGNS.items():
        (scratch / f"{name}.yaml").write_text(json.dumps({"analyses": {"only": analysis}}))
    print("| Campaign | Predicted, s | Measured, s | Ratio |\n|---|--:|--:|--:|")
    for config in configs:
        printed, _ = hpcmdf("check", config)
        predicted = parse_duration(re.search(r"In all.*\((.*) on one core", printed)[1])
        _, measured = hpcmdf("run", config, "-o", options.keep / config.stem, "--workers=1")
        figures = f"{predicted:,.0f} | {measured:,.0f} | {predicted / measured:.2f}"
        print(f"| {config.stem} | {figures} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
