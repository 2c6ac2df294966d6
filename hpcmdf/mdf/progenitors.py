"""Sets of progenitor galaxies, and the counts and light that follow from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.counts import is_counted
from hpcmdf.mdf.relation import log_luminosity


@dataclass(frozen=True)
class Progenitors:
    """Equally weighted draws, each of a count in every bin and one galaxy outside the bins."""

    bin_edges: np.ndarray
    """M_V, from faint to bright. A bin's galaxies sit at its centre."""
    counts: np.ndarray
    main_m_v: np.ndarray

    @property
    def centres(self) -> np.ndarray:
        return (self.bin_edges[:-1] + self.bin_edges[1:]) / 2

    def n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """N(<M_V) of each draw, with one more axis if `m_v` is a list."""
        binned = self.counts.astype(np.int64) @ is_counted(self.centres, m_v)
        return binned + is_counted(self.main_m_v, m_v)

    def cumulative(self) -> np.ndarray:
        """(draw, bin): galaxies brighter than each bin's faint edge."""
        return self.n_brighter_than(self.bin_edges[:-1])

    def differential(self) -> np.ndarray:
        """(draw, bin): galaxies in each bin, the main progenitor among them."""
        return -np.diff(self.cumulative(), append=0)

    def luminosity(self, fainter_than: float = -np.inf) -> np.ndarray:
        """Each draw's summed light in Lsun."""

        def light(m_v: np.ndarray) -> np.ndarray:
            return np.where(m_v > fainter_than, 10 ** log_luminosity(m_v), 0)

        return self.counts @ light(self.centres) + light(self.main_m_v)

    def brightest_m_v(self) -> np.ndarray:
        """The galaxy outside the bins need not be the brightest of its draw."""
        binned = np.where(self.counts > 0, self.centres, np.inf).min(axis=1)
        return np.minimum(binned, self.main_m_v)
