"""Score estimated counts against true ones, as every test on mocks or simulations does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

PERCENTS = (1, 5, 16, 50, 84, 95, 99)
"""The median, and the ends of the 68, 90 and 98% intervals."""


@dataclass(frozen=True)
class Scores:
    """The true and the estimated N(<M_V) of several mocks, at the same few magnitudes."""

    true: np.ndarray
    """The true counts, in the shape (mock, magnitude)."""
    by_percent: Mapping[int, np.ndarray]
    """For each percent, such as 16, 50 and 84, that percentile of the estimates, in that shape."""

    @classmethod
    def of_percentiles(
        cls, true: np.ndarray, percentiles: np.ndarray, percents: Sequence[int] = PERCENTS
    ) -> Self:
        """Build the scores from an array of shape (mock, percent, magnitude)."""
        return cls(true, dict(zip(percents, percentiles.swapaxes(0, 1), strict=True)))

    def interval(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the two ends of the central interval that holds `level` percent."""
        return self.by_percent[50 - level // 2], self.by_percent[50 + level // 2]

    def inside(self, level: int) -> np.ndarray:
        """Return whether each true count is in its interval, the ends included."""
        low, high = self.interval(level)
        return (low <= self.true) & (self.true <= high)

    def coverage(self, level: int) -> np.ndarray:
        """Return, for each magnitude, the share of mocks whose interval holds the truth."""
        return self.inside(level).mean(axis=0)

    def shares_inside(self, level: int) -> np.ndarray:
        """Return, for each mock, the share of magnitudes whose interval holds the truth.

        Magnitudes with a true count of zero are left out, because any fit gets those right.
        """
        scored = self.true > 0
        return (self.inside(level) & scored).sum(axis=1) / np.maximum(scored.sum(axis=1), 1)

    def ratios(self) -> np.ndarray:
        """Return each median estimate over its truth, or NaN where the truth is zero."""
        return self.by_percent[50] / np.where(self.true > 0, self.true, np.nan)

    def bias(self) -> np.ndarray:
        """Return, for each magnitude, the median over the mocks of estimate / truth - 1."""
        return np.nanmedian(self.ratios(), axis=0) - 1


def rank_of_truth(draws: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the share of posterior draws, along the first axis, that are below the truth.

    Ties are broken at random. For an exact fit the rank is then uniform from 0 to 1, even though
    counts are whole numbers.
    """
    return (draws < truth).mean(axis=0) + rng.random(truth.shape) * (draws == truth).mean(axis=0)


def is_covered(rank: np.ndarray, level: float) -> np.ndarray:
    """Return whether each rank is in the central interval that holds `level` percent."""
    return np.abs(rank - 0.5) <= level / 200


def coverage_error(level: float, mocks: int) -> float:
    """Return the standard error of an exact fit's coverage, as measured on this many mocks."""
    return float(np.sqrt(level * (100 - level) / mocks) / 100)
