"""Drives the real command, on the toy analysis, as a user would."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import h5py
import psutil
import yaml

TOY_CLI = Path(__file__).with_name("toy_cli.py")
PATIENCE = float(os.environ.get("HPCMDF_TEST_PATIENCE", 180))
"""Seconds. Only a hang takes this long."""

POOLS = {"serial": {"workers": 1}, "processes": {"workers": 2}, "mpi": {"ranks": 3}}


def wait_until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def datasets(archive):
    """Every dataset of results, down to its bytes."""
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = (item.dtype.str, item.shape, item[...].tobytes())

    with h5py.File(archive) as file:
        file["results"].visititems(note)
    assert found
    return found


class Command:
    """A running command. Its output goes to a file, so that it never blocks on a pipe."""

    def __init__(self, arguments, log, **options):
        self._log = log
        with log.open("w") as file:
            self.process = psutil.Popen(
                [str(argument) for argument in arguments],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                **options,
            )

    @property
    def output(self):
        return self._log.read_text()

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def kill(self):
        family = self.family()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait(PATIENCE)
        wait_until(lambda: not any(map(is_alive, family)))

    def expect(self, status):
        """Wait for it to end with this exit status, and return its output."""
        assert self.process.wait(PATIENCE) == status, self.output
        return self.output


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Campaign:
    """A config and its run's folder."""

    def __init__(self, home, python=sys.executable):
        self.home = home
        self.python = Path(python)
        self.config = home / "config.yaml"
        self.folder = home / "run"
        self.gate = home / "gate"
        self.environment = {"TOY_LOG": str(home / "toy.log"), "TOY_GATE": str(self.gate)}
        self.commands = []

    @property
    def archive(self):
        return self.folder / "archive.h5"

    def write(self, seed=1, **analyses):
        entries = {name: {"kind": "toy", **values} for name, values in analyses.items()}
        self.config.write_text(yaml.safe_dump({"seed": seed, "analyses": entries}, sort_keys=False))
        return self

    def hold(self, key):
        """Units whose keys start like this stop part-way until `release`."""
        self.gate.touch()
        self.environment["TOY_HOLD"] = key

    def release(self):
        self.gate.unlink()

    def start(self, *arguments, ranks=0, env=None, **options):
        launcher = [self.python.with_name("mpiexec"), "-n", ranks] if ranks else []
        command = Command(
            [*launcher, self.python, TOY_CLI, *arguments],
            self.home / f"output-{len(self.commands)}.txt",
            env=os.environ | self.environment | (env or {}),
            cwd=self.home,
            **options,
        )
        self.commands.append(command)
        return command

    def run(self, *arguments, workers=1, ranks=0, **options):
        pool = [] if ranks else ["--workers", workers]
        run = ["run", self.config, "-o", self.folder, *pool, *arguments]
        return self.start(*run, ranks=ranks, **options)

    def serial_datasets(self):
        """What an undisturbed serial run of the config gives, in a folder of its own."""
        folder = self.home / f"serial-{len(self.commands)}"
        quiet = {"TOY_LOG": "", "TOY_HOLD": "none"}
        self.start("run", self.config, "-o", folder, "--workers", 1, env=quiet).expect(0)
        return datasets(folder / "archive.h5")

    def status(self):
        return json.loads(self.start("status", self.folder, "--json").expect(0))

    def events(self, kind):
        """The key and process of each event of this kind that toy.py logged."""
        log = Path(self.environment["TOY_LOG"])
        lines = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
        return [(line[1], int(line[2])) for line in lines if line[0] == kind]

    def counts(self, kind):
        return Counter(key for key, _ in self.events(kind))

    def saved_keys(self):
        """The keys of the walks that are in shards."""
        from hpcmdf.engine.storage.shards import ShardStore

        units = ShardStore(self.folder / "shards").units.values()
        return {unit["key"].item().decode() for unit in units if "key" in unit}

    def checkpoints(self):
        return [path for path in self.folder.glob("checkpoints/*") if not path.suffix]

    def end_commands(self):
        for command in self.commands:
            if command.process.poll() is None:
                command.kill()
