"""The commands that look at a run without loading any science: status and requeue."""

import json
from argparse import Namespace
from collections import Counter
from typing import Any

from hpcmdf.engine.durations import duration
from hpcmdf.engine.outcomes import TASK_STATES, Ending
from hpcmdf.engine.slurm.requeue import requeue_if_needed
from hpcmdf.engine.status import status_of
from hpcmdf.engine.storage.folder import RunFolder


def status(options: Namespace) -> int:
    facts = status_of(RunFolder(options.folder))
    if options.json:
        print(json.dumps(facts, indent=2))
        return 0
    headline = f"{options.folder}: {facts['state']}"
    if facts["state"] == "paused":
        # The last slice to run may have ended well, while others are still to be run.
        ended_well = facts["last_ending"] in (Ending.DONE, Ending.NOT_CONVERGED)
        headline += "" if ended_well else f" ({facts['last_ending']})"
        headline += "; run or submit it again to resume"
    if facts["seconds_left"] is not None:
        headline += f", about {duration(facts['seconds_left'])} left"
    print(headline)
    _print_tasks(facts["analyses"])
    print(f"Units saved: {facts['units_saved']:,}")
    if writers := facts["writers"]:
        print(f"Writer: {writers[0]}" + (f", and {len(writers) - 1} more" * (len(writers) > 1)))
    for worker in facts["silent_workers"]:
        print(f"{worker} is silent. Its work has gone to the others.")
    jobs = Counter((job.partition("_")[0], state) for job, state in facts["jobs"].items())
    for (job, state), count in jobs.items():
        print(f"Job {job}: {state}" + f" ({count} slices)" * (count > 1))
    for failure in facts["failures"]:
        print(f"Failed: {failure}")
    if facts["archive"]:
        print(f"Archive: {facts['archive']}")
    return 0


def _print_tasks(analyses: dict[str, dict[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    keys = ("results", "tasks", *TASK_STATES)
    counts = [Column(key.replace("_", " "), justify="right") for key in keys]
    table = Table(Column("analysis", overflow="fold"), *counts, box=box.SIMPLE_HEAD)
    for name, totals in analyses.items():
        table.add_row(Text(name), *(f"{totals[key]:,}" for key in keys))
    console = Console()
    console.width = console.width if console.is_terminal else 300
    console.print(table)


def requeue(options: Namespace) -> int:
    return requeue_if_needed(RunFolder(options.folder), options.slice, options.status, options.most)
