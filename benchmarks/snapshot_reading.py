"""The time to read a mock snapshot of 5 million star particles, beside h5py alone.

python -m benchmarks snapshot_reading
"""

import tempfile
from functools import partial

import h5py

from benchmarks.timing import Ratio, seconds
from hpcmdf.recovery.mock_files import write_mock_suite
from hpcmdf.recovery.simulations.auriga import DATASETS, AurigaSuite
from hpcmdf.recovery.simulations.auriga_files import COLUMNS
from hpcmdf.recovery.simulations.halo import ParticleSelection


def with_h5py(halo):
    """Read every dataset that the reader needs, and do nothing with them."""
    for paths, group, names in (
        (halo.paths.chunks, "PartType4", DATASETS),
        (halo.paths.lists, "Exsitu", COLUMNS),
        (halo.paths.lists, "Insitu", ["ParticleIDs"]),
    ):
        for path in paths:
            with h5py.File(path) as file:
                for name in names:
                    file[group][name][()]


def ratios():
    with tempfile.TemporaryDirectory() as folder:
        write_mock_suite(folder, haloes=1, particles=1_050_000, partial=0, late=0, in_situ=3.334)
        (halo,) = AurigaSuite(folder=folder).sources()
        ours = seconds(partial(halo.read, ParticleSelection(20, weight_by_light=True)), 3)
        alone = seconds(partial(with_h5py, halo), 3)
    yield Ratio("Reading a snapshot of 5 million stars, over h5py alone", ours, alone)
