"""The record of which saved units make up each task's output.

Each attempt at a slice starts its index afresh, with a header that names the plan by a hash of its
seed and settings. Every later line carries a seal: a hash of that header and of the line's own
contents, which include the units' fingerprints. A reader drops each line whose seal does not match.
So a writer that has lost its claim, and appends to another attempt's file, changes no result.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.engine.storage.folder import RunFolder, digest_of, json_line, read_json_lines
from hpcmdf.engine.storage.slices import Slice


@dataclass
class OutputIndex:
    """What an attempt has finished. Tasks are numbered by their places in the plan."""

    plan: str
    started: float = 0.0
    """When the attempt began, or 0 if there is no index on disk."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that was read."""
    steps: dict[str, int] = field(default_factory=dict)
    """The version of each step that was used."""
    outputs: dict[int, Mapping[str, list[str]]] = field(default_factory=dict)
    """For each finished task, the fingerprints of its output's units, by group."""
    failures: dict[int, str] = field(default_factory=dict)

    @property
    def state(self) -> str:
        """A hash of the plan and its ended tasks. An archive with another state is stale."""
        tasks = [sorted(self.outputs.items()), sorted(self.failures.items())]
        return f"{self.plan}/{digest_of(tasks)}"

    def agrees_with(self, other: OutputIndex) -> bool:
        """Whether both rest on the same input bytes and the same versions of the steps."""
        ours, theirs = {**self.inputs, **self.steps}, {**other.inputs, **other.steps}
        return all(ours.get(key, value) == value for key, value in theirs.items())


def _seal(header: Mapping[str, Any], record: Mapping[str, Any]) -> str | None:
    # The indexes that version 0.1.0 wrote have no seals.
    return digest_of([header, record])[:16] if header.get("sealed") else None


class IndexWriter:
    """Writes the index of one attempt. The file is not touched until the first `flush`."""

    def __init__(self, folder: RunFolder, part: Slice, plan_id: str) -> None:
        self._folder = folder
        self._part = part
        self._header = {"plan": plan_id, "started": time.time(), "sealed": True}
        self._lines: list[bytes] = []
        self.has_begun = False

    def add(self, **record: Any) -> None:
        self._lines.append(json_line({**record, "seal": _seal(self._header, record)}))

    def flush(self) -> None:
        folder, part = self._folder, self._part
        if not self.has_begun:
            write_atomically(folder.output_index(part), [json_line(self._header), *self._lines])
            for other in folder.known_slices():
                if other != part and other.overlaps(part):
                    folder.output_index(other).unlink(missing_ok=True)
                    folder.progress(other).unlink(missing_ok=True)
        elif self._lines:
            with folder.output_index(part).open("ab") as file:
                file.writelines(self._lines)
        self._lines, self.has_begun = [], True


def read_index(folder: RunFolder, part: Slice) -> OutputIndex:
    records = read_json_lines(folder.output_index(part))
    header = next(records, {})
    index = OutputIndex(header.get("plan", ""), header.get("started", 0.0))
    for record in records:
        if record.pop("seal", None) != _seal(header, record):
            continue
        match record:
            case {"task": task, "output": output}:
                index.outputs.setdefault(task, output)
            case {"task": task, "failure": failure}:
                index.failures.setdefault(task, failure)
            case {"inputs": inputs}:
                index.inputs |= inputs
            case {"steps": steps}:
                index.steps |= steps
    return index


def merged_index(folder: RunFolder) -> OutputIndex:
    """What all slices have finished of the current plan.

    A slice is left out if a later one read other input bytes, or used other versions of the steps.
    """
    merged = OutputIndex(folder.require_run_file()["plan"])
    indexes = [read_index(folder, part) for part in folder.known_slices()]
    for index in sorted(indexes, key=lambda index: -index.started):
        if index.plan == merged.plan and merged.agrees_with(index):
            merged.started = index.started
            merged.inputs |= index.inputs
            merged.steps |= index.steps
            merged.outputs |= index.outputs
            merged.failures |= index.failures
    return merged
