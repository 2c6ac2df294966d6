"""The order in which the scheduler hands out units, and the work that it foresees."""

from types import SimpleNamespace

import pytest

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.work import Step, Task, Unit
from hpcmdf.engine.plan import Plan, PlannedResult
from hpcmdf.engine.pools.batches import Reply
from hpcmdf.engine.scheduling.progress import ProgressMeter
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


def test_the_time_left_counts_the_round_that_is_said_to_follow():
    def rounds():
        yield [Unit(Step("first", 1, print), "first", seconds=10.0, seconds_to_follow=30.0)]
        return {}

    result = PlannedResult(ResultSpec("all", "toy", {}, {}), [Task("task", rounds, seconds=5.0)])
    scheduler, pool = Scheduler(Plan(0, [result]), {}), SimpleNamespace(size=1, silent=())
    pool.name_of = str
    scheduler.advance()
    assert ProgressMeter(scheduler, pool).measure().seconds_left == pytest.approx(40, abs=2)
