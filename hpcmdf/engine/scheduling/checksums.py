"""The SHA-256 of each input file.

Hashing a file is itself a unit, whose fingerprint covers the file's `FileStamp`. So it runs on a
worker, is saved like any other unit, and is not repeated until the stamp changes.
"""

import hashlib
import os
import stat
import time
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcmdf.core.work import Arrays, Context, Finished, Step, Unit
from hpcmdf.errors import InputError

HEAD_BYTES = 1 << 18
"""A file's stamp includes a CRC of this many bytes from its start."""
COARSE_CLOCK_SECONDS = 2.0
"""The coarsest step of any file system's timestamps."""


class FileStamp(NamedTuple):
    """What can be learnt quickly about a file, and changes when its contents do."""

    real_path: str
    inode: int
    size: int
    modified_ns: int
    changed_ns: int
    head_crc: int

    @classmethod
    def of(cls, path: Path) -> FileStamp:
        try:
            if not stat.S_ISREG(mode := path.stat().st_mode):
                what = "a folder" if stat.S_ISDIR(mode) else "a device or a pipe"
                raise InputError(f"{path} is {what}. Name a file in the config.")
            # Opening a file, unlike `stat`, refreshes what NFS has cached about it.
            with path.open("rb") as file:
                facts, crc = os.fstat(file.fileno()), zlib.crc32(file.read(HEAD_BYTES))
        except OSError as error:
            raise _unreadable(path, error) from None
        times = facts.st_mtime_ns, facts.st_ctime_ns
        return cls(str(path.resolve()), facts.st_ino, facts.st_size, *times, crc)


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. Check its path in the config.")


def _hash_file(context: Context, name: str, stamp: FileStamp) -> Arrays:
    # Where timestamps are whole seconds, a second write in the same second would leave the stamp
    # as it is. So let that second pass first.
    if stamp.size > HEAD_BYTES and stamp.changed_ns % 10**9 == 0:
        age = max(0.0, time.time() - stamp.changed_ns / 1e9)
        time.sleep(max(0.0, COARSE_CLOCK_SECONDS - age))
    try:
        with Path(name).open("rb") as file:
            return {"sha256": np.array(hashlib.file_digest(file, "sha256").hexdigest().encode())}
    except OSError as error:
        raise _unreadable(Path(name), error) from None


CHECKSUM = Step("checksum", 2, _hash_file)


class Checksums:
    """The checksums that one run has needed so far."""

    def __init__(self) -> None:
        self.known: dict[str, str] = {}
        """The SHA-256 of each file, by its path."""
        self._stamps: dict[Path, FileStamp] = {}

    def units_for(self, units: Iterable[Unit]) -> list[Unit]:
        """The units that hash those files of `units` whose checksums are not yet known."""
        paths = dict.fromkeys(
            path for unit in units for path in unit.files if str(path) not in self.known
        )
        for path in paths:
            if path not in self._stamps:
                self._stamps[path] = FileStamp.of(path)
        return [Unit(CHECKSUM, path.name, (str(path), self._stamps[path])) for path in paths]

    def learn(self, hashed: Sequence[Finished]) -> None:
        for item in hashed:
            self.known[item.unit.arguments[0]] = item.arrays["sha256"].item().decode()

    def require_unchanged(self, unit: Unit) -> None:
        """Refuse a finished unit if a file that it read has changed since it was stamped."""
        for path in [Path(unit.arguments[0])] if unit.step is CHECKSUM else unit.files:
            if FileStamp.of(path) != self._stamps[path]:
                raise InputError(f"{path} changed during the run. Run again once it is complete.")
