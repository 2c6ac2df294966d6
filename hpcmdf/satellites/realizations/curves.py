"""Interpolates a census's stored counts, to give each realization's N(<M_V) at any magnitude.

A run stores the count only at each observed satellite's own M_V. There may be millions of
realizations, so they are read a slice at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.counts import percentiles
from hpcmdf.core.result import Stored

ROWS_AT_ONCE = 1 << 13
VALUES_AT_ONCE = 50_000_000


@dataclass(frozen=True)
class Curves:
    """N(<M_V) in each realization.

    Between a curve's points, log N is linear in M_V. Past the last point, N is constant.
    """

    counts: Stored
    """A row for each realization. A 0 between the first and last columns is a gap to skip."""
    m_v: Stored
    """The columns' magnitudes, with one row for all realizations or one for each."""
    sure_m_v: np.ndarray
    """The sorted magnitudes of the satellites that surely exist.

    No curve falls below their cumulative number. At magnitudes brighter than the first column, that
    number is the count.
    """

    def __len__(self) -> int:
        return self.counts.shape[0]

    def at(self, magnitudes: ArrayLike, dtype: type = float) -> np.ndarray:
        """Return the counts, with a row for each magnitude and a column for each realization."""
        values: np.ndarray = np.empty((np.size(magnitudes), len(self)), dtype)
        for rows, counts in self.slices(magnitudes):
            values[:, rows] = counts
        return values

    def slices(self, magnitudes: ArrayLike) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each slice of the realizations, with its counts by (magnitude, realization)."""
        # Magnitudes are compared as they are stored, so a limit at a satellite's M_V counts it.
        magnitudes = np.round(np.atleast_1d(magnitudes), 6).astype(np.float32)
        least = np.searchsorted(self.sure_m_v, magnitudes, "right")[:, np.newaxis]
        together = max(1, ROWS_AT_ONCE * 8 // max(8, len(magnitudes)))
        for start in range(0, len(self), together):
            rows = slice(start, min(start + together, len(self)))
            m_v = self.m_v[rows if self.m_v.shape[0] > 1 else slice(0, 1)]
            yield rows, np.maximum(_interpolate(self.counts[rows], m_v, magnitudes), least)

    def percentiles(self, magnitudes: np.ndarray, percents: Sequence[float]) -> np.ndarray:
        """Return percentiles (columns) over all the realizations, at each magnitude."""
        # Sorting is several times quicker than np.percentile, so find where each falls once sorted.
        ranks = percentiles(np.arange(len(self), dtype=np.uint32), percents)
        together, parts = max(1, VALUES_AT_ONCE // len(self)), []
        for start in range(0, len(magnitudes), together):
            counts = self.at(magnitudes[start : start + together], np.float32)
            counts.sort(axis=1)
            parts.append(counts[:, ranks].astype(float))
        return np.vstack(parts)

    def thinned(self, most: int) -> Curves:
        """Return at most this many evenly spaced realizations, held in memory."""
        step = -(-len(self) // most)
        chunk = step * max(1, ROWS_AT_ONCE // step)

        def thin(stored: Stored) -> np.ndarray:
            starts = range(0, stored.shape[0], chunk)
            return np.concatenate([stored[i : i + chunk][::step].copy() for i in starts])

        return Curves(thin(self.counts), thin(self.m_v), self.sure_m_v)


def _interpolate(counts: np.ndarray, m_v: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """Return each row's count (columns) at each magnitude, which is 0 before the first point."""
    width = counts.shape[1]
    magnitudes = magnitudes[:, np.newaxis]
    # By (magnitude, row), how many of the row's points are at least that bright.
    reached = np.array([np.einsum("ij->i", m_v <= each, dtype=int) for each in magnitudes])
    row_starts = np.arange(len(counts)) * width

    def nearest_point(column: np.ndarray, step: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        """Step from this column towards `end`, past any satellite that was not extrapolated."""
        places = row_starts + column
        count = counts.take(places)
        flat_places, flat_count = places.reshape(-1), count.reshape(-1)
        gaps = np.flatnonzero(flat_count == 0)
        while len(gaps := gaps[flat_places[gaps] % width != end]):
            flat_places[gaps] += step
            flat_count[gaps] = found = counts.take(flat_places[gaps])
            gaps = gaps[found == 0]
        return m_v.take(places if len(m_v) > 1 else places - row_starts), count.astype(float)

    m_before, before = nearest_point(np.maximum(reached - 1, 0), -1, 0)
    m_next, following = nearest_point(np.minimum(reached, width - 1), 1, width - 1)
    ratio = np.divide(following, before, out=np.ones_like(before), where=before > 0)
    way = np.divide(
        magnitudes - m_before, m_next - m_before, out=np.zeros_like(before), where=m_next > m_before
    )
    return before * ratio**way * (reached > 0)


@dataclass(frozen=True)
class BrokenPowerLaw:
    """log10 N(<M_V) = slope M_V + intercept, with one pair on each side of the break."""

    break_m_v: float
    bright: tuple[float, float]
    faint: tuple[float, float]

    @classmethod
    def fit(cls, curves: Curves, brightest: float, faintest: float) -> BrokenPowerLaw:
        """Fit the median count by least squares, with the two lines meeting at the break."""
        m_v = np.linspace(brightest, faintest, 45)
        log_n = np.log10(np.maximum(np.median(curves.at(m_v), axis=1), 1))

        def lines(at: float) -> tuple[float, float, np.ndarray]:
            design = np.c_[np.ones_like(m_v), np.minimum(m_v - at, 0), np.maximum(m_v - at, 0)]
            solution = np.linalg.lstsq(design, log_n)[0]
            return np.sum((design @ solution - log_n) ** 2), at, solution

        fits = map(lines, np.linspace(m_v[4], m_v[-5], 73).tolist())
        _, at, (height, *slopes) = min(fits, key=lambda fit: fit[0])
        bright, faint = ((float(slope), float(height - slope * at)) for slope in slopes)
        return cls(at, bright, faint)

    def __call__(self, m_v: np.ndarray) -> np.ndarray:
        sides = [np.polyval(line, m_v) for line in (self.bright, self.faint)]
        return 10 ** np.where(m_v < self.break_m_v, *sides)

    def __str__(self) -> str:
        bright, faint = ("{:.3f} M_V + {:.2f}".format(*line) for line in (self.bright, self.faint))
        return f"log10 N = {bright} brighter than M_V = {self.break_m_v:.1f}, and {faint} beyond"
