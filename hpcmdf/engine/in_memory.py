"""Computes results in memory and saves nothing, for the Python functions and for `hpcmdf check`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from threadpoolctl import ThreadpoolController

from hpcmdf.archive.joining import joined, pieces_by_dataset
from hpcmdf.core.result import Stored
from hpcmdf.core.work import Arrays, Unit
from hpcmdf.engine.plan import Plan, PlannedResult
from hpcmdf.engine.pools.base import WorkerDied
from hpcmdf.engine.pools.batches import Batch, Request, compute_batch
from hpcmdf.engine.pools.local import local_pool
from hpcmdf.engine.scheduling.dispatch import dispatch
from hpcmdf.engine.scheduling.display import showing_progress
from hpcmdf.engine.scheduling.fingerprints import Fingerprints
from hpcmdf.engine.scheduling.progress import ProgressMeter
from hpcmdf.engine.scheduling.scheduler import Scheduler
from hpcmdf.engine.stop import Paused, Stop
from hpcmdf.errors import RunError

MOST_REMEMBERED = 64


def compute_results(
    results: Sequence[PlannedResult], seed: int, workers: int
) -> list[dict[str, Stored]]:
    """Compute the datasets of each result. The first failure is raised."""
    store: dict[str, Any] = {}
    scheduler = Scheduler(Plan(seed, results), store, halt_on_failure=True)
    try:
        with (
            _thread_pools(len(sys.modules)).limit(limits=1),
            closing(local_pool(workers)) as pool,
            showing_progress(ProgressMeter(scheduler, pool)),
        ):
            dispatch(scheduler, pool, Stop())
    except WorkerDied as death:
        raise RunError(str(death)) from None
    for state in scheduler.ended:
        if state.failure:
            raise state.failure.as_error()
    datasets: list[dict[str, Stored]] = []
    for result in results:
        outputs = (scheduler.states[task].output_fingerprints for task in result.tasks)
        pieces = pieces_by_dataset(outputs, store.__getitem__)
        datasets.append({name: joined(name, parts) for name, parts in pieces.items()})
    return datasets


class UnitComputer:
    """Computes a unit at once, and remembers it for as long as a task holds it.

    The last few are also known by their fingerprints, so that a sweep reads a shared file once.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._fingerprints = Fingerprints(seed, None)
        self._held: WeakKeyDictionary[Unit, Arrays] = WeakKeyDictionary()
        self._recent: dict[str, Arrays] = {}

    def __call__(self, unit: Unit) -> Arrays:
        return self._held[unit] if self.remembers(unit) else self.compute(unit)

    def remembers(self, unit: Unit) -> bool:
        if (arrays := self._recent.pop(self._fingerprints.of(unit), None)) is not None:
            self._remember(unit, arrays)
        return unit in self._held

    def _remember(self, unit: Unit, arrays: Arrays) -> None:
        self._held[unit] = self._recent[self._fingerprints.of(unit)] = arrays
        if len(self._recent) > MOST_REMEMBERED:
            del self._recent[next(iter(self._recent))]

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
        self._remember(unit, reply.arrays)
        return reply.arrays


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Find the BLAS libraries. That is slow, so it is cached until `modules_loaded` changes."""
    return ThreadpoolController()
