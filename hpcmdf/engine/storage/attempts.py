"""The log of attempts: where each ran, on what software, what it did and how it ended."""

import platform
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hpcmdf.engine.storage.folder import RunFolder, json_line, read_json_lines
from hpcmdf.engine.storage.lock import Writer
from hpcmdf.engine.storage.slices import Slice
from hpcmdf.version import software


def processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def read_attempts(folder: RunFolder, part: Slice) -> list[dict[str, Any]]:
    """The attempts at a slice, oldest first. One that was killed has no "ending"."""
    attempts: dict[str, dict[str, Any]] = {}
    for record in read_json_lines(folder.attempts(part)):
        attempts.setdefault(record.get("started", ""), {}).update(record)
    return [attempt for attempt in attempts.values() if "software" in attempt]


class Attempt:
    """This process's entry in the log."""

    def __init__(self, folder: RunFolder, part: Slice, pool: str) -> None:
        self._path = folder.attempts(part)
        self._started = datetime.now(UTC).isoformat()
        self.software = software()
        now = {**self.software, "processor": processor()}
        earlier = read_attempts(folder, part)
        self.previous = earlier[-1] if earlier else {}
        """What the attempt before this one noted."""
        then = {**self.previous.get("software", {}), "processor": self.previous.get("processor")}
        self.software_changes = [
            f"{name} was {then[name]}, and is {now[name]}; saved work is still used"
            for name in now
            if then.get(name) not in (None, now[name])
        ]
        self.note(
            slice=str(part),
            pool=pool,
            software=self.software,
            processor=now["processor"],
            writer=asdict(Writer.here()),
        )

    def note(self, **facts: Any) -> None:
        with self._path.open("ab") as file:
            file.write(json_line({"started": self._started, **facts}))
