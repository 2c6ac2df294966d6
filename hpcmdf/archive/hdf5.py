"""Opens HDF5 files for reading, on any file system."""

from pathlib import Path

import h5py


def open_hdf5(path: str | Path) -> h5py.File:
    """Open a file for reading, even where `flock` fails, as on Cray DVS and some NFS."""
    # Locking cannot simply be left off: HDF5 would then refuse the user's own `h5py.File(path)`,
    # since one process may not open a file both with and without a lock.
    try:
        return h5py.File(path, "r")
    except OSError:
        return h5py.File(path, "r", locking=False)
