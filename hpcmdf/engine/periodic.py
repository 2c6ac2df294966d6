"""Calls a function at intervals, on a thread of its own."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(function: Callable[[], float], first: float) -> Iterator[None]:
    """Call `function` after `first` seconds, and again after as many seconds as it returns."""
    over = threading.Event()

    def repeat() -> None:
        delay = first
        while not over.wait(delay):
            delay = function()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
