"""The commands that compute or write results: run, demo, gather and report."""

import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.cli.exits import exit_status
from hpcmdf.cli.streams import ignore_output_errors
from hpcmdf.engine.pools.launch import MOST_WORKERS, join_ranks, launched_ranks
from hpcmdf.engine.stop import Stop
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.slices import WHOLE
from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from hpcmdf.engine.pools.base import Pool

MOST_DRAWING = 8
"""By default no more processes than this draw a report, which may be made on a login node."""


def run(options: Namespace, note: str = "") -> int:
    if options.workers is not None and not 1 <= options.workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}. For more, use mpiexec.")
    stop = Stop(options.grace)
    stop.listen(options.time_limit)
    return _on_rank_0(lambda ranks: _run(options, stop, ranks, note))


def demo(options: Namespace) -> int:
    config = Path(__file__).with_name("demo.yaml")  # In a checkout, a link to configs/demo.yaml.
    note = "The first run after installing also compiles the kernels, which takes some seconds."
    return run(Namespace(**vars(options), config=config, slice=WHOLE, report=True), note)


def gather(options: Namespace) -> int:
    def on_dispatcher(ranks: Pool | None) -> int:
        from hpcmdf.engine.storage.gather import gather

        unfinished = gather(RunFolder(options.folder), ranks)
        if options.report:
            _write_report(options)
        return 1 if unfinished and options.strict else 0

    return _on_rank_0(on_dispatcher)


def report(options: Namespace) -> int:
    ignore_output_errors()
    _write_report(options, options.details, options.output)
    return 0


def _write_report(
    options: Namespace, details: int | None = None, folder: Path | None = None
) -> None:
    from hpcmdf.report import write_report

    workers = getattr(options, "workers", None) or min(os.process_cpu_count() or 1, MOST_DRAWING)
    # Not every MPI survives a fork.
    page = write_report(options.folder, details, folder, workers if launched_ranks() == 1 else 1)
    print(f"\nThe report is {page}, and its figures are in {page.parent / 'figures'}.")


def _on_rank_0(command: Callable[[Pool | None], int]) -> int:
    """Run a command on rank 0. Any other MPI ranks work for it until it ends, however it does."""
    ignore_output_errors()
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


def _run(options: Namespace, stop: Stop, ranks: Pool | None, note: str) -> int:
    from hpcmdf.config.campaign import plan_of, points_of
    from hpcmdf.config.config_file import read_config
    from hpcmdf.engine.pools.local import local_pool
    from hpcmdf.engine.runner import Run

    if note:
        print(note, flush=True)
    config = read_config(options.config)
    plan = plan_of(config, points_of(config))
    if ranks and options.workers:
        print("--workers is ignored: the MPI ranks are the workers.", file=sys.stderr)
    pool = ranks or local_pool(options.workers or os.process_cpu_count() or 1)
    folder = RunFolder(options.folder)
    run = Run(plan, folder, pool, stop, options.slice, options.checkpoint_every)
    try:
        ending = run.carry_out()
    finally:
        stop.release()
        if not ranks:
            pool.close()
    if run.gathered:
        print(_summary(folder))
        if options.report:
            _write_report(options)
    return ending.exit_status


def _summary(folder: RunFolder) -> str:
    """Return the results in words. The text is cached beside the archive until the next gather."""
    with suppress(OSError, ValueError):
        return folder.summary.read_text(encoding="utf-8")
    from hpcmdf.cli.summary import summary_lines

    text = "\n".join(summary_lines(folder.archive))
    with suppress(OSError):
        write_atomically(folder.summary, [text.encode(errors="replace")], sync=False)
    return text
