"""What a fit is likely to cost. benchmarks/check_accuracy.py tests the CPU seconds."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from hpcmdf.mdf.effort import at_sample_size, effort_of
from hpcmdf.mdf.relation import log_luminosity
from hpcmdf.mdf.settings import FitOptions, MockStars

# A default replica's mean cost, further rounds included, at each of `effort.SAMPLE_SIZES`.
_DOMINATED = (0.07, 0.2, 0.36, 0.6, 1.5, 4.0)
"""Where one galaxy gives nearly all the stars."""
_CROWDED = (0.09, 0.27, 0.7, 1.6, 18.0, 180.0)
"""Where many share them, as in mocks from the prior. The walk then mixes more slowly."""
_TYPICAL_CONTRAST = 0.57
_NESTED_SHARE = 0.3
_JOINING, _TRYING_SHAPES = 0.1, 0.5

DISK_BYTES = 1e6

_DEFAULTS = FitOptions()


@dataclass(frozen=True)
class FitCost:
    options: FitOptions
    m_v: float
    crowding: float = 0.7
    """From 0, for one dominant galaxy, to 1. The default is typical of real samples."""
    mock: bool = False

    @classmethod
    def of_mock(cls, options: FitOptions, m_v: float, recipe: MockStars) -> Self:
        if recipe.galaxies is None:
            return cls(options, m_v, 1.0, mock=True)
        each = np.array([10 ** (-0.4 * group.m_v) for group in recipe.galaxies])
        numbers = np.array([group.number for group in recipe.galaxies])
        in_the_others = 1 - each[numbers > 0].max() / (each @ numbers)
        return cls(options, m_v, min(1.0, 2 * float(in_the_others)), mock=True)

    def replica(self, n_stars: float, round_number: int = 0) -> float:
        effort = effort_of(self.options, n_stars, round_number)
        if self.options.method == "paper":
            return effort.live_points * effort.steps * 7e-4 * math.log(10 + n_stars)
        usual = effort_of(_DEFAULTS, n_stars)
        nested = effort.live_points * effort.steps / (usual.live_points * usual.steps)
        chain = effort.effective_draws / usual.effective_draws
        dominated, crowded = (at_sample_size(n_stars, costs) for costs in (_DOMINATED, _CROWDED))
        seconds = dominated * (crowded / dominated) ** self.crowding
        seconds *= (self._contrast() / _TYPICAL_CONTRAST) ** 1.3
        return seconds * (_NESTED_SHARE * nested + (1 - _NESTED_SHARE) * chain)

    def _contrast(self) -> float:
        """Galaxies' scatter over their MDFs' width. As it grows, the stars tell more apart."""
        relation = self.options.relation
        scatter = math.hypot(relation.scatter, self.options.intercept_err)
        return min(max(scatter / relation.width_at(log_luminosity(self.m_v)), 0.3), 1.5)

    def whole(self, n_stars: float) -> float:
        replicas = self.options.sampler.replicas * self.replica(n_stars)
        return replicas + _JOINING + (0 if self.mock else _TRYING_SHAPES)
