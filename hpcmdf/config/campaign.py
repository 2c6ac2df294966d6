"""Turns a config into the plan that the engine computes.

An analysis's `sweep` is expanded into points, one for each combination of its values. Each point's
settings are validated, and its kind of analysis then plans its tasks.
"""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.config.config_file import Config, WrittenAnalysis
from hpcmdf.config.public_data import require_downloaded
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.setting_errors import Keys
from hpcmdf.core.settings import Settings
from hpcmdf.core.yamlfile import Document
from hpcmdf.engine.plan import Plan, PlannedResult
from hpcmdf.errors import InputError

MOST_RESULTS = 100_000
MOST_UNITS = 5_000_000
"""This limit bounds the dispatcher's memory, of which each unit takes about 2 kB."""


def _unsigned(step: Any) -> Any:
    return abs(step) if isinstance(step, int | float) else step


class Range(Settings):
    """Evenly spaced values of a swept setting."""

    start: Decimal = Field(alias="from")
    """The first value."""
    to: Decimal
    """The last value, if the steps reach it."""
    step: Annotated[Decimal, BeforeValidator(_unsigned), Field(gt=0)] = Decimal(1)
    """The size of a step. It goes towards `to`, whatever its sign."""

    def count(self) -> int:
        return int(abs(self.to - self.start) / self.step) + 1

    def values(self) -> list[int | float]:
        step = self.step if self.to >= self.start else -self.step
        number = int if self.start == int(self.start) and step == int(step) else float
        return [number(self.start + i * step) for i in range(self.count())]


@dataclass(frozen=True)
class Point:
    """One analysis at one choice of its swept values."""

    name: str
    kind: str
    settings: Settings
    at: Mapping[str, Any]
    """The swept values, by their dotted keys. It is empty if there is no sweep."""


def expand(
    document: Document, keys: Keys, analysis: WrittenAnalysis, room: int = MOST_RESULTS
) -> Iterator[Point]:
    """Validate an analysis at each combination of its swept values. With no sweep there is one.

    `keys` lead to the analysis in the document, and `room` is the most combinations allowed.
    """
    model = analysis_of(analysis.kind).settings
    axes = _axes(document, (*keys, "sweep"), analysis.sweep, room)
    for combination in itertools.product(*axes.values()):
        swept, changed = dict(zip(axes, combination, strict=True)), analysis.values
        # Blocks go first, so that a dotted key can reach into a swept block.
        for key in sorted(swept, key=lambda key: key.count(".")):
            try:
                changed = _with_value(changed, key.split("."), swept[key])
            except LookupError as error:
                raise document.error((*keys, "sweep", key), str(error)) from None
        yield Point(analysis.name, analysis.kind, document.validate(model, changed, at=keys), swept)


def _axes(document: Document, keys: Keys, sweep: Any, room: int) -> dict[str, list[Any]]:
    """Return the values of each swept key, with ranges written out."""
    if not isinstance(sweep, Mapping):
        raise document.error(keys, "must give a list for each key, as in {m_v: [-9, -8]}.")
    axes: dict[str, Any] = {}
    for key, choices in sweep.items():
        if key == "seed":
            advice = (
                "For other draws, run again with another seed; for other mocks, sweep `stars.mock`."
            )
            raise document.error((*keys, key), f"belongs at the top, and is not swept. {advice}")
        if not isinstance(choices, list | dict) or not choices:
            problem = "must be a list of values, or a range such as {from: 1, to: 20}."
            raise document.error((*keys, key), problem)
        if isinstance(choices, dict):
            choices = document.validate(Range, choices, at=(*keys, key))
        axes[key] = choices
    # Ranges are counted before they are written out, since one could be vast.
    size = math.prod(a.count() if isinstance(a, Range) else len(a) for a in axes.values())
    if size > room:
        raise document.error(
            keys,
            f"gives {Decimal(size):,.12g} results, and a config may hold {MOST_RESULTS:,} in all. "
            "Sweep fewer values, or split the config.",
        )
    axes = {key: axis.values() if isinstance(axis, Range) else axis for key, axis in axes.items()}
    for key, values in axes.items():
        if len({json.dumps(value, sort_keys=True, default=repr) for value in values}) < len(values):
            raise document.error((*keys, key), "has the same value twice. Remove one.")
    return axes


def _with_value(block: Any, keys: Sequence[str], value: Any) -> Any:
    """Return a copy of the block with the value at these keys. A number picks an item of a list."""
    if not keys:
        return value
    key, inner = keys[0], keys[1:]
    if isinstance(block, list | tuple) and key.isdecimal() and int(key) < len(block):
        index = int(key)
        return [*block[:index], _with_value(block[index], inner, value), *block[index + 1 :]]
    if block is None or isinstance(block, Mapping):
        block = block or {}
        return {**block, key: _with_value(block.get(key), inner, value)}
    # Dropping a value that the user wrote would change the analysis in silence.
    raise LookupError(f"cannot reach {key!r} inside {block!r}. Write that setting as a block.")


def points_of(config: Config) -> list[Point]:
    """Validate every analysis of a config, at every point of its sweep."""
    points: list[Point] = []
    for name, analysis in config.analyses.items():
        points += expand(config, ("analyses", name), analysis, MOST_RESULTS - len(points))
    return points


def planned_results(points: Sequence[Point]) -> list[PlannedResult]:
    """Plan the tasks of each point, and refuse work of more than `MOST_UNITS` units."""
    results, units = [], 0
    for point in points:
        spec = ResultSpec(point.name, point.kind, point.at, point.settings.model_dump(mode="json"))
        results.append(PlannedResult(spec, analysis_of(point.kind).plan(point.settings)))
        units += sum(task.units for task in results[-1].tasks)
        if units > MOST_UNITS:
            raise InputError(
                f"With {spec}, the work comes to over {MOST_UNITS:,} units, the limit for one "
                "run. Ask for fewer swept values, replicas, hosts or pointings, or split the work."
            )
    return results


def plan_of(config: Config, points: Sequence[Point]) -> Plan:
    """Return the plan of all a config's work, after checking that its public data are there."""
    require_downloaded(config)
    datasets = {entry.kind: analysis_of(entry.kind).datasets for entry in config.analyses.values()}
    return Plan(config.seed, planned_results(points), datasets, config.text)
