"""The figures and tables that are saved beside the page, for use in a paper."""

import base64
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path

from astropy.table import Table
from matplotlib.figure import Figure

from hpcmdf.core.result import Chart, Section
from hpcmdf.engine.pools.local import call_all
from hpcmdf.plotting import corner_label, journal_style
from hpcmdf.report.tables import PrintedTable, as_latex, as_printed

LONGEST_SLUG = 100
FILE_LIST = ".report-files"
"""This file, in each subfolder, lists what the last report wrote there."""


@dataclass(frozen=True)
class SavedSection:
    """A section's figures and tables, by their stems: their paths from the page, with no ending."""

    title: str
    stamps: Sequence[str]
    findings: Sequence[str]
    charts: Mapping[str, Chart]
    tables: Mapping[str, PrintedTable]
    dropped: Mapping[str, PrintedTable]


class Files:
    """Writes into `figures/` and `tables/`, in place of what the last report wrote there."""

    def __init__(self, folder: Path, workers: int) -> None:
        self._folder = folder
        self._workers = workers
        self._drawings: dict[str, Callable[[], tuple[bytes, bytes]]] = {}
        self._stems: set[str] = set()
        self._remove_earlier_files()

    def add(self, title: str, stamps: Sequence[str], section: Section) -> SavedSection:
        """Write a section's tables, and keep its charts for `draw_charts`."""
        charts = {self._new_stem("figures", title, name): c for name, c in section.charts.items()}
        self._drawings |= {stem: partial(_draw, chart, stamps) for stem, chart in charts.items()}
        tables = self._write_tables(title, section.tables)
        dropped = {} if section.dropped is None else {"dropped": section.dropped}
        return SavedSection(
            title, stamps, section.findings, charts, tables, self._write_tables(title, dropped)
        )

    def draw_charts(self) -> dict[str, str]:
        """Draw and save the charts that were added. Returns each one's PNG in base64, by stem."""
        pngs = {}
        drawn = call_all([*self._drawings.values()], self._workers)
        for stem, (png, pdf) in zip(self._drawings, drawn, strict=True):
            (self._folder / f"{stem}.png").write_bytes(png)
            (self._folder / f"{stem}.pdf").write_bytes(pdf)
            pngs[stem] = base64.b64encode(png).decode()
        return pngs

    def _write_tables(self, title: str, tables: Mapping[str, Table]) -> dict[str, PrintedTable]:
        printed = {}
        for name, table in tables.items():
            stem = self._new_stem("tables", title, name)
            printed[stem] = as_printed(table)
            table.write(self._folder / f"{stem}.ecsv", format="ascii.ecsv", overwrite=True)
            (self._folder / f"{stem}.tex").write_text(as_latex(printed[stem]), encoding="utf-8")
        return printed

    def _new_stem(self, subfolder: str, title: str, name: str) -> str:
        """A new path that is safe in a shell, a link, LaTeX and a file system that ignores case."""
        words = f"{_slug(title)}-{_slug(name)}"
        stem, copy = f"{subfolder}/{words}", 1
        while stem in self._stems:
            copy += 1
            stem = f"{subfolder}/{words}-{copy}"
        self._stems.add(stem)
        (self._folder / subfolder).mkdir(exist_ok=True)
        with (self._folder / subfolder / FILE_LIST).open("a") as file_list:
            print(Path(stem).name, file=file_list)
        return stem

    def _remove_earlier_files(self) -> None:
        """Remove the last report's files, and no others, so that none is published when stale."""
        for subfolder, endings in ("figures", ("png", "pdf")), ("tables", ("ecsv", "tex")):
            file_list = self._folder / subfolder / FILE_LIST
            if file_list.exists():
                for name in file_list.read_text().split():
                    for ending in endings:
                        file_list.with_name(f"{name}.{ending}").unlink(missing_ok=True)
                file_list.unlink()


def _draw(chart: Chart, stamps: Sequence[str]) -> tuple[bytes, bytes]:
    png, pdf = BytesIO(), BytesIO()
    with journal_style():
        figure = Figure(figsize=chart.inches, layout="constrained")
        chart.draw(figure)
        stamped = [ax for ax in figure.axes if ax.get_title(loc="right")]
        for ax in stamped or figure.axes[:1]:
            corner_label(ax, *stamps)
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
        # The layout is solved by now, and solving it again would cost as much as drawing.
        figure.set_layout_engine(None)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def _slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", letters)[:LONGEST_SLUG].strip("-") or "result"
