"""What a benchmark needs in order to add rows to the table of `python -m benchmarks`."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Ratio(NamedTuple):
    """One row of the table: `numerator / denominator`, which are both in `unit`."""

    work: str
    """Says which is which, such as "A million stars, over 20,000"."""
    numerator: float
    denominator: float
    at_most: float | None = None
    at_least: float | None = None
    unit: str = "s"

    def __str__(self):
        ratio = self.numerator / self.denominator
        limits = {"at least": self.at_least, "at most": self.at_most}
        target = ", ".join(f"{side} {limit:,g}" for side, limit in limits.items() if limit)
        if not (self.at_least or 0) <= ratio <= (self.at_most or ratio):
            target += " (missed)"
        measured = f"{_figure(self.numerator)} / {_figure(self.denominator)} {self.unit}"
        return f"| {self.work} | {measured} | {_figure(ratio)} | {target} |"


def _figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def clock():
    """Wall-clock seconds or, under `--cpu`, the CPU seconds of this process and its children."""
    if not os.environ.get("BENCHMARK_CPU"):
        return time.perf_counter()
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(function, repeats=1):
    """The shortest time that any of several calls took."""
    times = []
    for _ in range(repeats):
        began = clock()
        function()
        times.append(clock() - began)
    return min(times)


def in_turns(*functions, turns=3):
    """Each function's shortest time. They take turns, so that a change of load falls on all."""
    times = [[*map(seconds, functions)] for _ in range(turns)]
    return [*map(min, zip(*times, strict=True))]


def hpcmdf(*arguments, ranks=0, env=None):
    """Run the command, and return what it printed. A result that did not converge is accepted."""
    launcher = [Path(sys.executable).with_name("mpiexec"), "-n", ranks] if ranks else []
    command = [*map(str, [*launcher, sys.executable, "-m", "hpcmdf", *arguments])]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    if done.returncode and "Not converged" not in done.stderr:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout
