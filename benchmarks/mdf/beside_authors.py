"""A whole fit of Fornax by hpcmdf and by the program of Deason et al., one after the other.

    HPCMDF_DATA=... python benchmarks/mdf/beside_authors.py CHECKOUT

CHECKOUT is a copy of github.com/segasai/mdf_modeling_paper, kept outside this repository. Their
program runs at a small part of its default effort, which would take days on one core.
"""

import contextlib
import importlib
import io
import os
import sys
import time
from pathlib import Path

import numpy as np

import hpcmdf
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.relation import log_luminosity

sys.path.append(str(Path(__file__).parents[2] / "tests" / "mdf"))
from mdf_references import CASES

FORNAX = CASES["fornax"]
EFFORT = {"nlive": 250, "steps": 25, "neff": 1000}
"""Its defaults are 10,000 live points, 100 slices and 10,000 effective draws."""


def ours(feh):
    return hpcmdf.fit_mdf(feh, **FORNAX.settings)


def theirs(feh, like):
    """On the same bins, and with the same prior on their counts."""
    importlib.import_module("scipy.interpolate")
    authors = importlib.import_module("mdf_decompose")
    log_l = log_luminosity(like.centres)
    grid = {"npar": len(log_l), "minlogl": log_l[0], "maxlogl": log_l[-1], "maxlogn": 4}
    model = {"curmv": FORNAX.settings["m_v"], "mass_met_info": authors.KirbyMassMetInfo}
    with contextlib.redirect_stderr(io.StringIO()):
        counts = authors.doit(feh, nthreads=1, **model, **grid, **EFFORT)["samp_n"]
    return Progenitors(like.bin_edges, counts, np.full((len(counts), 1), np.inf))


def timed(name, fit, *arguments):
    start = time.process_time()
    result = fit(*arguments)
    seconds = time.process_time() - start
    print(f"{name}: {seconds:.1f} CPU s, {FORNAX.distance(result):.3f} from the reference")
    return result, seconds


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    feh, _ = FORNAX.stars(Path(os.environ["HPCMDF_DATA"]))
    hpcmdf.fit_mdf([-2.0, -1.5], m_v=-9, model="deason")  # Compiles, or loads what is compiled.
    fit, our_seconds = timed("hpcmdf", ours, feh)
    _, their_seconds = timed("The authors' program", theirs, feh, fit.posterior)
    print(f"Ratio: {their_seconds / our_seconds:.0f}")
