"""Measures what a campaign will cost on this machine, by timing a few of its real units.

An analysis states each unit's cost only roughly. The trial computes tasks picked at random for a
few seconds, and scales the stated cost of the whole by how the timed units compared with theirs.
"""

import random
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from hpcmdf.core.work import Arrays, Finished, Output, Task, Unit, run_rounds
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.stop import Paused

TRIAL_SHARE = 0.03
TRIAL_SECONDS = 3.0, 30.0
"""A trial takes `TRIAL_SHARE` of the stated cost, but no less and no more than these."""
LEAST_SECONDS = 1.0
"""No analysis is timed for less, unless it ends sooner."""
LONGEST_UNIT_SECONDS = 30.0
"""A unit that states more is not tried, and one that takes more is cut short."""
MOST_LOADING_SECONDS = 2.0
"""If first use costs more than this, the rest went on compiling, which the run will not repeat."""


@dataclass
class Workload:
    """The work of one analysis, with all of its sweep."""

    kind: str
    tasks: dict[Task, float] = field(default_factory=dict)
    """Each task, and its part of the outline's cost."""
    reading_seconds: float = 0.0
    """The measured time of what the outlines computed, which `tasks` leaves out."""
    pace: float = 1.0
    """Seconds taken for each second stated."""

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
        if trial.spent > 2 * budget and paces[workload.kind]:
            workload.pace = sum(paces[workload.kind]) / len(paces[workload.kind])
        else:
            share = max(budget * workload.seconds / stated, LEAST_SECONDS)
            workload.pace = trial.pace_of(workload.tasks, share)
            paces[workload.kind].append(workload.pace)
    return min(trial.loading, MOST_LOADING_SECONDS)


class _Trial:
    def __init__(self, computer: UnitComputer) -> None:
        self.spent = self.loading = 0.0
        self._computer = computer
        self._warm_steps: set[str] = set()
        self._outputs: dict[Task, Output] = {}
        self._stated = self._deadline = 0.0

    def pace_of(self, tasks: dict[Task, float], seconds: float) -> float:
        """Compute tasks for about this long, the costlier being likelier to come first."""
        chance = random.Random(0)
        order = sorted(tasks, key=lambda task: chance.expovariate(tasks[task] + 1e-9))
        began, self._stated, self._deadline = self.spent, 0.0, self.spent + seconds
        with suppress(Paused):
            for task in order:
                self._run(task, tasks, self._deadline + 3 * seconds)
        # The 0.02 s keeps a trial that timed next to nothing from moving the pace.
        return (self.spent - began + 0.02) / (self._stated + 0.02)

    def _run(self, task: Task, costs: dict[Task, float], limit: float) -> Output:
        if task not in self._outputs:
            # What a task needs is often unlike the task itself, so that gets extra time.
            allowed, self._deadline = self._deadline - self.spent, limit
            needs = [self._run(need, costs, limit) for need in task.needs]
            self._deadline = min(self.spent + allowed, limit)
            stated = self._stated
            groups = run_rounds(task.rounds(*needs), self._compute)
            # A whole task is set against its outline, so that any further rounds count.
            self._stated = stated + costs[task]
            self._outputs[task] = {
                group: [Finished(unit, self._computer(unit)) for unit in units]
                for group, units in groups.items()
            }
        return self._outputs[task]

    def _compute(self, unit: Unit) -> Arrays:
        if self._computer.remembers(unit):
            return self._computer(unit)
        if self.spent > self._deadline or unit.seconds > LONGEST_UNIT_SECONDS:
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
        began, arrays = time.process_time(), None
        with suppress(Paused):
            end = time.monotonic() + LONGEST_UNIT_SECONDS
            arrays = self._computer.compute(unit, lambda: time.monotonic() > end)
        return arrays, time.process_time() - began
