"""Time and peak memory of reading stars from each format, and compressing them for a fit.

python benchmarks/star_tables.py [--stars 10000000] [FORMAT ...]
"""

import argparse
import gzip
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

FORMATS = ["fits", "hdf5", "npz", "npy", "parquet", "csv", "csv.gz", "halo.fits"]
ASTROMETRY = {
    "ra": (0, 360),
    "dec": (-90, 90),
    "pmra": (-20, 20),
    "pmdec": (-20, 20),
    "radial_velocity": (-300, 300),
    "parallax": (0.1, 1),
    "parallax_error": (0.01, 0.1),
    "r_med_photogeo": (500, 12_000),
}


def write(path: Path, stars: int) -> None:
    """A survey table of six columns, or of fourteen with astrometry. 1% of [Fe/H] are missing."""
    import h5py
    import pyarrow
    from astropy.table import Table
    from pyarrow import csv, parquet

    rng = np.random.default_rng(0)
    ranges = {"feh": (-3, 0), "feh_err": (0.02, 0.3), "teff": (4000, 6500), "logg": (0, 5)}
    ranges |= {"member": (0, 1)} | (ASTROMETRY if "halo" in path.name else {})
    columns = {name: rng.uniform(*ends, stars).round(4) for name, ends in ranges.items()}
    columns["feh"][::100] = -9999
    columns["source_id"] = np.arange(stars) + 10**18
    match path.suffix:
        case ".fits":
            Table(columns, copy=False).write(path)
        case ".hdf5":
            with h5py.File(path, "w") as file:
                file["stars"] = Table(columns, copy=False).as_array()
        case ".npz":
            np.savez(path, **columns)
        case ".npy":
            np.save(path, Table(columns, copy=False).as_array())
        case ".parquet":
            parquet.write_table(pyarrow.table(columns), path)
        case ".csv":
            csv.write_csv(pyarrow.table(columns), path)
        case ".gz":
            with gzip.open(path, "wb", compresslevel=1) as file:
                csv.write_csv(pyarrow.table(columns), file)


def read(path: Path) -> tuple[int, float, float, float]:
    """Stars kept, wall and CPU seconds with the readers' imports, and peak resident MB."""
    from hpcmdf.mdf.settings import FitOptions
    from hpcmdf.mdf.stars.prepare import prepare
    from hpcmdf.mdf.stars.reading import read_stars
    from hpcmdf.mdf.stars.sources import StarTable

    wall, cpu = time.perf_counter(), time.process_time()
    cuts = {"halo": {}} if "halo" in path.name else {"where": {"member": {"above": 0.01}}}
    stars = read_stars(StarTable(file=path, feh="feh", feh_err="feh_err", max_err=0.29, **cuts))
    prepare(stars, FitOptions(window=(-2.99, -0.01)))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return len(stars.feh), wall, cpu, peak_kb / 1024


# It runs under either version, which keep the reader in different places.
_TIMER = """
import sys, time
try:
    from hpcmdf.mdf.stars.reading import StarTable, read_stars
except ImportError:
    from hpcmdf.mdf.sample.reading import StarTable, read_stars
members = {"member": {"min": 0.1}}
for file in sys.argv[1:]:
    times = []
    for _ in range(3):
        began = time.process_time()
        read_stars(StarTable(file=file, feh="feh", feh_err="feh_err", where=members))
        times.append(time.process_time() - began)
    print(min(times))
"""


def ratios():
    """CPU time to read a million rows, beside that of the checkout in HPCMDF_RELEASED."""
    from benchmarks.timing import Ratio

    if not (released := os.environ.get("HPCMDF_RELEASED")):
        return
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"stars.{format}") for format in ("fits", "hdf5", "parquet", "csv")]
        for file in files:
            write(file, 1_000_000)
        now, before = (
            subprocess.check_output(
                [sys.executable, "-c", _TIMER, *files],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": str(Path(checkout).resolve())},
            ).split()
            for checkout in (Path(__file__).parents[1], released)
        )
    for file, ours, theirs in zip(files, now, before, strict=True):
        work = f"Reading a million stars from {file.suffix[1:]}, over version 0.1.0"
        yield Ratio(work, float(ours), float(theirs), at_most=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS)
    parser.add_argument("--stars", type=int, default=10_000_000)
    arguments = parser.parse_args()
    print(f"| {arguments.stars:,} rows | file, MB | stars kept | wall, s | CPU, s | peak, MB |")
    print("|---|---|---|---|---|---|")
    fresh = multiprocessing.get_context("spawn")
    for format in arguments.formats:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool,
        ):
            path = Path(folder, f"stars.{format}")
            pool.submit(write, path, arguments.stars).result()
            kept, wall, cpu, peak = pool.submit(read, path).result()
            size = path.stat().st_size / 2**20
            print(f"| {format} | {size:.0f} | {kept:,} | {wall:.1f} | {cpu:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
