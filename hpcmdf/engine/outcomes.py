"""The ways in which a run ends, and in which a unit fails."""

import traceback
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from hpcmdf.errors import InputError, RunError

PAUSED = 75


class Ending(StrEnum):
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
