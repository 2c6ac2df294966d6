"""The kinds of analysis. A new kind is a folder with an `analysis.py`, and a line here."""

from importlib import import_module

from hpcmdf.core.work import Analysis
from hpcmdf.errors import InputError, did_you_mean

KINDS = {
    "mdf": "hpcmdf.mdf.analysis",
    "satellites": "hpcmdf.satellites.realizations.analysis",
    "recovery": "hpcmdf.recovery.analysis",
    "census-mocks": "hpcmdf.satellites.validation.analysis",
}


def analysis_of(kind: str) -> Analysis:
    if kind not in KINDS:
        raise InputError(f"There is no kind of analysis {kind!r}. {did_you_mean(kind, KINDS)}")
    return import_module(KINDS[kind]).ANALYSIS
