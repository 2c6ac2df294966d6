"""The saved state of unfinished units. It is the only thing that is pickled."""

import pickle
import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcmdf.archive.atomic import write_atomically

COST_SHARE = 0.01
"""Checkpoints are spaced so that they take at most this share of a unit's time."""
FIRST_SECONDS = 2.0
"""The first checkpoint comes after this long, and automatic ones are never closer together."""
LONGEST_SECONDS = 300.0
"""The gap is a tenth of the unit's time so far, up to this, unless `COST_SHARE` needs more."""


@dataclass(frozen=True)
class CheckpointOptions:
    """Where a run keeps its checkpoints, and how often it saves them."""

    folder: Path
    software: str
    """A digest of package versions: a checkpoint is only read by the software that wrote it."""
    every: float | None = None
    """Seconds between checkpoints, in place of the automatic spacing."""


class CheckpointSlot:
    """The one checkpoint of one unit."""

    def __init__(self, options: CheckpointOptions, fingerprint: str) -> None:
        self._options = options
        self._path = options.folder / fingerprint
        self._started = time.monotonic()
        self._due = self._started + (FIRST_SECONDS if options.every is None else options.every)
        self._header = b""
        self.restored = False
        self.advanced = False
        """Whether a new state was saved."""

    def restore(self) -> Any | None:
        """The saved state, or None if there is none that can be trusted."""
        try:
            header, _, body = self._path.read_bytes().partition(b"\n")
            if header != self._header_of(body):
                raise ValueError("it is damaged, or from other package versions")
            state = pickle.loads(body)
        except FileNotFoundError:
            return None
        except Exception as error:  # Unpickling can raise anything.
            self.discard(str(error))
            return None
        self._header, self.restored = header, True
        return state

    def discard(self, reason: str) -> None:
        print(f"Cannot use {self._path}: {reason}. Its unit starts again.", file=sys.stderr)
        self._path.unlink(missing_ok=True)
        self._header, self.restored = b"", False

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: Callable[[], Any]) -> None:
        began = time.monotonic()
        body = pickle.dumps(state(), pickle.HIGHEST_PROTOCOL)
        header = self._header_of(body)
        if header != self._header:
            write_atomically(self._path, [header, b"\n", body])
            self._header, self.advanced = header, True
        now = time.monotonic()
        by_age = min((now - self._started) / 10, LONGEST_SECONDS)
        automatic = max(FIRST_SECONDS, by_age, (now - began) / COST_SHARE)
        self._due = now + (automatic if self._options.every is None else self._options.every)

    def _header_of(self, body: bytes) -> bytes:
        return f"hpcmdf checkpoint {self._options.software} {zlib.crc32(body)}".encode()
