"""Writes a file under a temporary name and renames it, so that a kill leaves it whole or absent."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary name, then sync that file and rename it to `path`."""
    temporary = path.with_name(f"{path.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        yield temporary
        if sync:
            _sync(temporary)
        temporary.replace(path)
        if sync:
            with suppress(OSError):  # Not every file system can sync a folder.
                _sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, parts: Iterable[bytes], *, sync: bool = True) -> None:
    with replacing(path, sync=sync) as temporary, temporary.open("wb") as file:
        file.writelines(parts)


def remove_partials(folder: Path, pattern: str) -> None:
    """Remove what killed writers left of the files whose names match `pattern`."""
    for leftover in folder.glob(f"{pattern}.*{PARTIAL}"):
        leftover.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some file systems cannot sync.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise
    finally:
        os.close(descriptor)
