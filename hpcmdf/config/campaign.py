"""Turns settings into the cases that the engine computes: one for each point of each sweep."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.settings import Settings
from hpcmdf.engine.plan import Plan, PlannedResult
from hpcmdf.errors import InputError

if TYPE_CHECKING:
    from hpcmdf.config.config_file import Config

MOST_RESULTS = 100_000
MOST_UNITS = 5_000_000
"""The dispatcher keeps 2 kB for each."""


def _size(step: Any) -> Any:
    return abs(step) if isinstance(step, int | float) else step


class Range(Settings):
    """Evenly spaced values of a swept setting."""

    start: Decimal = Field(alias="from")
    """The first value."""
    to: Decimal
    """The last value, if the steps reach it."""
    step: Annotated[Decimal, BeforeValidator(_size), Field(gt=0)] = Decimal(1)
    """The size of a step. It goes towards `to`, whatever its sign."""

    def count(self) -> int:
        return int(abs(self.to - self.start) / self.step) + 1

    def values(self) -> list[int | float]:
        step = self.step if self.to >= self.start else -self.step
        number = int if self.start == int(self.start) and step == int(step) else float
        return [number(self.start + place * step) for place in range(self.count())]


@dataclass(frozen=True)
class Point:
    """One analysis at one choice of its swept values."""

    name: str
    kind: str
    settings: Settings
    at: Mapping[str, Any]


def points_of(config: Config) -> list[Point]:
    points: list[Point] = []
    for name, entry in config.analyses.items():
        model = analysis_of(entry.kind).settings
        for at in _sweep(config, name, room=MOST_RESULTS - len(points)):
            values = entry.values
            # Blocks go first, so that a dotted key can reach into a swept block.
            for key in sorted(at, key=lambda key: key.count(".")):
                try:
                    values = _with(values, key.split("."), at[key])
                except LookupError as error:
                    raise config.error(("analyses", name, "sweep", key), str(error)) from None
            settings = config.validate(model, values, at=("analyses", name))
            points.append(Point(name, entry.kind, settings, at))
    return points


def cases_of(points: Sequence[Point]) -> list[PlannedResult]:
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
    datasets = {entry.kind: analysis_of(entry.kind).datasets for entry in config.analyses.values()}
    text = config.path.read_text(encoding="utf-8-sig", errors="replace")
    return Plan(config.seed, cases_of(points), datasets, text)


def _sweep(config: Config, name: str, room: int) -> Iterator[dict[str, Any]]:
    place = ("analyses", name, "sweep")
    axes = {
        key: config.validate(Range, axis, at=(*place, key)) if isinstance(axis, Mapping) else axis
        for key, axis in config.analyses[name].sweep.items()
    }
    size = math.prod(
        axis.count() if isinstance(axis, Range) else len(axis) for axis in axes.values()
    )
    if size > room:
        raise config.error(
            place,
            f"gives {Decimal(size):,.12g} results, and a config may hold {MOST_RESULTS:,} in all. "
            "Sweep fewer values, or split the config.",
        )
    choices = [axis.values() if isinstance(axis, Range) else axis for axis in axes.values()]
    for key, values in zip(axes, choices, strict=True):
        if len({json.dumps(value, sort_keys=True) for value in values}) < len(values):
            raise config.error((*place, key), "has the same value twice. Remove one.")
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*choices))


def _with(block: Any, keys: Sequence[str], value: Any) -> Any:
    """A copy of the block, with the value at these keys. A number picks an item of a list."""
    if not keys:
        return value
    key, inner = keys[0], keys[1:]
    if isinstance(block, list) and key.isdecimal() and int(key) < len(block):
        return [
            _with(item, inner, value) if i == int(key) else item for i, item in enumerate(block)
        ]
    if block is None or isinstance(block, Mapping):
        return {**(block or {}), key: _with((block or {}).get(key), inner, value)}
    # Dropping a value that the user wrote would change the analysis in silence.
    raise LookupError(f"cannot reach {key!r} inside {block!r}. Write that setting as a block.")
