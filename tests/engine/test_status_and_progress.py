import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from harness import wait_until

from hpcmdf.api import compute
from hpcmdf.engine.scheduling import display
from hpcmdf.engine.scheduling.progress import TimeLeft, likely_done
from hpcmdf.engine.status import status_of
from hpcmdf.engine.storage.folder import RunFolder

SLOW = {"chains": 1, "units": 10, "walk": {"steps": 1, "pause": 0.12}}


def test_status_follows_a_live_run_and_writes_nothing(campaign):
    campaign.write(quick={"chains": 1, "walk": {"pause": 0.01}}, held={"unit_seconds": 5}).hold(
        "1/1"
    )
    run = campaign.run(workers=2)
    folder = RunFolder(campaign.folder)
    wait_until(folder.run_file.exists)
    wait_until(lambda: sum(row["done"] for row in status_of(folder)["analyses"].values()) == 3)
    status = campaign.status()
    assert status["state"] == "running"
    assert status["seconds_left"] is not None
    held = status["analyses"]["held"]
    assert [held[state] for state in ("tasks", "done", "running", "waiting")] == [3, 1, 1, 1]

    run.kill()
    files = {path: path.stat().st_mtime_ns for path in campaign.folder.rglob("*")}
    assert "paused (killed)" in campaign.start("status", campaign.folder).expect(0)
    assert campaign.status()["analyses"]["held"]["running"] == 0
    assert files == {path: path.stat().st_mtime_ns for path in campaign.folder.rglob("*")}


def test_help_and_status_load_nothing_heavy(campaign):
    campaign.write(walks={}).run().expect(0)
    for arguments in (["--help"], ["status", campaign.folder]):
        command = [sys.executable, "-X", "importtime", "-m", "hpcmdf", *arguments]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "hpcmdf.cli" in loaded
        assert not loaded & {"numba", "dynesty", "mpi4py", "numpy", "h5py", "astropy", "pydantic"}


def test_status_of_a_folder_with_no_run_says_so(campaign):
    assert "holds no run" in campaign.start("status", campaign.home).expect(2)


def test_a_log_gets_a_few_plain_lines(campaign, monkeypatch, capsys):
    monkeypatch.setattr(display, "LOG_SECONDS", (0.1, 1800))
    compute("toy", SLOW)
    log = capsys.readouterr().err
    assert 1 <= len(log.splitlines()) <= 10
    assert "of 2 tasks" in log
    assert not {"\r", "\x1b"} & set(log)


def test_a_notebook_gets_one_line_that_is_wiped(campaign, monkeypatch, capsys):
    monkeypatch.setattr(display, "QUIET_SECONDS", 0.1)
    monkeypatch.setitem(sys.modules, "ipykernel", pytest)
    compute("toy", SLOW)
    shown = capsys.readouterr().out
    assert "of 2 tasks" in shown
    assert "\n" not in shown
    assert shown.endswith(" \r")


def test_a_terminal_gets_a_bar(campaign, monkeypatch):
    monkeypatch.setattr(display, "QUIET_SECONDS", 0.1)
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with os.fdopen(terminal, "w", encoding="utf-8") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        compute("toy", SLOW)
        shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert "━" in shown
    assert "of 2 tasks" in shown


@pytest.mark.parametrize("surprise", ["a further round", "a unit that is late", "a slow machine"])
def test_the_time_left_neither_jumps_nor_stands_still(surprise):
    def work_at(now):
        if surprise == "a further round":
            return now, (20 if now < 19.5 else 60) - now
        done = likely_done(now, 10) if surprise == "a unit that is late" else now / 3
        return done, (10 if surprise == "a unit that is late" else 20) - done

    meter, shown = TimeLeft(workers=1), []
    for now in np.arange(0, 59, 0.5):
        meter.update(now, *work_at(now))
        shown.append((meter.fraction, meter.seconds))
    fraction, seconds = np.array(shown).T
    assert np.all(np.diff(fraction) > 0)
    assert np.all(np.diff(seconds) != 0)
    assert np.abs(np.diff(seconds)).max() < 5
    if surprise != "a unit that is late":
        assert seconds[80] == pytest.approx(20, rel=0.3)  # at 40 s of 60


def test_work_before_a_function_first_reports_counts_towards_its_speed(campaign, monkeypatch):
    done_at_each_update = []
    monkeypatch.setattr(display, "LOG_SECONDS", (0.5, 1800))
    monkeypatch.setattr(TimeLeft, "update", lambda *given: done_at_each_update.append(given[2]))
    compute("toy", SLOW | {"unit_seconds": 0.12})
    assert done_at_each_update[0] == 0 < done_at_each_update[-1]


def test_a_quick_call_prints_nothing(campaign, capsys):
    compute("toy", {})
    assert capsys.readouterr() == ("", "")
