"""Scaling on real MPI ranks, a model checked against it, and that model on 10,000 ranks.

    python -m benchmarks.engine.scaling [--ranks 128] [--seconds 40] [--stars 20000] [--model M]

One real fit is recorded. The ranks then run copies whose units sleep for as long as the real ones
computed, take the same inputs and return as many bytes, so a small machine can hold many ranks.
Each rank needs 60 MB. Starting them all takes a small machine far longer than it takes a cluster.
"""

import argparse
import inspect
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.timing import Ratio
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.settings import validate
from hpcmdf.core.work import run_rounds
from hpcmdf.engine import in_memory
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.scheduling.dispatch import message_seconds

MOST_FITS = 100_000
"""A config's limit."""
NODE = 125
"""Cores in each slice of the modelled array."""
LAUNCH_SECONDS = 10.0
"""Assumed for a cluster, where every rank starts on its own core but from a shared file system."""


def record_fit(stars, model, replicas=6):
    """Each round's units as (CPU seconds, bytes of each array, inputs), and the fit's output."""
    analysis = analysis_of("mdf")
    in_memory.MOST_REMEMBERED = 10_000  # Or the join's time would include computing inputs again.

    def fit(n_stars):
        settings = {"m_v": -17.7, "model": model, "stars": {"mock": 1, "n_stars": n_stars}}
        settings["sampler"] = {"replicas": replicas if n_stars == stars else 2}
        return analysis.plan(validate(analysis.settings, settings))[0].rounds()

    run_rounds(fit(10), UnitComputer(0))  # loads the kernels
    computer, places, rounds, depths = UnitComputer(0), {}, [], []

    def compute(unit):
        began = time.process_time()
        sizes = [array.nbytes for array in computer(unit).values()]
        sources = [places[source.key] for source in unit.inputs]
        depth = max([depths[source] + 1 for source in sources] + depths[-1:], default=0)
        rounds.extend([[]] * (depth == len(rounds)))
        rounds[depth].append((time.process_time() - began, sizes, sources))
        places[unit.key] = len(depths)
        depths.append(depth)
        return computer(unit)

    output = run_rounds(fit(stars), compute)
    return {
        "rounds": rounds,
        "output": [places[unit.key] for units in output.values() for unit in units],
        "seconds": sum(unit[0] for units in rounds for unit in units),
        "longest_chain": sum(max(unit[0] for unit in units) for units in rounds),
    }


class Timeline(NamedTuple):
    """Seconds on the clock of each phase of a run, and rank 0's CPU seconds for each fit."""

    fits: int
    launch: float
    computing: float
    gathering: float
    dispatch_cpu: float
    gather_cpu: float


def run_sleepers(fit, ranks, seconds):
    fits = round(seconds * (ranks - 1) / fit["seconds"])
    analysis = {"kind": "sleeping-fit", "sweep": {"number": {"from": 1, "to": fits}}}
    with tempfile.TemporaryDirectory() as scratch:
        config, folder = Path(scratch) / "config.yaml", Path(scratch) / "run"
        config.write_text(json.dumps({"analyses": {"fits": analysis}}))
        launcher = [Path(sys.executable).with_name("mpiexec"), "-n", str(ranks), sys.executable]
        command = [*launcher, "-m", "benchmarks.engine.sleeping_fits", "run", config, "-o", folder]
        env = os.environ | {"SLEEPING_FIT": json.dumps(fit)}
        began, rank_0, marks = time.monotonic(), None, []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as run:
            for line in run.stdout:
                if line.startswith(("Running in", "Units:", "Gathered")):
                    rank_0 = rank_0 or json.loads(min(folder.glob("locks/all*")).read_text())["pid"]
                    cpu = sum(psutil.Process(rank_0).cpu_times()[:2])
                    marks.append((time.monotonic() - began, cpu))
        assert run.returncode == 0
    (ready, first), (computed, second), (gathered, third) = marks
    phases = ready, computed - ready, gathered - computed
    return Timeline(fits, *phases, (second - first) / fits, (third - second) / fits)


def computing_seconds(fit, fits, workers, dispatch_cpu, stretch=1.0):
    """The model: a closed queue in which one dispatcher serves every worker, and then a tail.

    `stretch` multiplies the time of every unit.
    """
    work = message_seconds(workers)
    service = work * dispatch_cpu / (stretch * fit["seconds"])
    queue = rate = 0.0
    for population in range(1, workers + 1):  # mean value analysis
        wait = service * (1 + queue)
        rate = population / (work + wait)
        queue = rate * wait
    return stretch * (fits * fit["seconds"] / (rate * work) + fit["longest_chain"])


def planning_seconds_per_fit():
    """Every slice of an array reads and plans the whole config."""
    from hpcmdf.config.campaign import plan_of, points_of
    from hpcmdf.config.config_file import read_config

    analysis = {"kind": "mdf", "m_v": -17.7, "stars": {"n_stars": 500}}
    analysis["sweep"] = {"stars.mock": {"from": 1, "to": 1000}}
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch) / "config.yaml").write_text(
            json.dumps({"analyses": {"a": analysis}})
        )
        began, config = time.process_time(), read_config(path)
        plan_of(config, points_of(config))
        return (time.process_time() - began) / 1000


def modelled_cost(fit, run, planning, ranks, stretch, array):
    """The core-seconds that a campaign of `MOST_FITS` is charged."""
    start = LAUNCH_SECONDS + planning * MOST_FITS
    gather = run.gather_cpu * MOST_FITS
    if not array:
        computing = computing_seconds(fit, MOST_FITS, ranks - 1, run.dispatch_cpu, stretch)
        return ranks * (start + computing + gather)
    computing = computing_seconds(
        fit, MOST_FITS * NODE / ranks, NODE - 1, run.dispatch_cpu, stretch
    )
    return ranks * (start + computing) + gather  # An array's gather is a job of one core.


def ratios(ranks=128, seconds=40, stars=20_000, model="flexible"):
    fit = record_fit(stars, model)
    for workers in (6, 16, 64) if model == "flexible" else ():
        name = f"One fit on one worker, over its modelled time on {workers} with as many replicas"
        yield Ratio(name, fit["seconds"], record_fit(stars, model, workers)["longest_chain"])

    run = run_sleepers(fit, ranks, seconds)
    print(f"A fit takes {fit['seconds']:.2f} s. {run}", file=sys.stderr)
    ideal = run.fits * fit["seconds"] / ranks
    name = f"Efficiency of {ranks} ranks on {run.fits:,} sleeping fits of {fit['seconds']:.2g} s"
    whole = run.launch + run.computing + run.gathering
    yield Ratio(f"{name}, from launch to archive", ideal, whole, at_least=0.95)
    yield Ratio(f"{name}, from the first unit to the last", ideal, run.computing, at_least=0.95)
    modelled = computing_seconds(fit, run.fits, ranks - 1, run.dispatch_cpu)
    yield Ratio("That time by the model, over the measured", modelled, run.computing, 1.05, 0.95)

    planning = planning_seconds_per_fit()
    for array, job in [(False, "one MPI job"), (True, f"an array of {10_000 // NODE} slices")]:

        def efficiency(length, array=array):
            cost = modelled_cost(fit, run, planning, 10_000, length / fit["seconds"], array)
            return length * MOST_FITS / 3600, cost / 3600

        # The real fit, and then the shortest fit with which the campaign reaches 90%.
        lengths = (math.ceil(fit["seconds"] * 1.1**power) for power in range(100))
        enough = next(each for each in lengths if (pair := efficiency(each))[0] > 0.9 * pair[1])
        for length in (fit["seconds"], enough):
            name = (
                f"Modelled efficiency of 10,000 ranks as {job}, on 100,000 fits of {length:.3g} s"
            )
            yield Ratio(name, *efficiency(length), at_least=0.9, unit="core-hours")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, option in inspect.signature(ratios).parameters.items():
        parser.add_argument(f"--{name}", type=type(option.default), default=option.default)
    print(*ratios(**vars(parser.parse_args())), sep="\n")
