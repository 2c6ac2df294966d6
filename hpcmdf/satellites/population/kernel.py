"""The compiled likelihood of a population fit and a Metropolis walk over it, called by `target`.

The satellites that are found are a Poisson process. With the total integrated out, ln L is the sum
of the log density at each satellite, less `gamma_shape` times the log of the share that is found.
A state is a point in the unit cube: the quantiles of the priors on the five `model.Parameters`.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcmdf.core.jit import inner, kernel
from hpcmdf.satellites.surveys.responses import PIVOT_MAGNITUDE

_LN_10 = math.log(10)
_TINY = 1e-280
"""Keeps a logarithm finite where the prior puts the sizes far outside the counted range."""


class Tables(NamedTuple):
    """All that the likelihood reads. `inputs` computes these arrays, once for a fit."""

    quantiles: np.ndarray
    """(parameter, step): each parameter's value at evenly spaced quantiles of its prior."""
    cores: np.ndarray
    """The core radii, in kpc, at which `selection` and `log_radial` are tabulated."""
    magnitude_edges: np.ndarray
    """The brightest M_V, and then the edges of the equal bins in which satellites may be missed."""
    log_size_edges: np.ndarray
    selection: np.ndarray
    """(core, M_V, size): the share of such satellites that the surveys find."""
    log_radial: np.ndarray
    """(core): the sum over the satellites of ln(density at each one's place)."""
    measured: np.ndarray
    """A row for each satellite, with six columns.

    They are its weight, its mean M_V, its mean log10(size) or NaN, the variances of those two, and
    their covariance.
    """
    unsized: np.ndarray
    """(satellite, size): the chance of detection by size, for each whose size is NaN, in order."""
    constants: np.ndarray
    """Two numbers: the shape of the total's gamma distribution, and the constant part of ln L."""


@inner(allocates=False, fast_math=True, forceinline=True)
def _mean_over_sizes(
    edges: np.ndarray, mean: float, scatter: float, low: np.ndarray, high: np.ndarray, part: float
) -> float:
    """Average a chance of detection over a normal distribution of log sizes.

    `low` and `high` hold the chance in each bin of size at two neighbouring cores. The core that is
    wanted lies `part` of the way between them.
    """
    step = (edges[1] - edges[0]) / scatter
    centre = (mean - edges[0]) / (edges[1] - edges[0]) - 0.5
    first = min(max(int(centre - 6 / step), 0), len(low) - 1)
    last = min(max(int(centre + 6 / step) + 1, first), len(low) - 1)
    # On an even grid, each value of a Gaussian follows from the last by two multiplications.
    ratio, decay = math.exp(step**2 * (centre - first - 0.5)), math.exp(-(step**2))
    weight, total, weighted = 1.0, 0.0, 0.0
    for size in range(first, last + 1):
        total += weight
        weighted += weight * (low[size] + part * (high[size] - low[size]))
        weight *= ratio
        ratio *= decay
    return weighted / total


@inner(allocates=False)
def _share_in_range(edges: np.ndarray, mean: float, scatter: float) -> float:
    """Return the share of a normal distribution that is in the counted range of log sizes."""
    half, off_centre = (edges[-1] - edges[0]) / 2, abs(mean - (edges[-1] + edges[0]) / 2)
    scale = scatter * math.sqrt(2)
    return (math.erfc((off_centre - half) / scale) - math.erfc((off_centre + half) / scale)) / 2


@inner(allocates=False)
def _log_likelihood(tables: Tables, state: np.ndarray, out: np.ndarray) -> float:
    """Return ln L at a state.

    It also fills `out` with the five parameters, and then the share of the whole population that
    is in each bin of M_V and is not found.
    """
    steps = tables.quantiles.shape[1] - 1
    for i in range(5):
        step = min(int(state[i] * steps), steps - 1)
        below, above = tables.quantiles[i, step], tables.quantiles[i, step + 1]
        out[i] = below + (state[i] * steps - step) * (above - below)
    rate, core, size_slope, scatter = _LN_10 * out[0], out[1], out[3], out[4]
    intercept = out[2] - size_slope * PIVOT_MAGNITUDE

    index = 0  # The last tabulated core below this one.
    while index < len(tables.cores) - 2 and tables.cores[index + 1] < core:
        index += 1
    part = (core - tables.cores[index]) / (tables.cores[index + 1] - tables.cores[index])
    low, high = tables.selection[index], tables.selection[index + 1]

    # dN/dM_V goes as exp(rate M_V). Every satellite between the first two edges is found.
    edges, sizes = tables.magnitude_edges, tables.log_size_edges
    whole = math.exp(rate * edges[-1]) - math.exp(rate * edges[0])
    found = (math.exp(rate * edges[1]) - math.exp(rate * edges[0])) / whole
    growth = math.expm1(rate * (edges[2] - edges[1]))
    share = math.exp(rate * edges[1]) * growth / whole
    for row in range(len(low)):
        mean = intercept + size_slope * (edges[row + 1] + edges[row + 2]) / 2
        chance = _mean_over_sizes(sizes, mean, scatter, low[row], high[row], part)
        found += share * chance
        out[5 + row] = share * (1 - chance)
        share += share * growth

    gamma_shape, constant, log_radial = tables.constants[0], tables.constants[1], tables.log_radial
    total = constant - gamma_shape * math.log(found + _TINY)
    total += log_radial[index] + part * (log_radial[index + 1] - log_radial[index])
    log_norm, next_unsized = math.log(rate / whole), 0
    for row in range(len(tables.measured)):
        weight, m_v, log_size, m_v_var, size_var, covariance = tables.measured[row]
        # The power law times the normal in size is convolved with the errors in closed form.
        term = log_norm + rate * m_v + rate**2 * m_v_var / 2
        mean = intercept + size_slope * (m_v + rate * m_v_var)
        if math.isnan(log_size):
            chances = tables.unsized[next_unsized]
            term += math.log(_mean_over_sizes(sizes, mean, scatter, chances, chances, 0.0) + _TINY)
            next_unsized += 1
        else:
            variance = scatter**2 + size_var + size_slope * (size_slope * m_v_var - 2 * covariance)
            term -= (log_size + rate * covariance - mean) ** 2 / (2 * variance)
            # The range applies to measured sizes. If it applied to true ones, ln L would
            # have no upper bound.
            in_range = _share_in_range(sizes, mean, math.sqrt(variance)) + _TINY
            term -= math.log(in_range * math.sqrt(2 * math.pi * variance))
        total += weight * term
    return total


@kernel(allocates=False)
def walk(
    tables: Tables,
    start: np.ndarray,
    jumps: np.ndarray,
    drops: np.ndarray,
    floor: float,
    path: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """Try each jump in turn, write the state after each to `path`, and return the last ln L.

    A jump is taken if ln L stays above `floor`, and falls by less than that step's value in
    `drops`. Exponential drops sample the posterior, and infinite ones the prior above the floor.
    With no jumps, `scratch` is left as `_log_likelihood` fills it for `start`.
    """
    state, current = start, _log_likelihood(tables, start, scratch)
    for step in range(len(jumps)):
        trial, inside = path[step], True
        for i in range(5):
            trial[i] = state[i] + jumps[step, i]
            inside &= 0 <= trial[i] <= 1
        proposed = _log_likelihood(tables, trial, scratch) if inside else -math.inf
        if proposed > floor and current - proposed < drops[step]:
            current = proposed
        else:
            for i in range(5):
                trial[i] = state[i]
        state = trial
    return current
