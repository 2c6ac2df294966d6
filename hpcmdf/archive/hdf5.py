"""Opens HDF5 files on any file system, and keeps a checksum at the end of an archive.

The checksum lets a damaged copy be refused, and not misread. HDF5 ignores bytes after the end of
its data, and drops them if a user edits the file.
"""

import os
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import h5py

TRAILER = struct.Struct("<I12s")
"""The file ends with the CRC-32 of all its earlier bytes, and then `MAGIC`."""
MAGIC = b"hpcmdf crc32"
MOST_BYTES = 256 << 20
"""A larger archive gets no checksum, because opening it should not mean reading all of it."""


def open_hdf5(path: str | Path) -> h5py.File:
    """Open a file for reading, even where `flock` fails, as on Cray DVS and some NFS."""
    # Locking cannot simply be left off: HDF5 would then refuse the user's own `h5py.File(path)`,
    # since one process may not open a file both with and without a lock.
    try:
        return h5py.File(path, "r")
    except OSError:
        return h5py.File(path, "r", locking=False)


def append_checksum(path: Path) -> None:
    if (size := path.stat().st_size) <= MOST_BYTES:
        with path.open("r+b") as file:
            file.write(TRAILER.pack(_crc(file, size), MAGIC))


def fails_checksum(path: Path) -> bool:
    """Return whether the file has a checksum that does not match. A file with none passes."""
    with path.open("rb") as file:
        if (size := file.seek(0, os.SEEK_END) - TRAILER.size) < 0:
            return False
        file.seek(size)
        crc, magic = TRAILER.unpack(file.read())
        return magic == MAGIC and _crc(file, size) != crc


def _crc(file: BinaryIO, size: int) -> int:
    file.seek(0)
    crc = 0
    while block := file.read(min(1 << 20, size - file.tell())):
        crc = zlib.crc32(block, crc)
    return crc
