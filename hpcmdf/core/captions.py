"""The marks and captions that go with results wherever they are shown."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from astropy.table import Table

    from hpcmdf.core.result import Result


def stamps(*results: Result) -> list[str]:
    return sorted({mark for result in results for mark in result.stamps()})


def stamp_text(*results: Result) -> str:
    """Such as "[mock] ", to start a sentence or a caption."""
    marks = stamps(*results)
    return f"[{', '.join(marks)}] " if marks else ""


def captioned(table: Table, caption: str, floats: str = ".2f", **formats: str) -> Table:
    """The table, with its floats shown in one format, but for the columns that `formats` names."""
    table.meta["caption"] = caption
    for name in table.colnames:
        if table[name].dtype.kind == "f":
            table[name].format = formats.get(name, floats)
    return table
