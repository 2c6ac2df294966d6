"""The figures and tables that are saved beside the page, for use in a paper."""

import base64
import re
import unicodedata
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from astropy.table import Table
from matplotlib.figure import Figure

from hpcmdf.core.result import Chart
from hpcmdf.plotting import journal_style
from hpcmdf.report.latex import as_latex
from hpcmdf.report.tables import Cells, as_cells

LONGEST_SLUG = 100
LEDGER = ".report-files"


@dataclass(frozen=True)
class SavedChart:
    caption: str
    stem: str
    """Its files' path, relative to the page and without their ending."""
    png_base64: str
    inches: tuple[float, float]


@dataclass(frozen=True)
class SavedTable:
    cells: Cells
    stem: str


class Files:
    """Writes into `figures/` and `tables/`, in place of what the last report wrote there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stems: set[str] = set()
        self._remove_last_reports()

    def add_chart(self, title: str, name: str, chart: Chart) -> SavedChart:
        stem = self._claim("figures", title, name)
        png = BytesIO()
        with journal_style():
            figure = Figure(figsize=chart.inches, layout="constrained")
            chart.draw(figure)
            figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
            # The layout is solved by now, and solving it again would cost as much as drawing.
            figure.set_layout_engine(None)
            figure.savefig(self._folder / f"{stem}.pdf", metadata={"CreationDate": None})
        (self._folder / f"{stem}.png").write_bytes(png.getvalue())
        encoded = base64.b64encode(png.getvalue()).decode()
        return SavedChart(chart.caption, stem, encoded, chart.inches)

    def add_table(self, title: str, name: str, table: Table) -> SavedTable:
        stem = self._claim("tables", title, name)
        cells = as_cells(table)
        table.write(self._folder / f"{stem}.ecsv", format="ascii.ecsv", overwrite=True)
        (self._folder / f"{stem}.tex").write_text(as_latex(cells), encoding="utf-8")
        return SavedTable(cells, stem)

    def _claim(self, subfolder: str, title: str, name: str) -> str:
        """A new path that is safe in a shell, a link, LaTeX and a file system that ignores case."""
        words = f"{_slug(title)}-{_slug(name)}"
        stem, copy = f"{subfolder}/{words}", 1
        while stem in self._stems:
            copy += 1
            stem = f"{subfolder}/{words}-{copy}"
        self._stems.add(stem)
        (self._folder / subfolder).mkdir(exist_ok=True)
        with (self._folder / subfolder / LEDGER).open("a") as ledger:
            print(Path(stem).name, file=ledger)
        return stem

    def _remove_last_reports(self) -> None:
        """A stale figure could be published by mistake. The user's own files are left alone."""
        for subfolder, endings in ("figures", ("png", "pdf")), ("tables", ("ecsv", "tex")):
            ledger = self._folder / subfolder / LEDGER
            if ledger.exists():
                for name in ledger.read_text().split():
                    for ending in endings:
                        ledger.with_name(f"{name}.{ending}").unlink(missing_ok=True)
                ledger.unlink()


def _slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", letters)[:LONGEST_SLUG].strip("-") or "result"
