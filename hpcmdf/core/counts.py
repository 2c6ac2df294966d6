"""Counts of galaxies against magnitude, and their intervals, as every analysis states them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.errors import InputError

_GOLDEN_RATIO = (1 + 5**0.5) / 2
"""Its multiples, modulo 1, are spread evenly, so they can take the place of random numbers."""


def is_counted(m_v: ArrayLike, limits: ArrayLike) -> np.ndarray:
    """Return whether each galaxy counts towards N(<M_V) at each limit. One at a limit does.

    The result has the axes of `m_v`, and then those of `limits`.
    """
    return np.less_equal.outer(np.asarray(m_v), magnitude_limits(limits))


def magnitude_limits(limits: ArrayLike) -> np.ndarray:
    """Return the magnitudes at which a user asks for counts, as floats, refusing NaN."""
    limits = np.asarray(limits, dtype=float)
    if np.isnan(limits).any():
        raise InputError("M_V is NaN. Give an absolute magnitude, such as -10.")
    return limits


def percentiles(draws: ArrayLike, percents: ArrayLike = (16, 50, 84), axis: int = 0) -> np.ndarray:
    """Return percentiles without interpolating, so that whole counts stay whole."""
    return np.percentile(np.asarray(draws), np.asarray(percents), axis, method="inverted_cdf")


def column_name(percent: float) -> str:
    """Return the name of a percentile's column, such as "p01", "p025", "median" or "p84"."""
    return "median" if percent == 50 else f"p{percent:04.1f}".removesuffix(".0").replace(".", "")


def interval_columns(
    draws: ArrayLike, prefix: str = "", percents: Sequence[float] = (16, 50, 84)
) -> dict[str, np.ndarray]:
    """Return percentiles over the first axis, as named columns of a table."""
    names = (prefix + column_name(percent) for percent in percents)
    return dict(zip(names, percentiles(draws, percents), strict=True))


def interval_row(draws: ArrayLike, name: str) -> dict[str, float]:
    """Return one quantity's median and 68% interval, as entries for a row of a table."""
    columns = interval_columns(draws, f"{name}_", (50, 16, 84))
    return {column: float(value) for column, value in columns.items()}


def with_interval(draws: ArrayLike, style: str = ",.0f") -> str:
    """Format the median with the 16th and 84th percentiles, if they differ, as in "3 (1 to 8)".

    Three numbers are their own 16th, 50th and 84th percentiles, so those may stand for the draws.
    """
    low, median, high = (f"{value:{style}}" for value in percentiles(draws))
    return median if low == high else f"{median} ({low} to {high})"


def rounded_evenly(counts: np.ndarray) -> np.ndarray:
    """Round draws (rows) of fractional counts, some up and some down, so that their means hold."""
    offsets = (np.arange(len(counts)) * _GOLDEN_RATIO) % 1
    return (counts.T + offsets).T.astype(np.int64)
