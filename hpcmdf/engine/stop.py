"""Why and when a run should pause."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

TIME_IS_UP = "time is up"
TERMINATED = "terminated"
INTERRUPTED = "interrupted"

REASONS = {
    signal.SIGALRM: TIME_IS_UP,
    signal.SIGUSR1: TIME_IS_UP,
    signal.SIGTERM: TERMINATED,
    signal.SIGINT: INTERRUPTED,
}


class Paused(BaseException):
    """Leaves a unit when time is up. No `except Exception` in the unit can swallow it."""


class Stop:
    """A request to pause. Units then have `grace` seconds to finish or save a checkpoint."""

    def __init__(self, grace: float = 20.0) -> None:
        self.reason = ""
        self.overdue = False
        self._grace = grace
        self._in_unit = False

    def is_requested(self) -> bool:
        return bool(self.reason)

    def listen(self, time_limit: float | None) -> None:
        """Take over this process's signals."""
        for number in REASONS:
            signal.signal(number, self._on_signal)
        if time_limit is not None:
            signal.setitimer(signal.ITIMER_REAL, max(time_limit, 1e-3))
        # The batch script blocks SIGUSR1 until there is a handler for it.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, REASONS)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Marks a unit that runs in this process, and is abandoned when the grace runs out."""
        self._in_unit = True
        try:
            yield
        finally:
            self._in_unit = False

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        reason = REASONS[signal.Signals(number)]
        if not self.reason:
            self.reason = reason
            grace = min(self._grace, 2.0) if reason == INTERRUPTED else self._grace
            signal.setitimer(signal.ITIMER_REAL, max(grace, 1e-3))
        elif number == signal.SIGALRM:
            self.overdue = True
            if self._in_unit:
                raise Paused
        elif reason != TIME_IS_UP:
            self.reason = reason


def leave_signals_to_the_dispatcher() -> None:
    """Workers get the same signals, and wait to be told what to do."""
    for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
