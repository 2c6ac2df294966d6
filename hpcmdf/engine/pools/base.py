"""What every pool does, and what every worker does.

The dispatcher sends a worker one job at a time, and plans new work as each answer comes in.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.periodic import repeating

type Job = Callable[[Any, Callable[[], bool]], Any]
"""A function that a worker calls with an argument, and with a way to ask whether time is up."""

PAUSE = "pause"
"""Tells a busy worker to save a checkpoint and answer at once."""
HEARTBEAT = "heartbeat"
"""Tells the dispatcher that a busy worker is still computing."""
SILENT = "silent"
"""Stands in for the answer of a worker whose heartbeats have stopped."""

HEARTBEAT_SECONDS = 10.0
SILENT_SECONDS = 45.0


class WorkerDied(BaseException):
    """Ends the run. No `except Exception` in a unit that drives the pool can swallow it."""


class Link(Protocol):
    """A worker's connection to the dispatcher."""

    eager: bool
    """Whether to spend CPU on waking quickly, which is worth it between `Pool.map`'s short jobs."""

    def recv(self) -> Any: ...

    def send(self, answer: Any, /) -> None: ...

    def poll(self) -> bool: ...


def serve(link: Link, heartbeats: bool = True) -> None:
    """Do the dispatcher's jobs until it sends None."""
    sending = threading.Lock()
    busy = False
    cpu_before = 0.0

    def beat() -> float:
        # A worker that is stuck on a dead file server uses no CPU, and so falls silent too.
        nonlocal cpu_before
        cpu = time.process_time() - time.thread_time()
        with sending:
            if heartbeats and busy and cpu > cpu_before + 1e-4:
                link.send(HEARTBEAT)
        cpu_before = cpu
        return HEARTBEAT_SECONDS

    with repeating(beat, HEARTBEAT_SECONDS):
        while (message := link.recv()) is not None:
            if message != PAUSE:
                job, argument = message
                busy, link.eager = True, job is _map_job
                answer = job(argument, link.poll)
                with sending:
                    busy = False
                    link.send(answer)


class Pool:
    """Workers, known by number. Each is idle, busy or silent. With none, the dispatcher works."""

    dispatcher_shares_calls = False
    """Whether `map` makes one worker's share of the calls in this process."""

    def __init__(self, workers: Iterable[int]) -> None:
        self.idle = list(workers)
        self.size = len(self.idle) or 1
        self.spare = next(iter(self.idle), 0)
        """The worker that is given work last, and so is least likely to hold the longest unit."""
        self.busy: dict[int, float] = {}
        """When each busy worker was last heard from, by `_listened`, longest ago first."""
        self.silent: set[int] = set()
        self.patience = SILENT_SECONDS
        # Silence is measured in time spent listening, so suspending the whole job silences no one.
        self._listened = 0.0
        self._paused: set[int] = set()
        self._functions: dict[int, Callable[[Any], Any]] = {}
        self._eager = False  # as in `Link`
        self._slow_maps = 0
        self._map_here_until = 0.0

    def _post(self, worker: int, message: Any) -> None:
        raise NotImplementedError

    def _collect(self, timeout: float) -> tuple[int, Any] | None:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.size} process{'es' * (self.size > 1)}"

    def name_of(self, worker: int) -> str:
        return f"Worker {worker + 1}"

    def send(self, job: Job, argument: Any, place: int = -1) -> int:
        """Give a job to the worker at this place in `idle`, and return that worker."""
        worker = self.idle.pop(place)
        self._eager = job is _map_job
        self._paused.discard(worker)
        self.busy[worker] = self._listened
        self._post(worker, (job, argument))
        return worker

    def receive(self, timeout: float) -> tuple[int, Any] | None:
        """Return a worker and its answer, or None if no answer comes in time.

        The answer is `SILENT` if the worker's heartbeats have stopped. It may still answer later.
        """
        began = time.monotonic()
        message = self._collect(timeout)
        self._listened += min(time.monotonic() - began, timeout)
        if message is not None:
            worker, answer = message
            self.busy.pop(worker, None)
            self.silent.discard(worker)
            if answer != HEARTBEAT:
                self.idle.append(worker)
                return message
            self.busy[worker] = self._listened
        if not self.busy:
            return None
        worker, last_heard = next(iter(self.busy.items()))
        if self._listened - last_heard < self.patience:
            return None
        del self.busy[worker]
        self.silent.add(worker)
        silence = f"{self.name_of(worker)} has been silent for {self.patience:.0f} s"
        print(f"{silence}. Any work that it held goes to the others.", file=sys.stderr, flush=True)
        return worker, SILENT

    def drain(self) -> dict[int, Any]:
        """Wait until no worker is busy, and return each one's answer."""
        answers = {}
        while self.busy:
            if message := self.receive(timeout=1.0):
                answers[message[0]] = message[1]
        return answers

    def pause(self) -> None:
        for worker in self.busy.keys() - self._paused:
            self._post(worker, PAUSE)
            self._paused.add(worker)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Call a function on each item, with one message to each worker of an idle pool."""
        items = list(items)
        began = time.perf_counter()
        count = min(len(items), len(self.idle))
        if count < 2 or began < self._map_here_until:
            return [function(item) for item in items]
        shares = [items[place::count] for place in range(count)]
        n_own = 1 if self.dispatcher_shares_calls else 0
        workers = [self._send_share(function, share) for share in shares[n_own:]]
        own = [_call_on_each(function, share) for share in shares[:n_own]]
        answers = self.drain()
        computing = 0.0
        for place, answer in enumerate([*own, *(answers[worker] for worker in workers)]):
            if answer == SILENT:
                answer = _call_on_each(function, shares[place])
            if isinstance(answer, Failure):
                raise answer.as_error()
            items[place::count], seconds = answer
            computing += seconds
        self._note_speed(computing, time.perf_counter() - began)
        return items

    def _send_share(self, function: Callable[[Any], Any], share: list[Any]) -> int:
        """Send a worker its items, and the function too unless that worker already has it."""
        has_function = self._functions.get(self.idle[-1]) is function
        worker = self.send(_map_job, (None if has_function else function, share))
        self._functions[worker] = function
        return worker

    def _note_speed(self, computing: float, elapsed: float) -> None:
        """If five maps in a row were slower than one process, make the next 40 or so here."""
        self._slow_maps = self._slow_maps + 1 if computing < elapsed else 0
        if self._slow_maps >= 5:
            self._map_here_until = time.perf_counter() + 40 * elapsed

    def close(self) -> None:
        """End the workers."""


_mapped_function: list[Callable[[Any], Any]] = []
"""On a worker, the function that `Pool.map` sent last."""


def _map_job(share: tuple[Any, list[Any]], time_is_up: Callable[[], bool]) -> Any:
    function, items = share
    if function is not None:
        _mapped_function[:] = [function]
    return _call_on_each(_mapped_function[0], items)


def _call_on_each(function: Callable[[Any], Any], items: list[Any]) -> Any:
    """The answers and the CPU seconds that they took, or else a `Failure`."""
    began = time.thread_time()
    try:
        return [function(item) for item in items], time.thread_time() - began
    except Exception as error:
        return Failure.of(error, "a call on a worker")
