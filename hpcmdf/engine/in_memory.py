"""Computes results in memory and saves nothing, for the Python functions and for `hpcmdf check`."""

import bisect
import itertools
import sys
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from hpcmdf.archive.joining import joined_form, pieces_by_dataset
from hpcmdf.core.result import Stored
from hpcmdf.core.work import Arrays, Unit
from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.plan import Plan, PlannedResult
from hpcmdf.engine.pools.base import WorkerDied
from hpcmdf.engine.pools.batches import Batch, Request, compute_batch
from hpcmdf.engine.pools.local import local_pool
from hpcmdf.engine.scheduling.dispatch import dispatch
from hpcmdf.engine.scheduling.display import showing_progress
from hpcmdf.engine.scheduling.fingerprints import Fingerprints
from hpcmdf.engine.scheduling.progress import ProgressMeter
from hpcmdf.engine.scheduling.scheduler import Scheduler, TaskState
from hpcmdf.engine.stop import Paused, Stop
from hpcmdf.errors import RunError

MOST_REMEMBERED = 64
MOST_COPIED_BYTES = 64 << 20
"""A dataset larger than this is left in its pieces, as a `Joined`."""


def compute_results(
    results: Sequence[PlannedResult], seed: int, workers: int
) -> list[dict[str, Stored]]:
    """Compute the datasets of each result. The first failure is raised."""
    store: dict[str, Any] = {}
    failures: list[Failure] = []

    def halt_on_failure(state: TaskState) -> None:
        if state.failure:
            failures.append(state.failure)
            scheduler.halted = True

    scheduler = Scheduler(Plan(seed, results), store, on_end=halt_on_failure)
    stop = Stop()
    try:
        with (
            _thread_pools(len(sys.modules)).limit(limits=1),
            closing(local_pool(workers, stop)) as pool,
            showing_progress(ProgressMeter(scheduler, pool)),
        ):
            dispatch(scheduler, pool, stop)
    except WorkerDied as death:
        raise RunError(str(death)) from None
    if failures:
        raise failures[0].as_error()
    datasets = []
    for result in results:
        outputs = (scheduler.states[task].output_fingerprints for task in result.tasks)
        pieces = pieces_by_dataset(outputs, store.__getitem__)
        datasets.append({name: _joined(name, parts) for name, parts in pieces.items()})
    return datasets


class UnitComputer:
    """Computes a unit at once. It remembers the last few, so a sweep reads a shared file once."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._fingerprints = Fingerprints(seed, None)
        self._recent: OrderedDict[str, Arrays] = OrderedDict()

    def __call__(self, unit: Unit) -> Arrays:
        if not self.remembers(unit):
            return self.compute(unit)
        self._recent.move_to_end(fingerprint := self._fingerprints.of(unit))
        return self._recent[fingerprint]

    def remembers(self, unit: Unit) -> bool:
        return self._fingerprints.of(unit) in self._recent

    def compute(self, unit: Unit, time_is_up: Callable[[], bool] = lambda: False) -> Arrays:
        """Compute the unit, even if it is remembered. Raises `Paused` if time runs out."""
        fingerprint = self._fingerprints.of(unit)
        inputs = [self(source) for source in unit.inputs]
        request = Request(fingerprint, unit.key, unit.step.compute, unit.arguments, inputs)
        [reply] = compute_batch(Batch([request], self._seed, None, 0.0), time_is_up)
        if reply.failure:
            raise reply.failure.as_error()
        if reply.arrays is None:
            raise Paused
        self._recent[fingerprint] = reply.arrays
        if len(self._recent) > MOST_REMEMBERED:
            self._recent.popitem(last=False)
        return reply.arrays


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Find the BLAS libraries. That is slow, so it is cached until `modules_loaded` changes."""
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
