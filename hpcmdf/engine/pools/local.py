"""Pools on one machine: this process alone, or worker processes."""

import multiprocessing
import os
import selectors
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from multiprocessing.connection import Connection
from typing import Any

from hpcmdf.engine.pools.base import SILENT_SECONDS, Pool, WorkerDied, serve
from hpcmdf.engine.stop import leave_signals_to_the_dispatcher

SPIN_SECONDS = 2e-3
"""Between the short jobs of `map`, a worker polls for this long, since waking takes longer."""


def local_pool(workers: int) -> Pool:
    return Pool([]) if workers == 1 else ProcessPool(workers)


def call_all[Answer](functions: Sequence[Callable[[], Answer]], workers: int) -> list[Answer]:
    """Call functions that cannot be pickled, side by side if workers can inherit them by a fork."""
    if (workers := min(workers, len(functions))) < 2 or sys.platform != "linux":
        return [function() for function in functions]
    _inherited[:] = functions
    with closing(ProcessPool(workers)) as pool:
        return pool.map(_call_inherited, range(len(functions)))


_inherited: list[Callable[[], Any]] = []


def _call_inherited(place: int) -> Any:
    return _inherited[place]()


class ProcessPool(Pool):
    """Worker processes. Unlike the pools of `multiprocessing`, it notices when one dies."""

    # In `map`, the dispatcher would only wait on a worker's core, so it takes that worker's share.
    dispatcher_shares_calls = True

    def __init__(self, size: int) -> None:
        super().__init__(range(size))
        # Forked workers start at once, and do not run the user's script again.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._selector = selectors.DefaultSelector()
        self._links = []
        self._processes = []
        for worker in range(size):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve_parent, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            _limit_waits(ours)
            self._selector.register(ours, selectors.EVENT_READ, worker)
            self._links.append(ours)
            self._processes.append(process)

    def _post(self, worker: int, message: Any) -> None:
        try:
            self._links[worker].send(message)
        except ConnectionError, BlockingIOError:
            raise self._death_of(worker) from None

    def _collect(self, timeout: float) -> tuple[int, Any] | None:
        for key, _ in self._selector.select(timeout):
            try:
                return key.data, self._links[key.data].recv()
            except EOFError, OSError:
                raise self._death_of(key.data) from None
        return None

    def _death_of(self, worker: int) -> WorkerDied:
        process, name = self._processes[worker], self.name_of(worker)
        process.join(timeout=1)
        if process.exitcode is None:
            return WorkerDied(f"{name} fell silent in the middle of a message.")
        cause = " It was killed, perhaps for lack of memory." if process.exitcode == -9 else ""
        return WorkerDied(f"{name} died with status {process.exitcode}.{cause}")

    def close(self) -> None:
        self._selector.close()
        for process in self._processes:
            process.kill()
        for process, link in zip(self._processes, self._links, strict=True):
            process.join(timeout=5)  # A process that waits for a dead file server cannot end.
            link.close()


def _limit_waits(link: Connection) -> None:
    """Make a message fail, and not hang, if the worker freezes half-way through it."""
    with socket.socket(fileno=os.dup(link.fileno())) as end:
        end.setblocking(True)
        for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
            end.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", int(SILENT_SECONDS), 0))


class _ParentLink:
    """A worker process's `Link` to the dispatcher."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._selector = selectors.DefaultSelector()
        self._selector.register(connection, selectors.EVENT_READ)
        self.send = connection.send
        self.eager = False

    def poll(self) -> bool:
        return bool(self._selector.select(0))

    def recv(self) -> Any:
        deadline = time.monotonic() + SPIN_SECONDS
        while self.eager and not self.poll() and time.monotonic() < deadline:
            os.sched_yield()
        return self._connection.recv()


def _serve_parent(connection: Connection) -> None:
    leave_signals_to_the_dispatcher()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    serve(_ParentLink(connection))


def _exit_with_parent() -> None:
    """End this worker when the dispatcher dies, so that a killed run leaves no process behind."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
