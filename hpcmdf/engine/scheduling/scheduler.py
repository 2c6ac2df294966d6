"""Steps every task through its rounds, and keeps the queue of units that are ready."""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hpcmdf.core.work import CONVERGED, Arrays, Finished, Output, Task, Unit
from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.pools.batches import Reply, Request
from hpcmdf.engine.scheduling.checksums import CHECKSUM, Checksums
from hpcmdf.engine.scheduling.fingerprints import Fingerprints
from hpcmdf.engine.scheduling.tasks import TaskState, task_states
from hpcmdf.engine.storage.slices import WHOLE, Slice
from hpcmdf.errors import InputError

LEAST_SECONDS = 1e-4
"""The cost that is assumed for a unit that states none."""


class UnitStore(Protocol):
    """Where finished units are kept, by fingerprint."""

    def get(self, fingerprint: str, /) -> Arrays | None: ...

    def __setitem__(self, fingerprint: str, arrays: Arrays, /) -> None: ...


@dataclass(eq=False)
class PendingUnit:
    """A unit that is queued or running, and the tasks that wait for it."""

    unit: Unit
    fingerprint: str
    waiting: list[TaskState]
    started: float = 0.0

    @property
    def reads_input(self) -> bool:
        return bool(self.unit.files) or self.unit.step is CHECKSUM

    @property
    def seconds(self) -> float:
        return self.unit.seconds or LEAST_SECONDS


class Scheduler:
    def __init__(
        self,
        plan: Plan,
        store: UnitStore,
        checksums: Checksums | None = None,
        part: Slice = WHOLE,
        on_end: Callable[[TaskState], None] = lambda state: None,
    ) -> None:
        self.seed = plan.seed
        self.states = task_states(plan, part)
        self.fingerprints = Fingerprints(plan.seed, checksums)
        self.running: dict[str, PendingUnit] = {}
        self.halted = False
        """Set by input so bad that nothing more should be computed."""
        self.has_read_its_input = False
        """Until it has, only units that read files are started."""
        self.computed = self.reused = 0
        self.checkpointed = False
        self.seconds_stated = self.seconds_taken = 0.0
        """What the units computed so far were to cost, and did."""
        self._store = store
        self._checksums = checksums
        self._on_end = on_end
        self._open: dict[str, PendingUnit] = {}
        self._failed: dict[str, Failure] = {}
        self._seen: set[str] = set()
        self._ready: list[tuple[bool, float, int, int, PendingUnit]] = []
        self._drivers: deque[PendingUnit] = deque()
        self._arrivals = itertools.count()
        self._reading = 0
        self._agenda = deque(state for state in self.states.values() if not state.awaited)

    def advance(self) -> None:
        """Move on every task that is not waiting, until it needs a unit that is not finished."""
        while self._agenda:
            state = self._agenda.popleft()
            try:
                self._step(state)
            except Exception as error:
                self._fail(state, Failure.of(error, f"planning {state.task.name!r}"))
                self.halted |= isinstance(error, InputError) and not self.has_read_its_input
        self.has_read_its_input |= not (self._reading or self.halted)

    def take(self, workers: int, seconds: float) -> list[Request]:
        """About `seconds` of work, but less as the queue drains, so that workers end together.

        A unit that states no cost goes alone, lest it hold up the answers of others.
        """
        requests: list[Request] = []
        most = len(self._ready) // (2 * workers) + 1
        room = seconds
        while self._ready and len(requests) < most:
            work = self._ready[0][-1]
            room -= work.unit.seconds or float("inf")
            if (requests and room < 0) or not (work.reads_input or self.has_read_its_input):
                break
            heapq.heappop(self._ready)
            requests.append(self._start(work))
        return requests

    def take_driver(self) -> list[Request]:
        return [self._start(self._drivers.popleft())] if self._drivers else []

    def settle(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            work = self.running.pop(reply.fingerprint)
            self.checkpointed |= reply.checkpointed
            if reply.arrays is not None:
                self._finish(work, reply.arrays, reply.seconds)
            elif reply.failure:
                self._reject(work, reply.failure)
            else:
                self._enqueue(work)
            if reply.write_error:
                raise reply.write_error
        self.advance()

    def _start(self, work: PendingUnit) -> Request:
        work.started = time.monotonic()
        self.running[work.fingerprint] = work
        unit = work.unit
        inputs = [self._finished(source).arrays for source in unit.inputs]
        return Request(work.fingerprint, unit.key, unit.step.compute, unit.arguments, inputs)

    def _finish(self, work: PendingUnit, arrays: Arrays, seconds: float) -> None:
        try:
            if self._checksums:
                self._checksums.require_unchanged(work.unit)
        except InputError as error:
            self._reject(work, Failure.of(error, work.unit.key))
            return
        self._store[work.fingerprint] = arrays
        self._close(work)
        self.computed += work.unit.step is not CHECKSUM
        self.seconds_stated += work.unit.seconds
        # A small unit that had to import or compile says nothing of the pace.
        self.seconds_taken += min(seconds, 10 * work.unit.seconds)
        work.waiting[0].seconds_done += work.seconds
        for state in work.waiting:
            self._release(state)

    def _reject(self, work: PendingUnit, failure: Failure) -> None:
        self._close(work)
        self._failed[work.fingerprint] = failure
        self.halted |= failure.bad_input and work.reads_input
        for state in work.waiting:
            self._fail(state, failure)

    def _close(self, work: PendingUnit) -> None:
        del self._open[work.fingerprint]
        self._reading -= work.reads_input

    def _enqueue(self, work: PendingUnit) -> None:
        if work.unit.drives_pool:
            self._drivers.append(work)
            return
        # Long tasks go first, so that the run does not end with one worker on one of them.
        state = work.waiting[0]
        rank = (not work.reads_input, -state.task.seconds, state.number, next(self._arrivals))
        heapq.heappush(self._ready, (*rank, work))

    def _release(self, state: TaskState) -> None:
        state.awaited -= 1
        if not state.awaited:
            self._agenda.append(state)

    def _fail(self, state: TaskState, failure: Failure) -> None:
        if state.failure is None:
            state.failure = failure
            self._on_end(state)

    def _step(self, state: TaskState) -> None:
        try:
            if state.rounds is None:
                state.rounds = self._all_rounds(state.task)
                self._admit(state, next(state.rounds))
            while not state.awaited:
                self._admit(state, state.rounds.send([*map(self._finished, state.round)]))
        except StopIteration as end:
            self._complete(state, end.value)

    def _all_rounds(self, task: Task) -> Generator[Sequence[Unit], Sequence[Finished], Output]:
        """The task's rounds, each after a round that hashes the files which it reads."""
        rounds = task.rounds(*(self.states[need].output for need in task.needs))
        finished = None
        while True:
            try:
                units = list(rounds.send(finished))  # type: ignore[arg-type]
            except StopIteration as end:
                return {group: [*map(self._finished, units)] for group, units in end.value.items()}
            if self._checksums and (hashing := self._checksums.units_for(units)):
                self._checksums.learn((yield hashing))
            finished = yield units

    def _admit(self, state: TaskState, units: Sequence[Unit]) -> None:
        state.round = units
        for unit in units:
            fingerprint = self.fingerprints.of(unit)
            if fingerprint in self._open:
                self._open[fingerprint].waiting.append(state)
                state.awaited += 1
            elif self._store.get(fingerprint) is None:
                state.awaited += 1
                if fingerprint in self._failed:
                    self._fail(state, self._failed[fingerprint])
                elif state.owned or unit.step is CHECKSUM:
                    self._add(PendingUnit(unit, fingerprint, [state]))
            else:
                state.seconds_planned += unit.seconds
                state.seconds_done += unit.seconds
                is_new = fingerprint not in self._seen and unit.step is not CHECKSUM
                self.reused += state.owned and is_new
            self._seen.add(fingerprint)

    def _add(self, work: PendingUnit) -> None:
        self._open[work.fingerprint] = work
        self._reading += work.reads_input
        work.waiting[0].seconds_planned += work.seconds
        self._enqueue(work)

    def _finished(self, unit: Unit) -> Finished:
        arrays = self._store.get(self.fingerprints.of(unit))
        if arrays is None:
            raise LookupError(f"the unit {unit.key!r} is used before a round has computed it")
        return Finished(unit, arrays)

    def _complete(self, state: TaskState, output: Output) -> None:
        state.converged = all(
            np.all(item.arrays[CONVERGED])
            for group in output.values()
            for item in group
            if CONVERGED in item.arrays
        )
        state.output_names = {
            group: [self.fingerprints.of(item.unit) for item in items]
            for group, items in output.items()
        }
        state.output, state.rounds, state.round = output, None, ()
        self._on_end(state)
        for dependent in state.dependents:
            self._release(dependent)
