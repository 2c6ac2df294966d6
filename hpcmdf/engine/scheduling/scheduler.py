"""Steps every task through its rounds, and keeps the queue of units that are ready to compute."""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hpcmdf.core.work import CONVERGED, Arrays, Finished, RoundStepper, Unit
from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.pools.batches import Reply, Request
from hpcmdf.engine.scheduling.checksums import CHECKSUM, Checksums
from hpcmdf.engine.scheduling.fingerprints import Fingerprints
from hpcmdf.engine.scheduling.tasks import TaskState, task_states
from hpcmdf.engine.storage.shards import ShardStore
from hpcmdf.engine.storage.slices import WHOLE, Slice
from hpcmdf.errors import InputError

LEAST_SECONDS = 1e-4
"""The cost that is assumed for a unit that states none."""
BRIEF_SECONDS = 5.0
"""A unit that states less may well take longer to compile its kernels than to compute."""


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


type _Heap = list[tuple[bool, float, int, int, PendingUnit]]
"""Units in the order in which they should start. `Scheduler._push` ranks them."""


class Scheduler:
    """Hands out units with `take`, and is given their outcomes with `settle`."""

    def __init__(
        self,
        plan: Plan,
        store: dict[str, Arrays] | ShardStore,
        checksums: Checksums | None = None,
        part: Slice = WHOLE,
        halt_on_failure: bool = False,
    ) -> None:
        self.seed = plan.seed
        self.states = task_states(plan, part)
        self.running: dict[str, PendingUnit] = {}
        self.ended: deque[TaskState] = deque()
        """The tasks that have finished or failed, in order, for the caller to take."""
        self.halted = False
        """Set when a failure, such as bad input, means that nothing more should be computed."""
        self.has_read_its_input = False
        """Until this is true, only units that read files are started."""
        self.computed = self.reused = 0
        self.checkpointed = False
        self.step_versions: dict[str, int] = {}
        self._fingerprints = Fingerprints(plan.seed, checksums)
        self._store = store
        self._checksums = checksums
        self._halt_on_failure = halt_on_failure
        self._pending: dict[str, PendingUnit] = {}
        self._failed: dict[str, Failure] = {}
        self._seen: set[str] = set()  # so that a unit of several tasks counts once as reused
        self._queue: _Heap = []
        self._deferred: _Heap = []
        """Units that were set aside because the first unit of their step may be compiling."""
        self._has_finished: dict[str, bool] = {}
        """For each step that has been started, whether one of its units has finished."""
        self._pool_drivers: deque[PendingUnit] = deque()
        self._arrivals = itertools.count()
        self._pending_reads = 0
        self._unblocked = deque(state for state in self.states.values() if not state.awaited)

    def advance(self) -> None:
        """Step each task that waits for nothing, until it needs a unit that is not finished."""
        while self._unblocked:
            state = self._unblocked.popleft()
            try:
                self._step(state)
            except Exception as error:
                self._fail(state, Failure.of(error, f"planning {state.task.name!r}"))
                self.halted |= isinstance(error, InputError) and not self.has_read_its_input
        self.has_read_its_input |= not (self._pending_reads or self.halted)

    def take(self, workers: int, seconds: float) -> list[Request]:
        """Hand out about `seconds` of work, but less as the queue empties, so workers end together.

        A unit that states no cost is sent alone, because it might delay the answers of others.
        Units that drive the pool are held back until there is one for each worker, since whole
        units spread better than their calls. With `workers` at 1, the dispatcher gets the rest.
        """
        if not (self._queue or self._deferred) and len(self._pool_drivers) >= workers:
            for _ in range(workers):
                self._push(self._pool_drivers.popleft())
        requests: list[Request] = []
        most = (len(self._queue) + len(self._deferred)) // (2 * workers) + 1
        room = seconds
        while len(requests) < most and (queue := self._next_queue()):
            pending = queue[0][-1]
            room -= pending.unit.seconds or float("inf")
            if (requests and room < 0) or not (pending.reads_input or self.has_read_its_input):
                break
            heapq.heappop(queue)
            if pending.fingerprint in self._pending:  # A silent worker may have answered by now.
                requests.append(self._start(pending))
        return requests

    def may_be_compiling(self, unit: Unit) -> bool:
        """Whether the unit is brief, and the first of its step has started but not finished."""
        return not self._has_finished.get(unit.step.name, True) and unit.seconds <= BRIEF_SECONDS

    def _next_queue(self) -> _Heap:
        """Put other work before units that might only wait for another worker's compiler."""
        queue = self._queue
        while queue and self.has_read_its_input and self.may_be_compiling(queue[0][-1].unit):
            heapq.heappush(self._deferred, heapq.heappop(queue))
        return queue or self._deferred

    def settle(self, replies: Iterable[Reply]) -> None:
        """Store the units that finished, queue again those that did not, and advance."""
        for reply in replies:
            was_running = self.running.pop(reply.fingerprint, None)
            if (pending := self._pending.get(reply.fingerprint)) is None:
                continue  # A second copy of a silent worker's unit.
            self.checkpointed |= reply.checkpointed
            if reply.arrays is not None:
                self._finish(pending, reply.arrays)
            elif reply.failure:
                self._reject(pending, reply.failure)
            elif was_running:
                self._enqueue(pending)
            if reply.write_error:
                raise reply.write_error
        self.advance()

    def _start(self, pending: PendingUnit) -> Request:
        pending.started = time.monotonic()
        self.running[pending.fingerprint] = pending
        unit = pending.unit
        self._has_finished.setdefault(unit.step.name, False)
        inputs = [self._finished(source).arrays for source in unit.inputs]
        return Request(pending.fingerprint, unit.key, unit.step.compute, unit.arguments, inputs)

    def _finish(self, pending: PendingUnit, arrays: Arrays) -> None:
        try:
            if self._checksums:
                self._checksums.require_unchanged(pending.unit)
        except InputError as error:
            self._reject(pending, Failure.of(error, pending.unit.key))
            return
        self._store[pending.fingerprint] = arrays
        self._close(pending)
        self.computed += pending.unit.step is not CHECKSUM
        pending.waiting[0].seconds_done += pending.seconds
        for state in pending.waiting:
            self._count_down(state)

    def _reject(self, pending: PendingUnit, failure: Failure) -> None:
        self._close(pending)
        self._failed[pending.fingerprint] = failure
        self.halted |= failure.bad_input and pending.reads_input
        for state in pending.waiting:
            self._fail(state, failure)

    def _close(self, pending: PendingUnit) -> None:
        """Forget a unit that has ended. If it was its step's first, the deferred units may go."""
        del self._pending[pending.fingerprint]
        self._pending_reads -= pending.reads_input
        if not self._has_finished[pending.unit.step.name]:
            self._has_finished[pending.unit.step.name] = True
            while self._deferred:
                heapq.heappush(self._queue, self._deferred.pop())

    def _enqueue(self, pending: PendingUnit) -> None:
        if pending.unit.drives_pool:
            self._pool_drivers.append(pending)
        else:
            self._push(pending)

    def _push(self, pending: PendingUnit) -> None:
        # Long tasks go first, so that the run does not end with one worker on one of them.
        state = pending.waiting[0]
        rank = (not pending.reads_input, -state.task.seconds, state.number, next(self._arrivals))
        heapq.heappush(self._queue, (*rank, pending))

    def _count_down(self, state: TaskState) -> None:
        """Note that one of the units or tasks that this task waits for has finished."""
        state.awaited -= 1
        if not state.awaited:
            self._unblocked.append(state)

    def _fail(self, state: TaskState, failure: Failure) -> None:
        if state.failure is None:
            state.failure = failure
            self.ended.append(state)
            self.halted |= self._halt_on_failure

    def _step(self, state: TaskState) -> None:
        """Go through the task's rounds for as long as all their units are already stored."""
        while not state.awaited:
            if state.stepper is None:
                outputs = (self.states[need].output for need in state.task.needs)
                state.stepper = RoundStepper(state.task.rounds(*outputs))
            elif not state.hashing:
                state.stepper.send([*map(self._finished, state.stepper.units or ())])
            if (units := state.stepper.units) is None:
                self._complete(state, state.stepper.outcome)
                return
            # A unit has no fingerprint until the files that it reads have been hashed. So a round
            # with new files takes two passes of this loop: one for the hashes, and one for itself.
            hashes = self._checksums.units_for(units) if self._checksums else []
            if self._checksums and state.hashing:
                self._checksums.learn([*map(self._finished, hashes)])
                hashes = []
            state.hashing = bool(hashes)
            self._wait_for(state, hashes or units)

    def _wait_for(self, state: TaskState, units: Sequence[Unit]) -> None:
        """Make the task wait for the units that are not yet stored, and queue the new ones."""
        state.seconds_to_follow = sum(unit.seconds_to_follow for unit in units)
        for unit in units:
            fingerprint = self._fingerprints.of(unit)
            self.step_versions[unit.step.name] = unit.step.version
            if fingerprint in self._pending:
                self._pending[fingerprint].waiting.append(state)
                state.awaited += 1
            elif self._store.get(fingerprint) is None:
                state.awaited += 1
                if fingerprint in self._failed:
                    self._fail(state, self._failed[fingerprint])
                elif state.owned or unit.step is CHECKSUM:
                    pending = self._pending[fingerprint] = PendingUnit(unit, fingerprint, [state])
                    self._pending_reads += pending.reads_input
                    state.seconds_planned += pending.seconds
                    self._enqueue(pending)
            else:
                state.seconds_planned += unit.seconds
                state.seconds_done += unit.seconds
                is_new = fingerprint not in self._seen and unit.step is not CHECKSUM
                self.reused += state.owned and is_new
            self._seen.add(fingerprint)

    def _finished(self, unit: Unit) -> Finished:
        arrays = self._store.get(self._fingerprints.of(unit))
        if arrays is None:
            raise LookupError(f"the unit {unit.key!r} is used before a round has computed it")
        return Finished(unit, arrays)

    def _complete(self, state: TaskState, groups: Mapping[str, Sequence[Unit]]) -> None:
        output = {group: [*map(self._finished, units)] for group, units in groups.items()}
        arrays = (item.arrays for items in output.values() for item in items)
        state.converged = all(np.all(each[CONVERGED]) for each in arrays if CONVERGED in each)
        state.output_fingerprints = {
            group: [*map(self._fingerprints.of, units)] for group, units in groups.items()
        }
        state.output, state.stepper = output, None
        self.ended.append(state)
        for dependent in state.dependents:
            self._count_down(dependent)
