"""Measures what a campaign will cost on this machine, by timing a few of its real units.

An analysis states each unit's cost only roughly. The trial computes tasks picked at random for a
few seconds, and scales the stated cost of the whole by how the timed units compared with theirs.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from hpcmdf.core.work import Arrays, Finished, Output, Task, Unit, run_rounds
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.stop import Paused

TRIAL_SHARE = 0.03
TRIAL_SECONDS = 3.0, 30.0
"""A trial's budget is `TRIAL_SHARE` of the stated cost, but no less and no more than these."""
GRACE_SECONDS = 3.0
"""Once a trial is this far over its budget, it times only kinds that it has not yet tried."""
LEAST_SECONDS = 1.0
"""No analysis is timed for less, unless it ends sooner."""
WHOLE_TASKS_SECONDS = 20.0
"""An analysis is timed for up to this long, until `LEAST_TASKS` of its tasks have finished."""
LEAST_TASKS = 3
"""Fits of one stated cost can differ several times over, so one of them is too few to go by."""
LONGEST_UNIT_SECONDS = 30.0
"""A unit whose stated cost is above this is not tried, and one that runs longer is cut short."""
MOST_LOADING_SECONDS = 2.0
"""Loading kernels takes at most this long. Any more was compiling, which a run will not repeat."""


@dataclass
class Workload:
    """The work of one analysis, with all of its sweep."""

    kind: str
    tasks: dict[Task, float] = field(default_factory=dict)
    """Each task, and its part of the cost that the analysis states."""
    reading_seconds: float = 0.0
    """The measured time of reading the inputs, which `tasks` leaves out."""
    pace: float = 1.0
    """The measured time divided by the cost that the analysis states."""

    def add(self, tasks: Sequence[Task], seconds: float) -> None:
        """Add the tasks of one result, and share out its cost among them."""
        weights = [task.seconds or 1e-9 for task in tasks]
        scale = max(seconds, 0.0) / (sum(weights) or 1)
        self.tasks |= {task: scale * weight for task, weight in zip(tasks, weights, strict=True)}

    @property
    def seconds(self) -> float:
        return self.reading_seconds + self.pace * sum(self.tasks.values())


def time_workloads(workloads: Sequence[Workload], computer: UnitComputer) -> float:
    """Set each workload's pace. Returns the seconds that a run will spend loading kernels."""
    stated = sum(workload.seconds for workload in workloads) or 1.0
    budget = min(max(TRIAL_SHARE * stated, TRIAL_SECONDS[0]), TRIAL_SECONDS[1])
    trial = _Trial(computer)
    paces: dict[str, list[float]] = defaultdict(list)
    for workload in sorted(workloads, key=lambda workload: -workload.seconds):
        if trial.spent > budget + GRACE_SECONDS and paces[workload.kind]:
            workload.pace = sum(paces[workload.kind]) / len(paces[workload.kind])
        else:
            share = max(budget * workload.seconds / stated, LEAST_SECONDS)
            workload.pace = trial.pace_of(workload.tasks, share)
            paces[workload.kind].append(workload.pace)
    return min(trial.loading, MOST_LOADING_SECONDS)


@dataclass(frozen=True)
class _Timing:
    """The CPU seconds that some work took, and the seconds that its analysis stated."""

    measured: float
    stated: float

    @property
    def pace(self) -> float:
        # The 0.02 s keeps work that took next to no time from moving the pace.
        return (self.measured + 0.02) / (self.stated + 0.02)


def _overall_pace(timings: dict[Task, _Timing], costs: dict[Task, float]) -> float:
    """The slowest task counts for itself, but says little about the tasks that were not timed."""
    if not timings:
        return 1.0
    *others, slowest = sorted(timings, key=lambda task: timings[task].pace)
    usual = [timings[task] for task in others or [slowest]]
    pace = _Timing(sum(each.measured for each in usual), sum(each.stated for each in usual)).pace
    share = costs[slowest] / (sum(costs.values()) or 1.0)
    return share * timings[slowest].pace + (1 - share) * pace


class _Trial:
    """Times real units. `spent` is their CPU time, and `loading` the extra cost of first uses."""

    def __init__(self, computer: UnitComputer) -> None:
        self.spent = self.loading = 0.0
        self._stated = 0.0
        self._computer = computer
        self._warm_steps: set[str] = set()
        self._outputs: dict[Task, Output] = {}

    def pace_of(self, costs: dict[Task, float], seconds: float) -> float:
        """Compute tasks for about `seconds`, and return their measured time over their stated cost.

        The order is random, but costlier tasks are likelier to come first.
        """
        chance = random.Random(0)
        order = sorted(costs, key=lambda task: chance.expovariate(costs[task] + 1e-9))
        began, self._stated = self.spent, 0.0
        timings: dict[Task, _Timing] = {}

        def time_is_up() -> bool:
            # The stated costs of a task's steps may be wrong by different factors, so finish whole
            # tasks if time allows.
            too_few = len(timings) < LEAST_TASKS
            return self.spent - began > (max(seconds, WHOLE_TASKS_SECONDS) if too_few else seconds)

        def should_pause() -> bool:
            """Whether time is up, or one task has had half of it while others wait."""
            has_had_half = self.spent - spent > max(seconds, WHOLE_TASKS_SECONDS) / 2
            return time_is_up() or (has_had_half and task is not order[-1])

        for task in order:
            spent, stated = self.spent, self._stated
            with suppress(Paused):
                self._run(task, costs, should_pause)
            if timings and task not in self._outputs and time_is_up():
                break
            if self.spent > spent:  # Not so if it had run already, because another needed it.
                timings[task] = _Timing(self.spent - spent, self._stated - stated)
        return _overall_pace(timings, costs)

    def _run(self, task: Task, costs: dict[Task, float], time_is_up: Callable[[], bool]) -> Output:
        if task not in self._outputs:
            needs = [self._run(need, costs, time_is_up) for need in task.needs]
            stated = self._stated
            groups = run_rounds(task.rounds(*needs), lambda unit: self._compute(unit, time_is_up))
            # Compare with the stated cost of the whole task, so that unplanned rounds raise the
            # pace.
            self._stated = stated + costs[task]
            self._outputs[task] = {
                group: [Finished(unit, self._computer(unit)) for unit in units]
                for group, units in groups.items()
            }
        return self._outputs[task]

    def _compute(self, unit: Unit, time_is_up: Callable[[], bool]) -> Arrays:
        if self._computer.remembers(unit):
            return self._computer(unit)
        if time_is_up() or unit.seconds > LONGEST_UNIT_SECONDS:
            raise Paused
        arrays, seconds = self._timed(unit)
        if unit.step.name not in self._warm_steps and seconds > 1.2 * unit.seconds + 0.02:
            # A step's first unit also imports and compiles, so it is timed again.
            first, (arrays, seconds) = seconds, self._timed(unit)
            self.loading += max(first - seconds, 0.0)
        self._warm_steps.add(unit.step.name)
        self.spent += seconds
        self._stated += unit.seconds
        if arrays is None:
            raise Paused
        return arrays

    def _timed(self, unit: Unit) -> tuple[Arrays | None, float]:
        """Return the unit's arrays, or None if it was cut short, and its CPU seconds."""
        began, arrays = time.process_time(), None
        with suppress(Paused):
            end = time.monotonic() + LONGEST_UNIT_SECONDS
            arrays = self._computer.compute(unit, lambda: time.monotonic() > end)
        return arrays, time.process_time() - began
