"""The figures and tables that go into a paper."""

import pytest
from astropy.table import Table
from matplotlib.figure import Figure

from hpcmdf import InputError
from hpcmdf.report import write_report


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


def test_every_figure_carries_its_results_stamps(archive_of, monkeypatch):
    titles = []
    savefig = Figure.savefig

    def record(figure, *arguments, **options):
        titles.append(figure.axes[0].get_title(loc="right"))
        savefig(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", record)
    write_report(archive_of({"name": "a", "converged": False}, {"name": "b"}))
    assert titles == ["not converged", "not converged", "", ""]
