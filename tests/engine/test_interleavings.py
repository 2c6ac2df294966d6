"""However edits, rival writers, lost claims, kills and gathers interleave, results never mix."""

import hashlib
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from harness import PATIENCE, Campaign, wait_until
from hypothesis import HealthCheck, Phase, settings, strategies
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import hpcmdf
from hpcmdf.api import compute
from hpcmdf.cli import main
from hpcmdf.engine import recorder

OFFSETS = {hashlib.sha256(text.encode()).hexdigest(): text for text in "123"}


def command(arguments, environment):
    """Runs in a forked process, so that it starts at once."""
    os.environ.update(environment)
    recorder.SAVE_SECONDS = 0.01, 0.01
    sys.exit(main([*map(str, arguments)]))


class SharedFolder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.campaign = Campaign(Path(tempfile.mkdtemp()))
        self.data = self.campaign.home / "offset.txt"
        self.suspended = []

    def start(self, *arguments, **environment):
        process = multiprocessing.get_context("fork").Process(
            target=command, args=(arguments, environment)
        )
        process.start()
        return process

    def start_run(self, **environment):
        """The writers that are suspended lose their claims to it."""
        for claim in self.campaign.folder.glob("locks/*"):
            claim.unlink()
        arguments = ("run", self.campaign.config, "-o", self.campaign.folder, "--workers", 1)
        return self.start(*arguments, **environment)

    @initialize()
    def write_inputs(self):
        self.edit_config(1)
        self.edit_data("1")
        self.start_and_suspend()

    @rule(steps=strategies.integers(1, 4))
    def edit_config(self, steps):
        walks = {"file": self.data.name, "walk": {"steps": steps}, "sweep": {"chains": [1, 2, 3]}}
        self.campaign.write(walks=walks)

    @rule(offset=strategies.sampled_from("123"))
    def edit_data(self, offset):
        self.data.write_text(offset)

    @rule()
    def run_to_the_end(self):
        writer = self.start_run()
        writer.join(PATIENCE)
        assert writer.exitcode == 0
        assert len(hpcmdf.load(self.campaign.folder)["walks"]) == 3

    @precondition(lambda self: len(self.suspended) < 2)
    @rule()
    def start_and_suspend(self):
        gate = Path(tempfile.mkdtemp(dir=self.campaign.home))
        log, progress = gate.with_suffix(".log"), self.campaign.folder / "slices" / "all.progress"
        writer = self.start_run(TOY_HOLD="1/0", TOY_GATE=str(gate), TOY_LOG=str(log))

        def is_held_and_has_saved():
            held = log.exists() and " 1/0" in log.read_text()
            return held and progress.exists() and progress.stat().st_mtime > log.stat().st_mtime

        wait_until(lambda: not writer.is_alive() or is_held_and_has_saved())
        if writer.is_alive():
            os.kill(writer.pid, signal.SIGSTOP)
            claims = {path: path.read_bytes() for path in self.campaign.folder.glob("locks/all*")}
            self.suspended.append((writer, gate, claims))

    @precondition(lambda self: self.suspended)
    @rule(which=strategies.integers(-1, 0), sees_its_claim=strategies.booleans())
    def wake(self, which, sees_its_claim):
        writer, gate, claims = self.suspended.pop(which)
        if sees_its_claim:  # as when its node has cached the folder's listing
            for path, text in claims.items():
                path.write_bytes(text)
        gate.rmdir()
        os.kill(writer.pid, signal.SIGCONT)
        writer.join(PATIENCE)
        assert not writer.is_alive()

    @precondition(lambda self: self.suspended)
    @rule()
    def kill(self):
        writer, _, _ = self.suspended.pop()
        writer.kill()
        writer.join(PATIENCE)

    @rule()
    def gather(self):
        for claim in self.campaign.folder.glob("locks/archive*"):
            claim.unlink()
        self.start("gather", self.campaign.folder).join(PATIENCE)

    @invariant()
    def what_loads_equals_a_fresh_run_of_the_settings_that_it_shows(self):
        for path in filter(Path.exists, [self.campaign.folder, self.campaign.archive]):
            results = hpcmdf.load(path)
            for result in results.get("walks", []):
                offset = OFFSETS[results.provenance["inputs"][str(self.data)]]
                copy = Path(tempfile.mkdtemp(dir=self.campaign.home)) / self.data.name
                copy.write_text(offset)
                fresh = compute("toy", {**result.settings, "file": copy}, seed=result.seed)
                assert set(result.data) == set(fresh.data)
                for name, array in fresh.data.items():
                    np.testing.assert_array_equal(result.data[name][()], array[()])

    def teardown(self):
        while self.suspended:
            self.kill()
        shutil.rmtree(self.campaign.home)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_whatever_loads_equals_a_fresh_run(campaign):
    options = settings(
        max_examples=12,
        stateful_step_count=12,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(SharedFolder, settings=options)
