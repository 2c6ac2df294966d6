"""The report of 1,000 fits, and the first demo after installing, each beside version 0.1.0.

HPCMDF_RELEASED names a checkout of that version. Each version computes its own campaign.
"""

import os
import shutil
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from benchmarks.timing import Ratio, hpcmdf, seconds

ROOT = Path(__file__).parents[1]


def first_demo_and_report(checkout):
    with TemporaryDirectory() as folder, chdir(folder):
        env = {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": str(Path("kernels").resolve())}
        command = partial(hpcmdf, env=env)
        demo = seconds(partial(command, "demo"))

        # The fits read copies of one table, so that one is computed and every result is full size.
        np.save("stars.npy", np.random.default_rng(0).normal(-1.2, 0.3, 600))
        # A file's name is part of a fingerprint, so the copies differ only in their folders.
        files = [f"copy-{number}/stars.npy" for number in range(1000)]
        for file in files:
            Path(file).parent.mkdir()
            shutil.copy("stars.npy", file)
        fits = {"kind": "mdf", "m_v": -13.6, "sweep": {"stars.file": files}}
        Path("fits.yaml").write_text(yaml.safe_dump({"analyses": {"fits": fits}}))
        command("run", "fits.yaml", "-o", "fits")
        return demo, seconds(partial(command, "report", "fits"))


def ratios():
    if released := os.environ.get("HPCMDF_RELEASED"):
        now, before = map(first_demo_and_report, [ROOT, Path(released).resolve()])
        yield Ratio("The first demo after installing, over 0.1.0's", now[0], before[0], at_most=0.5)
        yield Ratio("The report of 1,000 fits, over 0.1.0's", now[1], before[1], at_most=0.33)
