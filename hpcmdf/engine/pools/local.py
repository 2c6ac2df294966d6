"""Pools of workers, each of which is sent one message at a time.

schwimmbad's `map` returns when its slowest task does. The runner plans new units as answers come
in, so every pool here adds `send` and `receive`.
"""

import multiprocessing
import multiprocessing.connection
import os
import sys
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import schwimmbad
from schwimmbad.pool import BasePool

from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.stop import Paused, Stop, leave_signals_to_the_dispatcher
from hpcmdf.errors import RunError

Job = Callable[[Any, Callable[[], bool]], Any]
"""Called on a worker with its argument, and a way to ask whether time is up."""

PAUSE = "pause"


class WorkerDied(BaseException):
    """Ends the run, even from within a unit that drives the pool."""


class Link(Protocol):
    """A worker's line to the dispatcher."""

    def recv(self) -> Any: ...

    def send(self, answer: Any, /) -> None: ...

    def poll(self) -> bool: ...


def serve(link: Link) -> None:
    """A worker's life. The only message that a busy worker can be sent is `PAUSE`."""
    while (message := link.recv()) is not None:
        if message != PAUSE:
            job, argument = message
            link.send(job(argument, link.poll))


_mapped: list[Callable[[Any], Any]] = []


def _map_share(share: tuple[Any, list[Any]], time_is_up: Callable[[], bool]) -> Any:
    function, items = share
    if function is not None:
        _mapped[:] = [function]
    try:
        return [_mapped[0](item) for item in items]
    except Exception as error:
        return Failure.of(error, "a call on a worker")


class Pool(BasePool):
    size: int

    def enlist(self, workers: Iterable[int]) -> None:
        self.idle = list(workers)
        self.size = len(self.idle)
        self.busy: set[int] = set()
        self._paused: set[int] = set()
        self._functions: dict[int, Callable[[Any], Any]] = {}

    @abstractmethod
    def _post(self, worker: int, message: Any) -> None: ...

    @abstractmethod
    def _collect(self, timeout: float) -> tuple[int, Any] | None: ...

    def send(self, job: Job, argument: Any) -> None:
        """Give a job to the last of the idle workers."""
        worker = self.idle.pop()
        self.busy.add(worker)
        self._post(worker, (job, argument))

    def receive(self, timeout: float) -> tuple[int, Any] | None:
        """A worker and its answer, if one comes in time."""
        answer = self._collect(timeout)
        if answer is not None:
            self.busy.remove(answer[0])
            self.idle.append(answer[0])
        return answer

    def pause(self) -> None:
        for worker in self.busy - self._paused:
            self._post(worker, PAUSE)
            self._paused.add(worker)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Deal the items over an idle pool, in one message for each worker."""
        items = list(items)
        workers = self.idle[::-1][: len(items)]
        for place, worker in enumerate(workers):
            known = self._functions.get(worker) is function
            self.send(_map_share, (None if known else function, items[place :: len(workers)]))
            self._functions[worker] = function
        shares = self.drain()
        for place, worker in enumerate(workers):
            if isinstance(shares[worker], Failure):
                raise shares[worker].as_error()
            items[place :: len(workers)] = shares[worker]
        return items

    def drain(self) -> dict[int, Any]:
        """Every outstanding answer, by its worker."""
        answers = {}
        while self.busy:
            if answer := self.receive(timeout=1.0):
                answers[answer[0]] = answer[1]
        return answers


class SerialPool(Pool, schwimmbad.SerialPool):
    """The dispatcher is its own, only worker."""

    def __init__(self, stop: Stop) -> None:
        schwimmbad.SerialPool.__init__(self)
        self.enlist([0])
        self._stop = stop
        self._message: Any = None

    def __str__(self) -> str:
        return "1 process"

    def _post(self, worker: int, message: Any) -> None:
        if message != PAUSE:
            self._message = message

    def _collect(self, timeout: float) -> tuple[int, Any] | None:
        job, argument = self._message
        try:
            with self._stop.computing():
                return 0, job(argument, self._stop.is_requested)
        except Paused:
            return None

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return list(schwimmbad.SerialPool.map(self, function, items))


class ProcessPool(Pool):
    """Processes on this machine. Unlike schwimmbad's `MultiPool`, it notices when one dies."""

    def __init__(self, size: int) -> None:
        super().__init__()
        # Forked workers start at once, and do not run the user's script again.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._links = []
        self._processes = []
        for _ in range(size):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve_parent, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._links.append(ours)
            self._processes.append(process)
        self.enlist(range(size))

    def __str__(self) -> str:
        return f"{self.size} processes"

    def _post(self, worker: int, message: Any) -> None:
        try:
            self._links[worker].send(message)
        except ConnectionError:
            raise self._death_of(worker) from None

    def _collect(self, timeout: float) -> tuple[int, Any] | None:
        for link in multiprocessing.connection.wait(self._links, timeout):
            worker = self._links.index(link)
            try:
                return worker, self._links[worker].recv()
            except EOFError, OSError:
                raise self._death_of(worker) from None
        return None

    def _death_of(self, worker: int) -> WorkerDied:
        process = self._processes[worker]
        process.join(timeout=1)
        cause = " It was killed, perhaps for lack of memory." if process.exitcode == -9 else ""
        return WorkerDied(f"Worker {worker + 1} died with status {process.exitcode}.{cause}")

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        for process, link in zip(self._processes, self._links, strict=True):
            process.join()
            link.close()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.close()
        if isinstance(error, WorkerDied):
            raise RunError(str(error)) from None


def _serve_parent(link: Link) -> None:
    leave_signals_to_the_dispatcher()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    serve(link)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def local_pool(workers: int, stop: Stop) -> Pool:
    return SerialPool(stop) if workers == 1 else ProcessPool(workers)
