"""One writer to a folder, or to each slice of it."""

import json
import os
import signal
import threading
import time

import pytest
from harness import wait_until

from hpcmdf.engine.periodic import repeating
from hpcmdf.engine.storage import lock
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.slices import WHOLE, Slice
from hpcmdf.errors import InputError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "DYING_SECONDS", 0)
    folder = RunFolder(tmp_path)
    folder.create()
    return folder


def claim_from_another_node(folder, job="", restart=0, age=0):
    path = folder.locks / "all_elsewhere.claim"
    writer = {"host": "far", "pid": os.getpid(), "since": 0, "job": job, "restart": restart}
    path.write_text(json.dumps(writer))
    os.utime(path, (time.time() - age,) * 2)
    return path


def test_a_second_run_is_refused_and_the_first_is_undisturbed(campaign):
    campaign.write(walks={}).hold("0/0")
    first = campaign.run()
    wait_until(lambda: campaign.counts("start")["0/0"])
    assert f"in use by process {first.process.pid}" in campaign.run().expect(2)
    campaign.release()
    first.expect(0)
    assert set(campaign.counts("start").values()) == {1}
    assert not list(campaign.folder.glob("locks/*"))


def test_a_writer_on_another_node_is_respected_while_its_heart_beats(folder):
    path = claim_from_another_node(folder, job="7")
    with (
        repeating(lambda: os.utime(path) or 0.05, 0),
        pytest.raises(InputError, match=r"on far \(job 7\)"),
        lock.claimed(folder, WHOLE),
    ):
        pass


def test_a_silent_writer_on_another_node_is_waited_out(folder):
    path = claim_from_another_node(folder, age=lock.SILENT_SECONDS - 0.5)
    silent_since = path.stat().st_mtime
    with lock.claimed(folder, WHOLE):
        assert time.time() - silent_since >= lock.SILENT_SECONDS
        assert not path.exists()


def test_a_claim_from_a_container_on_this_host_expires(folder):
    writer = vars(lock.Writer.here()) | {"namespace": "a container's"}
    path = folder.locks / "all_container.claim"
    path.write_text(json.dumps(writer))
    assert not lock.claims(folder)[0].is_dead(time.time())
    os.utime(path, (time.time() - lock.SILENT_SECONDS - 1,) * 2)
    with lock.claimed(folder, WHOLE):
        assert not path.exists()


def test_a_requeued_job_takes_over_its_own_claim_however_fresh(folder, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    path = claim_from_another_node(folder, job="7", age=-3600)
    with lock.claimed(folder, WHOLE):
        assert not path.exists()


def test_slices_share_a_folder_only_with_other_slices_of_their_array(folder):
    with lock.claimed(folder, Slice(0, 0, 2)), lock.claimed(folder, Slice(0, 1, 2)):
        for rival in (WHOLE, Slice(0, 1, 2), Slice(0, 2, 3)):
            with pytest.raises(InputError, match="in use"), lock.claimed(folder, rival):
                pass


def test_racing_writers_take_turns(folder):
    inside, most = [], []

    def write():
        with lock.claimed(folder, lock.ARCHIVE):
            inside.append(1)
            time.sleep(0.02)
            most.append(len(inside))
            inside.pop()

    threads = [threading.Thread(target=write) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert most == [1] * 6


@pytest.mark.slow
def test_a_writer_that_was_given_up_for_dead_stops(campaign):
    campaign.write(walks={}).hold("0/0")
    run = campaign.run()
    wait_until(lambda: campaign.counts("start")["0/0"])
    run.process.send_signal(signal.SIGSTOP)
    [claim] = campaign.folder.glob("locks/*")
    claim.unlink()
    run.process.send_signal(signal.SIGCONT)
    assert "lock lost" in run.expect(75)
