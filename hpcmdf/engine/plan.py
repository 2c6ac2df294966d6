"""What the engine is asked to compute."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.work import Dataset, Task


@dataclass(frozen=True)
class PlannedResult:
    """An analysis at one choice of settings, and the tasks that will compute its result."""

    spec: ResultSpec
    tasks: Sequence[Task]


@dataclass(frozen=True)
class Plan:
    """A whole campaign."""

    seed: int
    results: Sequence[PlannedResult]
    datasets: Mapping[str, Mapping[str, Dataset]] = field(default_factory=dict)
    """The labels of each kind's arrays."""
    config_text: str = ""

    @property
    def tasks(self) -> list[Task]:
        return [task for result in self.results for task in result.tasks]

    def stages(self) -> list[list[Task]]:
        """Group the tasks into stages, so that each task needs only tasks of earlier stages."""
        depths: dict[Task, int] = {}
        stages: list[list[Task]] = []
        for task in self.tasks:
            depths[task] = max((depths[need] + 1 for need in task.needs), default=0)
            if depths[task] == len(stages):
                stages.append([])
            stages[depths[task]].append(task)
        return stages
