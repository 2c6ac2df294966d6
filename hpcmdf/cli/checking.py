"""The check command, which reads every input and prints the plan and its likely cost."""

import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from hpcmdf.archive.spec import swept_text
from hpcmdf.config.campaign import Point, plan_of, points_of
from hpcmdf.config.config_file import Config, read_config
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.work import Arrays, Outline, Task, Unit
from hpcmdf.engine.cost_trial import Workload, time_workloads
from hpcmdf.engine.durations import duration
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.plan import Plan
from hpcmdf.engine.slurm.site import Resources
from hpcmdf.errors import InputError

START_SECONDS = 1.0
"""A run spends about this long on starting Python, loading libraries, gathering and printing."""


def check(options: Namespace) -> int:
    config = read_config(options.config)
    config.validate(Resources, config.resources or {}, at=("resources",))
    checked_plan(config, sys.stdout, timed=not options.quick)
    return 0


def checked_plan(config: Config, out: TextIO, timed: bool) -> Plan:
    """Read every input, print what each analysis would do and cost, and return the plan.

    If `timed` is true, the costs are corrected by a short trial on this machine.
    """
    points = points_of(config)
    plan, computer = plan_of(config, points), UnitComputer(config.seed)
    sizes = Counter(point.name for point in points)
    workloads: dict[str, Workload] = {}
    lines: dict[str, Sequence[str]] = {}
    disk_bytes = 0.0
    for point, result in zip(points, plan.results, strict=True):
        workload = workloads.setdefault(point.name, Workload(point.kind))
        outline = _outline(point, result.tasks, workload, computer)
        disk_bytes += outline.disk_bytes
        if point.name not in lines:
            size, values = sizes[point.name], swept_text(point.at)
            sweep = f"A sweep of {size:,} results. The first has {values}:"
            lines[point.name] = [sweep, *outline.lines] if point.at else outline.lines

    total = START_SECONDS + (time_workloads([*workloads.values()], computer) if timed else 0.0)
    for name, workload in workloads.items():
        total += workload.seconds
        print(f"{name} ({workload.kind})", *lines[name], sep="\n  ", file=out)
        print(f"  Likely cost: {duration(workload.seconds)} on one core", file=out)
    if (gigabytes := disk_bytes / 1e9) > 0.5:
        print(f"The run will take about {gigabytes:,.0f} GB of disk.", file=out)
    if not timed:
        print("These costs are rough. `hpcmdf check` times a trial on this machine.", file=out)
    hours = total / 3600
    cost = f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.01 else "under 0.01"
    results = f"{len(plan.results):,} result{'s' * (len(plan.results) > 1)}"
    print(f"In all: {results}, {cost} core-hours ({duration(total)} on one core).", file=out)
    return plan


def _outline(
    point: Point, tasks: Sequence[Task], workload: Workload, computer: UnitComputer
) -> Outline:
    """Outline one result, which reads its inputs, and add its cost to `workload`."""
    computed: list[Unit] = []

    def compute(unit: Unit) -> Arrays:
        began = time.process_time()
        arrays = computer(unit)
        workload.reading_seconds += time.process_time() - began
        computed.append(unit)
        return arrays

    try:
        outline = analysis_of(point.kind).outline(point.settings, compute)
    except InputError as error:
        raise InputError(f"{point.name}: {error}") from None
    # For the units computed here, the measured time takes the place of the stated one.
    workload.add(tasks, outline.seconds - sum(unit.seconds for unit in computed))
    return outline
