"""How hard each round works, and what that costs."""

import math
from dataclasses import dataclass

from hpcmdf.mdf.settings import FitOptions

DRAWS = 4000
"""Posterior draws of a finished fit, shared between its replicas."""
EFFECTIVE_DRAWS = 1500
"""What they must be worth, for an error of 0.013 on any probability."""


@dataclass(frozen=True)
class Effort:
    """The work of one replica."""

    live_points: int
    steps: int
    queue: int
    draws: int
    effective_draws: int


def effort_of(options: FitOptions, n_stars: float, round_number: int = 0) -> Effort:
    sampler = options.sampler
    if options.method == "paper":
        live_points, steps = sampler.live_points or 500, sampler.steps or 100
    else:
        live_points = sampler.live_points or 32
        steps = sampler.steps or round(400 * max(1, n_stars / 1000) ** 0.3)
    return Effort(
        live_points=round(live_points * 1.5**round_number),
        steps=steps * 2**round_number,
        queue=sampler.queue,
        draws=max(100, math.ceil(DRAWS / sampler.replicas)),
        effective_draws=max(50, round(EFFECTIVE_DRAWS / sampler.replicas * 1.5**round_number)),
    )


def replica_seconds(options: FitOptions, n_stars: float, round_number: int = 0) -> float:
    effort = effort_of(options, n_stars, round_number)
    iterations = effort.live_points * (3 + 2.2 * math.log(1 + n_stars / 10))
    if options.method == "paper":
        return iterations * effort.steps * 5e-4
    return (
        iterations * (1e-4 + effort.steps * 5e-7)
        + effort.effective_draws * 2e-4 * (1 + n_stars / 500) ** 0.6
    )


def fit_seconds(options: FitOptions, n_stars: float) -> float:
    """Likely CPU time of a whole fit."""
    return 0.1 + options.sampler.replicas * replica_seconds(options, n_stars)
