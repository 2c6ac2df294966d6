"""How far a run has come, and how long it has left."""

import math
import threading
import time
from collections import Counter

from hpcmdf.engine.outcomes import MOST_FAILURES, Progress
from hpcmdf.engine.pools.base import Pool
from hpcmdf.engine.scheduling.scheduler import Scheduler

PRIOR_SECONDS = 2.0
"""The estimate starts as if the pool had already run at its stated speed for this long."""
SMOOTHING_SECONDS = 5.0
"""The time left follows a changed estimate over this long, or over a tenth of the run so far."""


class TimeLeft:
    """Turns the work done and left, in the seconds that units state, into a steady countdown."""

    def __init__(self, workers: int) -> None:
        self.seconds: float | None = None
        self.fraction = 0.0
        self._elapsed = 0.0
        self._done: float | None = None
        self._recent_work, self._recent_seconds = PRIOR_SECONDS * workers, PRIOR_SECONDS

    def update(
        self, elapsed: float, done: float, left: float, overdue: float = 0.0, warm: bool = True
    ) -> None:
        """Update the countdown from the stated seconds of the work that is `done` and `left`.

        `overdue` is how far the slowest running unit is past its stated time. Unless `warm`, time
        is going on imports and compilation, which say nothing of the speed to come.
        """
        step, self._elapsed = elapsed - self._elapsed, elapsed
        if self._done is None:  # Work that was reused says nothing about the speed.
            self._done, self.fraction = done, done / (done + left or 1)
        if warm:  # Recent work weighs more, since the speed differs from one analysis to the next.
            memory = math.exp(-step / max(elapsed / 2, PRIOR_SECONDS))
            self._recent_work = memory * self._recent_work + max(done - self._done, 0.0)
            self._recent_seconds = memory * self._recent_seconds + step
        self._done = done
        if left < 0.01:
            self.seconds = None
            return
        estimate = max(left * self._recent_seconds / self._recent_work, overdue / 2)
        # Count down, and lean towards the new estimate. A further round then lengthens the time
        # left gradually, and slows the fraction without turning it back.
        counted = max(self.seconds - step, 0.0) if self.seconds else estimate
        lean = 1 - math.exp(-step / max(elapsed / 10, SMOOTHING_SECONDS))
        self.seconds = counted + lean * (estimate - counted)
        self.fraction += (1 - self.fraction) * step / (step + estimate)


class ProgressMeter:
    """Measures a scheduler's progress. Any thread may call it."""

    def __init__(self, scheduler: Scheduler, pool: Pool) -> None:
        self._scheduler = scheduler
        self._pool = pool
        self._started = time.monotonic()
        self._time_left = TimeLeft(pool.size)
        self._lock = threading.Lock()
        self._measure()  # Otherwise all the work before the first report would pass for reused.

    def measure(self) -> Progress:
        with self._lock:
            return self._measure()

    def _measure(self) -> Progress:
        scheduler = self._scheduler
        progress = Progress(computed=scheduler.computed, reused=scheduler.reused)
        progress.silent = [*map(self._pool.name_of, sorted(self._pool.silent))]
        units = [*scheduler.running.values()]
        running = {state for unit in units for state in unit.waiting[:]}
        failures: dict[str, None] = {}
        done = left = 0.0
        for state in scheduler.states.values():
            if not state.owned:
                continue
            done += state.seconds_done
            if state.failure:
                column = "failed"
                if len(failures) < MOST_FAILURES:
                    failures[f"{state.spec}: {state.failure}"] = None
            elif state.output is not None:
                column = "done" if state.converged else "not_converged"
            else:
                column = "running" if state in running else "waiting"
                foreseen = state.seconds_planned + state.seconds_to_follow
                left += max(state.task.seconds, foreseen) - state.seconds_done
            if state.spec.name not in progress.tasks:
                progress.tasks[state.spec.name] = Counter()
            progress.tasks[state.spec.name][column] += 1
        progress.failures = list(failures)

        now = time.monotonic()
        under_way = sum(likely_done(now - unit.started, unit.seconds) for unit in units)
        overdue = max((now - unit.started - unit.seconds for unit in units), default=0.0)
        left = max(left - under_way, 0.01 * bool(units))
        warm = not any(scheduler.may_be_compiling(pending.unit) for pending in units)
        self._time_left.update(now - self._started, done + under_way, left, overdue, warm)
        progress.fraction, progress.seconds_left = self._time_left.fraction, self._time_left.seconds
        return progress


def likely_done(age: float, stated: float) -> float:
    """Guess how many of its `stated` seconds a unit has done after running for `age` seconds.

    The guess slows down near the end, and never reaches `stated`, however late the unit is.
    """
    return age if age < 0.75 * stated else stated - (stated / 4) ** 2 / (age - stated / 2)
