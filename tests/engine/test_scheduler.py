"""The order in which the scheduler hands out units."""

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.work import Step, Task, Unit
from hpcmdf.engine.plan import Plan, PlannedResult
from hpcmdf.engine.pools.batches import Reply
from hpcmdf.engine.scheduling.scheduler import Scheduler


def task(name, seconds):
    def rounds():
        step = Step(name, 1, print)
        yield [Unit(step, f"{name}{number}", seconds=1.0) for number in range(3)]
        return {}

    return Task(name, rounds, seconds=seconds)


def test_other_steps_start_while_a_steps_first_unit_may_be_compiling():
    tasks = [task("long", 9), task("middle", 6), task("short", 3)]
    scheduler = Scheduler(Plan(0, [PlannedResult(ResultSpec("all", "toy", {}, {}), tasks)]), {})
    scheduler.advance()
    [first], [second] = scheduler.take(8, 1.0), scheduler.take(8, 1.0)
    assert (first.key, second.key) == ("long0", "middle0")
    scheduler.settle([Reply(first.fingerprint, {})])
    rest = [scheduler.take(8, 1.0)[0].key for _ in range(7)]
    assert rest == ["long1", "long2", "short0", "middle1", "middle2", "short1", "short2"]
