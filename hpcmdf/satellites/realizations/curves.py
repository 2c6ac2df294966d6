"""Each realization's N(<M_V), read from its counts at the satellites' magnitudes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.result import Stored

ROWS_AT_ONCE = 1 << 14
VALUES_AT_ONCE = 50_000_000


@dataclass(frozen=True)
class Curves:
    """Between its points log N is linear in M_V. Past the last point N is level."""

    counts: Stored
    """A row for each realization. Between the first and last columns, 0 marks no point."""
    m_v: Stored
    """The columns' magnitudes: one row for all realizations, or one for each."""
    classical: np.ndarray
    """The rising magnitudes of the satellites that are brighter than the first column."""

    def __len__(self) -> int:
        return self.counts.shape[0]

    def at(self, magnitudes: ArrayLike, dtype: type = float) -> np.ndarray:
        """A row for each magnitude, and a column for each realization."""
        # Magnitudes are compared as they are stored, so that a satellite's own includes it.
        magnitudes = np.round(np.atleast_1d(magnitudes), 6).astype(np.float32)
        values: np.ndarray = np.empty((len(magnitudes), len(self)), dtype)
        for start in range(0, len(self), ROWS_AT_ONCE):
            rows = slice(start, min(start + ROWS_AT_ONCE, len(self)))
            counts = self.counts[rows]
            m_v = self.m_v[rows if self.m_v.shape[0] > 1 else slice(0, 1)]
            for row, magnitude in zip(values, magnitudes, strict=True):
                if magnitude < m_v[0, 0]:
                    row[rows] = np.searchsorted(self.classical, magnitude, "right")
                else:
                    row[rows] = _interpolate(counts, m_v, magnitude)
        return values

    def columns(self, magnitudes: np.ndarray) -> Iterator[np.ndarray]:
        """The counts at each magnitude in turn, in bounded memory."""
        together = max(1, VALUES_AT_ONCE // len(self))
        for start in range(0, len(magnitudes), together):
            yield from map(np.copy, self.at(magnitudes[start : start + together], np.float32))

    def percentiles(self, magnitudes: np.ndarray, percents: Sequence[float]) -> np.ndarray:
        """A row for each magnitude, over every realization."""
        # NumPy sorts several times faster than its `percentile` selects.
        below, share = np.divmod(np.array(percents) / 100 * (len(self) - 1), 1)
        around = np.minimum(np.add.outer([0, 1], below.astype(int)), len(self) - 1)
        low, high = np.stack([np.sort(column)[around] for column in self.columns(magnitudes)], 1)
        return low + share * (high - low)

    def thinned(self, most: int) -> Curves:
        """Evenly spaced realizations, in memory: enough for a figure."""
        step = -(-len(self) // most)
        chunk = step * max(1, ROWS_AT_ONCE // step)

        def thin(stored: Stored) -> np.ndarray:
            starts = range(0, stored.shape[0], chunk)
            return np.concatenate([stored[i : i + chunk][::step].copy() for i in starts])

        return Curves(thin(self.counts), thin(self.m_v), self.classical)


def _interpolate(counts: np.ndarray, m_v: np.ndarray, magnitude: np.float32) -> np.ndarray:
    width = counts.shape[1]
    if magnitude >= m_v[0, -1]:
        return counts[:, -1]
    after = np.count_nonzero(m_v <= magnitude, axis=1)
    starts = np.arange(len(counts)) * width

    def nearest_point(column: np.ndarray, step: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        places = starts + column
        count = counts.take(places)
        gaps = np.flatnonzero(count == 0)
        while len(gaps := gaps[places[gaps] != starts[gaps] + end]):
            places[gaps] += step
            count[gaps] = found = counts.take(places[gaps])
            gaps = gaps[found == 0]
        return m_v.take(places if len(m_v) > 1 else places - starts), count.astype(float)

    m_before, before = nearest_point(after - 1, -1, 0)
    m_next, following = nearest_point(after, 1, width - 1)
    ratio = np.divide(following, before, out=np.ones_like(before), where=before > 0)
    return before * ratio ** ((magnitude - m_before) / (m_next - m_before))


@dataclass(frozen=True)
class BrokenPowerLaw:
    """log10 N(<M_V) = slope M_V + intercept, with one pair on each side of the break."""

    break_m_v: float
    bright: tuple[float, float]
    faint: tuple[float, float]

    @classmethod
    def fit(cls, curves: Curves, brightest: float, faintest: float) -> BrokenPowerLaw:
        """Least squares on the median, with the two lines meeting at the break."""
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
        bright, faint = (
            f"{slope:.3f} M_V + {at_0:.2f}" for slope, at_0 in (self.bright, self.faint)
        )
        return f"log10 N = {bright} brighter than M_V = {self.break_m_v:.1f}, and {faint} beyond"
