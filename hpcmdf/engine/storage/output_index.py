"""Which saved units make up each task's output. Every run rebuilds its slice's journal."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.engine.storage.folder import RunFolder, json_line, read_json_lines
from hpcmdf.engine.storage.slices import Slice


@dataclass
class OutputIndex:
    """Tasks go by their places in the plan."""

    plan: str = ""
    started: float = 0.0
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[int, Mapping[str, list[str]]] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)

    def absorb(self, other: OutputIndex) -> None:
        self.inputs |= other.inputs
        self.outputs |= other.outputs
        self.failures |= other.failures


def start_journal(
    folder: RunFolder, part: Slice, plan_id: str, records: Iterable[Mapping[str, Any]]
) -> None:
    head = {"plan": plan_id, "started": time.time()}
    write_atomically(folder.journal(part), map(json_line, [head, *records]))
    for other in folder.known_slices():
        if other != part and other.overlaps(part):
            folder.journal(other).unlink(missing_ok=True)
            folder.progress(other).unlink(missing_ok=True)


def extend_journal(folder: RunFolder, part: Slice, records: Iterable[Mapping[str, Any]]) -> None:
    with folder.journal(part).open("ab") as file:
        file.writelines(map(json_line, records))


def read_journal(folder: RunFolder, part: Slice) -> OutputIndex:
    journal = OutputIndex()
    for record in read_json_lines(folder.journal(part)):
        match record:
            case {"task": task, "output": output}:
                journal.outputs[task] = output
            case {"task": task, "failure": failure}:
                journal.failures[task] = failure
            case {"inputs": inputs}:
                journal.inputs |= inputs
            case {"plan": plan, "started": started}:
                journal.plan, journal.started = plan, started
    return journal


def read_journals(folder: RunFolder, plan_id: str) -> OutputIndex:
    """What all slices finished of this plan, less any slice that read an input's older bytes."""
    merged = OutputIndex()
    journals = [read_journal(folder, part) for part in folder.known_slices()]
    for journal in sorted(journals, key=lambda journal: -journal.started):
        agrees = all(merged.inputs.get(path, sha) == sha for path, sha in journal.inputs.items())
        if journal.plan == plan_id and agrees:
            merged.plan = plan_id
            merged.absorb(journal)
    return merged
