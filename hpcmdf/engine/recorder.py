"""Keeps a run's folder up to date with its scheduler, off the dispatcher's thread."""

import json
import time
from collections import deque
from contextlib import suppress
from typing import Any

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.scheduling.checksums import Checksums
from hpcmdf.engine.scheduling.progress import measure
from hpcmdf.engine.scheduling.scheduler import Scheduler, TaskState
from hpcmdf.engine.storage.attempts import Attempt
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.output_index import extend_journal, read_journal, start_journal
from hpcmdf.engine.storage.shards import ShardStore
from hpcmdf.engine.storage.slices import Slice
from hpcmdf.engine.storage.stored_plan import StoredPlan

SAVE_SECONDS = 0.5, 30.0
"""The shortest and longest gaps between saves. In between, a gap is 1% of the run so far."""


class Recorder:
    def __init__(self, plan: Plan, folder: RunFolder, part: Slice, attempt: Attempt) -> None:
        self._folder = folder
        self._part = part
        self._attempt = attempt
        self._started = time.monotonic()
        self._record = StoredPlan(plan)
        self._store = ShardStore(folder.shards, part)
        self._checksums = Checksums()
        self._ended: deque[TaskState] = deque()
        self._unwritten: list[dict[str, Any]] = []
        self._journalled_inputs = 0
        self._earlier_inputs = read_journal(folder, part).inputs
        self._changes = [*self._record.changes(folder), *attempt.changes]
        self._tidied = 0
        self._adopted = self._progressed = False
        self.scheduler = Scheduler(plan, self._store, self._checksums, part, self._ended.append)
        if folder.read_manifest() is None:
            self._record.write(folder)

    def gap(self) -> float:
        return min(max((time.monotonic() - self._started) / 100, SAVE_SECONDS[0]), SAVE_SECONDS[1])

    def save(self, workers: int) -> None:
        # All is noted before the shard is written, so nothing is called done that is not saved.
        inputs_are_good = self.scheduler.has_read_its_input
        progress = measure(self.scheduler, workers)
        self._note_news()
        self._store.save()
        if not self._progressed and (progress.computed or self.scheduler.checkpointed):
            self._attempt.note(progressed=True)
            self._progressed = True
        self._remove_spent_checkpoints()
        # Until then the last run's plan stands, so that a mistake in the config hides no result.
        if inputs_are_good:
            self._write_journal()
            record = {"plan": self._record.id, "time": time.time(), **vars(progress)}
            path = self._folder.progress(self._part)
            write_atomically(path, [json.dumps(record).encode()], sync=False)

    def _note_news(self) -> None:
        ended = [self._ended.popleft() for _ in range(len(self._ended))]
        inputs = dict([*self._checksums.known.items()][self._journalled_inputs :])
        if inputs:
            self._journalled_inputs += len(inputs)
            self._unwritten.append({"inputs": inputs})
            self._changes += [
                f"{path} has new contents"
                for path, checksum in inputs.items()
                if self._earlier_inputs.get(path, checksum) != checksum
            ]
        for state in ended:
            if state.owned and state.failure:
                self._unwritten.append({"task": state.number, "failure": str(state.failure)})
            elif state.owned:
                self._unwritten.append({"task": state.number, "output": state.output_names})

    def _write_journal(self) -> None:
        if not self._adopted:
            self._record.write(self._folder)
            start_journal(self._folder, self._part, self._record.id, self._unwritten)
            self._adopted = True
        elif self._unwritten:
            extend_journal(self._folder, self._part, self._unwritten)
        self._unwritten = []
        if self._changes:
            print("Changed since the last run:", *self._changes, sep="\n  ", flush=True)
            self._attempt.note(changes=self._changes)
            self._changes = []

    def _remove_spent_checkpoints(self) -> None:
        saved = self._store.newly_saved[self._tidied :]
        self._tidied += len(saved)
        if saved:
            for name in {path.name for path in self._folder.checkpoints.iterdir()} & set(saved):
                with suppress(FileNotFoundError):
                    (self._folder.checkpoints / name).unlink()
