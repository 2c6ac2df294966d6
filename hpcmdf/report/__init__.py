"""One page that says what a campaign found, with its figures and tables beside it."""

from pathlib import Path

from hpcmdf.archive.atomic import write_atomically
from hpcmdf.errors import InputError
from hpcmdf.loading.archive import load
from hpcmdf.report.files import Files
from hpcmdf.report.joint import plot_together
from hpcmdf.report.page import render
from hpcmdf.report.tables import latex_table

__all__ = ["latex_table", "plot_together", "write_report"]


def write_report(
    run: str | Path, details: int | None = None, folder: str | Path | None = None, workers: int = 1
) -> Path:
    """Write a run's report, with its figures and tables.

    Parameters
    ----------
    run
        A run's folder, or an archive.
    details
        How many results get their own figures and tables. By default, up to 12. Every result gets
        its answer and its cautions.
    folder
        Where to write. By default, beside the archive.
    workers
        How many processes draw the figures.

    Returns
    -------
    Path
        The page, `report.html`.
    """
    if details is not None and details < 0:
        raise InputError(f"The number of results to show in detail cannot be {details}.")
    run = Path(run).expanduser()
    results = load(run)
    home = run if run.is_dir() else run.parent
    folder = home if folder is None else Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    title = home.resolve().name if run.is_dir() or run.stem == "archive" else run.stem
    page = folder / "report.html"
    html = render(title, results, Files(folder, workers), details)
    write_atomically(page, [html.encode()], sync=False)
    return page
