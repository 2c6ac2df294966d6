"""A fit against its halo's true progenitors."""

from dataclasses import dataclass

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.mdf.progenitors import Progenitors, percentiles

PERCENTS = (1, 5, 16, 50, 84, 95, 99)
LEVELS = (68, 90, 98)

PAPER_SHARES = {68: 0.61, 90: 0.77, 98: 0.83}
PAPER_RATIO = (0.5, 0.9, 1.5)
"""Deason et al.'s scores on 28 Auriga haloes. The ratio is 0.9 +0.6 -0.4."""


def score(posterior: Progenitors, halo: Arrays, late: float) -> Arrays:
    """As in the paper, a progenitor counts if it put any star inside the radius."""
    edges = posterior.bin_edges[:-1]
    sampled = (halo["progenitor_inside"] > 0) & (halo["progenitor_m_v"] < edges[0])
    early = sampled & ~(halo["progenitor_lookback"] < late)
    brighter = np.less.outer(halo["progenitor_m_v"], edges)
    return {
        "true_m_v": halo["progenitor_m_v"][sampled],
        "true_number": np.ones(np.count_nonzero(sampled), dtype=np.int64),
        "score_true": brighter[sampled].sum(axis=0),
        "score_true_early": brighter[early].sum(axis=0),
        "score_percentiles": percentiles(posterior.cumulative(), PERCENTS),
    }


@dataclass(frozen=True)
class Scores:
    """N(<M_V) of every halo of a suite. Arrays are (halo, bin)."""

    m_v: np.ndarray
    true: np.ndarray
    true_early: np.ndarray
    by_percent: dict[int, np.ndarray]

    @property
    def scored(self) -> np.ndarray:
        """Bins brighter than a halo's brightest progenitor would be right for nothing."""
        return self.true > 0

    def interval(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        return self.by_percent[50 - level // 2], self.by_percent[50 + level // 2]

    def shares_inside(self, level: int) -> np.ndarray:
        """Each halo's share of bins whose truth is inside the interval, its ends included."""
        low, high = self.interval(level)
        inside = (low <= self.true) & (self.true <= high) & self.scored
        return inside.sum(axis=1) / np.maximum(self.scored.sum(axis=1), 1)

    def ratios(self) -> np.ndarray:
        """The median estimate over the truth, and NaN in bins that are not scored."""
        return self.by_percent[50] / np.where(self.scored, self.true, np.nan)

    def ratio_percentiles(self) -> list[float]:
        """The 16th, 50th and 84th, over the scored bins of all haloes."""
        return np.nanpercentile(self.ratios(), (16, 50, 84)).tolist()
