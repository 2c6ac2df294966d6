"""Turns a config into the plan that the engine computes: one result for each point of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hpcmdf.config.config_file import Config
from hpcmdf.config.public_data import require_downloaded
from hpcmdf.config.sweeps import MOST_RESULTS, expand
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.settings import Settings
from hpcmdf.engine.plan import Plan, PlannedResult, ResultSpec
from hpcmdf.errors import InputError

MOST_UNITS = 5_000_000
"""This limit bounds the dispatcher's memory, of which each unit takes about 2 kB."""


@dataclass(frozen=True)
class Point:
    """One analysis at one choice of its swept values."""

    name: str
    kind: str
    settings: Settings
    at: Mapping[str, Any]
    """The swept values, by their dotted keys. It is empty if there is no sweep."""


def points_of(config: Config) -> list[Point]:
    """Validate every analysis of a config, at every point of its sweep."""
    points: list[Point] = []
    for name, entry in config.analyses.items():
        model, room = analysis_of(entry.kind).settings, MOST_RESULTS - len(points)
        expanded = expand(config, ("analyses", name), model, entry.values, entry.sweep, room)
        points += [Point(name, entry.kind, settings, at) for at, settings in expanded]
    return points


def cases_of(points: Sequence[Point]) -> list[PlannedResult]:
    """Plan the tasks of each point, and refuse work of more than `MOST_UNITS` units."""
    cases, units = [], 0
    for point in points:
        spec = ResultSpec(point.name, point.kind, point.at, point.settings.model_dump(mode="json"))
        cases.append(PlannedResult(spec, analysis_of(point.kind).plan(point.settings)))
        units += sum(task.units for task in cases[-1].tasks)
        if units > MOST_UNITS:
            raise InputError(
                f"With {spec}, the work comes to over {MOST_UNITS:,} units, the limit for one "
                "run. Ask for fewer swept values, replicas, hosts or pointings, or split the work."
            )
    return cases


def plan_of(config: Config, points: Sequence[Point]) -> Plan:
    """All the work of a config."""
    require_downloaded(config)
    datasets = {entry.kind: analysis_of(entry.kind).datasets for entry in config.analyses.values()}
    return Plan(config.seed, cases_of(points), datasets, config.text)
