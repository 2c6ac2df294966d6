"""The commands that compute or write results: run, demo, gather and report."""

import sys
import traceback
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hpcmdf.cli import exit_status
from hpcmdf.engine.pools.launch import MOST_WORKERS, allowed_cores, join_ranks
from hpcmdf.engine.stop import Stop
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.slices import WHOLE
from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from hpcmdf.engine.pools.local import Pool


def run(options: Namespace, note: str = "") -> int:
    if options.workers is not None and not 1 <= options.workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}. For more, use mpiexec.")
    stop = Stop(options.grace)
    stop.listen(options.time_limit)

    def on_dispatcher(ranks: Pool | None) -> int:
        if note:
            print(note, flush=True)
        return _run(options, stop, ranks)

    return _on_rank_0(on_dispatcher)


def demo(options: Namespace) -> int:
    config = Path(__file__).with_name("demo.yaml")  # In a checkout, a link to configs/demo.yaml.
    note = "The first run after installing also compiles the kernels, for up to a minute."
    return run(Namespace(**vars(options), config=config, slice=WHOLE, report=True), note)


def gather(options: Namespace) -> int:
    def on_dispatcher(ranks: Pool | None) -> int:
        from hpcmdf.engine.storage.gather import gather

        unfinished = gather(RunFolder(options.folder), ranks)
        if options.report:
            _write_report(options.folder)
        return 1 if unfinished and options.strict else 0

    return _on_rank_0(on_dispatcher)


def report(options: Namespace) -> int:
    _write_report(options.folder, options.details, options.output)
    return 0


def _write_report(run: Path, details: int | None = None, folder: Path | None = None) -> None:
    from hpcmdf.report import write_report

    page = write_report(run, details, folder)
    print(f"\nThe report is {page}, and its figures are in {page.parent / 'figures'}.")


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
    from hpcmdf.config.campaign import plan_of, points_of
    from hpcmdf.config.config_file import read_config
    from hpcmdf.engine.pools.local import local_pool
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
        stop.release()
        if not ranks:
            pool.close()
    if run.gathered:
        from hpcmdf.cli.summary import print_results

        print_results(folder.archive)
        if options.report:
            _write_report(options.folder)
    return ending.exit_status
