"""The functions that users call."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from hpcmdf.analyses import analysis_of
from hpcmdf.campaign import Point
from hpcmdf.engine.memory import compute_case
from hpcmdf.errors import InputError
from hpcmdf.result import Result
from hpcmdf.settings import validate

if TYPE_CHECKING:
    from pathlib import Path

    from hpcmdf.results import Results


def compute(kind: str, settings: Mapping[str, Any], *, seed: int = 0, workers: int = 1) -> Any:
    """Run one analysis of any kind in memory, from the settings that its config would hold."""
    for name, value, least in [("seed", seed, 0), ("workers", workers, 1)]:
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    analysis = analysis_of(kind)
    case = Point(kind, kind, validate(analysis.settings, settings), {}).case()
    data = compute_case(case, int(seed), int(workers))
    return analysis.result(case.heading.settings, data, int(seed))


def fit_mdf(
    feh: Any,
    *,
    feh_err: Any = None,
    weights: Any = None,
    seed: int = 0,
    workers: int = 1,
    **settings: Any,
) -> Result:
    """Count the galaxies whose stars make up a metallicity distribution."""
    stars = dict(feh) if isinstance(feh, Mapping) else {"feh": feh}
    columns = {"feh_err": feh_err, "weights": weights}
    stars |= {name: column for name, column in columns.items() if column is not None}
    return compute("mdf", {"stars": stars, **settings}, seed=seed, workers=workers)


def count_satellites(
    hosts: Any = None, *, seed: int = 0, workers: int = 1, **settings: Any
) -> Result:
    """Count the Milky Way's satellites, from the few that surveys have found."""
    if hosts is not None:
        settings["hosts"] = hosts
    return compute("satellites", settings, seed=seed, workers=workers)


def load(path: str | Path) -> Results:
    """The results in a run's folder, or in an archive, by the names of their analyses.

    `load("run")["fornax"]` is a result, or for an analysis with a sweep, a `Sweep` of them.
    """
    from hpcmdf.results import load

    return load(path)
