"""Runs, or resumes, a plan in a folder."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hpcmdf.archive.atomic import remove_partials
from hpcmdf.engine.durations import duration
from hpcmdf.engine.outcomes import MOST_FAILURES, PAUSED, Ending, Failure
from hpcmdf.engine.periodic import repeating
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.pools.base import Pool, WorkerDied
from hpcmdf.engine.recorder import Recorder
from hpcmdf.engine.scheduling.dispatch import dispatch
from hpcmdf.engine.scheduling.display import showing_progress
from hpcmdf.engine.scheduling.progress import ProgressMeter
from hpcmdf.engine.scheduling.scheduler import Scheduler
from hpcmdf.engine.stop import Paused, Stop
from hpcmdf.engine.storage.attempts import Attempt
from hpcmdf.engine.storage.checkpoints import CheckpointOptions
from hpcmdf.engine.storage.folder import RunFolder, digest_of
from hpcmdf.engine.storage.lock import claimed
from hpcmdf.engine.storage.output_index import merged_index
from hpcmdf.engine.storage.shards import LARGE_BYTES
from hpcmdf.engine.storage.slices import WHOLE, Slice
from hpcmdf.errors import RunError


@dataclass
class Run:
    """One attempt at a campaign, or at one slice of it."""

    plan: Plan
    folder: RunFolder
    pool: Pool
    stop: Stop
    part: Slice = WHOLE
    checkpoint_seconds: float | None = None
    gathered: bool = False
    """Whether the attempt ended with the folder's archive up to date."""

    def carry_out(self) -> Ending:
        """Compute what is missing and, for a whole campaign, gather. Prints how it went."""
        try:
            self.folder.create()
            with claimed(self.folder, self.part) as claim:
                attempt = Attempt(self.folder, self.part, str(self.pool))
                ending = self._attempt(attempt, claim)
                with suppress(OSError):
                    attempt.note(ending=ending)
        except OSError as error:
            ending = self._cannot_write(error)
        if ending.exit_status == PAUSED or ending is Ending.WORKER_DIED:
            print(f"Paused ({ending}). Saved work is kept, and the same command resumes.")
        return ending

    def _attempt(self, attempt: Attempt, claim: Path) -> Ending:
        try:
            remove_partials(self.folder.shards, f"*_{self.part}_*")
            remove_partials(self.folder.slices, str(self.part))
            if self.part.is_whole:
                remove_partials(self.folder.checkpoints, "*")
            recorder = Recorder(self.plan, self.folder, self.part, attempt)
            self._compute(recorder, attempt, claim)
            ending = self._ending_of(recorder.scheduler)
            cut_short = recorder.scheduler.halted or ending.exit_status == PAUSED
            if self.part.is_whole and not cut_short:
                self._gather(recorder, attempt)
            return ending
        except Paused:
            return self.stop.reason or Ending.INTERRUPTED
        except (WorkerDied, RunError) as error:
            print(error, file=sys.stderr)
            return Ending.WORKER_DIED if isinstance(error, WorkerDied) else Ending.FAILED
        except OSError as error:
            return self._cannot_write(error)
        finally:
            if self.part.is_whole:
                remove_partials(self.folder.checkpoints, "draft")

    def _compute(self, recorder: Recorder, attempt: Attempt, claim: Path) -> None:
        started, scheduler = time.monotonic(), recorder.scheduler
        software = digest_of(attempt.software)
        checkpoints = CheckpointOptions(self.folder.checkpoints, software, self.checkpoint_seconds)

        def save(at_once: bool = False) -> float:
            """Save everything if that is due, and otherwise only a shard that has grown large."""
            try:
                if at_once or time.monotonic() >= recorder.due:
                    if not (holds_claim := claim.exists()):
                        self.stop.request(Ending.LOCK_LOST)
                    recorder.save(meter, holds_claim)
                recorder.store.save(LARGE_BYTES)
            except OSError as error:
                if self.stop.reason is not Ending.CANNOT_WRITE:
                    self.stop.request(self._cannot_write(error))
            return 0.05

        print(f"Running in {self.folder.root} on {self.pool}.", flush=True)
        scheduler.advance()
        meter = ProgressMeter(scheduler, self.pool)
        try:
            with repeating(save, 0.0), showing_progress(meter):
                dispatch(scheduler, self.pool, self.stop, checkpoints, recorder.gather_ahead)
        finally:
            save(at_once=True)
        attempt.note(computed=scheduler.computed, reused=scheduler.reused)
        took = duration(time.monotonic() - started)
        print(f"Units: {scheduler.computed} computed in {took}, {scheduler.reused} reused.")

    def _ending_of(self, scheduler: Scheduler) -> Ending:
        """Decide how the attempt ended, and print what failed or did not converge."""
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

    def _gather(self, recorder: Recorder, attempt: Attempt) -> None:
        state = merged_index(self.folder).state
        if recorder.archive_is_current(state):
            print(f"{self.folder.archive} is up to date.")
        else:
            from hpcmdf.engine.storage.gather import gather  # loads h5py

            with self.stop.computing():
                gather(self.folder, self.pool, from_draft=True)
        attempt.note(gathered=state, files=recorder.files_stamp())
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
