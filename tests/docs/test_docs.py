"""The README, the docs and the shipped configs are true of the product."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml
from astropy.table import Table
from nbclient import NotebookClient

import hpcmdf
from hpcmdf.cli.parser import build_parser
from hpcmdf.config.campaign import points_of
from hpcmdf.config.config_file import read_config
from hpcmdf.engine.slurm.site import Resources
from hpcmdf.recovery.mock_files import write_mock_suite

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CONFIGS = sorted([*ROOT.glob("configs/*.yaml"), *ROOT.glob("jobs/*.yaml")])

SETS_UP = re.compile(r"^(make|pip|source) .*$", re.MULTILINE)
"""Commands that .ci/run and .ci/installations run."""


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(ROOT)))


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def execute(language, text, folder):
    interpreters = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    environment["HPCMDF_MIRROR"] = "none:"  # A missing file fails, and is not downloaded.
    code = f"import hpcmdf\n{text}" if language == "python" else SETS_UP.sub("", text)
    command = [*interpreters[language], code]
    ran = subprocess.run(
        command, cwd=folder, env=environment, input="", capture_output=True, text=True
    )
    assert ran.returncode == 0, f"{text}\n{ran.stdout}\n{ran.stderr}"
    return ran.stdout


def follow(page, folder):
    """Do as the page says. A YAML block that starts with a file's name is saved as that file."""
    printed = []
    for language, text in blocks(page):
        if language == "yaml" and (name := re.match(r"# (\w+\.yaml)\n", text)):
            (folder / name[1]).write_text(text)
        elif language in ("sh", "python"):
            printed.append(execute(language, text, folder))
    assert printed
    return "".join(printed)


@pytest.mark.slow
def test_the_tutorial_can_be_followed(tmp_path, public_data):
    page = ROOT / "docs/tutorial.md"
    printed = follow(page, tmp_path)
    assert all(text in printed for language, text in blocks(page) if language == "text")
    assert all((tmp_path / f"{name}.pdf").exists() for name in ("fornax", "halo", "satellites"))
    assert (tmp_path / "halo.tex").read_text().count(r"\begin{table") == 1
    if shutil.which("pdflatex"):
        [paper] = [text for language, text in blocks(page) if language == "latex"]
        (tmp_path / "paper.tex").write_text(paper)
        assert "Overfull" not in execute("sh", "pdflatex -halt-on-error paper.tex", tmp_path)


@pytest.mark.slow
def test_the_page_on_public_data_can_be_followed(tmp_path, public_data):
    assert "kirby2010 (downloaded)" in follow(ROOT / "docs/data.md", tmp_path)


@pytest.mark.slow
def test_the_example_with_known_progenitors_can_be_followed(tmp_path, public_data):
    assert "GSE" in follow(ROOT / "docs/mdf-knowledge.md", tmp_path)
    assert (tmp_path / "halo.pdf").exists()


def a_table_of_stars(folder):
    Table({"FeH": [-1.2, -1.5, -0.9], "e_FeH": [0.1, 0.1, 0.2]}).write(folder / "stars.fits")


def a_run(folder, output, **analyses):
    (folder / "given.yaml").write_text(yaml.safe_dump({"analyses": analyses}))
    execute("sh", f"hpcmdf run given.yaml -o {output}", folder)


def a_sweep(folder):
    sweep = {"relation": ["dwarfs", "destroyed"]}
    fit = {"kind": "mdf", "m_v": -9, "stars": {"mock": 1, "n_stars": 20}, "sweep": sweep}
    a_run(folder, "runs/dwarfs", fornax=fit)


def a_suite(folder):
    write_mock_suite(folder / "suite", haloes=6, particles=100)
    auriga = {"folder": "suite", "haloes": [6]}
    a_run(folder, "DIR", auriga={"kind": "recovery", "auriga": auriga, "relation": "auriga"})


WHAT_PAGES_ASSUME = {
    "README.md": None,
    "docs/archive.md": a_sweep,
    "docs/mdf.md": None,
    "docs/mocks.md": None,
    "docs/report.md": None,
    "docs/satellites.md": None,
    "docs/simulations.md": a_suite,
    "docs/tables.md": a_table_of_stars,
}


@pytest.mark.slow
@pytest.mark.parametrize("page", WHAT_PAGES_ASSUME)
def test_a_page_can_be_followed(page, tmp_path):
    if provide := WHAT_PAGES_ASSUME[page]:
        provide(tmp_path)
    follow(ROOT / page, tmp_path)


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
        r"(?<![\w/])(?:benchmarks|configs|docs|jobs|slurm)/[a-z\d_/-]+\.(?:py|yaml|md)", text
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
