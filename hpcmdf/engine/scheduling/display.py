"""Shows progress: a bar on a terminal, one line in a notebook, sparse lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from hpcmdf.engine.durations import duration
from hpcmdf.engine.outcomes import Progress
from hpcmdf.engine.periodic import repeating
from hpcmdf.engine.scheduling.progress import ProgressMeter

QUIET_SECONDS = 2.0
"""Shorter runs show nothing."""
LOG_SECONDS = 10.0, 1800.0
"""The shortest and longest gaps between lines in a log."""


@contextmanager
def showing_progress(meter: ProgressMeter) -> Iterator[None]:
    """Show the progress from another thread, for as long as the block runs."""
    started = time.monotonic()
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    show: Callable[[Progress], None] | None = None

    def update() -> float:
        nonlocal show
        began = time.monotonic()
        elapsed = began - started
        progress = meter.measure()
        if not live:
            print(f"[{duration(elapsed)}] {progress}", file=sys.stderr, flush=True)
            return min(elapsed, LOG_SECONDS[1])
        cost = time.monotonic() - began
        show = show or widgets.enter_context(_bar() if sys.stderr.isatty() else _line())
        show(progress)
        return max(0.5, 100 * cost)

    with ExitStack() as widgets, repeating(update, QUIET_SECONDS if live else LOG_SECONDS[0]):
        yield


@contextmanager
def _bar() -> Iterator[Callable[[Progress], None]]:
    from rich import console, progress

    columns: list[Any] = [progress.BarColumn(24), progress.TextColumn("{task.description}")]
    screen = console.Console(stderr=True)
    with progress.Progress(
        *columns, console=screen, transient=True, auto_refresh=False, redirect_stdout=False
    ) as bar:
        row = bar.add_task("", total=1)
        yield lambda now: bar.update(
            row, completed=now.fraction, description=str(now), refresh=True
        )


@contextmanager
def _line() -> Iterator[Callable[[Progress], None]]:
    def write(text: object) -> None:
        print(f"\r{text!s:72}", end="", flush=True)

    try:
        yield write
    finally:
        write("")
        print("\r", end="", flush=True)
