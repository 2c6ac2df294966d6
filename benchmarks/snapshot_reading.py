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

from hpcmdf.recovery.mock_files import write_mock_suite
from hpcmdf.recovery.mocks.suite import MockSuite
from hpcmdf.recovery.simulations.auriga import DATASETS, AurigaSuite
from hpcmdf.recovery.simulations.auriga_lists import COLUMNS
from hpcmdf.recovery.simulations.halo import ParticleSelection

TURNS = 9
SELECTION = ParticleSelection(radius=20, weight_by_light=True)


def write(folder):
    write_mock_suite(folder, haloes=1, particles=4_200_000, partial=0, late=0, in_situ=3.334)


def with_h5py(source):
    """Every dataset that the reader needs, a chunk at a time, and nothing done with them."""
    counts = {"PartType4": 0, "Exsitu": 0}
    for paths, group, names in (
        (source.paths.chunks, "PartType4", DATASETS),
        (source.paths.lists, "Exsitu", COLUMNS),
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
    """Seconds from disk and from the cache, and this process's peak GB."""
    (source,) = AurigaSuite(folder=folder).sources()
    drop_from_cache(source.files)
    seconds = []
    for _ in "disk", "cache":
        start = time.perf_counter()
        found = reader(source)
        seconds.append(time.perf_counter() - start)
    return found, [*seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9]


def load_kernels():
    MockSuite(haloes=1, particles=100).sources()[0].read(SELECTION)


def new_process():
    return ProcessPoolExecutor(1, get_context("spawn"), load_kernels)


def main(folder):
    if not (folder / "halo_1").exists():
        with new_process() as process:
            process.submit(write, folder).result()
    # Each reader has a process of its own, and they take turns, so that both meet the same load.
    with new_process() as first, new_process() as second:
        readers = {with_h5py: first, with_hpcmdf: second}
        turns = [
            [
                process.submit(measure, reader, folder).result()
                for reader, process in readers.items()
            ]
            for _ in range(TURNS)
        ]
    figures = np.array([[figures for _, figures in turn] for turn in turns])
    print(f"{'':12} from disk  from cache  peak memory (medians of {TURNS} turns)")
    for k, reader in enumerate(readers):
        disk, cache, _ = np.median(figures[:, k], axis=0)
        gigabytes, found = figures[-1, k, 2], turns[0][k][0]
        print(f"{reader.__name__:12} {disk:7.2f} s {cache:9.2f} s {gigabytes:9.2f} GB  {found}")
    for name, summary in ("ratio", np.median), ("its least", np.min), ("its most", np.max):
        disk, cache, _ = summary(figures[:, 1] / figures[:, 0], axis=0)
        print(f"{name:12} {disk:7.2f} {cache:11.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
