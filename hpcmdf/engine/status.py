"""What a run's folder says of its campaign. It only reads, and loads nothing heavy."""

import time
from collections import Counter
from typing import Any

from hpcmdf.engine.outcomes import MOST_FAILURES, PAUSED, TASK_STATES, Ending
from hpcmdf.engine.slurm.queue import job_states, submitted_jobs
from hpcmdf.engine.storage.attempts import read_attempts
from hpcmdf.engine.storage.folder import RunFolder, read_json
from hpcmdf.engine.storage.lock import ARCHIVE, claims


def status_of(folder: RunFolder) -> dict[str, Any]:
    """The document that `hpcmdf status --json` prints."""
    plan = folder.require_run_file()
    writers = {
        claim.scope: claim.writer for claim in claims(folder) if not claim.is_dead(time.time())
    }
    tallies = {name: Counter[str]() for name in plan["analyses"]}
    failures: list[str] = []
    silent: list[str] = []
    estimates = []
    attempts = []
    units = 0
    for part in folder.known_slices():
        running = str(part) in writers
        progress = read_json(folder.progress(part))
        if not isinstance(progress, dict) or progress.get("plan") != plan["plan"]:
            # A whole run that ended before it recorded any progress still says how it ended.
            attempts += read_attempts(folder, part)[-1:] if part.is_whole else []
            continue
        attempts += read_attempts(folder, part)[-1:]
        for name, states in progress["tasks"].items():
            # The tasks that a dead writer was running are counted below as waiting.
            tallies[name].update(states if running else states | {"running": 0})
        failures += progress["failures"]
        units += progress["computed"] + progress["reused"]
        if running:
            silent += progress.get("silent", [])
            # An estimate that has run out, with no newer one, says nothing.
            left = (progress["seconds_left"] or 0.0) - max(0.0, time.time() - progress["time"])
            estimates += [left] if left > 0 else []

    analyses = {}
    for name, totals in plan["analyses"].items():
        counts = {state: tallies[name][state] for state in TASK_STATES}
        counts["waiting"] += totals["tasks"] - sum(counts.values())
        analyses[name] = totals | counts
    submitted = submitted_jobs(folder)
    jobs = job_states([*submitted, *(attempt["writer"]["job"] for attempt in attempts)])
    queued = any(
        state == "PENDING" or (state == "RUNNING" and job.partition("_")[0] in submitted)
        for job, state in jobs.items()
    )
    last = max(attempts, key=lambda attempt: attempt["started"], default=None)
    ending = last.get("ending", "killed") if last else None
    return {
        "state": _state(analyses, set(writers), ending, queued),
        "last_ending": None if writers else ending,
        "analyses": analyses,
        "units_saved": units,
        "failures": failures[:MOST_FAILURES],
        "writers": [str(writer) for writer in writers.values()],
        "silent_workers": silent,
        "jobs": jobs,
        "seconds_left": max(estimates, default=None),
        "archive": str(folder.archive) if folder.archive.exists() else None,
    }


def _state(analyses: dict[str, Any], scopes: set[str], ending: str | None, queued: bool) -> str:
    """Return the run's state in a word or two. `scopes` are those of the living writers' claims."""

    def some(state: str) -> bool:
        return any(counts[state] for counts in analyses.values())

    if scopes:
        return "gathering" if ARCHIVE in scopes else "running"
    if queued:
        return "queued"
    if ending is None:
        return "not started"
    if ending not in list(Ending) or Ending(ending).exit_status == PAUSED:
        return "paused"
    if some("failed") or (some("waiting") and ending == Ending.BAD_INPUT):
        return "failed"
    if some("waiting"):
        return "paused"
    return "not converged" if some("not_converged") else "done"
