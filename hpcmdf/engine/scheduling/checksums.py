"""Checksums of input files.

Hashing a file is itself a unit, named by the file's place, size and times. So it runs on a worker,
is saved like any other, and is not repeated until the file is touched.
"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from hpcmdf.core.work import Arrays, Context, Finished, Step, Unit
from hpcmdf.errors import InputError

Stamp = list[tuple[int, int, int]]


def _members(path: Path) -> list[Path]:
    return sorted(item for item in path.rglob("*") if item.is_file()) if path.is_dir() else [path]


def _stamp(path: Path) -> Stamp:
    try:
        stats = [member.stat() for member in _members(path)]
    except OSError as error:
        raise _unreadable(path, error) from None
    return [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. Check its path in the config.")


def _hash_file(context: Context, name: str, stamp: Stamp) -> Arrays:
    path = Path(name)
    digests = {}
    try:
        for member in _members(path):
            with member.open("rb") as file:
                digests[str(member.relative_to(path))] = hashlib.file_digest(file, "sha256")
    except OSError as error:
        raise _unreadable(path, error) from None
    listing = "".join(f"{digest.hexdigest()}  {member}\n" for member, digest in digests.items())
    whole = hashlib.sha256(listing.encode()) if path.is_dir() else digests["."]
    return {"sha256": np.array(whole.hexdigest().encode())}


CHECKSUM = Step("checksum", 1, _hash_file)


class Checksums:
    def __init__(self) -> None:
        self.known: dict[str, str] = {}
        """The SHA-256 of each file, by its path."""
        self._stamps: dict[Path, Stamp] = {}

    def units_for(self, units: Iterable[Unit]) -> list[Unit]:
        """What must be computed and `learn`t before these units have fingerprints."""
        paths = dict.fromkeys(
            path for unit in units for path in unit.files if str(path) not in self.known
        )
        for path in paths:
            if path not in self._stamps:
                self._stamps[path] = _stamp(path)
        return [Unit(CHECKSUM, path.name, (str(path), self._stamps[path])) for path in paths]

    def learn(self, hashed: Sequence[Finished]) -> None:
        for item in hashed:
            self.known[item.unit.arguments[0]] = item.arrays["sha256"].item().decode()

    def of(self, path: Path) -> str:
        return self.known[str(path)]

    def require_unchanged(self, unit: Unit) -> None:
        for path in unit.files:
            if _stamp(path) != self._stamps[path]:
                raise InputError(f"{path} changed during the run. Run again once it is complete.")
