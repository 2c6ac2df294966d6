"""The one loop that feeds a pool from a scheduler."""

from contextlib import suppress

from hpcmdf.engine.pools.batches import Batch, Request, compute_batch
from hpcmdf.engine.pools.local import Pool
from hpcmdf.engine.scheduling.scheduler import Scheduler
from hpcmdf.engine.stop import Paused, Stop
from hpcmdf.engine.storage.checkpoints import CheckpointRules


def message_seconds(workers: int) -> float:
    """How much work a message carries: enough to hold the dispatcher to 1,000 a second."""
    return max(1.0, workers / 1000)


def dispatch(
    scheduler: Scheduler, pool: Pool, stop: Stop, checkpoints: CheckpointRules | None = None
) -> None:
    """Compute units until none is left, the scheduler halts, or `stop` is requested."""
    seconds = message_seconds(pool.size)

    def batch_of(requests: list[Request]) -> Batch:
        return Batch(requests, scheduler.seed, checkpoints, 4 * seconds)

    scheduler.advance()
    while not (stop.overdue or scheduler.halted):
        if stop.is_requested():
            pool.pause()
        else:
            while pool.idle and (requests := scheduler.take(pool.size, seconds)):
                pool.send(compute_batch, batch_of(requests))
        if pool.busy:
            if answer := pool.receive(timeout=0.2):
                scheduler.settle(answer[1])
        elif not stop.is_requested() and (requests := scheduler.take_driver()):
            with suppress(Paused):
                with stop.computing():
                    replies = compute_batch(batch_of(requests), stop.is_requested, pool.map)
                scheduler.settle(replies)
        else:
            return
