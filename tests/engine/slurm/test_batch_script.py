"""Profiles, scripts and the rules for requeuing. Nothing here reaches a scheduler."""

import os
import re
import subprocess

import pytest
import yaml

from hpcmdf.cli import main
from hpcmdf.engine.durations import parse_duration
from hpcmdf.engine.slurm import requeue
from hpcmdf.engine.slurm.queue import slurm
from hpcmdf.engine.slurm.site import SHIPPED
from hpcmdf.engine.storage.attempts import Attempt
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.slices import WHOLE
from hpcmdf.errors import InputError


@pytest.fixture
def dry_run(campaign, capsys, monkeypatch):
    monkeypatch.setattr("hpcmdf.cli.prepare_libraries", lambda: None)
    campaign.write(walks={"chains": 5})

    def dry_run(site, *arguments, status=0):
        if isinstance(site, dict):
            (campaign.home / "site.yaml").write_text(yaml.safe_dump(site))
            site = campaign.home / "site.yaml"
        paths = [campaign.config, "-o", campaign.folder, "--site", site]
        assert main(["submit", *map(str, paths), "--dry-run", *arguments]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return dry_run


@pytest.mark.parametrize("site", sorted(path.stem for path in SHIPPED.glob("sites/*.yaml")))
def test_a_shipped_profile_gives_a_script_and_nothing_else(dry_run, campaign, site):
    script = dry_run(site)
    assert script.startswith("#!/bin/bash\n#SBATCH")
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert not campaign.folder.exists()


def test_an_empty_xdg_config_home_means_the_usual_folder(dry_run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", "")
    (sites := tmp_path / ".config" / "hpcmdf" / "sites").mkdir(parents=True)
    (sites / "mine.yaml").write_text("partition: short")
    assert "#SBATCH --partition=short\n" in dry_run("mine")


def test_options_override_the_config_which_overrides_the_site(dry_run, campaign):
    with campaign.config.open("a") as file:
        file.write("resources: {nodes: 3, time: 1-12:00:00}\n")
    site = {"nodes": 2, "time": "1h", "account": 1234, "sbatch": ["--constraint=fast"]}
    directives = dry_run(site, "--nodes", "4").splitlines()
    for option in ("--nodes=4", "--time=36:00:00", "--account=1234", "--constraint=fast"):
        assert f"#SBATCH {option}" in directives


def test_an_array_has_no_empty_slices_and_a_stage_for_each_depth(dry_run):
    script = dry_run("preemptible")
    assert "#SBATCH --array=0-4\n" in script
    assert '--array=0-0 "$0" 1)' in script
    assert '"$0" gather)' in script


def test_users_text_stays_text_in_the_script(dry_run, campaign):
    text = 'it\'s <a> "b" $(touch ran) `touch ran`;\n#SBATCH --nodes=9'
    campaign.folder = campaign.home / text
    campaign.config = campaign.config.rename(campaign.home / f"{text}.yaml")
    echo = campaign.home / "echo.sh"
    echo.write_text('printf "%s\\0" "$NOTE" "$@"')
    site = {"launcher": "env", "cores_per_node": 1, "command": f"bash {echo}"}
    script = dry_run(site | {"environment": {"NOTE": text}})
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, cwd=campaign.home)
    assert {text, str(campaign.folder), str(campaign.config)} <= set(done.stdout.split("\0"))
    assert "--nodes=9" not in script[: script.index("trap")]
    assert not list(campaign.home.rglob("ran"))


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ("genric", "Did you mean 'generic'?"),
        ({"partiton": "a"}, "line 1, partiton"),
        ({"partition": "a\n#SBATCH --nodes=9"}, "must be one word"),
        ({"sbatch": ["constraint=a"]}, "must be one option"),
        ({"time": 12}, "Write 90s"),
        ({"launcher": "mpiexec"}, "set cores_per_node"),
    ],
)
def test_a_bad_profile_is_explained(dry_run, site, message):
    assert message in dry_run(site, status=2)


def test_submit_reads_the_inputs_first(dry_run, campaign):
    campaign.write(walks={"file": "config.yaml"})
    assert "must hold one number" in dry_run("generic", status=2)


def test_the_script_gives_srun_its_environment_and_not_an_outer_jobs(
    dry_run, campaign, monkeypatch
):
    (campaign.home / "offset.txt").write_text("1")
    monkeypatch.setenv("TOY_DATA", str(campaign.home))
    campaign.write(walks={"file": "${TOY_DATA}/offset.txt"})
    script = dry_run({"launcher": "env", "cores_per_node": 1, "command": "bash -c env"})
    outer = {"PATH": os.environ["PATH"], "SLURM_MEM_PER_NODE": "1", "SLURM_CPU_BIND_LIST": "0x1"}
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=outer)
    assert {"SLURM_EXPORT_ENV=ALL", f"TOY_DATA={campaign.home}"} <= set(done.stdout.splitlines())
    assert not re.search("SLURM_(MEM|CPU)", done.stdout)


def test_slurms_commands_see_neither_an_outer_job_nor_the_users_formats(monkeypatch):
    dropped = ["SLURM_ARRAY_TASK_ID", "SLURM_TIME_FORMAT", "SQUEUE_PARTITION", "PMIX_RANK"]
    kept = ["SLURM_CONF", "SBATCH_ACCOUNT", "PMIX_MCA_gds"]
    for name in dropped + kept:
        monkeypatch.setenv(name, "set")
    seen = slurm("env").splitlines()
    assert [name for name in dropped + kept if f"{name}=set" in seen] == kept


def test_lengths_of_time():
    written = {"90s": 90, "1.5h": 5400, "1h30m": 5400, "2 Hours": 7200, "1-00:01:01": 86461}
    assert {text: parse_duration(text) for text in written} == written
    for ambiguous in ("12", "12:00", "0s", "-1h", "soon"):
        with pytest.raises(InputError):
            parse_duration(ambiguous)


RUNNING, PREEMPTED = "JobState=RUNNING PreemptTime=None", "JobState=RUNNING PreemptTime=Ystday"
SAVED, IDLE = {"progressed": True}, {}


@pytest.mark.parametrize(
    ("attempts", "job", "launcher_status", "status", "requeued"),
    [
        ([{"ending": "done"}], RUNNING, 0, 0, False),
        ([{"ending": "not converged"}], RUNNING, 137, 1, False),
        ([{"ending": "cannot write"}], RUNNING, 75, 75, False),
        ([None], RUNNING, 2, 2, False),
        ([{"ending": "time is up"}], RUNNING, 137, 75, True),
        ([{"ending": "time is up"}], "JobState=COMPLETING", 75, 75, False),
        ([{"ending": "terminated"}], RUNNING, 75, 75, False),
        ([{"ending": "terminated"}], PREEMPTED, 75, 75, True),
        ([IDLE, IDLE], RUNNING, 137, 75, True),
        ([IDLE, IDLE, {"ending": "time is up"}], RUNNING, 75, 1, False),
        ([None, None, None], RUNNING, 137, 1, False),
        ([IDLE, SAVED, IDLE, IDLE], RUNNING, 137, 75, True),
        ([SAVED] * 6, RUNNING, 137, 137, False),
    ],
)
def test_when_a_job_requeues(
    tmp_path, monkeypatch, attempts, job, launcher_status, status, requeued
):
    folder = RunFolder(tmp_path)
    folder.create()
    monkeypatch.setenv("SLURM_JOB_ID", "11")
    monkeypatch.setenv("SLURM_ARRAY_JOB_ID", "9")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "2")
    for restart, facts in enumerate(attempts):
        monkeypatch.setenv("SLURM_RESTART_COUNT", str(restart))
        if facts is not None:
            Attempt(folder, WHOLE, "a pool").note(**facts)
    calls = []
    monkeypatch.setattr(requeue, "slurm", lambda *command, timeout: calls.append(command) or job)
    assert requeue.requeue_if_needed(folder, WHOLE, launcher_status, most=5) == status
    assert (("scontrol", "requeue", "9_2") in calls) == requeued
