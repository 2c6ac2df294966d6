"""Time and memory to read a snapshot of 20 million star particles, beside h5py alone.

    python benchmarks/snapshot_reading.py [FOLDER]

The mock snapshot takes 2 GB. It is written to FOLDER if it is not there, or to a temporary one.
"""

import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import h5py
import numpy as np

from hpcmdf.recovery.accreted_lists import COLUMNS
from hpcmdf.recovery.auriga import DATASETS
from hpcmdf.recovery.mock_files import write_mock_suite
from hpcmdf.recovery.sources import AurigaSuite, MockSuite, Selection

SELECTION = Selection(radius=20, weight_by_light=True)


def write(folder):
    write_mock_suite(folder, haloes=1, particles=4_200_000, partial=0, late=0, in_situ=3.334)


def with_h5py(source):
    """Every dataset that the reader needs, a chunk at a time, and nothing done with them."""
    counts = {"PartType4": 0, "Exsitu": 0}
    for paths, group, names in (
        (source.layout.chunks, "PartType4", DATASETS),
        (source.layout.lists, "Exsitu", COLUMNS),
    ):
        for path in paths:
            with h5py.File(path) as file:
                arrays = [file[group][name][()] for name in names]
            counts[group] += len(arrays[0])
    return f"{counts['PartType4']:,} particles, {counts['Exsitu']:,} of them accreted"


def with_hpcmdf(source):
    return f"{len(source.read(SELECTION).stars.feh):,} stars to fit"


def drop_from_cache(paths):
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(reader, folder):
    (source,) = AurigaSuite(folder=folder).sources()
    MockSuite(haloes=1, particles=100).sources()[0].read(SELECTION)  # Loads the kernels.
    seconds = {"disk": [], "cache": []}
    for _ in range(3):
        drop_from_cache(source.files)
        for times in seconds.values():
            start = time.perf_counter()
            found = reader(source)
            times.append(time.perf_counter() - start)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return np.median(seconds["disk"]), np.median(seconds["cache"]), gigabytes, found


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(folder):
    if not (folder / "halo_1").exists():
        in_new_process(write, folder)
    print(f"{'':12} from disk  from cache  peak memory")
    times = []
    for reader in (with_h5py, with_hpcmdf):
        disk, cache, gigabytes, found = in_new_process(measure, reader, folder)
        times.append((disk, cache))
        print(f"{reader.__name__:12} {disk:7.2f} s {cache:9.2f} s {gigabytes:9.2f} GB  {found}")
    disk, cache = np.divide(times[1], times[0])
    print(f"{'ratio':12} {disk:7.2f} {cache:11.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
