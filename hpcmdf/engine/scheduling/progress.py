"""How far a scheduler has come, in plain values."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hpcmdf.engine.durations import duration

if TYPE_CHECKING:
    from hpcmdf.engine.scheduling.scheduler import Scheduler

TASK_STATES = ("done", "running", "waiting", "failed", "not_converged")
MOST_FAILURES = 20


@dataclass
class Progress:
    tasks: dict[str, Counter[str]] = field(default_factory=dict)
    """For each analysis, how many tasks are in each of `TASK_STATES`."""
    computed: int = 0
    reused: int = 0
    fraction: float = 0.0
    seconds_left: float | None = None
    failures: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        states = sum(self.tasks.values(), Counter())
        ended = states.total() - states["running"] - states["waiting"]
        text = f"{self.fraction:.0%}: {ended} of {states.total()} tasks, {self.computed} units"
        if self.seconds_left is not None:
            text += f", about {duration(self.seconds_left)} left"
        return text


def measure(scheduler: Scheduler, workers: int) -> Progress:
    """Safe to call from another thread than the dispatcher's."""
    progress = Progress(computed=scheduler.computed, reused=scheduler.reused)
    works = [*scheduler.running.values()]
    running = {state for work in works for state in work.waiting[:]}
    failures: dict[str, None] = {}
    done = left = 0.0
    for state in scheduler.states.values():
        if not state.owned:
            continue
        done += state.seconds_done
        if state.failure:
            stage = "failed"
            if len(failures) < MOST_FAILURES:
                failures[f"{state.spec}: {state.failure}"] = None
        elif state.output is not None:
            stage = "done" if state.converged else "not_converged"
        else:
            stage = "running" if state in running else "waiting"
            left += max(state.task.seconds, state.seconds_planned) - state.seconds_done
        if state.spec.name not in progress.tasks:
            progress.tasks[state.spec.name] = Counter()
        progress.tasks[state.spec.name][stage] += 1
    progress.failures = list(failures)
    if not done + left:
        return progress
    # The stated costs stand until enough has been measured to overrule them.
    trust = (done + left) / 50
    pace = (scheduler.seconds_taken + trust) / (scheduler.seconds_stated + trust)
    now = time.monotonic()
    under_way = sum(min((now - work.started) / pace, 0.9 * work.seconds) for work in works)
    progress.fraction = min((done + under_way) / (done + left), 1.0)
    if left > 0.01:
        progress.seconds_left = (
            pace * max(left - under_way, 0.0) / (min(len(works), workers) or workers)
        )
    return progress
