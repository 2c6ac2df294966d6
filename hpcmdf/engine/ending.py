"""The ways in which a run ends."""

from enum import StrEnum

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
