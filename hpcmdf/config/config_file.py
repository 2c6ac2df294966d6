"""Reads a campaign's YAML file, and checks its top level: the seed and the list of analyses.

Each analysis's own settings stay as they were written, until `campaign` validates them.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from hpcmdf.core.kinds import installed_kinds
from hpcmdf.core.setting_errors import Keys
from hpcmdf.core.settings import Settings
from hpcmdf.core.yamlfile import Document, read_yaml
from hpcmdf.errors import did_you_mean


class TopLevel(Settings):
    """The top level of a config."""

    seed: int = Field(0, ge=0, le=10**18)
    """All random numbers follow from it."""
    analyses: dict[str, dict[str, Any]] = Field(min_length=1)
    """Each analysis under a name of your choice, with its `kind`, settings and any `sweep`."""
    resources: dict[str, Any] | None = None
    """What `hpcmdf submit` asks the scheduler for."""


@dataclass(frozen=True)
class WrittenAnalysis:
    """One analysis as it was written. The keys of `sweep` may be dotted, and hold ranges."""

    name: str
    kind: str
    values: dict[str, Any]
    sweep: dict[str, list[Any] | dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Config(Document):
    """A config file whose top level is checked. Its analyses are not yet validated."""

    path: Path = field()  # Unlike a Document's, it has no default.
    seed: int
    resources: dict[str, Any] | None
    analyses: dict[str, WrittenAnalysis]

    def line(self, keys: Keys) -> int | None:
        """Return the line of a setting. For one that is swept, it is the line in the sweep."""
        analysis, inner = keys[:2], keys[2:]
        for length in range(len(inner), 0, -1):
            swept = (*analysis, "sweep", ".".join(map(str, inner[:length])))
            if swept in self.lines:
                return self.lines[swept]
        if inner and keys not in self.lines and analysis[1] in self.analyses:
            # The block may exist only because the sweep has a dotted key inside it.
            prefix = ".".join(map(str, inner)) + "."
            for key in self.analyses[str(analysis[1])].sweep:
                if key.startswith(prefix):
                    return self.lines[(*analysis, "sweep", key)]
        return super().line(keys)


def read_config(path: str | Path) -> Config:
    document = read_yaml(path)
    if "kind" in document.values and "analyses" not in document.values:
        raise document.error(("kind",), "belongs under `analyses:` and a name of your choice.")
    for keys in document.blanks:
        # A bare `halo:` or `max_err:` would otherwise turn off the cut that it seems to ask for.
        if keys[0] == "analyses":
            advice = "" if "where" in keys else " If it is a block, {} gives its defaults."
            raise document.error(keys, f"has no value. Fill it in.{advice}")
    top = document.validate(TopLevel, document.values)
    analyses = {name: _analysis(document, name, values) for name, values in top.analyses.items()}
    return Config(**vars(document), seed=top.seed, resources=top.resources, analyses=analyses)


def _analysis(document: Document, name: str, written: dict[str, Any]) -> WrittenAnalysis:
    at = ("analyses", name)
    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise document.error(at, "a name must be 1 to 200 characters on one line.")
    values = dict(written)
    for key in values:
        if key not in ("kind", "sweep") and key.lower() in ("kind", "sweep", "sweeps"):
            advice = did_you_mean(key, ["kind", "sweep"])
            raise document.error((*at, key), f"is not a setting. {advice}")
    kind, kinds = values.pop("kind", None), installed_kinds()
    if kind is None:
        raise document.error((*at, "kind"), f"is required. Choose from: {', '.join(kinds)}.")
    if not isinstance(kind, str) or kind not in kinds:
        advice = did_you_mean(str(kind), kinds)
        raise document.error((*at, "kind"), f"there is no kind of analysis {kind!r}. {advice}")
    if "seed" in values:
        raise document.error((*at, "seed"), "belongs at the top of the config, beside `analyses`.")
    sweep = values.pop("sweep", None) or {}
    return WrittenAnalysis(name, kind, values, sweep)
