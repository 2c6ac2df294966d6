"""Tables as a paper prints them."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from hpcmdf.report import latex_table
from hpcmdf.report.headings import HEADINGS
from hpcmdf.report.tables import as_printed
from hpcmdf.report.typesetting import Typeset

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")


def lines(table):
    return re.findall(r"(.*) \\\\", latex_table(table))


def compile_in_two_columns(latex, folder, packages=""):
    preamble = r"\documentclass[twocolumn]{article}\textwidth=504pt\textheight=660pt" + packages
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{latex}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|too large", done.stdout)


def sweep_of_fits():
    table = Table({"relation": ["dwarfs", "destroyed"], "n_stars": [608, 608]})
    table["m_v_bright"], table["n_bright"] = -8.0, [3.0, 12.0]
    table["n_bright_p16"], table["n_bright_p84"] = [1.0, 7.0], [6.0, 20.0]
    table["log_evidence"], table["log_evidence_err"] = [-123.456, -130.0], [0.123, 0.2]
    table["predictive_p"], table["converged"] = [0.0, 0.2345], True
    return table


def test_a_sweep_is_one_float_with_symbols_and_errors():
    assert lines(sweep_of_fits()) == [
        r"Relation & $N(<M_1)$ & $\ln Z$ & $p$",
        r"dwarfs & $3^{+3}_{-2}$ & $-123.46 \pm 0.12$ & $<$0.001",
        r"destroyed & $12^{+8}_{-5}$ & $-130.00 \pm 0.20$ & 0.23",
    ]
    latex = latex_table(sweep_of_fits())
    assert latex.count(r"\begin{table") == 1
    assert r"In every row, $N_\mathrm{stars}$: 608; $M_1$: $-$8; Converged: yes." in latex


@pytest.mark.parametrize(
    ("percentiles", "cell"),
    [
        ((96.8, 124.3, 164.4), "$124^{+40}_{-28}$"),
        ((16.2, 18.44, 21.5), "$18.4^{+3.1}_{-2.2}$"),
        ((2, 2, 3), "$2^{+1}_{-0}$"),
        ((1, 1, 1), "1"),
        ((0.9e12, 1.2e12, 1.7e12), r"$1.20^{+0.50}_{-0.30} \times 10^{12}$"),
        ((np.nan, 4, np.nan), "4"),
        ((np.nan,) * 3, "--"),
    ],
)
def test_percentiles_become_one_cell(percentiles, cell):
    table = Table(rows=[(0, *percentiles)], names=("p01", "p16", "median", "p84"))
    assert lines(table) == ["Median", cell]


def test_cells_show_formats_units_and_gaps():
    table = Table({"x": [1.23456, np.nan], "ok": [True, False]}, units={"x": "kpc"})
    table["x"].format = ".2f"
    table["k"] = MaskedColumn([3, 4], mask=[True, False], meta={"heading": r"$\beta$"})
    assert lines(table) == [r"X (kpc) & Ok & $\beta$", "1.23 & yes & --", "-- & no & 4"]


def test_the_page_gets_the_same_cells():
    printed = as_printed(sweep_of_fits())
    assert [column.heading.html for column in printed.columns][1:3] == [
        "N(&lt;M<sub>1</sub>)",
        "ln Z",
    ]
    assert "<sup>+3</sup><sub>\N{MINUS SIGN}2</sub>" in printed.rows[0][1].html
    assert not [
        text for text in HEADINGS.values() if set(Typeset.formula(text).html) & set("\\{}$_^")
    ]


def test_latex_keeps_text_as_text():
    table = Table({"a_%": [r"\input{x} 5% & $", "[Fe/H] < 0"], "m": [-1.5, 2.0]})
    table.meta["caption"] = "#1 ~ 10^3"
    assert r"\caption{\#1 \textasciitilde{} 10\textasciicircum{}3}" in latex_table(table)
    assert lines(table) == [
        r"A \% & M",
        r"\textbackslash{}input\{x\} 5\% \& \$ & $-$1.5",
        r"{[}Fe/H{]} $<$ 0 & 2",
    ]


@needs_latex
def test_every_heading_compiles_with_no_package(tmp_path):
    tables = [sweep_of_fits(), *(Table({name: [1]}) for name in HEADINGS)]
    compile_in_two_columns("\\clearpage".join(map(latex_table, tables)), tmp_path)


@needs_latex
@pytest.mark.parametrize("columns", [3, 8, 15])
def test_a_large_table_stays_on_its_pages(tmp_path, columns):
    table = Table({f"count_{k}": np.arange(1000) * -1.5 - k for k in range(columns)})
    table["name"] = [rf"Boötes <I> [*] \bye 5% ± ☉{row % 2}" for row in range(1000)]
    latex = latex_table(table)
    assert latex.count("Boötes") == 1000
    compile_in_two_columns(latex, tmp_path, r"\usepackage{graphicx}" * (columns == 15))
