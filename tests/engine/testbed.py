"""The two-node SLURM cluster that tests/slurm-testbed starts."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import wait_until

SCRIPT = Path(__file__).parents[1] / "slurm-testbed"


class Cluster:
    def call(self, *command):
        done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def crash(self, node):
        self.call(SCRIPT, "crash", node)

    def boot(self, node):
        self.call(SCRIPT, "boot", node)

    def job(self, job):
        """The fields of `scontrol show job`."""
        words = self.call("scontrol", "show", "job", "--oneliner", job).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def wait_for_end(self, *jobs):
        wait_until(lambda: not self.call("squeue", "--noheader", f"--jobs={','.join(jobs)}"))


@pytest.fixture
def cluster(monkeypatch):
    """Puts the test cluster's commands first on PATH, so that no other cluster is ever used."""
    if os.environ.get("HPCMDF_TEST_SLURM") != "1":
        pytest.skip("set HPCMDF_TEST_SLURM=1, as root, to start a test cluster and submit to it")
    cluster = Cluster()
    show = 'exports=$("$0" up) && eval "$exports" && echo "$SLURM_CONF" && echo "$PATH"'
    conf, path = cluster.call("bash", "-c", show, SCRIPT).splitlines()
    monkeypatch.setenv("SLURM_CONF", conf)
    monkeypatch.setenv("PATH", path)
    return cluster
