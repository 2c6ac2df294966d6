"""What the samplers need of a model and its data."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hpcmdf.core.work import Arrays

MONITORED = "monitored"
"""The name of the (draw, quantity) array by which chains' mixing and agreement are judged."""
NESTED_SHARE = 0.3
"""The nested run's share of a replica's time, roughly."""


class Target(Protocol):
    """A model with its data, and a Markov chain of its own over the model's states.

    A state is an array of any fixed shape. A target is pickled into checkpoints and messages, so
    it should pickle to little.
    """

    def live_points(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Independent draws from the prior, and the ln L of each."""

    def proposal_scale(self, states: np.ndarray, heights: np.ndarray) -> Any:
        """Return the `scale` by which `walk_above` sizes its steps, in any form.

        `states` are the live points, and `heights` says how far each one's ln L is above the floor.
        """

    def walk_above(
        self, rng: np.random.Generator, start: np.ndarray, steps: int, floor: float, scale: Any
    ) -> tuple[np.ndarray, float]:
        """Walk on the prior where ln L is above `floor`. Returns the last state and its ln L."""

    def walk_posterior(
        self, rng: np.random.Generator, start: np.ndarray, steps: int, draws: int
    ) -> tuple[np.ndarray, Arrays]:
        """Walk on the posterior, taking a draw after every `steps` steps.

        Returns the last state, and the arrays to keep, each with a row for each draw. One of
        them is named `MONITORED`.
        """


@dataclass(frozen=True)
class Effort:
    """The work of one replica."""

    live_points: int
    steps: int
    """The number of steps in each walk that replaces a live point."""
    steps_per_draw: int
    """The number of steps between two draws of the posterior chain."""
    queue: int
    """Walks that the nested run spreads over the pool at a time."""
    draws: int
    """Posterior draws to keep."""
    effective_draws: int
    """The chain runs until it is worth this many independent draws."""

    def relative_to(self, other: Effort) -> float:
        """About how many times as long this takes as `other`."""
        nested = self.live_points * self.steps / (other.live_points * other.steps)
        chain = self.effective_draws / other.effective_draws
        return NESTED_SHARE * nested + (1 - NESTED_SHARE) * chain
