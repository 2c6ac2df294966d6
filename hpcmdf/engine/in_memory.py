"""Computes with nothing saved, for the Python functions and for `hpcmdf check`."""

import bisect
import itertools
import sys
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from hpcmdf.archive.joining import joined_form, pieces_by_dataset
from hpcmdf.core.result import Stored
from hpcmdf.core.work import Arrays, Unit
from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.plan import Plan, PlannedResult
from hpcmdf.engine.pools.batches import Batch, Request, compute_batch
from hpcmdf.engine.pools.local import local_pool
from hpcmdf.engine.scheduling.dispatch import dispatch
from hpcmdf.engine.scheduling.display import showing_progress
from hpcmdf.engine.scheduling.fingerprints import Fingerprints
from hpcmdf.engine.scheduling.scheduler import Scheduler, TaskState
from hpcmdf.engine.stop import Stop

MOST_REMEMBERED = 64
MOST_COPIED_BYTES = 64 << 20


def compute_case(case: PlannedResult, seed: int, workers: int) -> dict[str, Stored]:
    """The datasets of the case's result. The first failure is raised."""
    store: dict[str, Any] = {}
    failures: list[Failure] = []

    def halt_on_failure(state: TaskState) -> None:
        if state.failure:
            failures.append(state.failure)
            scheduler.halted = True

    scheduler = Scheduler(Plan(seed, [case]), store, on_end=halt_on_failure)
    stop = Stop()
    with (
        _thread_pools(len(sys.modules)).limit(limits=1),
        local_pool(workers, stop) as pool,
        showing_progress(scheduler, workers),
    ):
        dispatch(scheduler, pool, stop)
    if failures:
        raise failures[0].as_error()
    pieces = pieces_by_dataset(
        {group: [store[name] for name in names] for group, names in state.output_names.items()}
        for state in scheduler.states.values()
    )
    return {name: _joined(name, parts) for name, parts in pieces.items()}


class UnitComputer:
    """Computes a unit at once. It remembers the last few, so a sweep reads a shared file once."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._fingerprints = Fingerprints(seed, None)
        self._recent: dict[str, Arrays] = {}

    def __call__(self, unit: Unit) -> Arrays:
        fingerprint = self._fingerprints.of(unit)
        arrays = self._recent.pop(fingerprint, None)
        if arrays is None:
            inputs = [self(source) for source in unit.inputs]
            request = Request(fingerprint, unit.key, unit.step.compute, unit.arguments, inputs)
            [reply] = compute_batch(Batch([request], self._seed, None, 0.0), lambda: False)
            if reply.failure:
                raise reply.failure.as_error()
            arrays = reply.arrays or {}
        self._recent[fingerprint] = arrays
        if len(self._recent) > MOST_REMEMBERED:
            del self._recent[next(iter(self._recent))]
        return arrays


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the BLAS libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


class Joined:
    """A large dataset that stays in its pieces, so that it is never held twice."""

    def __init__(self, name: str, pieces: list[np.ndarray]) -> None:
        self.shape, self.dtype = joined_form(name, pieces)
        self._pieces = [np.atleast_1d(piece) for piece in pieces]
        self._starts = [0, *itertools.accumulate(map(len, self._pieces))][:-1]

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice) or index.step is not None:
            return self[:][index]
        first, last, _ = index.indices(self.shape[0])
        begin = bisect.bisect_right(self._starts, first) - 1
        end = max(bisect.bisect_left(self._starts, last), begin + 1)
        parts = [
            piece[max(first - start, 0) : max(last - start, 0)]
            for piece, start in zip(self._pieces[begin:end], self._starts[begin:end], strict=True)
        ]
        return np.concatenate(parts, dtype=self.dtype)


def _joined(name: str, pieces: list[np.ndarray]) -> Stored:
    if len(pieces) == 1:
        return pieces[0]
    joined = Joined(name, pieces)
    return joined if sum(piece.nbytes for piece in pieces) > MOST_COPIED_BYTES else joined[:]
