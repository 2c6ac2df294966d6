"""The tasks that one job follows, and how far each has come."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.work import Finished, Output, Task, Unit
from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.storage.slices import Slice


@dataclass(eq=False)
class TaskState:
    """A task on its way. It ends with an `output` or a `failure`."""

    task: Task
    number: int
    """Its place among all the tasks of the plan."""
    spec: ResultSpec
    owned: bool
    """If not, its rounds are only replayed from the work that another slice saved."""
    output: Output | None = None
    output_names: dict[str, list[str]] = field(default_factory=dict)
    """The fingerprints of the output's units."""
    failure: Failure | None = None
    converged: bool = True
    seconds_planned: float = 0.0
    seconds_done: float = 0.0
    rounds: Generator[Sequence[Unit], Sequence[Finished], Output] | None = None
    round: Sequence[Unit] = ()
    awaited: int = 0
    """Unfinished units of its round or, before it starts, unfinished tasks that it needs."""
    dependents: list[TaskState] = field(default_factory=list)


def task_states(plan: Plan, part: Slice) -> dict[Task, TaskState]:
    """A state for each task that the slice owns or needs."""
    if part.is_whole:
        owned = set(plan.tasks)
    else:
        stages = plan.stages()
        stage = stages[part.stage] if part.stage < len(stages) else []
        owned = set(sorted(stage, key=lambda task: -task.seconds)[part.index :: part.count])
    wanted = set(owned)
    for task in reversed(plan.tasks):
        if task in wanted:
            wanted.update(task.needs)
    states: dict[Task, TaskState] = {}
    headed = ((case.spec, task) for case in plan.results for task in case.tasks)
    for number, (spec, task) in enumerate(headed):
        if task in wanted:
            states[task] = TaskState(task, number, spec, task in owned, awaited=len(task.needs))
            for need in task.needs:
                states[need].dependents.append(states[task])
    return states
