"""The kinds of analysis that a config can name.

Another package adds one with an entry point in the group `hpcmdf.kinds`, whose name is the kind
and whose value is an `Analysis`, such as `streams = my_package.streams:ANALYSIS`.
"""

from functools import cache
from importlib import metadata
from pkgutil import resolve_name

from hpcmdf.core.work import Analysis
from hpcmdf.errors import InputError, did_you_mean

KINDS = {
    "mdf": "hpcmdf.mdf.analysis:ANALYSIS",
    "satellites": "hpcmdf.satellites.realizations.analysis:ANALYSIS",
    "population": "hpcmdf.satellites.population.analysis:ANALYSIS",
    "recovery": "hpcmdf.recovery.analysis:ANALYSIS",
    "census-mocks": "hpcmdf.satellites.validation.analysis:ANALYSIS",
}
"""hpcmdf's own kinds. Each is imported only when it is used."""


@cache
def _outside_kinds() -> dict[str, str]:
    return {point.name: point.value for point in metadata.entry_points(group="hpcmdf.kinds")}


def installed_kinds() -> list[str]:
    """The names of hpcmdf's own kinds, and then of those that other packages add."""
    return list(KINDS | _outside_kinds())


def analysis_of(kind: str) -> Analysis:
    """Import the analysis of this kind. Another package cannot replace one of hpcmdf's own."""
    if kind in KINDS:
        return resolve_name(KINDS[kind])
    if kind not in _outside_kinds():
        advice = did_you_mean(kind, installed_kinds())
        raise InputError(f"No installed package has the kind of analysis {kind!r}. {advice}")
    try:
        return resolve_name(_outside_kinds()[kind])
    except Exception as error:  # Another package's import can raise anything.
        raise InputError(
            f"The kind {kind!r} cannot be imported from {_outside_kinds()[kind]}: {error!r}. "
            "Upgrade or reinstall that package."
        ) from error
