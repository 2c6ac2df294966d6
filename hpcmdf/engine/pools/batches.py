"""Computes a batch of units, on whichever process it was sent to."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hpcmdf.core.work import Arrays, unit_rng
from hpcmdf.engine.outcomes import Failure
from hpcmdf.engine.stop import Paused
from hpcmdf.engine.storage.checkpoints import CheckpointOptions, CheckpointSlot
from hpcmdf.engine.storage.shards import PackedUnit

POLL_SECONDS = 0.05
MAX_REPLY_BYTES = 32 << 20

type Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


@dataclass(frozen=True, slots=True)
class Request:
    """A unit, as a worker needs it."""

    fingerprint: str
    key: str
    compute: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    inputs: Sequence[Arrays]


@dataclass(frozen=True)
class Batch:
    """The units of one message to a worker."""

    requests: Sequence[Request]
    seed: int
    checkpoints: CheckpointOptions | None
    seconds: float
    """Units that have not started after this long are handed back."""


@dataclass(slots=True)
class Reply:
    """What became of a unit. If it has neither arrays nor a failure, it is still to be done."""

    fingerprint: str
    arrays: Arrays | None = None
    failure: Failure | None = None
    checkpointed: bool = False
    """Whether the unit saved a new checkpoint, which counts as progress."""
    write_error: OSError | None = None
    """The error that stopped the unit from saving its checkpoint."""


def map_here(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return [function(item) for item in items]


class UnitContext:
    """The engine's side of `hpcmdf.core.work.Context`."""

    def __init__(
        self, request: Request, batch: Batch, time_is_up: Callable[[], bool], mapper: Mapper
    ) -> None:
        self.inputs = request.inputs
        self.map = mapper
        self.write_error: OSError | None = None
        self._request = request
        self._batch = batch
        self._time_is_up = time_is_up
        self._next_poll = 0.0

    @cached_property
    def rng(self) -> np.random.Generator:
        return unit_rng(self._batch.seed, self._request.key)

    @cached_property
    def slot(self) -> CheckpointSlot | None:
        options = self._batch.checkpoints
        return CheckpointSlot(options, self._request.fingerprint) if options else None

    def restore(self) -> Any | None:
        return self.slot.restore() if self.slot else None

    def checkpoint(self, state: Callable[[], Any]) -> None:
        pausing = False
        if (now := time.monotonic()) >= self._next_poll:
            self._next_poll = now + POLL_SECONDS
            pausing = self._time_is_up()
        if self.slot and (pausing or self.slot.is_due()):
            try:
                self.slot.save(state)
            except OSError as error:
                self.write_error, pausing = error, True
        if pausing:
            raise Paused


def compute_batch(
    batch: Batch, time_is_up: Callable[[], bool], mapper: Mapper = map_here
) -> list[Reply]:
    """Compute the units in order, until one does not finish. Each gets a reply."""
    replies = [Reply(request.fingerprint) for request in batch.requests]
    deadline = time.monotonic() + batch.seconds
    size = 0
    for request, reply in zip(batch.requests, replies, strict=True):
        context = UnitContext(request, batch, time_is_up, mapper)
        _compute(request, context, reply)
        if reply.failure and context.slot and context.slot.restored and not context.slot.advanced:
            # The checkpoint may be to blame, so try once without it.
            context.slot.discard(reply.failure.message)
            reply.failure = None
            _compute(request, UnitContext(request, batch, time_is_up, mapper), reply)
        if reply.arrays is None:
            break
        size += sum(array.nbytes for array in reply.arrays.values())
        if batch.checkpoints:  # The run has a folder, so the unit is bound for a shard.
            reply.arrays = PackedUnit.of(reply.arrays)
        if time.monotonic() > deadline or size > MAX_REPLY_BYTES:
            break
    return replies


def _compute(request: Request, context: UnitContext, reply: Reply) -> None:
    """Compute one unit, and fill in its reply."""
    try:
        reply.arrays = _as_arrays(request.compute(context, *request.arguments))
    except Paused:
        reply.write_error = context.write_error
    except (Exception, SystemExit) as error:
        reply.failure = Failure.of(error, f"unit {request.key!r}")
    reply.checkpointed = bool(context.slot and context.slot.advanced)


def _as_arrays(computed: Arrays) -> dict[str, np.ndarray]:
    arrays = {name: np.asarray(value, order="C") for name, value in computed.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biufcS":
            raise TypeError(f"the array {name!r} holds {array.dtype}, which cannot be saved")
    return arrays
