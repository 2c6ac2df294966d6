"""The plan as the run's folder records it, and how it differs from the plan before."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.core.names import by_dotted_key
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.storage.folder import FORMAT, VERSION, RunFolder, digest_of, read_json

MOST_CHANGES = 10


def id_of_plan(contents: Mapping[str, Any]) -> str:
    """A hash of a stored plan's seed, and of every result's name, kind and settings."""
    return digest_of([contents.get("seed"), contents.get("results")])[:16]


class StoredPlan:
    """The parts of a plan that a gather needs, so that it need not read the config or inputs."""

    def __init__(self, plan: Plan) -> None:
        results = [{**vars(result.spec), "tasks": len(result.tasks)} for result in plan.results]
        labels = {
            kind: {name: asdict(label) for name, label in datasets.items()}
            for kind, datasets in plan.datasets.items()
        }
        self.contents = {
            "seed": plan.seed,
            "results": results,
            "datasets": labels,
            "config_text": plan.config_text,
        }
        self.id = id_of_plan(self.contents)
        analyses: dict[str, dict[str, Any]] = {}
        for result in plan.results:
            blank = {"kind": result.spec.kind, "results": 0, "tasks": 0}
            totals = analyses.setdefault(result.spec.name, blank)
            totals["results"] += 1
            totals["tasks"] += len(result.tasks)
        self._run_file = {
            "format": FORMAT,
            "version": VERSION,
            "plan": self.id,
            "analyses": analyses,
        }

    def write(self, folder: RunFolder) -> None:
        """Make this the folder's current plan. Earlier plans are kept."""
        for path, record in [
            (folder.plan(self.id), self.contents),
            (folder.run_file, self._run_file),
        ]:
            text = json.dumps(record).encode()
            if not path.exists() or path.read_bytes() != text:
                write_atomically(path, [text])

    def changes(self, folder: RunFolder) -> list[str]:
        """Sentences that say how this plan differs from the folder's current one."""
        current = folder.read_run_file()
        if not current or current["plan"] == self.id:
            return []
        before = read_json(folder.plan(current["plan"]))
        if not before:
            return []
        changes = list(_changes(before, self.contents))
        if len(changes) > MOST_CHANGES:
            changes[MOST_CHANGES:] = [f"and {len(changes) - MOST_CHANGES} more settings"]
        return changes


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    if before["seed"] != after["seed"]:
        yield f"seed was {before['seed']}, and is {after['seed']}"
    old, new = _values_by_analysis(before), _values_by_analysis(after)
    yield from (f"{name} is gone; its work is kept" for name in old if name not in new)
    for name, settings in new.items():
        if name not in old:
            yield f"{name} is new"
            continue
        for key in old[name] | settings:
            was, now = old[name].get(key, {}), settings.get(key, {})
            if was != now:
                yield f"{name}: {key} was {_listed(was)}, and is {_listed(now)}"


def _values_by_analysis(record: Mapping[str, Any]) -> dict[str, dict[str, dict[str, None]]]:
    """For each analysis and dotted key, the ordered set of the values that it takes."""
    analyses: dict[str, dict[str, dict[str, None]]] = {}
    for result in record["results"]:
        values = analyses.setdefault(result["name"], {})
        for key, value in by_dotted_key({"kind": result["kind"], **result["settings"]}).items():
            values.setdefault(key, {})[json.dumps(value)] = None
    return analyses


def _listed(values: Mapping[str, None]) -> str:
    texts = list(values)
    if len(texts) > 4:
        return f"{texts[0]} to {texts[-1]} ({len(texts)} values)"
    return ", ".join(texts) or "unset"
