"""Decides, at the end of a batch script, whether its job should run again."""

import re
import time

from hpcmdf.engine.outcomes import PAUSED, Ending
from hpcmdf.engine.slurm.queue import slurm
from hpcmdf.engine.storage.attempts import read_attempts
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.lock import Writer
from hpcmdf.engine.storage.slices import Slice
from hpcmdf.errors import RunError

MOST_IDLE_ATTEMPTS = 3
"""A job is not requeued after this many attempts in a row that saved nothing."""
TRIES = 4


def requeue_if_needed(folder: RunFolder, part: Slice, launcher_status: int, most: int) -> int:
    """Requeue this job if its run was cut short and is making progress. Returns the exit status.

    Launchers garble a run's own status, so the log of attempts is trusted before `launcher_status`.
    """
    us = Writer.here()
    attempts = [each for each in read_attempts(folder, part) if each["writer"]["job"] == us.job]
    current = next((each for each in attempts[::-1] if each["writer"]["restart"] == us.restart), {})
    ending = Ending(current["ending"]) if "ending" in current else None
    status = ending.exit_status if ending else launcher_status
    if ending is None and launcher_status in (0, 1, 2) and not current:
        return status  # The run failed before it began an attempt, and has printed why.
    if ending not in (None, Ending.TIME_IS_UP, Ending.TERMINATED, Ending.WORKER_DIED):
        return status  # It is done, or needs the user. With no ending, it was killed.

    job = _ask("scontrol", "show", "job", "--oneliner", us.job)
    # Both scancel and preemption send SIGTERM, but only a preempted job should come back.
    preempted = re.search(r"\bPreemptTime=(?!None)", job)
    if "JobState=RUNNING" not in job or (ending is Ending.TERMINATED and not preempted):
        print("Not requeuing: the job was cancelled, or SLURM is requeuing it.")
        return status
    progressed = [each["writer"]["restart"] for each in attempts if each.get("progressed")]
    if us.restart - max(progressed, default=-1) >= MOST_IDLE_ATTEMPTS:
        print(
            f"Not requeuing: {MOST_IDLE_ATTEMPTS} attempts in a row saved nothing. "
            "Look for an error above, or submit with more time or memory."
        )
        return 1
    if us.restart >= most:
        print(f"Not requeuing: the profile allows {most} requeues. Submit again to go on.")
        return status
    print(f"Requeuing job {us.job} ({ending or 'it was killed'}).", flush=True)
    _ask("scontrol", "requeue", us.job)
    return PAUSED


def _ask(*command: str) -> str:
    """Run a command, with retries: a busy controller drops requests, which would end the run."""
    for _ in range(TRIES - 1):
        try:
            return slurm(*command, timeout=20)
        except RunError:
            time.sleep(2)
    return slurm(*command, timeout=20)
