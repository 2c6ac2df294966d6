"""Runs SLURM's commands, and reads the states of jobs."""

import os
import re
import subprocess
from collections.abc import Iterable

from hpcmdf.engine.storage.folder import RunFolder, read_json
from hpcmdf.errors import RunError

_MISLEADING = re.compile(
    r"SLURM_(?!CONF|CLUSTERS$|JWT$|MPI_TYPE$|HINT$)|SLURMD_|SRUN_DEBUG|PMIX?_(?!MCA_)"
    r"|OMPI_COMM_|SQUEUE_|SCONTROL_|SCANCEL_"
)
"""These environment variables are hidden from SLURM's commands.

Some describe the current job, and a new job would inherit them and mistake them for its own. The
others change what the commands print.
"""


def slurm(*command: str, timeout: float = 120) -> str:
    """Run one of SLURM's commands, and return what it prints."""
    env = {name: value for name, value in os.environ.items() if not _MISLEADING.match(name)}
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=env)
    except FileNotFoundError:
        raise RunError(f"There is no {command[0]} here. Use a cluster's login node.") from None
    except subprocess.TimeoutExpired:
        raise RunError(f"{command[0]} gave no answer in {timeout:.0f} s.") from None
    if done.returncode:
        raise RunError(done.stderr.strip() or f"{command[0]} failed.")
    return done.stdout.strip()


def submitted_jobs(folder: RunFolder) -> list[str]:
    return read_json(folder.submitted) or []


def job_states(jobs: Iterable[str]) -> dict[str, str]:
    """Return the state of each job that SLURM remembers, as in {"82_[0-3]": "PENDING"}.

    The answer is empty if SLURM cannot be asked.
    """
    ids = sorted({job.partition("_")[0] for job in jobs if job})
    if not ids:
        return {}
    options = ("--noheader", "--states=all", "--format=%i %T", f"--jobs={','.join(ids)}")
    try:
        lines = slurm("squeue", *options, timeout=5).splitlines()
    except RunError:
        return {}
    return {job: state for job, state in map(str.split, lines)}
