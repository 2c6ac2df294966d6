"""Joins the sections on coverage, evidence and forecasts. Each is empty if it does not apply."""

from collections.abc import Sequence

from hpcmdf.core.names import by_dotted_key
from hpcmdf.core.result import Section
from hpcmdf.mdf.views.sweeps.coverage import coverage_section
from hpcmdf.mdf.views.sweeps.evidence import evidence_section
from hpcmdf.mdf.views.sweeps.forecast import forecast_section
from hpcmdf.mdf.views.sweeps.grouping import SweptFit


def compare(cases: Sequence[SweptFit]) -> Section:
    cases = [(by_dotted_key(values), fit) for values, fit in cases]
    mocks = [case for case in cases if case[1].has_truth]
    toys = [case for case in mocks if _is_toy(case)]
    from_prior = [case for case in mocks if not _is_toy(case)]
    parts = [coverage_section(from_prior), evidence_section(cases), forecast_section(toys)]
    return Section(
        [finding for part in parts for finding in part.findings],
        {name: chart for part in parts for name, chart in part.charts.items()},
        {name: table for part in parts for name, table in part.tables.items()},
    )


def _is_toy(case: SweptFit) -> bool:
    """Return whether a mock is a "toy": its galaxies were listed, and not drawn from the prior."""
    return bool(case[1].settings["stars"].get("galaxies"))
