"""The tasks that one job follows, and how far each has come."""

from dataclasses import dataclass, field

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.work import Output, RoundStepper, Task
from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.storage.slices import Slice


@dataclass(eq=False)
class TaskState:
    """How far a task has come. It ends with an `output` or a `failure`."""

    task: Task
    number: int
    """Its place among all the tasks of the plan."""
    spec: ResultSpec
    owned: bool
    """If false, another slice computes it, and this job only replays it from saved units."""
    stepper: RoundStepper | None = None
    awaited: int = 0
    """How many units of its round are unfinished or, before it starts, how many needed tasks."""
    hashing: bool = False
    """Whether it waits for the checksums of its round's files, and not yet for the round."""
    dependents: list[TaskState] = field(default_factory=list)
    seconds_planned: float = 0.0
    """The stated cost of its units so far. `seconds_done` is that of the finished ones."""
    seconds_done: float = 0.0
    seconds_to_follow: float = 0.0
    """The stated cost of its next round, as far as this round's units can tell."""
    output: Output | None = None
    output_fingerprints: dict[str, list[str]] = field(default_factory=dict)
    converged: bool = True
    failure: Failure | None = None


def task_states(plan: Plan, part: Slice) -> dict[Task, TaskState]:
    """A fresh state for each task that the slice owns, and for each task that those need."""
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
    tasks = ((result.spec, task) for result in plan.results for task in result.tasks)
    for number, (spec, task) in enumerate(tasks):
        if task in wanted:
            states[task] = TaskState(task, number, spec, task in owned, awaited=len(task.needs))
            for need in task.needs:
                states[need].dependents.append(states[task])
    return states
