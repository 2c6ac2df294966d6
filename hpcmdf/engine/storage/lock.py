"""Keeps a run's folder, or each slice of it, to one writer at a time.

File locks do not hold on every cluster's file system, and can outlive a dead node. So a writer
leaves a small file, its claim, and touches it every few seconds. It goes ahead if no living writer
has an overlapping claim. Claims only prevent wasted work: results are safe without them.
"""

import json
import os
import random
import secrets
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hpcmdf.engine.periodic import repeating
from hpcmdf.engine.storage.folder import RunFolder, write_json
from hpcmdf.engine.storage.slices import Slice
from hpcmdf.errors import InputError

BEAT_SECONDS = 5.0
SILENT_SECONDS = 60.0
"""A claim whose process cannot be seen from here is dead after this long without a touch."""
DYING_SECONDS = 2.0
"""How long to wait for a writer that may have only just been killed."""
ARCHIVE = "archive"
"""This is the scope of the claim that a gather holds. Any other claim's scope is a slice."""


def slurm_job() -> str:
    """This process's job as SLURM's commands name it, or "" outside a job."""
    if "SLURM_ARRAY_TASK_ID" in os.environ:
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ.get("SLURM_JOB_ID", "")


def _pid_namespace() -> str:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return sys.platform


@dataclass(frozen=True)
class Writer:
    """The process that made a claim."""

    host: str
    pid: int
    since: float
    """When the claim was made. A process that started later has only reused the pid."""
    job: str
    """Its SLURM job, or "" if it has none."""
    restart: int
    """How many times SLURM had requeued that job."""
    namespace: str = ""
    """The boot and pid namespace of `pid`. A container may share a host's name but not its pids."""

    @classmethod
    def here(cls) -> Writer:
        restart = int(os.environ.get("SLURM_RESTART_COUNT", 0))
        host = socket.gethostname()
        return cls(host, os.getpid(), time.time(), slurm_job(), restart, _pid_namespace())

    def lives(self) -> bool | None:
        """Whether the process is alive, or None if that cannot be seen from here."""
        us = Writer.here()
        if self.job and self.job == us.job and self.restart < us.restart:
            return False
        if (self.host, self.namespace) != (us.host, us.namespace):
            return None
        import psutil

        try:
            process = psutil.Process(self.pid)
            is_the_same = process.create_time() < self.since + 2
            return is_the_same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}" + (f" (job {self.job})" if self.job else "")


@dataclass(frozen=True)
class Claim:
    """A writer's claim file, and the time at which it was last touched."""

    path: Path
    writer: Writer
    touched: float

    @property
    def scope(self) -> str:
        return self.path.name.partition("_")[0]

    def is_dead(self, now: float) -> bool:
        lives = self.writer.lives()
        return now - self.touched > SILENT_SECONDS if lives is None else not lives


def claims(folder: RunFolder, overlapping: str | None = None) -> list[Claim]:
    """Return the folder's claims, living or dead: all, or those that overlap the given scope."""
    found = []
    for path in folder.locks.glob("*.claim"):
        if overlapping is None or _overlap(overlapping, path.name.partition("_")[0]):
            # Opening a file, unlike listing it, refreshes what NFS has cached about it.
            with suppress(OSError, ValueError, TypeError), path.open() as file:
                touched = os.fstat(file.fileno()).st_mtime
                found.append(Claim(path, Writer(**json.load(file)), touched))
    return found


def in_use(folder: RunFolder, user: Writer | str) -> InputError:
    return InputError(
        f"{folder.root} is in use by {user}. Wait for it, stop it, or name another folder."
    )


def _overlap(ours: str, theirs: str) -> bool:
    if ARCHIVE in (ours, theirs):
        return ours == theirs
    return Slice.parse(ours).overlaps(Slice.parse(theirs))


@contextmanager
def claimed(folder: RunFolder, scope: Slice | str) -> Iterator[Path]:
    """Claim a slice, or `ARCHIVE`, and yield the claim's path, which goes if it is taken over.

    A slice that another writer holds is refused. The archive is waited for.
    """
    path = folder.locks / f"{scope}_{secrets.token_hex(6)}.claim"

    def beat() -> float:
        with suppress(OSError):  # The next beat may get through, and the saves see a lasting fault.
            os.utime(path)
        return BEAT_SECONDS

    try:
        _acquire(folder, str(scope), path)
        with repeating(beat, BEAT_SECONDS):
            yield path
    finally:
        path.unlink(missing_ok=True)


def _acquire(folder: RunFolder, scope: str, path: Path) -> None:
    """Write our claim, and keep it if it has no living rival. Otherwise withdraw it and retry."""
    first_touches: dict[Path, float] = {}
    due = time.monotonic() + DYING_SECONDS
    while True:
        write_json(path, asdict(Writer.here()), sync=False)
        now = path.stat().st_mtime  # by the file server's clock, like every other claim's
        rivals = []
        for claim in claims(folder, overlapping=scope):
            if claim.path != path:
                if claim.is_dead(now):
                    claim.path.unlink(missing_ok=True)
                else:
                    rivals.append(claim)
        if not rivals:
            return
        path.unlink()
        # Give up only on a rival that is surely alive. One on another host shows that by touching
        # its claim again, and is otherwise waited for until its claim is dead.
        for claim in rivals:
            renewed = first_touches.setdefault(claim.path, claim.touched) != claim.touched
            if scope != ARCHIVE and time.monotonic() > due and (renewed or claim.writer.lives()):
                raise in_use(folder, claim.writer)
        time.sleep(random.uniform(0.05, 0.3))
