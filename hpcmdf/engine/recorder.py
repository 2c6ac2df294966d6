"""Keeps a run's folder up to date with its scheduler, from a second thread of the dispatcher."""

import time

from hpcmdf.engine.plan import Plan
from hpcmdf.engine.pools.base import Pool
from hpcmdf.engine.scheduling.checksums import Checksums
from hpcmdf.engine.scheduling.progress import ProgressMeter
from hpcmdf.engine.scheduling.scheduler import Scheduler
from hpcmdf.engine.storage.attempts import Attempt
from hpcmdf.engine.storage.folder import RunFolder, digest_of, write_json
from hpcmdf.engine.storage.output_index import IndexWriter, read_index
from hpcmdf.engine.storage.shards import ShardStore
from hpcmdf.engine.storage.slices import Slice
from hpcmdf.engine.storage.stored_plan import StoredPlan

SAVE_SECONDS = 0.5, 30.0
"""The shortest and longest gaps between saves. In between, a gap is 1% of the run so far."""
LEAST_DRAFTED_TASKS = 16


class Recorder:
    """Makes the scheduler of one attempt, and saves what that scheduler finishes."""

    def __init__(self, plan: Plan, folder: RunFolder, part: Slice, attempt: Attempt) -> None:
        self._folder = folder
        self._part = part
        self._attempt = attempt
        self._started = time.monotonic()
        self._plan = StoredPlan(plan)
        self._index = IndexWriter(folder, part, self._plan.id)
        self._earlier_inputs = read_index(folder, part).inputs
        self._changes = [*self._plan.changes(folder), *attempt.software_changes]
        self._unchanged = not self._changes and attempt.previous.get("files") == self.files_stamp()
        """Whether the config, the software and the files are as the last gather left them."""
        # Verifying reads every shard, so it is skipped if none can have changed.
        self.store = ShardStore(folder.shards, part, verify=not self._unchanged)
        self._checksums = Checksums()
        self._inputs_noted = self._steps_noted = 0
        self._ended = self._indexed = self._drafted = 0  # counts of tasks
        self._progressed = False
        self.due = 0.0
        """When `save` should next be called, by the monotonic clock."""
        self.scheduler = Scheduler(plan, self.store, self._checksums, part)
        if folder.read_run_file() is None:
            self._plan.write(folder)

    def files_stamp(self) -> str:
        """A hash of the config, and of the sizes and times of the archive and the shards."""
        paths = [*self._folder.root.glob("archive.h5"), *self._folder.shards.glob("*.shard")]
        stats = [(path.name, path.stat()) for path in sorted(paths)]
        files = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
        return digest_of([self._plan.id, self._plan.contents["config_text"], files])

    def archive_is_current(self, state: str) -> bool:
        """Whether the last attempt gathered this same state, and nothing has changed since."""
        return self._unchanged and self._attempt.previous.get("gathered") == state

    def save(self, meter: ProgressMeter, holds_claim: bool) -> None:
        """Save the finished units and, if the folder is still this run's, the records of them."""
        began, age = time.thread_time(), time.monotonic() - self._started
        self.due = time.monotonic() + min(max(age / 100, SAVE_SECONDS[0]), SAVE_SECONDS[1])
        progress = meter.measure()
        # Everything is noted before the shard is written, so nothing unsaved is called done.
        inputs_are_good = self.scheduler.has_read_its_input
        self._add_to_index()
        spent = [
            path for path in self._folder.checkpoints.glob("*") if path.name in self.store.units
        ]
        self.store.save()
        for checkpoint in spent:
            checkpoint.unlink(missing_ok=True)
        if not self._progressed and (progress.computed or self.scheduler.checkpointed):
            self._attempt.note(progressed=True)  # Only a job that makes progress is requeued.
            self._progressed = True
        # Keep the previous plan until the inputs have been read, so that a mistake in a config does
        # not hide the results that are already there.
        if not (inputs_are_good and holds_claim):
            return
        if not self._index.has_begun:
            self._plan.write(self._folder)
        self._index.flush()
        self._indexed = self._ended
        if self._changes:
            print("Changed since the last run:", *self._changes, sep="\n  ", flush=True)
            self._attempt.note(changes=self._changes)
            self._changes, self._unchanged = [], False
        record = {"plan": self._plan.id, "time": time.time(), **vars(progress)}
        write_json(self._folder.progress(self._part), record, sync=False)
        # The factor of 50 keeps all this to about 2% of the dispatcher's time.
        self.due = max(self.due, time.monotonic() + 50 * (time.thread_time() - began))

    def gather_ahead(self, pool: Pool) -> None:
        """Have a worker extend the archive's draft: often at first, and again near the end.

        It is always the same worker, so that only one holds the whole run's index in its memory.
        """
        new, left = self._indexed - self._drafted, len(self.scheduler.states) - self._indexed
        # Each time, the worker reads the whole index, so the times must be few.
        enough = max(LEAST_DRAFTED_TASKS, min(self._indexed, left) / 4)
        is_due = self._part.is_whole and new >= enough
        if is_due and self.scheduler.running and pool.spare in pool.idle:
            from hpcmdf.engine.storage.gather import gather_ahead  # loads h5py

            self._drafted += new
            pool.send(gather_ahead, self._folder, pool.idle.index(pool.spare))

    def _add_to_index(self) -> None:
        """Add any new steps, checksums and ended tasks to the output index."""
        # The dispatcher's thread goes on meanwhile. Take the tasks first, so that every step and
        # checksum that they rest on is indexed with them.
        ended = [self.scheduler.ended.popleft() for _ in range(len(self.scheduler.ended))]
        self._ended += len(ended)
        if steps := dict([*self.scheduler.step_versions.items()][self._steps_noted :]):
            self._steps_noted += len(steps)
            self._index.add(steps=steps)
        if inputs := dict([*self._checksums.known.items()][self._inputs_noted :]):
            self._inputs_noted += len(inputs)
            self._index.add(inputs=inputs)
            self._changes += [
                f"{path} has new contents"
                for path, checksum in inputs.items()
                if self._earlier_inputs.get(path, checksum) != checksum
            ]
        for state in ended:
            if state.owned and state.failure:
                self._index.add(task=state.number, failure=str(state.failure))
            elif state.owned:
                self._index.add(task=state.number, output=state.output_fingerprints)
