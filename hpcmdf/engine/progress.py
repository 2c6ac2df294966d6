"""How far a schedule has come, in plain values."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hpcmdf.engine.durations import duration

if TYPE_CHECKING:
    from hpcmdf.engine.schedule import Schedule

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


def measure(schedule: Schedule, workers: int) -> Progress:
    """Safe to call from another thread than the dispatcher's."""
    progress = Progress(computed=schedule.computed, reused=schedule.reused)
    works = [*schedule.running.values()]
    running = {track for work in works for track in work.waiting[:]}
    failures: dict[str, None] = {}
    done = left = 0.0
    for track in schedule.tracks.values():
        if not track.owned:
            continue
        done += track.seconds_done
        if track.failure:
            state = "failed"
            if len(failures) < MOST_FAILURES:
                failures[f"{track.heading}: {track.failure}"] = None
        elif track.output is not None:
            state = "done" if track.converged else "not_converged"
        else:
            state = "running" if track in running else "waiting"
            left += max(track.task.seconds, track.seconds_planned) - track.seconds_done
        if track.heading.name not in progress.tasks:
            progress.tasks[track.heading.name] = Counter()
        progress.tasks[track.heading.name][state] += 1
    progress.failures = list(failures)
    if not done + left:
        return progress
    # The stated costs stand until enough has been measured to overrule them.
    trust = (done + left) / 50
    pace = (schedule.seconds_taken + trust) / (schedule.seconds_stated + trust)
    now = time.monotonic()
    under_way = sum(min((now - work.started) / pace, 0.9 * work.seconds) for work in works)
    progress.fraction = min((done + under_way) / (done + left), 1.0)
    if left > 0.01:
        progress.seconds_left = (
            pace * max(left - under_way, 0.0) / (min(len(works), workers) or workers)
        )
    return progress
