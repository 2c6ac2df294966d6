"""The cost that `hpcmdf check` predicts for a campaign, over the CPU time of running it.

    python -m benchmarks.engine.check_accuracy [CONFIG ...]

With no CONFIG it runs the varied campaigns below, which need HPCMDF_DATA. The table of
`python -m benchmarks` has only the two that are named in `ratios`.
"""

import json
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import Ratio, hpcmdf, seconds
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
    "500 mock skies": {"kind": "census-mocks", "mocks": 500, "surveys": ["sdss", "des"]},
}


def accuracy(campaign):
    """`campaign` is one of `CAMPAIGNS`, or a config's path."""
    os.environ["BENCHMARK_CPU"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(campaign)
        if campaign in CAMPAIGNS:
            config = Path(scratch) / "config.yaml"
            config.write_text(json.dumps({"analyses": {"only": CAMPAIGNS[campaign]}}))
        predicted = re.search(r"In all.*\((.*) on one core", hpcmdf("check", config))[1]
        measured = seconds(partial(hpcmdf, "run", config, "-o", f"{scratch}/run", "--workers=1"))
    name = f"The cost that `check` predicts, over the measured: {campaign}"
    return Ratio(name, parse_duration(predicted), measured, at_most=2, at_least=0.5)


def ratios():
    return map(accuracy, ["30 mocks of 40 stars", "500 mock skies"])


if __name__ == "__main__":
    for each in sys.argv[1:] or CAMPAIGNS:
        print(accuracy(each), flush=True)
