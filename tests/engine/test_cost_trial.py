"""The trial corrects stated costs. Its clock is simulated, so no test depends on a real timing."""

from types import SimpleNamespace

import pytest

from hpcmdf.core.work import Step, Task, Unit
from hpcmdf.engine import cost_trial
from hpcmdf.engine.in_memory import UnitComputer


def trial(monkeypatch, spent, task_rounds, tasks, stated):
    """Time a workload on a clock that reads the sum of `spent`. Returns it and its loading time."""
    clock = SimpleNamespace(process_time=lambda: sum(spent), monotonic=lambda: 0.0)
    monkeypatch.setattr(cost_trial, "time", clock)
    workload = cost_trial.Workload("kind")
    for number in range(tasks):
        workload.add([Task("task", lambda number=number: task_rounds(number))], seconds=stated)
    return workload, cost_trial.time_workloads([workload], UnitComputer(0))


@pytest.mark.parametrize(
    ("unit_seconds", "rounds", "compiling"), [(0.1, 1, 0), (2.0, 1, 40), (0.01, 1, 0), (0.1, 4, 0)]
)
def test_the_estimate_is_what_the_units_really_take(monkeypatch, unit_seconds, rounds, compiling):
    spent = []

    def work(context):
        spent.append(unit_seconds + compiling * (not spent))
        return {}

    def task_rounds(number):
        for place in range(rounds):
            yield [Unit(step, f"{number}/{place}/{copy}", seconds=0.1) for copy in range(5)]
        return {}

    step = Step("work", 1, work)
    workload, loading = trial(monkeypatch, spent, task_rounds, tasks=1000, stated=0.5)
    assert workload.seconds == pytest.approx(5000 * rounds * unit_seconds, rel=0.3)
    assert loading == min(compiling, cost_trial.MOST_LOADING_SECONDS)
    assert sum(spent) - compiling < 25


def seconds_if_first_task_differs(monkeypatch, first, rest, stated_unit, **campaign):
    """The estimate for tasks of six units, each of which takes `first` or `rest` seconds."""
    spent, started = [], []

    def work(context, seconds):
        spent.append(seconds)
        return {}

    def task_rounds(number):
        started.append(number)
        seconds = first if len(started) == 1 else rest
        yield [Unit(step, f"{number}/{copy}", (seconds,), seconds=stated_unit) for copy in range(6)]
        return {}

    step = Step("work", 1, work)
    return trial(monkeypatch, spent, task_rounds, **campaign)[0].seconds


@pytest.mark.parametrize("hard", [1.5, 4.0])
def test_one_hard_task_does_not_set_the_pace_of_the_rest(monkeypatch, hard):
    seconds = seconds_if_first_task_differs(monkeypatch, hard, 0.2, 0.2, tasks=20, stated=1.2)
    assert seconds == pytest.approx(6 * hard + 19 * 1.2, rel=0.05)


def test_one_easy_task_does_not_set_the_pace_of_the_rest(monkeypatch):
    seconds = seconds_if_first_task_differs(monkeypatch, 0.55, 1.3, 0.5, tasks=3, stated=3.0)
    assert seconds == pytest.approx(6 * (0.55 + 2 * 1.3), rel=0.05)


def test_a_join_of_many_units_is_timed_without_them(monkeypatch):
    spent = []

    def work(context):
        spent.append(0.01)
        return {}

    def task_rounds(number):
        parts = tuple(Unit(step, f"{copy}", seconds=0.01) for copy in range(200))
        yield parts
        yield [Unit(step, "join", inputs=parts, seconds=0.01)]
        return {}

    step = Step("work", 1, work)
    workload, _ = trial(monkeypatch, spent, task_rounds, tasks=1, stated=2.01)
    assert (len(spent), workload.seconds) == (201, pytest.approx(2.01))
