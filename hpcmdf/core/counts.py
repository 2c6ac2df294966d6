"""Counts of galaxies against magnitude, and their intervals, as every analysis states them."""

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.errors import InputError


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


def interval_columns(draws: ArrayLike, prefix: str = "") -> dict[str, np.ndarray]:
    """Return the median and 68% interval over the first axis, as named columns of a table."""
    low, median, high = percentiles(draws)
    return {f"{prefix}p16": low, f"{prefix}median": median, f"{prefix}p84": high}


def interval_row(draws: ArrayLike, name: str) -> dict[str, float]:
    """Return one quantity's median and 68% interval, as entries for a row of a table."""
    low, median, high = map(float, percentiles(draws))
    return {f"{name}_median": median, f"{name}_p16": low, f"{name}_p84": high}


def with_interval(draws: ArrayLike, style: str = ",.0f") -> str:
    """Format the median with the 16th and 84th percentiles, if they differ, as in "3 (1 to 8)"."""
    low, median, high = percentiles(draws)
    if f"{low:{style}}" == f"{high:{style}}":
        return f"{median:{style}}"
    return f"{median:{style}} ({low:{style}} to {high:{style}})"
