"""Pauses a run on a signal or at its time limit."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from hpcmdf.engine.outcomes import Ending

REASONS = {
    signal.SIGALRM: Ending.TIME_IS_UP,
    signal.SIGUSR1: Ending.TIME_IS_UP,
    signal.SIGTERM: Ending.TERMINATED,
    signal.SIGHUP: Ending.TERMINATED,
    signal.SIGINT: Ending.INTERRUPTED,
}


class Paused(BaseException):
    """Leaves a unit when time is up. No `except Exception` in the unit can swallow it."""


class Stop:
    """A request to pause. Units then have `grace` seconds to finish or save a checkpoint."""

    def __init__(self, grace: float = 20.0) -> None:
        self.reason: Ending | None = None
        self._listening = False
        self.overdue = False
        """Whether the grace has run out."""
        self._grace = grace
        self._in_unit = False

    def is_requested(self) -> bool:
        return bool(self.reason)

    def request(self, reason: Ending) -> None:
        """Ask to pause, and start the grace period.

        "Time is up" never replaces an earlier reason, because it would get the job requeued.
        """
        if self.reason is None and self._listening:
            grace = min(self._grace, 2.0) if reason is Ending.INTERRUPTED else self._grace
            signal.setitimer(signal.ITIMER_REAL, max(grace, 1e-3))
        if self.reason is None or reason is not Ending.TIME_IS_UP:
            self.reason = reason

    def listen(self, time_limit: float | None) -> None:
        """Take over this process's signals."""
        self._listening = True
        for number in REASONS:
            # Under nohup, SIGHUP is ignored and must stay so.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._on_signal)
        if time_limit is not None:
            signal.setitimer(signal.ITIMER_REAL, max(time_limit, 1e-3))
        # A batch script may block SIGUSR1 until there is a handler for it.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, REASONS)

    def release(self) -> None:
        """Ignore signals to pause, such as SLURM's warning, now that the run is over.

        Unless the run was paused, Ctrl-C and SIGTERM can still end what follows.
        """
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number in REASONS:
            signal.signal(number, signal.SIG_IGN)
        if self.reason is None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Marks a unit that runs in this process, and is abandoned when the grace runs out."""
        self._in_unit = True
        try:
            yield
        finally:
            self._in_unit = False

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        # One timer serves for the time limit and, once a pause is requested, for the grace.
        if number == signal.SIGALRM and self.reason:
            self.overdue = True
            if self._in_unit:
                raise Paused
        else:
            self.request(REASONS[signal.Signals(number)])


def leave_signals_to_the_dispatcher() -> None:
    """Make a worker ignore the signals that pause a run. The dispatcher tells it when to pause."""
    for number in REASONS.keys() - {signal.SIGALRM}:
        signal.signal(number, signal.SIG_IGN)
