"""How a run ended, how a unit failed, and how far a run has come, all as plain values."""

import traceback
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from hpcmdf.engine.durations import duration
from hpcmdf.errors import InputError, RunError

PAUSED = 75
"""The exit status of a run that can be resumed. It is EX_TEMPFAIL."""
TASK_STATES = ("done", "running", "waiting", "failed", "not_converged")
MOST_FAILURES = 20
"""No more failures than this are listed."""


class Ending(StrEnum):
    """Why an attempt ended."""

    DONE = "done"
    NOT_CONVERGED = "not converged"
    FAILED = "failed"
    BAD_INPUT = "bad input"
    TIME_IS_UP = "time is up"
    TERMINATED = "terminated"
    INTERRUPTED = "interrupted"
    CANNOT_WRITE = "cannot write"
    LOCK_LOST = "lock lost"
    WORKER_DIED = "worker died"

    @property
    def exit_status(self) -> int:
        if self in (Ending.NOT_CONVERGED, Ending.FAILED, Ending.WORKER_DIED):
            return 1
        return {Ending.DONE: 0, Ending.BAD_INPUT: 2}.get(self, PAUSED)


@dataclass(frozen=True)
class Failure:
    """An error as plain text, so that it can be sent between processes and saved."""

    where: str
    message: str
    traceback: str
    bad_input: bool

    @classmethod
    def of(cls, error: BaseException, where: str) -> Self:
        if isinstance(error, InputError):
            return cls(where, str(error), "", bad_input=True)
        trace = "".join(traceback.format_exception(error))
        return cls(where, f"{type(error).__name__}: {error}", trace, bad_input=False)

    def __str__(self) -> str:
        return self.message if self.bad_input else f"{self.where} failed with {self.message}"

    def as_error(self) -> Exception:
        if self.bad_input:
            return InputError(self.message)
        error = RunError(str(self))
        error.add_note(self.traceback)
        return error


@dataclass
class Progress:
    """What the progress bar shows, and what a run records for `hpcmdf status`."""

    tasks: dict[str, Counter[str]] = field(default_factory=dict)
    """For each analysis, how many tasks are in each of `TASK_STATES`."""
    computed: int = 0
    reused: int = 0
    fraction: float = 0.0
    seconds_left: float | None = None
    failures: list[str] = field(default_factory=list)
    silent: list[str] = field(default_factory=list)
    """The workers that have stopped answering."""

    def __str__(self) -> str:
        states = sum(self.tasks.values(), Counter())
        ended = states.total() - states["running"] - states["waiting"]
        percent = int(100 * self.fraction)
        text = f"{percent}%: {ended} of {states.total()} tasks, {self.computed} units"
        if self.seconds_left is not None:
            text += f", about {duration(self.seconds_left)} left"
        return text
