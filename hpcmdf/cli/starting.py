"""The commands for before a run: init and check."""

import itertools
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from hpcmdf.core.kinds import analysis_of
from hpcmdf.engine.durations import duration
from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from hpcmdf.config.config_file import Config
    from hpcmdf.engine.plan import Plan

START_SECONDS = 1.2
"""To load the libraries and the compiled kernels."""


def init(options: Namespace) -> int:
    analysis = analysis_of(options.kind)
    choices = {name: getattr(options, name) for name in ("feh", "feh_err", "table", "m_v")}
    if options.file is None and all(choice is None for choice in choices.values()):
        print(analysis.template, end="")
    elif options.file is None or options.kind != "mdf":
        raise InputError("A table of stars and its options go with `hpcmdf init mdf FILE`.")
    else:
        from hpcmdf.mdf.stars.starter import starter_config

        ask = _ask if sys.stdin.isatty() else None
        print(starter_config(options.file, ask=ask, **choices), end="")
    return 0


def _ask(question: str, choices: Sequence[str]) -> str:
    from rich.console import Console
    from rich.prompt import Prompt
    from rich.text import Text

    return Prompt.ask(Text(question), choices=list(choices), console=Console(stderr=True))


def check(options: Namespace) -> int:
    from hpcmdf.config.config_file import read_config

    config = read_config(options.config)
    if config.resources is not None:
        from hpcmdf.engine.slurm.site import Resources

        config.validate(Resources, config.resources, at=("resources",))
    checked_plan(config, sys.stdout)
    return 0


def checked_plan(config: Config, out: TextIO) -> Plan:
    """Read every input, and print what each analysis would do."""
    from hpcmdf.archive.spec import swept_text
    from hpcmdf.config.campaign import plan_of, points_of
    from hpcmdf.engine.in_memory import UnitComputer

    points = points_of(config)
    plan = plan_of(config, points)
    compute = UnitComputer(config.seed)
    total, gigabytes = START_SECONDS, 0.0
    for name, group in itertools.groupby(points, key=lambda point: point.name):
        swept = list(group)
        first = swept[0]
        try:
            outlines = [analysis_of(first.kind).outline(point.settings, compute) for point in swept]
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        seconds = sum(outline.seconds for outline in outlines)
        total += seconds
        gigabytes += sum(outline.disk_bytes for outline in outlines) / 1e9
        lines = list(outlines[0].lines)
        if first.at:
            values = swept_text(first.at)
            lines.insert(0, f"A sweep of {len(swept):,} results. The first has {values}:")
        print(f"{name} ({first.kind})", *lines, sep="\n  ", file=out)
        print(f"  Likely cost: {duration(seconds)} on one core", file=out, flush=True)
    hours = total / 3600
    cost = f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.01 else "under 0.01"
    if gigabytes > 0.5:
        print(f"The run will take about {gigabytes:,.0f} GB of disk.", file=out)
    results = f"{len(points):,} result{'s' * (len(points) > 1)}"
    print(f"In all: {results}, {cost} core-hours ({duration(total)} on one core).", file=out)
    return plan
