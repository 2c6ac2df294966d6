"""A failure is named, costs only its own work, and never hangs the run."""

import os
import resource
import signal

import psutil
import pytest
from harness import POOLS, datasets, is_alive, wait_until

import hpcmdf
from hpcmdf.api import compute
from hpcmdf.errors import RunError


@pytest.mark.parametrize("pool", POOLS)
def test_an_exception_is_recorded_and_the_next_run_retries(campaign, pool):
    campaign.write(hurt={"chains": 3}, fine={"chains": 1})
    output = campaign.run(**POOLS[pool], env={"TOY_RAISE": "1/0"}).expect(1)
    assert "hurt: unit '1/0' failed with ZeroDivisionError: as asked" in output
    assert {"1/1", "2/0", "2/1"} <= campaign.saved_keys()
    status = campaign.status()
    assert (status["state"], status["analyses"]["hurt"]["failed"]) == ("failed", 1)
    assert "'1/0'" in status["failures"][0]
    results = hpcmdf.load(campaign.archive)
    assert list(results) == ["fine"]
    with pytest.raises(KeyError, match="ZeroDivisionError"):
        results["hurt"]

    campaign.run().expect(0)
    assert {key for key, count in campaign.counts("start").items() if count > 1} == {"1/0"}
    assert hpcmdf.load(campaign.archive)["hurt"].answer() == "9 walks."


def test_an_exception_in_a_mapped_call_fails_only_the_unit_that_drives(campaign):
    campaign.write(driven={"chains": 1, "units": 1, "walk": {"queue": 4}}, plain={})
    assert "as asked" in campaign.run(ranks=3, env={"TOY_RAISE": "stride"}).expect(1)
    assert list(hpcmdf.load(campaign.folder)) == ["plain"]


@pytest.mark.parametrize("pool", ["processes", "mpi"])
def test_a_dead_worker_ends_the_run_with_saved_work_kept(campaign, pool):
    campaign.write(walks={}).hold("1/1")
    run = campaign.run(**POOLS[pool])
    wait_until(lambda: campaign.counts("start")["1/1"] and "0/0" in campaign.saved_keys())
    family = run.family()
    os.kill(dict(campaign.events("start"))["1/1"], signal.SIGKILL)
    assert run.process.wait(60) != 0
    wait_until(lambda: not any(map(is_alive, family)))

    campaign.release()
    campaign.run().expect(0)
    assert campaign.counts("start")["0/0"] == 1


def test_workers_do_not_outlive_a_killed_dispatcher(campaign):
    campaign.write(walks={"walk": {"checkpoints": False}}).hold("0/0")
    run = campaign.run(workers=3)
    wait_until(lambda: campaign.counts("start")["0/0"])
    family = run.family()
    run.process.kill()
    wait_until(lambda: not any(map(is_alive, family)))
    assert len(family) == 4


@pytest.mark.parametrize("pool", ["processes", "mpi"])
def test_a_bad_file_ends_the_run_before_any_other_work(campaign, pool):
    (campaign.home / "offset.txt").write_text("three")
    campaign.write(first={}, second={"file": "offset.txt"})
    output = campaign.run(**POOLS[pool]).expect(2)
    assert "offset.txt must hold one number" in output
    assert "Traceback" not in output
    assert not campaign.events("start")


def test_a_bad_config_ends_every_rank_with_one_message(campaign):
    output = campaign.write(walks={"chainz": 2}).run(ranks=3).expect(2)
    assert output.count("Did you mean 'chains'?") == 1
    assert not campaign.folder.exists()


def test_a_result_that_has_not_converged_is_kept_and_exits_1(campaign):
    assert "Not converged (1): shaky" in campaign.write(shaky={"converges": False}).run().expect(1)
    assert campaign.status()["state"] == "not converged"
    assert not hpcmdf.load(campaign.folder)["shaky"].converged


def test_one_rank_worlds_are_refused_but_a_plain_command_in_a_job_is_not(campaign):
    campaign.write(walks={})
    assert "--mpi=" in campaign.run(env={"SLURM_STEP_NUM_TASKS": "4"}).expect(2)
    assert not campaign.folder.exists()
    campaign.run(env={"SLURM_NTASKS": "4"}).expect(0)


@pytest.mark.parametrize(
    ("full_for", "settings", "most_bytes"),
    [
        ("a shard", {"walk": {"width": 4000}}, 100_000),
        ("a checkpoint", {"walk": {"width": 40_000, "pause": 0.02}}, 100_000),
        ("the archive's layout", {"sweep": {"scale": list(range(12))}}, 30_000),
        ("the archive's data", {"walk": {"width": 400}, "sweep": {"scale": [1, 2, 3, 4]}}, 60_000),
    ],
)
def test_a_full_disk_pauses_the_run_cleanly(campaign, full_for, settings, most_bytes):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    campaign.write(walks=settings)
    every = "0.01s" if full_for == "a checkpoint" else "1h"
    output = campaign.run("--checkpoint-every", every, workers=2, preexec_fn=limit_files).expect(75)
    assert "Cannot write in" in output
    assert "Traceback" not in output
    assert not [*campaign.folder.rglob("*.partial"), *campaign.folder.glob("*.h5")]
    campaign.run().expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()


@pytest.mark.parametrize("workers", [1, 2])
def test_the_python_function_raises_what_went_wrong(campaign, monkeypatch, workers):
    before = psutil.Process().children()
    with pytest.raises(hpcmdf.InputError, match="must hold one number"):
        compute("toy", {"file": __file__}, workers=workers)
    monkeypatch.setenv("TOY_RAISE", "0/1")
    with pytest.raises(RunError, match="'0/1' failed with ZeroDivisionError"):
        compute("toy", {}, workers=workers)
    assert psutil.Process().children() == before


def test_the_python_function_raises_when_a_worker_dies(campaign, monkeypatch):
    monkeypatch.setenv("TOY_DIE", "0/0")
    with pytest.raises(RunError, match="died with status -9"):
        compute("toy", {}, workers=2)
