"""Running a finished campaign again, against checking it.

    python -m benchmarks engine/rerun

The 1,000 fits read copies of one table, so one is computed and all are stored at full size.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Ratio, hpcmdf, seconds


def write_campaign(home, fits):
    feh = np.random.default_rng(0).normal(-1.2, 0.35, 600)
    files = [home / str(number) / "stars.csv" for number in range(fits)]
    for file in files:
        file.parent.mkdir()
        np.savetxt(file, feh, "%.3f", header="feh", comments="")
    sweep = {"stars.file": [*map(str, files)]}
    analysis = {"kind": "mdf", "m_v": -13.4, "stars": {"feh": "feh"}, "sweep": sweep}
    (home / "config.yaml").write_text(json.dumps({"analyses": {"fits": analysis}}))
    return home / "config.yaml"


def ratios():
    with tempfile.TemporaryDirectory() as scratch:
        config = write_campaign(Path(scratch), 1000)
        run = partial(hpcmdf, "run", config, "-o", f"{scratch}/run", "--workers=1")
        run()
        checking = seconds(partial(hpcmdf, "check", config, "--quick"), 2)
        name = "Running 1,000 finished fits again, over `check --quick`"
        yield Ratio(name, seconds(run, 2), checking, at_most=2)
