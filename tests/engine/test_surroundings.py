"""A run works in the shells, locales, logs and file systems that clusters really have."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from harness import TOY_CLI

import hpcmdf
from hpcmdf.archive.atomic import write_atomically
from hpcmdf.engine.pools.launch import launched_ranks

NO_FLOCK = "#include <errno.h>\nint flock(int file, int how) { errno = 524; return -1; }"
SHELL = {"SLURM_PTY_PORT": "1", "SLURM_TASK_PID": "1", "SLURM_STEP_NUM_TASKS": "4"}


@pytest.mark.parametrize(
    ("variables", "ranks"),
    [
        ({"PMIX_RANK": "0", "SLURM_NTASKS": "4"}, 1),
        (SHELL | {"PMIX_RANK": "0"}, 1),
        (SHELL | {"PMI_SIZE": "4"}, 1),
        (SHELL | {"PMI_SIZE": "3", "MPI_LOCALNRANKS": "3"}, 3),
        (SHELL | {"PMI_SIZE": "4", "OMPI_COMM_WORLD_SIZE": "3"}, 3),
        (SHELL | {"SLURM_TASK_PID": "ours"}, 4),
    ],
)
def test_only_a_launcher_makes_a_command_one_of_several_ranks(monkeypatch, variables, ranks):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.replace("ours", str(os.getpid())))
    assert launched_ranks() == ranks


@pytest.mark.parametrize("redirection", [">/dev/full 2>&1", ">&- 2>&-", "2>&1 | true"])
def test_a_broken_log_does_not_stop_a_run(campaign, redirection):
    campaign.write(walks={})
    command = f'set -o pipefail; "$0" "$1" run config.yaml -o run --workers 2 {redirection}'
    subprocess.run(["bash", "-c", command, sys.executable, TOY_CLI], cwd=campaign.home, check=True)
    assert hpcmdf.load(campaign.archive)["walks"].answer() == "6 walks."


def test_an_ascii_locale_reads_and_prints_any_name(campaign):
    (campaign.home / "Boötes.txt").write_text("1")
    campaign.write(**{"Boötes": {"file": "Boötes.txt"}})
    campaign.environment |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Boötes" in campaign.run(env={"PMIX_RANK": "0"}).expect(0)
    assert "Boötes" in campaign.start("status", campaign.folder).expect(0)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc")
def test_an_archive_opens_where_flock_fails(campaign):
    shim = campaign.home / "no_flock.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=NO_FLOCK.encode())
    assert "6 walks" in campaign.write(walks={}).run(env={"LD_PRELOAD": str(shim)}).expect(0)
    load = [sys.executable, "-c", "import hpcmdf; hpcmdf.load('run')"]
    env = {"LD_PRELOAD": str(shim), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(load, cwd=campaign.home, env=env, check=True)


def test_a_file_system_need_not_sync_but_may_not_lose_data(tmp_path, monkeypatch):
    def fsync(descriptor):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fsync)
    number = errno.EINVAL
    write_atomically(tmp_path / "file", [b"kept"])
    number = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        write_atomically(tmp_path / "file", [b"lost"])
    assert (tmp_path / "file").read_bytes() == b"kept"
