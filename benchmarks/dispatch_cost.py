"""What the dispatcher spends on each unit, and a model of what that allows on many ranks.

    mpiexec -n 3 python benchmarks/dispatch_cost.py

A small real campaign gives the units' times. Then a large one runs with workers that answer at once
with the arrays of the first, in messages sized for 1,000 ranks, so the dispatcher is as busy as it
would be there. The model is a closed queue with one server, solved by mean value analysis.
"""

import io
import os
import pickle
import re
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from hpcmdf.config.campaign import plan_of, points_of
from hpcmdf.config.config_file import read_config
from hpcmdf.engine.pools import batches as compute
from hpcmdf.engine.pools.launch import join_ranks, prepare_libraries
from hpcmdf.engine.runner import Run
from hpcmdf.engine.scheduling import dispatch
from hpcmdf.engine.status import status_of
from hpcmdf.engine.stop import Stop
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.slices import Slice

FITS = "{kind: mdf, m_v: %s, stars: {n_stars: %d}, sweep: {stars.mock: {from: 1, to: %%d}}}"
CAMPAIGNS = {
    "fits of 500 stars": (FITS % (-13.4, 500), 4, 400),
    "fits of 20,000 stars": (FITS % (-17.7, 20_000), 1, 400),
    "census": ("{kind: satellites, pointings: %d}", 30_000, 1_000_000),
}
RANKS = (1000, 10_000)
IDLE_SECONDS = 5
REPEATS = 5
message_seconds = dispatch.message_seconds


class Recorder:
    """On a worker, stands in for computing a unit."""

    def __init__(self):
        self.compute, compute._compute = compute._compute, self
        self.replaying, self.arrays, self.seconds = False, {}, []

    def __call__(self, request, context, reply):
        kind = pickle.dumps(request.compute), re.sub(r"\d", "", request.key)
        if self.replaying and kind in self.arrays:
            reply.arrays = {name: array.copy() for name, array in self.arrays[kind].items()}
            return
        began = time.process_time()
        self.compute(request, context, reply)
        self.seconds.append(time.process_time() - began)
        self.arrays[kind] = reply.arrays


RECORDER = Recorder()


def switch(replaying):
    """Returns the times of the units since the last switch."""
    seconds, RECORDER.seconds, RECORDER.replaying = RECORDER.seconds, [], replaying
    return seconds


def cpu_seconds(_):
    """With its process, since `map` deals to the workers in any order."""
    return os.getpid(), time.process_time()


def run(pool, analysis):
    """The dispatcher's CPU seconds, and the bytes that it saved, for each unit."""
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        path, folder = Path(scratch) / "config.yaml", RunFolder(Path(scratch) / "run")
        path.write_text(f"analyses:\n  it: {analysis}\n")
        config = read_config(path)
        plan = plan_of(config, points_of(config))
        began = time.process_time()
        Run(plan, folder, pool, Stop(), Slice(0, 0, 1)).carry_out()  # A slice does not gather.
        seconds, units = time.process_time() - began, status_of(folder)["units_saved"]
        return seconds / units, sum(path.stat().st_size for path in folder.shards.iterdir()) / units


def efficiency(ranks, unit_seconds, cost):
    """The share of all ranks' time that goes into units, while there are units to spare."""
    units = max(1, int(message_seconds(ranks) / unit_seconds))
    work, service = units * unit_seconds, units * cost
    queue = rate = 0.0
    for workers in range(1, ranks):
        wait = service * (1 + queue)
        rate = workers / (work + wait)
        queue = rate * wait
    return rate * work / ranks


def main():
    prepare_libraries()
    pool = join_ranks()
    run(pool, FITS % (-13.4, 500) % 1)  # loads the kernels
    run(pool, "{kind: satellites}")
    columns = ["campaign", "mean unit", "dispatch", "saved", *(f"{n:,} ranks" for n in RANKS)]
    print("|", " | ".join([*columns, "saturates at"]), "|\n" + "|---" * 7 + "|")
    for name, (analysis, small, large) in CAMPAIGNS.items():
        dispatch.message_seconds = message_seconds
        pool.map(switch, [False] * pool.size)
        run(pool, analysis % small)
        seconds = [each for worker in pool.map(switch, [True] * pool.size) for each in worker]
        dispatch.message_seconds = lambda workers: message_seconds(RANKS[0])
        cost, size = sorted(run(pool, analysis % large) for _ in range(REPEATS))[REPEATS // 2]
        unit = sum(seconds) / len(seconds)
        shares = " | ".join(f"{efficiency(ranks, unit, cost):.0%}" for ranks in RANKS)
        measured = f"{unit:.2g} s | {cost * 1e3:.2f} ms | {size / 1e3:.0f} kB"
        print(f"| {name} | {measured} | {shares} | {unit / cost:,.0f} ranks |", flush=True)

    before = dict([cpu_seconds(0), *pool.map(cpu_seconds, range(pool.size))])
    pool.receive(timeout=IDLE_SECONDS)
    after = dict([cpu_seconds(0), *pool.map(cpu_seconds, range(pool.size))])
    most = max(after[rank] - before[rank] for rank in before) / IDLE_SECONDS
    print(f"A rank that waits, the dispatcher included, uses at most {most:.1%} of a core.")
    pool.shut_down(0)


if __name__ == "__main__":
    main()
