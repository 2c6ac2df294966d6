"""The results, as `hpcmdf run` prints them at its end."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hpcmdf.archive.spec import swept_text
from hpcmdf.core.captions import captioned
from hpcmdf.loading.archive import load
from hpcmdf.loading.sweep import Sweep

MOST_ROWS = 30
"""At most this many analyses are printed, and this many rows of a sweep's table."""
MOST_IN_FULL = 4
"""A sweep of up to this many results prints each in full, and a larger one prints a table."""
MOST_COMPARED = 1000
"""A sweep of more results than this gets only a one-line description."""
MOST_CAUTIONS = 5
WIDTH = 100


def summary_lines(archive: Path) -> Iterator[str]:
    results = load(archive)
    for name in list(results)[:MOST_ROWS]:
        result = results[name]
        yield f"\n{name}\n{result!r}"
        if isinstance(result, Sweep) and len(result) <= MOST_COMPARED:
            yield from _sweep_lines(result)
    if len(results) > MOST_ROWS:
        yield f"\nand {len(results) - MOST_ROWS} more analyses, which `hpcmdf report` shows"


def _sweep_lines(sweep: Sweep) -> Iterator[str]:
    yield from type(sweep[0]).compare(sweep.cases).findings
    if len(sweep) <= MOST_IN_FULL:
        for at, result in sweep.cases:
            yield f"\n{swept_text(at)}\n{result!r}"
        return
    table = captioned(Sweep(sweep.cases[:MOST_ROWS]).table(), caption="", floats=".4g")
    yield from table.pformat(max_lines=-1, max_width=WIDTH)
    cautions = Counter(text for result in sweep for text in result.cautions())
    for text, count in cautions.most_common(MOST_CAUTIONS):
        yield f"Caution, for {count} of {len(sweep)}: {text}"
    yield "`hpcmdf report` shows every row, column and caution."
