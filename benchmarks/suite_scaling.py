"""Time and peak memory of `hpcmdf run` on suites of mock haloes, each ten times the last.

    python benchmarks/suite_scaling.py

Each halo has 200,000 particles. The fits are starved, so that they cost the same for every halo
and do not hide the cost of reading, calibrating, storing and gathering.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CONFIG = """\
analyses:
  suite:
    kind: recovery
    mocks: {{haloes: {haloes}, particles: 200000, partial: 0, late: 0}}
    sampler: {{replicas: 2, live_points: 8, steps: 2, max_rounds: 1}}
"""


def run(folder, haloes):
    """CPU seconds and peak MB of one process that is both dispatcher and worker."""
    config = folder / f"{haloes}.yaml"
    config.write_text(CONFIG.format(haloes=haloes))
    output = config.with_suffix("")
    command = [sys.executable, "-m", "hpcmdf", "run", config, "-o", output, "--workers=1"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, _, usage = os.wait4(process.pid, 0)
    assert (output / "archive.h5").exists()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), 1)  # Compiles the kernels.
        print("haloes  CPU s  peak MB")
        for haloes in (3, 30, 300):
            seconds, megabytes = run(Path(scratch), haloes)
            print(f"{haloes:6} {seconds:6.1f} {megabytes:8.0f}")
