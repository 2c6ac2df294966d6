"""The paths in a run's folder, and the reading and writing of its small JSON files."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.engine.storage.slices import Slice
from hpcmdf.errors import InputError

FORMAT = "hpcmdf run"
VERSION = 1


class RunFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.run_file = root / "run.json"
        """The file that names the current plan, and holds as much of it as `status` needs."""
        self.archive = root / "archive.h5"
        self.summary = root / "summary.txt"
        """What `hpcmdf run` printed of the results in the archive."""
        self.shards = root / "shards"
        self.checkpoints = root / "checkpoints"
        self.locks = root / "locks"
        self.plans = root / "plans"
        self.slices = root / "slices"
        self.slurm = root / "slurm"
        self.script = self.slurm / "job.sh"
        self.submitted = self.slurm / "jobs.json"
        """The ids of the jobs that were last submitted."""

    def plan(self, plan_id: str) -> Path:
        return self.plans / f"{plan_id}.json"

    def output_index(self, part: Slice) -> Path:
        return self.slices / f"{part}.journal"

    def progress(self, part: Slice) -> Path:
        return self.slices / f"{part}.progress"

    def attempts(self, part: Slice) -> Path:
        return self.slices / f"{part}.history"

    def known_slices(self) -> list[Slice]:
        endings = (".journal", ".progress", ".history")
        names = {path.stem for path in self.slices.glob("*") if path.suffix in endings}
        return [Slice.parse(name) for name in sorted(names) if not name.startswith(".")]

    def create(self) -> None:
        """Make the folder, unless that would put someone else's files at risk."""
        for path in (self.archive, self.run_file):
            if path.exists() and not self.plans.exists():
                raise InputError(f"{path} is not part of a run. Move it, or name another folder.")
        self.read_run_file()  # This refuses the folder of a later hpcmdf.
        try:
            for folder in (self.plans, self.shards, self.checkpoints, self.locks, self.slices):
                folder.mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(
                f"Cannot make {self.root} a run's folder: {error.strerror}. Name another with -o."
            ) from None

    def read_run_file(self) -> dict[str, Any] | None:
        record = read_json(self.run_file)
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            return None
        if record["version"] > VERSION:
            raise InputError(f"{self.root} was written by a later hpcmdf. Upgrade to open it.")
        return record

    def require_run_file(self) -> dict[str, Any]:
        if record := self.read_run_file():
            return record
        raise InputError(
            f"{self.root} holds no run: it has no readable {self.run_file.name}. "
            "Name the folder that was given to `hpcmdf run -o`, or run that command again."
        )


def digest_of(plain: Any) -> str:
    """A 128-bit hash of any value that JSON can hold."""
    return hashlib.sha256(json.dumps(plain).encode()).hexdigest()[:32]


def read_json(path: Path) -> Any | None:
    """The file's value, or None if it is absent or damaged. The next run writes it anew."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None


def write_json(path: Path, value: Any, *, sync: bool = True) -> None:
    write_atomically(path, [json.dumps(value).encode()], sync=sync)


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The file's records, leaving out any line that a kill cut short."""
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                if isinstance(record := json.loads(line), dict):
                    yield record


def json_line(record: Any) -> bytes:
    # The newline comes first, so that a torn line cannot spoil the one after it.
    return b"\n" + json.dumps(record).encode()
