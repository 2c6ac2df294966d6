"""The `sampler:` block of a fit."""

import math

from pydantic import Field

from hpcmdf.core.settings import Settings
from hpcmdf.inference.target import Effort

DRAWS = 4000
"""Posterior draws of a finished fit, shared between its replicas."""


class Sampler(Settings):
    """How hard to work. The defaults adapt to the data, and need no tuning."""

    replicas: int = Field(default=6, ge=2, le=1000)
    """Independent nested runs in each round."""
    live_points: int | None = Field(default=None, ge=8, le=100_000)
    """Live points of each run in the first round. By default 12 for `model: flexible`, 500 for
    `method: paper`, and otherwise 32."""
    steps: int | None = Field(default=None, ge=1, le=10_000_000)
    """Steps of each walk in the first round. By default it suits the model and the data.
    For `method: paper` it is the number of slices, by default 100."""
    max_rounds: int = Field(default=4, ge=1, le=8)
    """The cap on effort. A round whose replicas disagree is followed by one 3 times as costly."""
    queue: int = Field(default=1, ge=1, le=10_000)
    """Above 1, each run spreads this many walks at a time over the pool."""

    def effort(
        self, round_number: int, *, steps: int, effective_draws: float, live_points: int = 32
    ) -> Effort:
        """One replica's work in a round. The keywords are what the model needs in the first.

        `effective_draws` is for all the replicas together.
        """
        more, longer = 1.5**round_number, 2**round_number
        return Effort(
            live_points=round((self.live_points or live_points) * more),
            steps=(self.steps or steps) * longer,
            # A chain runs until it has mixed, so longer gaps between draws would only waste steps.
            steps_per_draw=math.ceil(min(self.steps or steps, steps) * longer / 2),
            queue=self.queue,
            draws=max(100, math.ceil(DRAWS / self.replicas)),
            effective_draws=max(50, round(more * effective_draws / self.replicas)),
        )
