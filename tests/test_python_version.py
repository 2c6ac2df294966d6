"""Every file agrees on the Python version, and `make` gets that version whatever `python3` is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("setup.cfg", f"python_requires = >={VERSION}\n"),
        ("environment.yml", f"- python={VERSION}\n"),
        ("pyproject.toml", f'python_version = "{VERSION}"'),
        ("pyproject.toml", f'target-version = "py{VERSION.replace(".", "")}"'),
    ],
)
def test_a_file_names_the_same_version(file, text):
    assert text in (ROOT / file).read_text()


@pytest.fixture
def make_venv(tmp_path):
    """Runs the script where `python3` is of another version, and uv cannot get any."""
    (tmp_path / ".ci").mkdir()
    script = shutil.copy(ROOT / ".ci/make-venv", tmp_path / ".ci")
    (tmp_path / "venv/bin").mkdir(parents=True)
    (tmp_path / "venv/pyvenv.cfg").touch()
    for name, body in {"python3": "echo 3.9", "venv/bin/python": "echo 3.9", "uv": "false"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def run(version):
        (tmp_path / ".python-version").write_text(version)
        command = [script, tmp_path / "venv"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


def test_a_missing_python_gets_one_line_and_the_old_environment_stays(make_venv, tmp_path):
    ran = make_venv("3.99")
    assert ran.returncode == 1
    [line] = ran.stderr.splitlines()
    assert "needs Python 3.99" in line
    assert (tmp_path / "venv/pyvenv.cfg").exists()


@pytest.mark.slow
def test_an_environment_of_another_python_is_made_anew(make_venv, tmp_path):
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    (tmp_path / f"python{version}").symlink_to(sys._base_executable)
    assert make_venv(version).returncode == 0
    assert version in subprocess.check_output([tmp_path / "venv/bin/python", "-V"], text=True)
