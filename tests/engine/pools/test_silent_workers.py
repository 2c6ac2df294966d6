"""A frozen worker is named, and the run goes on without it."""

import os
import signal
import time

import pytest
from harness import datasets, wait_until

from hpcmdf.engine.pools.local import ProcessPool

pytestmark = pytest.mark.slow
WALKS = {"walk": {"checkpoints": False}}  # so that a second copy of a unit is held too


@pytest.mark.parametrize(
    ("pool", "name"), [({"workers": 2}, "Worker"), ({"ranks": 3}, "Rank"), ({"ranks": 2}, "Rank 1")]
)
def test_a_frozen_workers_units_go_to_the_others(campaign, pool, name):
    campaign.write(walks=WALKS, driven={"chains": 1, "walk": {"queue": 4}}).hold("1/0")
    run = campaign.run(**pool, env={"TOY_SILENT_SECONDS": "4"})
    wait_until(lambda: campaign.counts("start")["1/0"])
    os.kill(dict(campaign.events("start"))["1/0"], signal.SIGSTOP)
    [silent] = wait_until(lambda: campaign.status()["silent_workers"])
    assert silent.startswith(name)
    campaign.release()
    assert f"{silent} has been silent" in run.expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()


def test_a_slow_worker_is_not_silent_and_a_woken_one_is_used_again(campaign):
    campaign.write(walks=WALKS).hold("1/0")
    run = campaign.run(ranks=3, env={"TOY_SILENT_SECONDS": "3"})
    wait_until(lambda: campaign.counts("start")["1/0"])
    time.sleep(5)
    assert "silent" not in run.output
    frozen = dict(campaign.events("start"))["1/0"]
    os.kill(frozen, signal.SIGSTOP)
    wait_until(lambda: campaign.status()["silent_workers"])
    os.kill(frozen, signal.SIGCONT)
    wait_until(lambda: not campaign.status()["silent_workers"])
    campaign.release()
    run.expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()


def test_a_frozen_workers_share_of_a_map_is_done_by_the_dispatcher():
    pool = ProcessPool(2)
    pool.patience = 0.5
    try:
        os.kill(max(pool.map(process_id, range(2)), key=os.getpid().__ne__), signal.SIGSTOP)
        assert pool.map(abs, range(-3, 3)) == [3, 2, 1, 0, 1, 2]
        assert len(pool.silent) == 1
    finally:
        pool.close()


def process_id(_):
    return os.getpid()
