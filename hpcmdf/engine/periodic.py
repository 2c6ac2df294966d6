"""Chores that are done now and then, beside the main thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(chore: Callable[[], float], first: float) -> Iterator[None]:
    """Do `chore` after `first` seconds, and again after as many seconds as it returns."""
    over = threading.Event()

    def repeat() -> None:
        delay = first
        while not over.wait(delay):
            delay = chore()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
