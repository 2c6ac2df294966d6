"""The commands that compute or write results: run, demo, gather and report."""

from __future__ import annotations

import sys
import traceback
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hpcmdf.cli import exit_status
from hpcmdf.engine.folder import RunFolder
from hpcmdf.engine.launch import allowed_cores, join_ranks
from hpcmdf.engine.slices import WHOLE
from hpcmdf.engine.stop import Stop
from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from hpcmdf.engine.pools import Pool

MOST_ROWS = 30
MOST_WORKERS = 1024


def run(options: Namespace) -> int:
    if options.workers is not None and not 1 <= options.workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}. For more, use mpiexec.")
    stop = Stop(options.grace)
    stop.listen(options.time_limit)
    return _on_rank_0(lambda ranks: _run(options, stop, ranks))


def demo(options: Namespace) -> int:
    from hpcmdf.demo import CONFIG

    return run(Namespace(**vars(options), config=CONFIG, slice=WHOLE, report=True))


def gather(options: Namespace) -> int:
    def on_dispatcher(ranks: Pool | None) -> int:
        from hpcmdf.engine.gather import gather

        gather(RunFolder(options.folder), ranks)
        return report(options) if options.report else 0

    return _on_rank_0(on_dispatcher)


def report(options: Namespace) -> int:
    from hpcmdf.report import write_report

    page = write_report(options.folder)
    print(f"The report is {page}, and its figures are in {page.parent / 'figures'}.")
    return 0


def _on_rank_0(command: Callable[[Pool | None], int]) -> int:
    """Under MPI the other ranks serve until the command is over, however it ends."""
    ranks = join_ranks()
    if ranks is None:
        return command(None)
    try:
        status = exit_status(lambda: command(ranks))
    except BaseException:
        traceback.print_exc()
        status = 1
    ranks.shut_down(status)
    return status


def _run(options: Namespace, stop: Stop, ranks: Pool | None) -> int:
    from hpcmdf.campaign import plan_of, points_of
    from hpcmdf.config import read_config
    from hpcmdf.engine.pools import local_pool
    from hpcmdf.engine.runner import Run

    config = read_config(options.config)
    plan = plan_of(config, points_of(config))
    if ranks and options.workers:
        print("--workers is ignored: the MPI ranks are the workers.", file=sys.stderr)
    pool = ranks or local_pool(options.workers or allowed_cores(), stop)
    folder = RunFolder(options.folder)
    run = Run(plan, folder, pool, stop, options.slice, options.checkpoint_every)
    try:
        ending = run.carry_out()
    finally:
        if not ranks:
            pool.close()
    if run.gathered:
        stop.release()
        _print_results(folder.archive)
        if options.report:
            report(options)
    return ending.exit_status


def _print_results(archive: Path) -> None:
    from hpcmdf.results import load
    from hpcmdf.sweep import Sweep

    results = load(archive)
    for name in list(results)[:MOST_ROWS]:
        result = results[name]
        print(f"\n{name}\n{result!r}")
        if isinstance(result, Sweep):
            table = Sweep(result.cases[:MOST_ROWS]).table()
            for column in table.itercols():
                column.format = ".4g" if column.dtype.kind == "f" else None
            print(*table.pformat(max_lines=-1, max_width=-1), sep="\n")
            if len(result) > MOST_ROWS:
                print(f"and {len(result) - MOST_ROWS} more rows")
    if len(results) > MOST_ROWS:
        print(f"\nand {len(results) - MOST_ROWS} more analyses")
