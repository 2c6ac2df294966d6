"""A made-up kind of result, so that the report is tested apart from the science."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.table import Table

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.archive.writing import Contents, ResultData, write_archive
from hpcmdf.core.kinds import KINDS
from hpcmdf.core.result import Chart, Result, Section
from hpcmdf.plotting import literal


class Tally(Result):
    kind = "tally"

    @property
    def count(self):
        return int(self.data["count"][0])

    def answer(self):
        return f"There are {self.count} in {self.settings['label']}."

    def cautions(self):
        return [] if self.converged else [f"Not converged after {self.count} tries."]

    def row(self):
        return {"count": self.count, "converged": self.converged}

    def table(self):
        label = self.settings["label"]
        return Table({"label": [label], "count": [self.count]}, meta={"caption": label})

    def plot(self, ax=None):
        ax.plot([0, self.count])
        ax.set_title(literal(self.settings["label"]))

    def section(self):
        chart = Chart(self.settings["label"], lambda figure: self.plot(figure.subplots()), (2, 1.5))
        dropped = Table({"reason": ["too shy"], "rows": [7]})
        return Section([], {"line": chart}, {"counts": self.table()}, dropped)

    def citations(self):
        return ["The paper on tallies"]


def tally(name, count=3, at=None, converged=True, label="the sky", unfinished=""):
    def pieces(value):
        array = np.array([value])
        return [SimpleNamespace(shape=array.shape, dtype=array.dtype, read=lambda: array)]

    heading = ResultSpec(name, "tally", at or {}, {"label": label})
    return ResultData(heading, {"count": pieces(count), "converged": pieces(converged)}, unfinished)


@pytest.fixture
def archive_of(tmp_path, monkeypatch):
    """Writes an archive of tallies, each given as the keywords of `tally`."""
    module = SimpleNamespace(ANALYSIS=SimpleNamespace(result=Tally), __spec__=None)
    monkeypatch.setitem(sys.modules, "tally_analysis", module)
    monkeypatch.setitem(KINDS, "tally", "tally_analysis:ANALYSIS")

    def write(*tallies, config_text="seed: 5"):
        provenance = {"config_text": config_text, "versions": {}, "inputs": {}, "history": []}
        entries = [tally(**keywords) for keywords in tallies]
        path = tmp_path / "run" / "archive.h5"
        path.parent.mkdir(exist_ok=True)
        write_archive(path, Contents(5, entries, {"tally": {}}, provenance))
        return path

    return write


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, which must load nothing else and log no error."""
    page, noise = browser.new_page(), []
    page.on("console", lambda message: noise.append(message.text))

    def open_page(path):
        page.on(
            "request", lambda request: request.url == path.as_uri() or noise.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert noise == []
