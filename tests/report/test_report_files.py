"""The figures and tables that go into a paper."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from hpcmdf import InputError
from hpcmdf.report import write_report
from hpcmdf.report.latex import as_latex
from hpcmdf.report.tables import as_cells


def names_in(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_names_become_safe_and_distinct_files(archive_of):
    names = ["../Boötes I", "bootes/i", "天", "x" * 400]
    folder = write_report(archive_of(*({"name": name} for name in names))).parent
    stems = ["bootes-i-line-2", "bootes-i-line", "result-line", "x" * 100 + "-line"]
    assert names_in(folder / "figures") == [f"{s}.{end}" for s in stems for end in ("pdf", "png")]
    assert names_in(folder.parent) == ["run"]


def test_a_table_reads_back_and_a_pdf_has_fonts_that_journals_take(archive_of):
    label = 'a "quoted" # label, with ö'
    folder = write_report(archive_of({"name": "a", "count": 12, "label": label})).parent
    table = Table.read(folder / "tables" / "a-counts.ecsv")
    assert (tuple(table[0]), table.meta["caption"]) == ((label, 12), label)
    pdf = (folder / "figures" / "a-line.pdf").read_bytes()
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


def test_a_new_report_removes_its_stale_files_and_no_others(archive_of):
    folder = write_report(archive_of({"name": "old"})).parent
    (folder / "figures" / "mine.png").write_text("mine")
    write_report(archive_of({"name": "new"}))
    assert names_in(folder / "figures") == ["mine.png", "new-line.pdf", "new-line.png"]
    assert not [name for name in names_in(folder / "tables") if name.startswith("old")]


def test_a_report_can_go_elsewhere_and_have_no_details(archive_of, tmp_path):
    archive = archive_of({"name": "a"})
    page = write_report(archive.parent, details=0, folder=tmp_path / "new" / "place")
    assert names_in(page.parent) == ["report.html"]
    assert "There are 3" in page.read_text(encoding="utf-8")
    assert names_in(archive.parent) == ["archive.h5"]


def test_a_folder_that_holds_no_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no run"):
        write_report(tmp_path)


def test_cells_show_formats_units_and_gaps():
    table = Table({"x": [1.23456, np.nan], "ok": [True, False]}, units={"x": "kpc"})
    table["x"].format = ".2f"
    table["n"] = MaskedColumn([3, 4], mask=[True, False])
    cells = as_cells(table)
    assert cells.headings == ["x (kpc)", "ok", "n"]
    assert cells.rows == [("1.23", "yes", "\N{EN DASH}"), ("\N{EN DASH}", "no", "4")]


def test_latex_keeps_text_as_text():
    table = Table({"a_b": [r"\input{x} 5% & $", "[Fe/H] < 0"], "m": [-1.5, 2.0]})
    table.meta["caption"] = "#1 ~ 10^3"
    latex = as_latex(as_cells(table))
    assert r"\caption{\#1 \textasciitilde{} 10\textasciicircum{}3}" in latex
    assert re.findall(r".*\\\\", latex) == [
        r"a\_b & m \\",
        r"\textbackslash{}input\{x\} 5\% \& \$ & $-$1.5 \\",
        r"{[}Fe/H{]} $<$ 0 & 2 \\",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_latex_compiles_and_a_large_table_stays_on_its_pages(tmp_path):
    table = Table({f"n_brighter_p{k}": np.arange(1000) * -1.5 - k for k in range(15)})
    table["name"] = r"Boötes <I> [*] \bye 5% ± ☉"
    latex = as_latex(as_cells(table))
    assert all(heading.replace("_", r"\_") in latex for heading in table.colnames)
    assert latex.count("$-$1512.5") == 1
    preamble = r"\documentclass[twocolumn]{article}\textwidth=504pt\textheight=660pt"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{latex}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|too large", done.stdout)
