import os
import signal
import threading

import psutil
import pytest
from harness import POOLS, datasets, wait_until

from hpcmdf.api import compute


@pytest.mark.parametrize(
    ("pool", "number", "queue"),
    [
        ("serial", signal.SIGINT, 0),
        ("processes", signal.SIGTERM, 0),
        ("processes", signal.SIGHUP, 0),
        ("mpi", signal.SIGUSR1, 0),
        ("mpi", signal.SIGTERM, 4),
    ],
)
def test_a_signal_saves_a_checkpoint_and_exits_75(campaign, pool, number, queue):
    few = {"chains": 1, "units": 2} if queue else {}  # so that the unit drives the pool
    campaign.write(walks={"walk": {"queue": queue}, **few}).hold("0/0")
    run = campaign.run("--checkpoint-every", "1h", "--grace", "1h", **POOLS[pool])
    wait_until(lambda: campaign.counts("start")["0/0"])
    for member in run.family():
        if member.name().startswith("python"):  # and not the launcher's own processes
            member.send_signal(number)
    assert "the same command resumes" in run.expect(75)
    assert not campaign.archive.exists()

    campaign.release()
    campaign.run().expect(0)
    assert set(campaign.counts("start").values()) == {1}
    assert campaign.counts("resume")["0/0"] == 1
    assert datasets(campaign.archive) == campaign.serial_datasets()


def test_a_run_under_nohup_outlives_its_terminal(campaign):
    campaign.write(walks={}).hold("1/0")
    run = campaign.run(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    wait_until(lambda: campaign.counts("start")["1/0"])
    run.process.send_signal(signal.SIGHUP)
    campaign.release()
    run.expect(0)


def test_the_time_limit_pauses_the_run(campaign):
    campaign.write(walks={}).hold("1/0")
    assert "time is up" in campaign.run("--time-limit", "1s").expect(75)


@pytest.mark.parametrize("pool", POOLS)
def test_a_unit_that_cannot_pause_is_abandoned(campaign, pool):
    campaign.write(walks={"walk": {"checkpoints": False}}).hold("1/0")
    run = campaign.run("--grace", "0.1s", **POOLS[pool])
    wait_until(lambda: campaign.counts("start")["1/0"] and "0/0" in campaign.saved_keys())
    run.process.send_signal(signal.SIGUSR1)
    run.expect(75)
    assert campaign.status()["last_ending"] == "time is up"


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_python_call_and_its_workers(campaign, monkeypatch, workers):
    campaign.hold("0/0")
    for name, value in campaign.environment.items():
        monkeypatch.setenv(name, value)

    def interrupt():
        wait_until(lambda: campaign.counts("start")["0/0"])
        os.kill(os.getpid(), signal.SIGINT)

    before = psutil.Process().children()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        compute("toy", {}, workers=workers)
    signal.signal(signal.SIGINT, handler)
    assert psutil.Process().children() == before
