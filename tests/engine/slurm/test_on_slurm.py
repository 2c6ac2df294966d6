"""Whole campaigns on a real cluster. They share its two nodes, so run them one at a time."""

import json
import os
import shlex
import sys

import pytest
import yaml
from harness import TOY_CLI, datasets, wait_until
from testbed import cluster  # noqa: F401

from hpcmdf.engine.storage.attempts import read_attempts
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.slices import WHOLE

pytestmark = [pytest.mark.slurm, pytest.mark.usefixtures("cluster")]


@pytest.fixture
def slurm(cluster, campaign):  # noqa: F811
    campaign.write(walks={"chains": 4}, driven={"chains": 1, "walk": {"queue": 6}})
    yield cluster
    if jobs := submitted(campaign):
        cluster.call("scancel", *jobs)


def submit(campaign, *arguments, status=0, **profile):
    site = campaign.home / "site.yaml"
    command = shlex.join([sys.executable, str(TOY_CLI)])
    usual = {"nodes": 2, "cores_per_node": 2, "time": "10m", "command": command}
    site.write_text(yaml.safe_dump(usual | {"environment": campaign.environment} | profile))
    return campaign.start(
        "submit", campaign.config, "-o", campaign.folder, "--site", site, *arguments
    ).expect(status)


def submitted(campaign):
    record = RunFolder(campaign.folder).submitted
    return json.loads(record.read_text()) if record.exists() else []


def submit_and_hold(campaign, **profile):
    """Returns the job once it has saved some units, and a checkpoint of one that it cannot end."""
    campaign.hold("1/1")
    submit(campaign, **profile)
    wait_until(lambda: campaign.events("checkpointed") and campaign.saved_keys())
    return submitted(campaign)[0]


def endings(campaign):
    return [each.get("ending") for each in read_attempts(RunFolder(campaign.folder), WHOLE)]


def log(campaign):
    return "".join(path.read_text() for path in campaign.folder.glob("slurm/*.out"))


def assert_ends_as_a_serial_run(slurm, campaign):
    slurm.wait_for_end(*submitted(campaign))
    assert slurm.job(submitted(campaign)[-1])["JobState"] == "COMPLETED", log(campaign)
    assert datasets(campaign.archive) == campaign.serial_datasets()
    assert campaign.status()["state"] == "done"


def test_a_job_over_both_nodes_in_a_folder_with_an_awkward_name(slurm, campaign):
    campaign.folder = campaign.home / 'it\'s <a> "run" $HOME `x` 100%j'
    submit(campaign, cores_per_node=None)
    assert_ends_as_a_serial_run(slurm, campaign)
    assert slurm.job(submitted(campaign)[0])["NodeList"] == "node[1-2]"
    assert "8 MPI ranks" in log(campaign)
    assert len({process for _, process in campaign.events("stride")}) >= 6


def test_the_time_limit_signal_pauses_and_requeues(slurm, campaign):
    job = submit_and_hold(campaign, time="30m", warning="10m")
    status = campaign.status()
    assert (status["state"], status["jobs"]) == ("running", {job: "RUNNING"})
    assert "in use by job" in submit(campaign, status=2)
    assert f"(job {job})" in campaign.run().expect(2)

    slurm.call("scontrol", "update", f"JobId={job}", "TimeLimit=9")
    wait_until(lambda: "time is up" in endings(campaign))
    campaign.release()
    assert_ends_as_a_serial_run(slurm, campaign)
    assert slurm.job(job)["Restarts"] != "0"
    assert campaign.counts("resume")["1/1"] == 1


def test_the_job_outlives_a_crash_of_the_node_that_holds_its_lock(slurm, campaign):
    job = submit_and_hold(campaign)
    saved = campaign.saved_keys()
    slurm.crash("node1")
    slurm.boot("node1")
    wait_until(lambda: campaign.counts("resume")["1/1"])
    campaign.release()
    assert_ends_as_a_serial_run(slurm, campaign)
    assert slurm.job(job)["Restarts"] == "1"
    assert endings(campaign) == [None, "done"]
    assert all(campaign.counts("start")[key] <= 2 for key in saved)  # once in each analysis


def test_a_preempted_job_comes_back(slurm, campaign):
    campaign.environment["SLURM_TIME_FORMAT"] = "%a"
    job = submit_and_hold(campaign, partition="scavenger")
    slurm.call("srun", "--nodes=2", "--exclusive", "true")
    campaign.release()
    assert_ends_as_a_serial_run(slurm, campaign)
    assert slurm.job(job)["Restarts"] == "1"
    assert endings(campaign) == ["terminated", "done"]


def test_scancel_saves_and_never_requeues(slurm, campaign):
    job = submit_and_hold(campaign)
    slurm.call("scancel", job)
    slurm.wait_for_end(job)
    assert (slurm.job(job)["JobState"], slurm.job(job)["Restarts"]) == ("CANCELLED", "0")
    assert endings(campaign) == ["terminated"], log(campaign)
    assert campaign.status()["state"] == "paused"

    campaign.release()
    submit(campaign, nodes=1)
    assert_ends_as_a_serial_run(slurm, campaign)


def test_requeues_stop_when_nothing_is_saved(slurm, campaign):
    campaign.write(walks={"chains": 1, "units": 1})
    campaign.environment["TOY_DIE"] = "0/up"
    submit(campaign)
    [job] = submitted(campaign)
    slurm.wait_for_end(job)
    assert (slurm.job(job)["JobState"], slurm.job(job)["Restarts"]) == ("FAILED", "2")
    assert "3 attempts in a row saved nothing" in log(campaign)


def test_a_job_submitted_from_inside_another_with_no_exports(slurm, campaign, monkeypatch):
    outer = {"JOB_ID": 999, "ARRAY_JOB_ID": 998, "ARRAY_TASK_ID": 3, "MEM_PER_NODE": 4000}
    outer |= {"NTASKS": 1, "CPUS_PER_TASK": 3, "PTY_PORT": 1, "TIME_FORMAT": "relative"}
    (campaign.home / "offset.txt").write_text("1")
    campaign.write(walks={"file": "${TOY_DATA}/offset.txt"})
    monkeypatch.setenv("TOY_DATA", str(campaign.home))
    for options in ([], ["--export=NONE"]):
        campaign.folder = campaign.home / f"run-{len(options)}"
        with monkeypatch.context() as patch:
            for name, value in outer.items():
                patch.setenv(f"SLURM_{name}", str(value))
            submit(campaign, memory_per_core="500M", sbatch=options)
        assert_ends_as_a_serial_run(slurm, campaign)
        assert "4 MPI ranks" in log(campaign)


@pytest.mark.skipif(
    "HPCMDF_TEST_OPENMPI" not in os.environ, reason="set it to Open MPI's libmpi.so"
)
def test_open_mpi_under_srun(slurm, campaign):
    campaign.environment["MPI4PY_LIBMPI"] = os.environ["HPCMDF_TEST_OPENMPI"]
    job = submit_and_hold(campaign, launcher="srun --mpi=pmix")
    slurm.call("scancel", "--signal=USR1", job)
    wait_until(lambda: "Requeuing job" in log(campaign))
    campaign.release()
    assert_ends_as_a_serial_run(slurm, campaign)
    assert log(campaign).count("4 MPI ranks") == 2


def test_a_wrong_launcher_is_explained(slurm, campaign):
    submit(campaign, launcher="srun --mpi=none")
    [job] = submitted(campaign)
    slurm.wait_for_end(job)
    assert "started 4 ranks, but MPI joined only 1" in log(campaign)
    assert slurm.job(job)["JobState"] == "FAILED"
    assert not campaign.events("start")


def test_an_array_with_a_requeued_slice_and_its_gather(slurm, campaign):
    job = submit_and_hold(campaign, array=3)
    first, second, gather = submitted(campaign)
    slurm.call("scancel", "--signal=USR1", job)
    wait_until(lambda: "Requeuing job" in log(campaign))
    assert [slurm.job(each)["JobState"] for each in (second, gather)] == ["PENDING"] * 2
    campaign.release()
    assert_ends_as_a_serial_run(slurm, campaign)
    assert f"Requeuing job {first}_" in log(campaign)


@pytest.mark.parametrize("array", [0, 2])
def test_a_dry_run_prints_a_script_for_sbatch(slurm, campaign, array):
    output = submit(campaign, "--dry-run", array=array)
    assert not campaign.folder.exists()
    script = campaign.home / "job.sh"
    script.write_text(output[output.index("#!/bin/bash") :])
    slurm.call("sbatch", f"--chdir={campaign.home}", script)
    wait_until(campaign.archive.exists)
    assert datasets(campaign.archive) == campaign.serial_datasets()
