"""Sorting the fits of a sweep by the settings that were swept."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hpcmdf.mdf.result import FitResult

SweptFit = tuple[Mapping[str, Any], FitResult]
"""A fit, and its swept values by dotted name."""

MOST_FIGURES = 12
"""Groups beyond this many have no figure, and are only in the tables."""


def is_among(name: str, settings: Collection[str]) -> bool:
    """Return whether a dotted name is one of these settings, or lies within one."""
    return any(name == setting or name.startswith(f"{setting}.") for setting in settings)


def label(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} = {value if isinstance(value, str) else json.dumps(value, default=str)}"
        for name, value in values.items()
    )


def grouped(cases: Sequence[SweptFit], across: Collection[str]) -> dict[str, list[SweptFit]]:
    """Group the cases that differ only in the settings `across`, labelled by what they share."""
    groups: dict[str, list[SweptFit]] = {}
    for values, fit in cases:
        shared = {name: value for name, value in values.items() if not is_among(name, across)}
        groups.setdefault(label(shared), []).append((values, fit))
    return groups
