"""Captions for tables, and the stamps, such as "mock", that go wherever a result is shown."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from astropy.table import Table

    from hpcmdf.core.result import Result


def stamps(*results: Result) -> list[str]:
    """Every stamp that any of these results carries."""
    return sorted({mark for result in results for mark in result.stamps()})


def stamp_text(*results: Result) -> str:
    """Return the stamps as a prefix for a sentence, such as "[mock] ", or "" if there are none."""
    marks = stamps(*results)
    return f"[{', '.join(marks)}] " if marks else ""


def captioned(table: Table, caption: str, floats: str = ".2f", **formats: str) -> Table:
    """Give a table its caption and its floats' format. `formats` overrides `floats` by column."""
    table.meta["caption"] = caption
    for name in table.colnames:
        if table[name].dtype.kind == "f":
            table[name].format = formats.get(name, floats)
    return table
