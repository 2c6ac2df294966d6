"""Sets of progenitor galaxies, and the counts and light that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.counts import is_counted, magnitude_limits, rounded_evenly
from hpcmdf.mdf.relation import log_luminosity

BRIGHT_PROGENITORS = 5
"""How many of the brightest galaxies a result describes one by one."""


@dataclass(frozen=True)
class Progenitors:
    """Equally weighted draws, each of a few single galaxies and of a count in every bin."""

    bin_edges: np.ndarray
    """M_V, from faint to bright, 1 mag apart."""
    counts: np.ndarray
    """(draw, bin)."""
    single_m_v: np.ndarray
    """(draw, galaxy): the galaxies that have a magnitude of their own, and are in no count."""
    spread: bool = False
    """Whether a bin's galaxies are spread evenly through it. Otherwise they sit at its centre."""

    @property
    def centres(self) -> np.ndarray:
        return (self.bin_edges[:-1] + self.bin_edges[1:]) / 2

    def n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """N(<M_V) of each draw, with one more axis if `m_v` is a list."""
        limits = np.minimum(magnitude_limits(m_v), self.bin_edges[0])
        if self.spread:
            shares = np.clip(-np.subtract.outer(self.bin_edges[1:], limits), 0, 1)
        else:
            shares = is_counted(self.centres, limits).astype(float)
        binned = rounded_evenly(np.tensordot(self.counts, shares, 1))
        return binned + is_counted(self.single_m_v, limits).sum(axis=1)

    def cumulative(self) -> np.ndarray:
        """(draw, bin): galaxies brighter than each bin's faint edge."""
        return self.n_brighter_than(self.bin_edges[:-1])

    def differential(self) -> np.ndarray:
        """(draw, bin): galaxies in each bin, the single ones among them."""
        return -np.diff(self.cumulative(), append=0)

    def luminosity(self, fainter_than: float = -np.inf) -> np.ndarray:
        """Each draw's summed light in Lsun."""

        def light(m_v: np.ndarray) -> np.ndarray:
            return np.where(m_v > fainter_than, 10 ** log_luminosity(m_v), 0)

        return self.counts @ light(self.centres) + light(self.single_m_v).sum(axis=1)

    def brightest_m_v(self, rank: int = 1) -> np.ndarray:
        """M_V of each draw's brightest galaxy, or of its `rank`-th. It is inf if there is none."""
        if self.spread:  # The single galaxies are then the brightest.
            return np.sort(self.single_m_v, axis=1)[:, rank - 1].astype(float)
        reached = np.cumsum(self.counts[:, ::-1], axis=1)
        centres = np.append(self.centres[::-1], np.inf)
        binned = [centres[np.sum(reached <= before, axis=1)] for before in range(rank)]
        return np.sort(np.column_stack([*binned, self.single_m_v]), axis=1)[:, rank - 1]


def stored_progenitors(arrays: Mapping[str, Any], prefix: str = "") -> Progenitors:
    """The posterior in a fit's arrays, under either model, or with "prior_" the prior."""
    spread = "galaxy_m_v" in arrays
    names = "bin_edges", f"{prefix}counts", f"{prefix}{'galaxy' if spread else 'main'}_m_v"
    edges, counts, single = (np.asarray(arrays[name][()]) for name in names)
    return Progenitors(edges, counts, single.reshape(len(counts), -1), spread)
