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

from hpcmdf.engine.pools.base import SPIN_SECONDS, Job, Pool, WorkerDied, serve
from hpcmdf.engine.stop import leave_signals_to_the_dispatcher

NAP_SECONDS = 2e-5, 2e-2
"""The shortest and longest sleeps of a rank that waits."""
CLOSING_SECONDS = 3.0


def _await(probe: Callable[[], Any], timeout: float = float("inf"), spin: float = 0.0) -> Any:
    """Wait until a probe finds something. Each sleep lasts 3% of the wait so far."""
    began = time.monotonic()
    # One probe may only fetch the message that the next one finds.
    while not (found := probe() or probe()):
        waited = time.monotonic() - began
        if waited > timeout:
            return None
        if waited < spin:
            os.sched_yield()
        else:
            time.sleep(min(max(waited / 32, NAP_SECONDS[0]), NAP_SECONDS[1]))
    return found


class _DispatcherLink:
    def __init__(self, comm: Any) -> None:
        self._comm = comm

    def poll(self) -> bool:
        return self._comm.Iprobe(source=0) or self._comm.Iprobe(source=0)

    def recv(self) -> Any:
        _await(lambda: self._comm.Iprobe(source=0), spin=SPIN_SECONDS)
        return self._comm.recv(source=0)

    def send(self, answer: Any) -> None:
        # The dispatcher probes for every part of a message before it receives any.
        sending = self._comm.isend(answer, dest=0)
        _await(lambda: sending.test()[0], spin=float("inf"))


class MpiPool(Pool, schwimmbad.MPIPool):
    """Only rank 0 returns from making it. The others serve until it is closed, and then exit."""

    def __init__(self) -> None:
        # A worker's heartbeats come from a second thread, which not every MPI allows.
        self._heartbeats = MPI.Query_thread() == MPI.THREAD_MULTIPLE
        # pkl5 carries messages of over 2 GB.
        schwimmbad.MPIPool.__init__(self, pkl5.Intracomm(MPI.COMM_WORLD))
        Pool.__init__(self, sorted(self.workers, reverse=True))
        if not self._heartbeats:
            self.patience = float("inf")
        self._status = MPI.Status()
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
        message = _await(lambda: self.comm.improbe(status=self._status), timeout)
        if message is None:
            return None
        worker, arriving = self._status.source, message.irecv()
        deadline = time.monotonic() + self.patience
        while not (outcome := arriving.test())[0]:
            if time.monotonic() > deadline:
                raise WorkerDied(f"Rank {worker} fell silent in the middle of a message.")
            os.sched_yield()
        pkl5.Request.waitall(self._sends.pop(worker, []))
        return worker, outcome[1]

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
        with suppress(Exception, WorkerDied):  # An abandoned unit may have half read a message.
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
