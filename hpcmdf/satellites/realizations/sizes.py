"""The sizes that a census assumes for its satellites, which some surveys' responses depend on.

`Sizes` is the setting. If the user gives none, `fit_sizes` finds it from the observed satellites.
"""

from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from hpcmdf.core.settings import Settings, in_units
from hpcmdf.errors import InputError
from hpcmdf.satellites.surveys.responses import DELVE_SIZES, PIVOT_MAGNITUDE
from hpcmdf.satellites.surveys.survey import Coverage, own_chance

FEWEST_TO_FIT = 5
_EVEN_DEVIATIONS = np.array([NormalDist().inv_cdf((i + 0.5) / 32) for i in range(32)])
"""Evenly spaced quantiles of a standard normal distribution."""
_LOG_SIZES = np.linspace(-0.5, 5, 111)
"""The log10(size / pc) over which the fit normalises each satellite's likelihood."""


class Sizes(Settings):
    """The half-light radii of the population that is counted: log-normal about a line in M_V."""

    median: Annotated[float, in_units("pc")] = Field(gt=0)
    """The median half-light radius at M_V = -6."""
    slope: float
    """The change in log10(size) for each magnitude fainter."""
    scatter: float = Field(ge=0)
    """The standard deviation of log10(size) about the line."""

    @classmethod
    def of(cls, numbers: Iterable[float]) -> Self:
        median, slope, scatter = numbers
        return cls(median=median, slope=slope, scatter=scatter)

    def at(self, m_v: np.ndarray, deviations: np.ndarray | float = 0.0) -> np.ndarray:
        """Return the size in pc that lies this many standard deviations above the line."""
        offset = self.slope * (m_v - PIVOT_MAGNITUDE) + self.scatter * deviations
        return self.median * 10**offset

    def even_sample(self, m_v: np.ndarray) -> np.ndarray:
        """Return equally likely sizes for each magnitude, along a new last axis."""
        return self.at(m_v[..., np.newaxis], _EVEN_DEVIATIONS)

    def shares(self, m_v: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Return the share of satellites in each bin of size (columns), at each magnitude."""
        from scipy.special import ndtr

        deviations = np.log10(edges[1:-1] / self.at(m_v[:, np.newaxis])) / max(self.scatter, 1e-6)
        return np.diff(ndtr(deviations), prepend=0, append=1)


TYPICAL_SIZES = Sizes.of(DELVE_SIZES)
"""A forecast assumes these if no past survey depends on size, so that none were fitted."""


def fit_sizes(
    m_v: np.ndarray,
    distance: np.ndarray,
    size: np.ndarray,
    found_by: np.ndarray,
    coverages: Sequence[Coverage],
) -> Sizes:
    """Fit the population's sizes to the satellites that were found, allowing for selection.

    Surveys miss diffuse satellites, so those found are more compact than the population. The
    likelihood is that of each size, given the satellite's magnitude and distance and that it was
    found. So it does not depend on the luminosity function or the radial profile.

    `found_by` says which surveys (columns) found each satellite. Any with none is ignored.
    """
    from scipy.optimize import minimize

    usable = (size > 0) & found_by.any(axis=1)
    if len(np.unique(m_v[usable])) < FEWEST_TO_FIT:
        raise InputError(
            "A response depends on size, but under five satellites have one. Give `satellites` a"
            " table with a size column, or set the median, slope and scatter of `sizes`."
        )
    m_v, distance, size, found_by = (each[usable] for each in (m_v, distance, size, found_by))
    at_any_size = m_v[:, np.newaxis], distance[:, np.newaxis], 10**_LOG_SIZES
    chance = own_chance(coverages, found_by, *at_any_size, least=1e-3)
    design, log_size = np.c_[np.ones(len(m_v)), m_v - PIVOT_MAGNITUDE], np.log10(size)

    def minus_log_likelihood(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        mean, scatter = design @ parameters[:2], parameters[2]
        # In standard deviations from the line: each real size, and those that it might have had.
        actual = (log_size - mean) / scatter
        possible = (_LOG_SIZES - mean[:, np.newaxis]) / scatter
        weight = chance * np.exp(-(possible**2) / 2)
        total = weight.sum(axis=1) + 1e-300
        first, second = ((weight * possible**power).sum(axis=1) / total for power in (1, 2))
        gradient = np.append((first - actual) @ design, np.sum(second - actual**2) - 2) / scatter
        # The last term allows for the line's two parameters, as dividing by n - 2 does.
        return np.sum(actual**2 / 2 + np.log(total)) - 2 * np.log(scatter), gradient

    start = [*np.linalg.lstsq(design, log_size)[0], 0.25]
    # Of log10(median), the slope and the scatter. They keep a small sample's fit plausible.
    bounds = [(0, 4), (-0.4, 0.2), (0.05, 0.5)]
    intercept, slope, scatter = minimize(minus_log_likelihood, start, jac=True, bounds=bounds).x
    return Sizes(median=10**intercept, slope=slope, scatter=scatter)
