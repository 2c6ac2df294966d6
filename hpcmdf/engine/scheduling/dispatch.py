"""The loop that takes units from the scheduler and gives them to the pool."""

from collections.abc import Callable
from contextlib import suppress

from hpcmdf.engine.pools.base import SILENT, Pool
from hpcmdf.engine.pools.batches import Batch, Reply, Request, compute_batch
from hpcmdf.engine.scheduling.scheduler import Scheduler
from hpcmdf.engine.stop import Paused, Stop
from hpcmdf.engine.storage.checkpoints import CheckpointOptions


def message_seconds(workers: int) -> float:
    """Return the seconds of work in a message, so that at most 1,000 are sent each second."""
    return max(1.0, workers / 1000)


def dispatch(
    scheduler: Scheduler,
    pool: Pool,
    stop: Stop,
    checkpoints: CheckpointOptions | None = None,
    send_errand: Callable[[Pool], None] = lambda pool: None,
) -> None:
    """Compute units until none is left, the scheduler halts, or `stop` is requested.

    `send_errand` may give an idle worker another job, which is paused when no unit is running.
    """
    seconds = message_seconds(pool.size)
    sent: dict[int, list[Request]] = {}  # by worker

    def batch_of(requests: list[Request]) -> Batch:
        return Batch(requests, scheduler.seed, checkpoints, 4 * seconds)

    scheduler.advance()
    while not (stop.overdue or scheduler.halted):
        if not stop.is_requested():
            send_errand(pool)
            while pool.idle and (requests := scheduler.take(pool.size, seconds)):
                sent[pool.send(compute_batch, batch_of(requests))] = requests
        if stop.is_requested() or not scheduler.running:
            pool.pause()
        if pool.busy:
            if (answer := pool.receive(timeout=0.2)) and answer[0] in sent:
                worker, replies = answer
                if replies == SILENT:
                    # Its units go back in the queue. Whichever copy of each ends first is used.
                    replies = [Reply(request.fingerprint) for request in sent[worker]]
                else:
                    del sent[worker]
                scheduler.settle(replies)
        elif not stop.is_requested() and (requests := scheduler.take(workers=1, seconds=0.0)):
            # Compute this unit here, because it drives the pool or no worker can take it.
            sent.clear()  # `Pool.map` discards any late answer of a silent worker.
            with suppress(Paused):
                with stop.computing():
                    replies = compute_batch(batch_of(requests), stop.is_requested, pool.map)
                scheduler.settle(replies)
        else:
            return
