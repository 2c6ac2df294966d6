"""Captions for tables, and the stamps, such as "mock", that go wherever a result is shown."""

from typing import TYPE_CHECKING, Any

from hpcmdf.hints import Axes, Table
from hpcmdf.plotting import corner_label

if TYPE_CHECKING:
    from hpcmdf.core.result import Result


def stamps(*results: Result) -> list[str]:
    """Return every stamp that any of these results carries."""
    return sorted({stamp for result in results for stamp in result.stamps()})


def stamp_text(*results: Result) -> str:
    """Return the stamps as a prefix for a sentence, such as "[mock] ", or "" if there are none."""
    words = stamps(*results)
    return f"[{', '.join(words)}] " if words else ""


def captioned(content: Any, caption: str, floats: str = ".2f", **formats: str) -> Table:
    """Give a table its caption and its floats' format. `formats` overrides `floats` by column.

    `content` is a dictionary of columns or a list of rows as dictionaries.
    """
    import astropy.table

    table = astropy.table.Table(content)
    table.meta["caption"] = caption
    for name in table.colnames:
        if table[name].dtype.kind == "f":
            table[name].format = formats.get(name, floats)
    return table


def finish_figure(ax: Axes, *results: Result, legend: Any = "best") -> Axes:
    """Add the legend, at the place that `legend` names, and the results' stamps."""
    ax.legend(loc=legend)
    corner_label(ax, *stamps(*results))
    return ax
