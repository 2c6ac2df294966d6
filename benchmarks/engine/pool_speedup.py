"""What a second worker gains: on whole fits, and on the calls of one unit that drives the pool.

    python -m benchmarks engine/pool

These are times on the clock, so they mean nothing under `--cpu` or on a busy machine.
"""

import json
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.timing import Ratio, hpcmdf, seconds
from hpcmdf.engine.pools.local import ProcessPool

FITS = {"kind": "mdf", "m_v": -13.4, "stars": {"n_stars": 500}}


def spin(length):
    end = time.thread_time() + length
    while time.thread_time() < end:
        pass


def seconds_to_map(mapper, length):
    """Half a second of calls, 8 at a time, as with `sampler: {queue: 8}`."""
    return seconds(lambda: [[*mapper(spin, [length] * 8)] for _ in range(int(0.5 / 8 / length))], 2)


def seconds_to_run(fits, *options, ranks=0):
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "config.yaml"
        analysis = FITS | {"sweep": {"stars.mock": {"from": 1, "to": fits}}}
        config.write_text(json.dumps({"analyses": {"fits": analysis}}))
        return seconds(
            partial(hpcmdf, "run", config, "-o", f"{scratch}/run", *options, ranks=ranks)
        )


def ratios():
    with closing(ProcessPool(2)) as pool:
        for length, target in [(1e-3, 1.6), (1e-4, 0.95), (1e-5, 0.95)]:
            name = f"Mapped calls of {1e3 * length:g} ms on one worker, over two"
            times = seconds_to_map(map, length), seconds_to_map(pool.map, length)
            yield Ratio(name, *times, at_least=target)
    seconds_to_run(1, "--workers=1")  # compiles
    alone = seconds_to_run(16, "--workers=1")
    yield Ratio("16 fits on one worker, over two", alone, seconds_to_run(16, "--workers=2"))
    yield Ratio("16 fits on one worker, over 3 MPI ranks", alone, seconds_to_run(16, ranks=3))
