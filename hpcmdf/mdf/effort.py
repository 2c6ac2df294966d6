"""How hard each round works, and what that costs."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hpcmdf.mdf.settings import FitOptions

DRAWS = 4000
"""Posterior draws of a finished fit, shared between its replicas."""

# Each of these is interpolated in the log of the number of stars.
_STARS = (10, 600, 5e3, 2e4, 1e6, 1e8)
_STEPS = (600, 800, 1400, 1600, 3000, 6000)
_EFFECTIVE_DRAWS = (2000, 2000, 1000, 1000, 1000, 1000)
_SECONDS = (0.1, 0.22, 1.1, 1.9, 20.0, 200.0)
"""A replica's mean cost over mocks from the prior, further rounds included."""

_DEFAULTS = FitOptions()


@dataclass(frozen=True)
class Effort:
    """The work of one replica."""

    live_points: int
    steps: int
    steps_per_draw: int
    queue: int
    draws: int
    effective_draws: int


@lru_cache  # The dispatcher asks for every fit.
def _at(n_stars: float, values: tuple[float, ...]) -> float:
    return float(np.exp(np.interp(np.log(n_stars), np.log(_STARS), np.log(values))))


def effort_of(options: FitOptions, n_stars: float, round_number: int = 0) -> Effort:
    sampler, usual_steps = options.sampler, round(_at(n_stars, _STEPS))
    if options.method == "paper":
        live_points, steps = sampler.live_points or 500, sampler.steps or 100
    else:
        live_points, steps = sampler.live_points or 32, sampler.steps or usual_steps
    more = 1.5**round_number
    return Effort(
        live_points=round(live_points * more),
        steps=steps * 2**round_number,
        # A chain runs until it has mixed, so longer gaps between its draws would only waste steps.
        steps_per_draw=math.ceil(min(steps, usual_steps) * 2**round_number / 2),
        queue=sampler.queue,
        draws=max(100, math.ceil(DRAWS / sampler.replicas)),
        effective_draws=max(50, round(more * _at(n_stars, _EFFECTIVE_DRAWS) / sampler.replicas)),
    )


def replica_seconds(options: FitOptions, n_stars: float, round_number: int = 0) -> float:
    effort, usual = effort_of(options, n_stars, round_number), effort_of(_DEFAULTS, n_stars)
    if options.method == "paper":
        return effort.live_points * effort.steps * 7e-4 * math.log(10 + n_stars)
    nested = effort.live_points * effort.steps / (usual.live_points * usual.steps)
    chain = effort.effective_draws / usual.effective_draws
    shape = 1 if options.shape == "gaussian" else 1.5
    return shape * _at(n_stars, _SECONDS) * (nested + chain) / 2


def fit_seconds(options: FitOptions, n_stars: float) -> float:
    """Likely CPU time of a whole fit."""
    return 0.1 + options.sampler.replicas * replica_seconds(options, n_stars)
