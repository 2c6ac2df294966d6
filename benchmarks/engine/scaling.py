"""Scaling on real MPI ranks, a model checked against it, and that model on 10,000 ranks.

    python -m benchmarks.engine.scaling [--ranks 128] [--seconds 40 180] [--stars 20000] [--model M]

One real fit is recorded. The ranks then run copies whose units sleep for as long as the real ones
computed, take the same inputs and return as many bytes, so a small machine can hold many ranks.
There is one campaign for each of `--seconds`, with that much work for each worker. Each rank needs
60 MB of memory, and each default fit 4 MB of disk, which comes to as much as 37 GB.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.timing import Ratio
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.settings import validate
from hpcmdf.core.work import run_rounds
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


def loading_seconds(model):
    """The CPU time that a new process spends on imports and kernels, before its first fit."""
    fit = f"hpcmdf.fit_mdf(dict(mock=1, n_stars=10), m_v=-9, model={model!r})"
    code = f"import hpcmdf, time; {fit}; one = time.process_time(); {fit}"
    code += "; print(2 * one - time.process_time())"
    return float(subprocess.check_output([sys.executable, "-c", code], text=True))


def mpiexec(ranks):
    return [Path(sys.executable).with_name("mpiexec"), "-n", str(ranks), sys.executable]


def bare_launch_seconds(ranks):
    """How long it takes to start Python and MPI on every rank, without hpcmdf."""
    code = "from mpi4py import MPI; MPI.COMM_WORLD.rank or print(flush=True)"
    began = time.monotonic()
    with subprocess.Popen([*mpiexec(ranks), "-c", code], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        return time.monotonic() - began


class Timeline(NamedTuple):
    """Seconds on the clock of each phase of a run, and CPU seconds for each fit."""

    fits: int
    launch: float
    computing: float
    gathering: float
    dispatch_cpu: float
    gather_cpu: float


def cpu_by_rank(launcher):
    family = psutil.Process(launcher.pid).children(recursive=True)
    ranks = {int(each.environ().get("PMI_RANK", -1)): each for each in family}
    return np.array([sum(ranks[rank].cpu_times()[:2]) for rank in range(max(ranks) + 1)])


def run_sleepers(fit, ranks, seconds):
    fits = round(seconds * (ranks - 1) / fit["seconds"])
    analysis = {"kind": "sleeping-fit", "sweep": {"number": {"from": 1, "to": fits}}}
    with tempfile.TemporaryDirectory() as scratch:
        config, folder = Path(scratch) / "config.yaml", Path(scratch) / "run"
        config.write_text(json.dumps({"analyses": {"fits": analysis}}))
        command = ["-m", "benchmarks.engine.sleeping_fits", "run", config, "-o", folder]
        options = {"stdout": subprocess.PIPE, "env": os.environ | {"SLEEPING_FIT": json.dumps(fit)}}
        began, marks = time.monotonic(), []
        with subprocess.Popen([*mpiexec(ranks), *command], **options) as run:
            for line in run.stdout:
                if line.startswith((b"Running in", b"Units:", b"Gathered")):
                    marks.append((time.monotonic() - began, cpu_by_rank(run)))
        assert run.returncode == 0
    (ready, first), (computed, second), (gathered, third) = marks
    # The gather is what the last worker did beyond the others, and what was left for rank 0.
    gather_cpu = second[-1] - np.median(second) + third[0] - second[0]
    phases = ready, computed - ready, gathered - computed
    return Timeline(fits, *phases, float(second[0] - first[0]) / fits, float(gather_cpu) / fits)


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
    return fit["loading"] + stretch * (fits * fit["seconds"] / (rate * work) + fit["longest_chain"])


def job_seconds(fit, fits, ranks, run, stretch=1.0):
    """One MPI job, from its first unit to its archive.

    One worker gathers all along, and rank 0 then does whatever is left.
    """
    computing = computing_seconds(fit, fits, ranks - 2, run.dispatch_cpu, stretch)
    return max(computing, fits * run.gather_cpu)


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
    if not array:
        return ranks * (start + job_seconds(fit, MOST_FITS, ranks, run, stretch))
    computing = computing_seconds(
        fit, MOST_FITS * NODE / ranks, NODE - 1, run.dispatch_cpu, stretch
    )
    return ranks * (start + computing) + run.gather_cpu * MOST_FITS  # a last job of one core


def ratios(ranks=128, seconds=(40, 180), stars=20_000, model="flexible"):
    fit = record_fit(stars, model) | {"loading": loading_seconds(model)}
    for workers in (6, 16, 64) if model == "flexible" else ():
        name = f"One fit on one worker, over its modelled time on {workers} with as many replicas"
        yield Ratio(name, fit["seconds"], record_fit(stars, model, workers)["longest_chain"])

    for length in seconds:
        run = run_sleepers(fit, ranks, length)
        print(
            f"A fit takes {fit['seconds']:.2f} s, after {fit['loading']:.2f} s. {run}",
            file=sys.stderr,
        )
        ideal, started = run.fits * fit["seconds"] / ranks, run.computing + run.gathering
        name = (
            f"Efficiency of {ranks} ranks on {run.fits:,} sleeping fits of {fit['seconds']:.2g} s"
        )
        yield Ratio(f"{name}, from launch to archive", ideal, run.launch + started, at_least=0.95)
        yield Ratio("The same from the first unit to the archive", ideal, started, at_least=0.95)
        modelled = job_seconds(fit, run.fits, ranks, run)
        yield Ratio("That time by the model, over the measured", modelled, started, 1.05, 0.95)
    name = f"Launching hpcmdf on {ranks} ranks, over only Python and MPI"
    yield Ratio(name, run.launch, bare_launch_seconds(ranks))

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
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--ranks", type=int)
    parser.add_argument("--seconds", type=float, nargs="+")
    parser.add_argument("--stars", type=int)
    parser.add_argument("--model")
    print(*ratios(**vars(parser.parse_args())), sep="\n")
