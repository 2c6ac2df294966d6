"""Time and peak memory of very large censuses. Each row is a fresh process.

    python benchmarks/satellites/census_scale.py

It writes about 1.5 GB to a temporary folder.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

POINTINGS = 333_334
"""With five hosts and six observers, ten million realizations."""
ROWS, HOSTS = 2_000_000, 20


def measure(label, *arguments):
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{label:58}{seconds:7.1f}{usage.ru_maxrss / 1024:9.0f}", flush=True)


def write_list(path, hosts=HOSTS):
    """A consistent-trees list of a periodic box, with hosts of 1,000 subhaloes each."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, 100, (hosts, 3))
    with path.open("w") as file:
        file.write("#id(0) mvir(1) rs(2) x(3) y(4) z(5) Vpeak(6)\n")
        file.write("#Omega_M = 0.3; Omega_L = 0.7; h0 = 0.7\n#Full box size = 100 Mpc/h\n")
        size = ROWS // hosts
        for number, centre in enumerate(centres):
            positions = rng.uniform(0, 100, (size, 3))
            positions[:1000] = centre + rng.normal(size=(1000, 3)) * rng.uniform(0, 0.2, (1000, 1))
            positions[0] = centre
            mass = np.r_[1e12, np.full(size - 1, 1e8)]
            ids, fifteen = number * size + np.arange(size), np.full(size, 15)
            np.savetxt(file, np.c_[ids, mass, fifteen, positions % 100, fifteen], fmt="%.8g")


def main(folder):
    print(f"{'':58}{'CPU s':>7}{'peak MB':>9}")
    for name, pointings in [("default", 1000), ("large", POINTINGS)]:
        config = folder / f"{name}.yaml"
        config.write_text(f"analyses: {{census: {{kind: satellites, pointings: {pointings}}}}}")
        label = f"hpcmdf run, {30 * pointings:,} realizations"
        measure(label, "-m", "hpcmdf", "run", config, "-o", folder / name, "--workers", 1)
    loaded = f"import hpcmdf; census = hpcmdf.load({str(folder / 'large')!r})['census']"
    measure("  n_brighter_than(0), from its archive", "-c", f"{loaded}; census.n_brighter_than(0)")
    measure("  table(): 7 percentiles at 19 magnitudes", "-c", f"{loaded}; census.table()")
    in_memory = f"import hpcmdf; hpcmdf.count_satellites(pointings={POINTINGS}).answer()"
    measure("count_satellites, as many, held in memory", "-c", in_memory)
    write_list(folder / "hlist")
    hosts = {"file": str(folder / "hlist"), "layout": "consistent-trees"}
    script = f"import hpcmdf; hpcmdf.count_satellites({hosts})"
    measure(f"count_satellites, {HOSTS} hosts in a list of {ROWS:,} rows", "-c", script)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
