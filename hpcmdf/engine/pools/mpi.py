"""The pool of MPI ranks, and the only module that uses schwimmbad.

schwimmbad's `MPIPool` makes rank 0 the dispatcher, holds the other ranks in a loop as workers, and
releases them at the end. Its `map` waits for the slowest task and its idle ranks spin, so the
messages in between are this module's own.
"""

import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import schwimmbad
from mpi4py import MPI
from mpi4py.util import pkl5

from hpcmdf.engine.pools.base import HEARTBEAT, Job, Pool, serve
from hpcmdf.engine.stop import leave_signals_to_the_dispatcher

CLOSING_SECONDS = 3.0
LONGEST_NAP_SECONDS = 0.02


def _await(probe: Callable[[], Any], eager: bool, timeout: float = float("inf")) -> Any:
    """Sleep until a probe finds something. MPI's own waits spin, which starves the other ranks.

    Each sleep is a share of the wait so far: a small share if `eager`, when any delay counts.
    """
    shortest, share = (2e-5, 1 / 32) if eager else (5e-4, 1 / 4)
    began = time.monotonic()
    # Probe twice, because MPI may take in a message on one call and report it only on the next.
    while not (found := probe() or probe()):
        if (waited := time.monotonic() - began) > timeout:
            return None
        time.sleep(min(max(share * waited, shortest), LONGEST_NAP_SECONDS))
    return found


class _DispatcherLink:
    """A worker rank's `Link` to the dispatcher."""

    def __init__(self, comm: Any) -> None:
        self._comm = comm
        self.eager = False

    def poll(self) -> bool:
        return self._comm.Iprobe(source=0) or self._comm.Iprobe(source=0)

    def recv(self) -> Any:
        return self._complete(_await(lambda: self._comm.improbe(source=0), self.eager).irecv())

    def send(self, answer: Any) -> None:
        self._complete(self._comm.isend(answer, dest=0))

    def _complete(self, request: pkl5.Request) -> Any:
        """Wait for a send or a receive. `test` gives whether it has ended, and any message."""
        return _await(lambda: (outcome := request.test())[0] and outcome, self.eager)[1]


class MpiPool(Pool, schwimmbad.MPIPool):
    """The pool of MPI ranks.

    Its constructor returns only on rank 0. The other ranks serve until it is closed, and then exit.
    """

    def __init__(self) -> None:
        # A worker's heartbeats come from a second thread, which not every MPI allows.
        self._heartbeats = MPI.Query_thread() == MPI.THREAD_MULTIPLE
        # pkl5 carries messages of over 2 GB, and does not copy a buffer of this many bytes.
        pkl5.pickle.THRESHOLD = 64 << 10
        schwimmbad.MPIPool.__init__(self, pkl5.Intracomm(MPI.COMM_WORLD))
        Pool.__init__(self, sorted(self.workers, reverse=True))
        if not self._heartbeats:
            self.patience = float("inf")
        self._status = MPI.Status()
        self._arriving: dict[int, list[pkl5.Request]] = {}
        self._sends: dict[int, list[pkl5.Request]] = {}

    def __str__(self) -> str:
        return f"{self.size + 1} MPI ranks (1 dispatching)"

    def name_of(self, worker: int) -> str:
        return f"Rank {worker}"

    def wait(self) -> None:
        """The workers' loop, which schwimmbad calls."""
        signal.setitimer(signal.ITIMER_REAL, 0)
        leave_signals_to_the_dispatcher()
        try:
            serve(_DispatcherLink(self.comm), self._heartbeats)
        except BaseException:  # schwimmbad would end the job with status 0.
            traceback.print_exc()
            self._abort(1)

    def _post(self, worker: int, message: Any) -> None:
        # A blocking send of a long message would wait for its worker to wake.
        self._sends.setdefault(worker, []).append(self.comm.isend(message, dest=worker))

    def _collect(self, timeout: float) -> tuple[int, Any] | None:
        return _await(self._next_answer, self._eager, timeout)

    def _next_answer(self) -> tuple[int, Any] | None:
        # A long message arrives only as fast as its sender wakes, so none is waited for. One
        # worker's messages are still delivered in order.
        while message := self.comm.improbe(status=self._status):
            self._arriving.setdefault(self._status.source, []).append(message.irecv())
        for worker, requests in self._arriving.items():
            arrived, answer = requests[0].test()
            if arrived:
                del requests[0]
                if not requests:
                    del self._arriving[worker]
                if answer != HEARTBEAT:  # The worker has had all that it was sent.
                    pkl5.Request.waitall(self._sends.pop(worker, []))
                return worker, answer
        return None

    def all_respond(self) -> bool:
        """Ask every rank for an answer. A collective call would hang on one that is frozen."""
        while self.idle:
            self.send(_respond, None)
        self.drain()
        return not self.silent

    def on_every_rank(self, job: Job, arguments: Sequence[Any]) -> list[Any]:
        """Run a job that may make collective calls, with one argument for each rank."""
        while self.idle:
            self.send(job, arguments[self.idle[-1]])
        for sends in self._sends.values():
            pkl5.Request.waitall(sends)
        return [job(arguments[0], lambda: False), *self.drain().values()]

    def shut_down(self, status: int) -> None:
        """Release the workers or, if any is still busy or is frozen, abort with this status."""
        self.pause()
        deadline = time.monotonic() + CLOSING_SECONDS
        with suppress(Exception):  # An abandoned unit may have half read a message.
            while self.busy and time.monotonic() < deadline:
                self.receive(timeout=0.1)
            if not self.busy and self.all_respond():
                schwimmbad.MPIPool.close(self)
                self.workers.clear()  # schwimmbad closes again at exit.
                return
        self._abort(status)

    def _abort(self, status: int) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.2)  # for the launcher to pass that output on
        self.comm.Abort(status)
        os._exit(status)


def _respond(argument: None, time_is_up: Callable[[], bool]) -> bool:
    return True
