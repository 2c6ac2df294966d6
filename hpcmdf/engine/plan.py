"""What the engine is asked to compute, and the part of it that one job owns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hpcmdf.core.work import Dataset, Task


@dataclass(frozen=True)
class Heading:
    """Says, in plain values, which result this is."""

    name: str
    kind: str
    at: Mapping[str, Any]
    """Its swept values; empty outside a sweep."""
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Heading:
        """From a stored record that holds its fields among others."""
        return cls(record["name"], record["kind"], record["at"], record["settings"])

    def __str__(self) -> str:
        return f"{self.name} ({swept_text(self.at)})" if self.at else self.name


def swept_text(at: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in at.items())


@dataclass(frozen=True)
class Case:
    """One result to be: an analysis at one choice of settings."""

    heading: Heading
    tasks: Sequence[Task]


@dataclass(frozen=True)
class Plan:
    seed: int
    cases: Sequence[Case]
    datasets: Mapping[str, Mapping[str, Dataset]] = field(default_factory=dict)
    """The labels of each kind's arrays."""
    config_text: str = ""

    @property
    def tasks(self) -> list[Task]:
        return [task for case in self.cases for task in case.tasks]

    def stages(self) -> list[list[Task]]:
        """The tasks by depth: each needs only tasks of earlier stages."""
        depths: dict[Task, int] = {}
        stages: list[list[Task]] = []
        for task in self.tasks:
            depths[task] = max((depths[need] + 1 for need in task.needs), default=0)
            if depths[task] == len(stages):
                stages.append([])
            stages[depths[task]].append(task)
        return stages
