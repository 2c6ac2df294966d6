"""The pool of MPI ranks. Rank 0 dispatches, and every other rank is a worker."""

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

from hpcmdf.engine.pools.local import Job, Pool, serve
from hpcmdf.engine.stop import leave_signals_to_the_dispatcher

NAP_SECONDS = 2e-5, 5e-3
"""The shortest and longest sleeps of a rank that waits."""
CLOSING_SECONDS = 3.0


def _await(probe: Callable[[], bool], timeout: float = float("inf")) -> bool:
    """MPI's own waits spin. This one sleeps, each time for 3% of the wait so far."""
    began = time.monotonic()
    # A probe may only fetch the message that the next one finds.
    while not (probe() or probe()):
        waited = time.monotonic() - began
        if waited > timeout:
            return False
        time.sleep(min(max(waited / 32, NAP_SECONDS[0]), NAP_SECONDS[1]))
    return True


class DispatcherLink:
    def __init__(self, comm: Any) -> None:
        self._comm = comm

    def poll(self) -> bool:
        return self._comm.Iprobe(source=0) or self._comm.Iprobe(source=0)

    def recv(self) -> Any:
        _await(lambda: self._comm.Iprobe(source=0))
        return self._comm.recv(source=0)

    def send(self, answer: Any) -> None:
        self._comm.send(answer, dest=0)


class MpiPool(Pool, schwimmbad.MPIPool):
    """Only rank 0 returns from making it. The others serve until it is closed, and then exit."""

    def __init__(self) -> None:
        # pkl5 carries messages of over 2 GB.
        schwimmbad.MPIPool.__init__(self, pkl5.Intracomm(MPI.COMM_WORLD))
        self.enlist(sorted(self.workers, reverse=True))
        self._status = MPI.Status()
        self._sends: dict[int, list[pkl5.Request]] = {}

    def __str__(self) -> str:
        return f"{self.size + 1} MPI ranks (1 dispatching)"

    def wait(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        leave_signals_to_the_dispatcher()
        try:
            serve(DispatcherLink(self.comm))
        except BaseException:  # schwimmbad would end the job with status 0.
            traceback.print_exc()
            self._abort(1)

    def _post(self, worker: int, message: Any) -> None:
        # A blocking send of a long message would wait for its worker to wake.
        self._sends.setdefault(worker, []).append(self.comm.isend(message, dest=worker))

    def _collect(self, timeout: float) -> tuple[int, Any] | None:
        if not _await(lambda: self.comm.Iprobe(status=self._status), timeout):
            return None
        worker = self._status.source
        answer = self.comm.recv(source=worker)
        pkl5.Request.waitall(self._sends.pop(worker))
        return worker, answer

    def on_every_rank(self, job: Job, arguments: Sequence[Any]) -> list[Any]:
        """Run a job that may make collective calls, with one argument for each rank."""
        while self.idle:
            self.send(job, arguments[self.idle[-1]])
        for sends in self._sends.values():
            pkl5.Request.waitall(sends)
        return [job(arguments[0], lambda: False), *self.drain().values()]

    def shut_down(self, status: int) -> None:
        self.pause()
        deadline = time.monotonic() + CLOSING_SECONDS
        with suppress(Exception):  # An abandoned unit may have left a message half read.
            while self.busy and time.monotonic() < deadline:
                self.receive(timeout=0.1)
        if self.busy:
            self._abort(status)
        schwimmbad.MPIPool.close(self)
        self.workers.clear()  # schwimmbad closes again at exit.

    def _abort(self, status: int) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.2)  # for the launcher to pass that output on
        self.comm.Abort(status)
        os._exit(status)
