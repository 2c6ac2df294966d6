"""What a second worker gains on real fits, and what checkpoints and bookkeeping cost.

    python benchmarks/pool_speedup.py [fits] [queue] [overhead]

Times are wall-clock, of the whole `hpcmdf run`, so nothing else should be running. All three parts
take about seven minutes on two cores.
"""

import io
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "engine"))
from harness import Campaign

POOLS = {"1 worker": {"workers": 1}, "2 processes": {"workers": 2}, "3 MPI ranks": {"ranks": 3}}
FIT = {"kind": "mdf", "m_v": -13.4, "stars": {"mock": 1, "n_stars": 500}}
QUEUE = {"queue": 8, "replicas": 2, "max_rounds": 1}
PARTS = {
    "fits": {"100 fits of 500 stars": FIT | {"sweep": {"stars.mock": {"from": 1, "to": 100}}}},
    "queue": {
        f"`queue: 8`, walks of {steps:,} steps": FIT | {"sampler": QUEUE | {"steps": steps} | more}
        for steps, more in [(100, {"live_points": 1000}), (100_000, {})]
    },
}


def seconds_to_run(analysis, pool):
    with tempfile.TemporaryDirectory() as scratch:
        campaign = Campaign(Path(scratch)).write(it=analysis)
        began = time.perf_counter()
        run = campaign.run(**pool)
        assert run.process.wait() in (0, 1) and campaign.archive.exists(), run.output
        return time.perf_counter() - began


def overhead():
    """The engine's own share of a serial fit whose runs are long enough to checkpoint."""
    from hpcmdf.cli import main
    from hpcmdf.engine.pools import batches as compute
    from hpcmdf.engine.runner import Run
    from hpcmdf.engine.storage.checkpoints import CheckpointSlot

    spent = {}

    def time_it(owner, name, clock):
        function = getattr(owner, name)

        def timed(*arguments):
            began = clock()
            try:
                return function(*arguments)
            finally:
                spent.setdefault(name, []).append(clock() - began)

        setattr(owner, name, timed)

    time_it(Run, "carry_out", time.process_time)
    time_it(compute, "_compute", time.thread_time)
    time_it(CheckpointSlot, "save", time.perf_counter)  # A checkpoint waits for the disk.
    with tempfile.TemporaryDirectory() as scratch:
        sampler = {"steps": 100_000, "replicas": 2, "max_rounds": 1}
        campaign = Campaign(Path(scratch)).write(it=FIT | {"sampler": sampler})
        began = time.perf_counter()
        with redirect_stdout(io.StringIO()):
            main(["run", str(campaign.config), "-o", str(campaign.folder), "--workers", "1"])
        elapsed = time.perf_counter() - began
    whole, units, saves = (sum(spent.get(name, [])) for name in ("carry_out", "_compute", "save"))
    print(
        f"\nOf {elapsed:.0f} s, checkpoints took {saves / elapsed:.1%}, "
        f"and bookkeeping with the gather {(whole - units) / whole:.1%}."
    )


def main():
    wanted = sys.argv[1:] or [*PARTS, "overhead"]
    seconds_to_run(FIT, POOLS["1 worker"])  # compiles
    print("| |", " | ".join(POOLS), "|\n|---|---|---|---|")
    for part in wanted:
        for name, analysis in PARTS.get(part, {}).items():
            alone, *others = (seconds_to_run(analysis, pool) for pool in POOLS.values())
            cells = " | ".join(f"{seconds:.1f} s ({alone / seconds:.2f}x)" for seconds in others)
            print(f"| {name} | {alone:.1f} s | {cells} |", flush=True)
    if "overhead" in wanted:
        overhead()


if __name__ == "__main__":
    main()
