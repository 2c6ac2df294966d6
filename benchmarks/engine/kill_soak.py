"""Kills, suspends and edits real runs at random, and checks that nothing is lost, mixed or hung.

    python -m benchmarks.engine.kill_soak [FAULTS]

The campaign is a small MDF fit of a table and a census. After each run that a fault ends, every
result that loads must equal, bit for bit, an undisturbed run of the settings and data it shows.
200 faults, the default, take about five minutes.
"""

import hashlib
import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

sys.path.append(str(Path(__file__).parents[2] / "tests" / "engine"))
from harness import Campaign, Command, is_alive, wait_until

import hpcmdf
from hpcmdf import cli
from hpcmdf.engine.storage.shards import ShardStore

MPI_SHARE = 0.1
"""Of the runs. MPI ranks cannot be forked, so they take far longer to start."""
HANG_SECONDS = 120
SURVIVABLE = ["suspend all", "suspend one", "edit the config", "edit the data"]
FATAL = ["kill all", "kill one", "signal", "suspend, and start a rival"]


class ForkedRun(Command):
    """`hpcmdf run` in a fork of this process, which has the libraries and kernels loaded."""

    def __init__(self, campaign, *options):
        self._log = campaign.home / f"output-{len(campaign.commands)}.txt"
        with self._log.open("w") as log:
            if not (pid := os.fork()):
                for stream in (1, 2):
                    os.dup2(log.fileno(), stream)
                arguments = ["run", campaign.config, "-o", campaign.folder, *options]
                try:
                    os._exit(cli.main([*map(str, arguments)]))
                finally:
                    os._exit(99)
        self.process = psutil.Process(pid)
        self.process.poll = lambda: None if is_alive(self.process) else self.process.wait()
        campaign.commands.append(self)


class Soak:
    def __init__(self, home):
        self.campaign = Campaign(home)
        self.data = home / "stars.csv"
        self.chance = random.Random(0)
        self.faults = Counter()
        self.finished = self.compared = 0
        self.expected = {}
        self.write_config(0)
        self.write_data(0)
        cli.main(["run", str(self.campaign.config), "-o", str(home / "first"), "--workers=1"])
        for config in (0, 1):
            for data in (0, 1):
                self.write_config(config)
                self.write_data(data)
                self.new_folder()
                began = time.monotonic()
                self.finish()
                self.run_seconds = time.monotonic() - began
                self.expected |= self.results()

    def write_config(self, variant):
        stars = {"file": self.data.name, "feh": "feh"}
        fit = {
            "kind": "mdf",
            "stars": stars,
            "m_v": -10 - variant,
            "sampler": {"replicas": 2, "max_rounds": 1},
        }
        census = {"kind": "satellites", "pointings": 2000, "outer_radius": 300 - 50 * variant}
        config, self.campaign.config = self.campaign.config, self.campaign.home / "draft.yaml"
        self.campaign.write(fit=fit, census=census | {"sweep": {"halo_mass": [1e12, 2e12]}})
        self.campaign.config = self.campaign.config.replace(config)

    def write_data(self, variant):
        feh = np.random.default_rng(variant).normal(-1.8, 0.35, 100)
        np.savetxt(draft := self.data.with_suffix(".new"), feh, "%+.3f", header="feh", comments="")
        draft.replace(self.data)

    def new_folder(self):
        self.campaign.folder = Path(tempfile.mkdtemp(dir=self.campaign.home))
        self.saved = set()

    def finish(self):
        run = ForkedRun(self.campaign, "--workers=1")
        assert run.process.wait(5 * HANG_SECONDS) == 0 or "Not converged" in run.output, run.output

    def results(self):
        """A hash of each result's datasets, by its settings and the checksum of its data."""
        archive = hpcmdf.load(self.campaign.folder)
        checksum = archive.provenance["inputs"].get(str(self.data))
        found = [(result, None) for result in archive.get("census", [])]
        found += [(archive["fit"], checksum)] if "fit" in archive else []
        return {
            json.dumps([result.settings, checksum]): hashlib.sha256(
                b"".join(result.data[name][...].tobytes() for name in sorted(result.data))
            ).digest()
            for result, checksum in found
        }

    def check(self):
        store = ShardStore(self.campaign.folder / "shards")
        listed = set(store.units)
        assert all(store.get(name) is not None for name in listed), "a shard is unreadable"
        assert self.saved <= listed, "a saved unit was lost"
        self.saved = listed
        if (self.campaign.folder / "run.json").exists():
            results = self.results()
            assert results.items() <= self.expected.items(), "results were mixed"
            self.compared += len(results)

    def start(self):
        often = "--checkpoint-every=0.05s"
        if self.chance.random() < MPI_SHARE:
            run = self.campaign.run(often, ranks=self.chance.randint(2, 3))
        else:
            run = ForkedRun(self.campaign, often, f"--workers={self.chance.randint(1, 3)}")
        # Most faults come during the work, and the rest during start-up or the gather.
        cue = self.chance.choices(["Running", "", "Units:"], [17, 2, 1])[0]
        wait_until(lambda: cue in run.output or run.process.poll() is not None)
        return run

    def inflict(self, fault, run):
        """Returns whether the run was still there to suffer it."""
        time.sleep(self.chance.uniform(0, self.run_seconds / 4))
        ranks = []
        for member in run.family():
            with suppress(psutil.NoSuchProcess):
                ranks += [member] * ("python" in member.name() and is_alive(member))
        if not ranks:
            return False
        victims = [self.chance.choice(ranks)] if fault.endswith("one") else ranks
        if fault.startswith("edit"):
            (self.write_config if "config" in fault else self.write_data)(self.chance.randint(0, 1))
        elif fault.startswith("suspend"):
            send(victims, signal.SIGSTOP)
            time.sleep(self.chance.uniform(0, 0.5))
            if fault.endswith("rival"):
                self.take_over()
            send(victims, signal.SIGCONT)
        elif fault == "signal":
            send(victims, self.chance.choice([signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1]))
        else:
            send(victims, signal.SIGKILL)
        self.faults[fault] += 1
        return True

    def take_over(self):
        """Another job, with another config, finds no claim and runs to its end."""
        for claim in self.campaign.folder.glob("locks/*"):
            claim.unlink()
        self.write_config(self.chance.randint(0, 1))
        self.write_data(self.chance.randint(0, 1))
        self.finish()

    def run_once(self):
        run = self.start()
        faults = self.chance.choices(SURVIVABLE, k=self.chance.randint(0, 4))
        all(self.inflict(fault, run) for fault in [*faults, self.chance.choice(FATAL)])
        family = run.family()
        run.process.wait(HANG_SECONDS)
        wait_until(lambda: not any(map(is_alive, family)), HANG_SECONDS)
        for sign in ("damaged", "Cannot use", "in use"):
            assert sign not in run.output, run.output
        self.check()
        if self.campaign.archive.exists():
            self.finish()
            self.check()
            assert len(self.results()) == 3
            self.finished += 1
            self.new_folder()


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def main(most=200):
    with tempfile.TemporaryDirectory() as scratch:
        soak = Soak(Path(scratch))
        soak.new_folder()
        try:
            while soak.faults.total() < int(most):
                soak.run_once()
                print(f"{soak.faults.total()} faults", file=sys.stderr, flush=True)
        finally:
            soak.campaign.end_commands()
    print(f"{soak.faults.total()} faults: {dict(soak.faults)}")
    print(f"{soak.finished} campaigns finished, and {soak.compared} loaded results were compared.")
    print("Nothing was lost, mixed or hung.")


if __name__ == "__main__":
    main(*sys.argv[1:])
