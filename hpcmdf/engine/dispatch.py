"""The one loop that feeds a pool from a schedule."""

from contextlib import suppress

from hpcmdf.engine.checkpoints import CheckpointRules
from hpcmdf.engine.compute import Batch, Order, compute_batch
from hpcmdf.engine.pools import Pool
from hpcmdf.engine.schedule import Schedule
from hpcmdf.engine.stop import Paused, Stop


def message_seconds(workers: int) -> float:
    """How much work a message carries: enough to hold the dispatcher to 1,000 a second."""
    return max(1.0, workers / 1000)


def dispatch(
    schedule: Schedule, pool: Pool, stop: Stop, checkpoints: CheckpointRules | None = None
) -> None:
    """Compute units until none is left, the schedule halts, or `stop` is requested."""
    seconds = message_seconds(pool.size)

    def batch_of(orders: list[Order]) -> Batch:
        return Batch(orders, schedule.seed, checkpoints, 4 * seconds)

    schedule.advance()
    while not (stop.overdue or schedule.halted):
        if stop.is_requested():
            pool.pause()
        else:
            while pool.idle and (orders := schedule.take(pool.size, seconds)):
                pool.send(compute_batch, batch_of(orders))
        if pool.busy:
            if answer := pool.receive(timeout=0.2):
                schedule.settle(answer[1])
        elif not stop.is_requested() and (orders := schedule.take_driver()):
            with suppress(Paused):
                with stop.computing():
                    replies = compute_batch(batch_of(orders), stop.is_requested, pool.map)
                schedule.settle(replies)
        else:
            return
