"""The check command, which reads every input and prints the plan and its likely cost."""

import sys
import time
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, field
from typing import TextIO

from hpcmdf.archive.spec import swept_text
from hpcmdf.config.campaign import plan_of, points_of
from hpcmdf.config.config_file import Config, read_config
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.work import Arrays, Unit
from hpcmdf.engine.cost_trial import Workload, time_workloads
from hpcmdf.engine.durations import duration
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.plan import Plan
from hpcmdf.errors import InputError

START_SECONDS = 1.0
"""A run spends about this long on starting Python, loading libraries, gathering and printing."""


@dataclass
class _Findings:
    """What reading the inputs of one analysis showed."""

    workload: Workload
    lines: list[str] = field(default_factory=list)
    disk_bytes: float = 0.0


def check(options: Namespace) -> int:
    config = read_config(options.config)
    if config.resources is not None:
        from hpcmdf.engine.slurm.site import Resources

        config.validate(Resources, config.resources, at=("resources",))
    checked_plan(config, sys.stdout, timed=not options.quick)
    return 0


def checked_plan(config: Config, out: TextIO, timed: bool) -> Plan:
    """Read every input, print what each analysis would do and cost, and return the plan.

    If `timed` is true, the costs are corrected by a short trial on this machine.
    """
    computer = UnitComputer(config.seed)
    plan, analyses = _read_inputs(config, computer)
    workloads = [findings.workload for findings in analyses.values()]
    total = START_SECONDS + (time_workloads(workloads, computer) if timed else 0.0)
    for name, findings in analyses.items():
        total += (seconds := findings.workload.seconds)
        print(f"{name} ({findings.workload.kind})", *findings.lines, sep="\n  ", file=out)
        print(f"  Likely cost: {duration(seconds)} on one core", file=out)
    if (gigabytes := sum(findings.disk_bytes for findings in analyses.values()) / 1e9) > 0.5:
        print(f"The run will take about {gigabytes:,.0f} GB of disk.", file=out)
    if not timed:
        print("These costs are rough. `hpcmdf check` times a trial on this machine.", file=out)
    hours = total / 3600
    cost = f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.01 else "under 0.01"
    results = f"{len(plan.results):,} result{'s' * (len(plan.results) > 1)}"
    print(f"In all: {results}, {cost} core-hours ({duration(total)} on one core).", file=out)
    return plan


def _read_inputs(config: Config, computer: UnitComputer) -> tuple[Plan, dict[str, _Findings]]:
    points = points_of(config)
    plan = plan_of(config, points)
    analyses: dict[str, _Findings] = {}
    sizes = Counter(point.name for point in points)
    computed: list[Unit] = []

    def compute(unit: Unit) -> Arrays:
        began = time.process_time()
        arrays = computer(unit)
        findings.workload.reading_seconds += time.process_time() - began
        computed.append(unit)
        return arrays

    for point, result in zip(points, plan.results, strict=True):
        findings = analyses.setdefault(point.name, _Findings(Workload(point.kind)))
        computed.clear()
        try:
            outline = analysis_of(point.kind).outline(point.settings, compute)
        except InputError as error:
            raise InputError(f"{point.name}: {error}") from None
        findings.workload.add(
            result.tasks, outline.seconds - sum(unit.seconds for unit in computed)
        )
        findings.disk_bytes += outline.disk_bytes
        if not findings.lines:
            size, values = sizes[point.name], swept_text(point.at)
            sweep = f"A sweep of {size:,} results. The first has {values}:"
            findings.lines = [sweep, *outline.lines] if point.at else list(outline.lines)
    return plan, analyses
