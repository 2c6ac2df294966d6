"""The README, the docs and the shipped configs are true of the product."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml
from nbclient import NotebookClient

import hpcmdf
from hpcmdf.campaign import points_of
from hpcmdf.cli.parser import build_parser
from hpcmdf.config import read_config
from hpcmdf.engine.slurm.site import Resources

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CONFIGS = sorted([*ROOT.glob("configs/*.yaml"), *ROOT.glob("jobs/*.yaml")])

SETS_UP = re.compile(r"^(make|pip) .*$", re.MULTILINE)
"""Commands that .ci/run and .ci/installations run."""


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(ROOT)))


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def follow(page, folder):
    """Do as the page says, and see what it shows. A YAML block that names itself is a file."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    interpreters = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    printed = ""
    for language, text in blocks(page):
        if language == "yaml":
            (folder / text.splitlines()[0].removeprefix("# ")).write_text(text)
        elif language == "text":
            assert text in printed
        else:
            command = [*interpreters[language], SETS_UP.sub("", text)]
            ran = subprocess.run(
                command, cwd=folder, env=environment, input="", capture_output=True, text=True
            )
            assert ran.returncode == 0, f"{text}\n{ran.stdout}\n{ran.stderr}"
            printed = ran.stdout


@pytest.mark.slow
def test_the_readme_can_be_followed(tmp_path):
    follow(ROOT / "README.md", tmp_path)
    assert (tmp_path / "runs/census/report.html").exists()


@pytest.mark.slow
def test_the_tutorial_can_be_followed(tmp_path, public_data):
    follow(ROOT / "docs/tutorial.md", tmp_path)
    assert (tmp_path / "fornax.pdf").exists()
    assert "The evidence strongly prefers" in (tmp_path / "runs/fornax/report.html").read_text()


@pytest.mark.slow
def test_the_page_on_the_report_can_be_followed(tmp_path):
    follow(ROOT / "docs/report.md", tmp_path)
    assert (tmp_path / "together.pdf").exists()


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_figures(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert "Warning" not in "".join(output.get("text", "") for output in outputs)


@each(PAGES)
def test_commands_have_real_options_and_code_is_python(path):
    for language, text in blocks(path):
        if language == "python":
            compile(text, str(path), "exec")
        elif language == "sh":
            for arguments in re.findall(
                r"(?m)(?:^|\d )hpcmdf ([^|>&;\n]*)", text.replace("\\\n", "")
            ):
                assert build_parser().parse_args(shlex.split(arguments, comments=True)).command


@each(PAGES)
def test_links_and_named_files_exist(path):
    text = path.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    named = re.findall(
        r"(?<![\w/])(?:benchmarks|configs|docs|jobs|slurm)/[\w/-]+\.(?:py|yaml|md)", text
    )
    missing = [link for link in links if not (path.parent / link).exists()]
    assert missing + [name for name in named if not (ROOT / name).exists()] == []


@each(CONFIGS)
def test_a_shipped_config_is_valid(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HPCMDF_DATA", os.environ.get("HPCMDF_DATA") or str(tmp_path))
    config = read_config(path)
    assert points_of(config)
    config.validate(Resources, config.resources or {}, at=("resources",))


def test_the_citation_and_the_changelog_name_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == hpcmdf.__version__
    assert f"## {hpcmdf.__version__}" in (ROOT / "CHANGELOG.md").read_text()
