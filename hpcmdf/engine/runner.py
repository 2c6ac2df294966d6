"""Runs, or resumes, a plan in a folder."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass

from hpcmdf.archive.atomic import remove_partials
from hpcmdf.engine.durations import duration
from hpcmdf.engine.outcomes import PAUSED, Ending, Failure
from hpcmdf.engine.periodic import repeating
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.pools.local import Pool, WorkerDied
from hpcmdf.engine.recorder import Recorder
from hpcmdf.engine.scheduling.dispatch import dispatch
from hpcmdf.engine.scheduling.display import showing_progress
from hpcmdf.engine.scheduling.progress import MOST_FAILURES
from hpcmdf.engine.scheduling.scheduler import Scheduler
from hpcmdf.engine.stop import Paused, Stop
from hpcmdf.engine.storage.attempts import Attempt
from hpcmdf.engine.storage.checkpoints import CheckpointRules
from hpcmdf.engine.storage.folder import RunFolder, digest_of
from hpcmdf.engine.storage.lock import claimed
from hpcmdf.engine.storage.slices import WHOLE, Slice
from hpcmdf.errors import RunError


@dataclass
class Run:
    plan: Plan
    folder: RunFolder
    pool: Pool
    stop: Stop
    part: Slice = WHOLE
    checkpoint_seconds: float | None = None
    gathered: bool = False

    def carry_out(self) -> Ending:
        """Compute what is missing and, for a whole campaign, gather. Says how it went."""
        try:
            self.folder.create()
            with claimed(self.folder, self.part, lambda: self.stop.request(Ending.LOCK_LOST)):
                attempt = Attempt(self.folder, self.part, str(self.pool))
                ending = self._attempt(attempt)
                with suppress(OSError):
                    attempt.note(ending=ending)
        except OSError as error:
            ending = self._cannot_write(error)
        if ending.exit_status == PAUSED or ending is Ending.WORKER_DIED:
            print(f"Paused ({ending}). Saved work is kept, and the same command resumes.")
        return ending

    def _attempt(self, attempt: Attempt) -> Ending:
        try:
            scheduler = self._compute(attempt)
            ending = self._ending_of(scheduler)
            if self.part.is_whole and not scheduler.halted and ending.exit_status != PAUSED:
                self._gather()
            return ending
        except Paused:
            return self.stop.reason or Ending.INTERRUPTED
        except WorkerDied as death:
            print(death, file=sys.stderr)
            return Ending.WORKER_DIED
        except RunError as error:
            print(error, file=sys.stderr)
            return Ending.FAILED
        except OSError as error:
            return self._cannot_write(error)

    def _compute(self, attempt: Attempt) -> Scheduler:
        started = time.monotonic()
        remove_partials(self.folder.shards, f"*_{self.part}_*")
        remove_partials(self.folder.slices, str(self.part))
        if self.part.is_whole:
            remove_partials(self.folder.checkpoints, "*")
        recorder = Recorder(self.plan, self.folder, self.part, attempt)
        scheduler = recorder.scheduler
        software = digest_of(attempt.software)
        rules = CheckpointRules(self.folder.checkpoints, software, self.checkpoint_seconds)

        def save() -> float:
            began = time.thread_time()
            try:
                recorder.save(self.pool.size)
            except OSError as error:
                if self.stop.reason is not Ending.CANNOT_WRITE:
                    self.stop.request(self._cannot_write(error))
            return max(recorder.gap(), 50 * (time.thread_time() - began))

        print(f"Running in {self.folder.root} on {self.pool}.", flush=True)
        scheduler.advance()
        try:
            with repeating(save, 0.0), showing_progress(scheduler, self.pool.size):
                dispatch(scheduler, self.pool, self.stop, rules)
        finally:
            save()
        attempt.note(computed=scheduler.computed, reused=scheduler.reused)
        took = duration(time.monotonic() - started)
        print(f"Units: {scheduler.computed} computed in {took}, {scheduler.reused} reused.")
        return scheduler

    def _ending_of(self, scheduler: Scheduler) -> Ending:
        states = [state for state in scheduler.states.values() if state.owned]
        failures: dict[Failure, str] = {}
        for state in scheduler.states.values():
            if state.failure:
                failures.setdefault(state.failure, str(state.spec))
        _print_failures(failures)
        unfinished = sum(state.output is None and not state.failure for state in states)
        if self.stop.reason in (Ending.CANNOT_WRITE, Ending.LOCK_LOST):
            return self.stop.reason
        if self.stop.reason and unfinished and not scheduler.halted:
            return self.stop.reason
        if any(failure.bad_input for failure in failures):
            return Ending.BAD_INPUT
        if unfinished:
            print(f"{unfinished} tasks wait for work that did not finish.", file=sys.stderr)
        if failures or unfinished:
            print("The next run tries again, and reuses all that is done.", file=sys.stderr)
            return Ending.FAILED
        unconverged = list({str(state.spec): None for state in states if not state.converged})
        if unconverged:
            names = "; ".join(unconverged[:MOST_FAILURES])
            print(f"Not converged ({len(unconverged)}): {names}", file=sys.stderr)
        return Ending.NOT_CONVERGED if unconverged else Ending.DONE

    def _gather(self) -> None:
        from hpcmdf.engine.storage.gather import gather

        with self.stop.computing():
            gather(self.folder, self.pool)
        self.gathered = True

    def _cannot_write(self, error: OSError) -> Ending:
        print(
            f"Cannot write in {self.folder.root}: {error.strerror or error}. "
            "Make room there, or move the folder.",
            file=sys.stderr,
        )
        return Ending.CANNOT_WRITE


def _print_failures(failures: dict[Failure, str]) -> None:
    for number, (failure, spec) in enumerate([*failures.items()][:MOST_FAILURES]):
        trace = failure.traceback if number == 0 else ""
        print(f"{trace}{spec}: {failure}", file=sys.stderr)
    if len(failures) > MOST_FAILURES:
        print(f"{len(failures) - MOST_FAILURES} more units failed.", file=sys.stderr)
