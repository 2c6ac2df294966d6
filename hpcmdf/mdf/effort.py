"""How hard each round of a fit works."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hpcmdf.mdf.settings import FitOptions

DRAWS = 4000
"""Posterior draws of a finished fit, shared between its replicas."""

SAMPLE_SIZES = (10, 600, 5e3, 2e4, 1e6, 1e8)
_STEPS = (600, 800, 1400, 1600, 3000, 6000)
_EFFECTIVE_DRAWS = (2000, 2000, 1000, 1000, 1000, 1000)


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
def at_sample_size(n_stars: float, values: tuple[float, ...]) -> float:
    """Interpolates, in logarithms, values that are given at `SAMPLE_SIZES`."""
    return float(np.exp(np.interp(np.log(n_stars), np.log(SAMPLE_SIZES), np.log(values))))


def effort_of(options: FitOptions, n_stars: float, round_number: int = 0) -> Effort:
    sampler, usual_steps = options.sampler, round(at_sample_size(n_stars, _STEPS))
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
        effective_draws=max(
            50, round(more * at_sample_size(n_stars, _EFFECTIVE_DRAWS) / sampler.replicas)
        ),
    )
