"""One galaxy's MDF: a Gaussian core, of which a share is spread into a metal-poor tail.

The tail goes as d exp(-d / length) at a distance d below the core. That gives the shoulder which
chemical evolution leaves before Type Ia supernovae set in.
"""

import math

import numpy as np

from hpcmdf.mdf.flexible import priors
from hpcmdf.mdf.flexible.kernel.options import Record, inner
from hpcmdf.mdf.flexible.kernel.prior import light_of
from hpcmdf.mdf.flexible.layout import GRID, GRID_BLUR, GRID_STEP, N_GRID, PER_GALAXY

_NARROWEST_CORE = 0.6 * GRID_STEP
_NEGLIGIBLE = 1e-10
_LOWEST_FEH = float(GRID[0])


@inner
def tabulate(
    m: Record, component: Record, parameters: tuple[float, float, float, float, float]
) -> None:
    """Make `component.mdf[component.newest]` the MDF of this galaxy, summing to its light.

    A component keeps its last two MDFs, so going back after a refused move costs nothing.
    """
    for _ in range(2):
        is_stored = True
        for i in range(PER_GALAXY):
            is_stored &= component.parameters[component.newest, i] == parameters[i]
        if is_stored:
            return
        component.newest = 1 - component.newest
    component.newest = row = 1 - component.newest
    for i in range(PER_GALAXY):
        component.parameters[row, i] = parameters[i]

    log_l, mean, ln_width, tail_variance, tail_share = parameters
    variance = math.exp(2 * ln_width)
    tail_variance = variance * _share(tail_variance, priors.TAIL_VARIANCE_LOGIT)
    tail_share = _share(tail_share, priors.TAIL_SHARE_LOGIT)
    # On the grid, the tail is two geometric series convolved. Solve a quadratic for the length at
    # which it adds `tail_variance` to the MDF's variance.
    quadratic, linear = tail_share * (6 - 4 * tail_share), 2 * tail_share * GRID_STEP
    length = (math.sqrt(linear**2 + 4 * quadratic * tail_variance) - linear) / (2 * quadratic)
    core = max(variance - tail_variance - GRID_BLUR**2, _NARROWEST_CORE**2) / GRID_STEP**2
    # The tail lowers the mean, so the core must lie above the mean by as much.
    peak = (mean + 2 * tail_share * length - _LOWEST_FEH) / GRID_STEP

    mdf = component.mdf[row]
    top = _fill_gaussian(mdf, peak, core, light_of(m, log_l))
    decay, once, twice = length / (length + GRID_STEP), 0.0, 0.0
    for point in range(top, -1, -1):
        once = decay * once + mdf[point]
        twice = decay * twice + once
        mdf[point] = (1 - tail_share) * mdf[point] + tail_share * (1 - decay) ** 2 * twice


@inner
def _share(deviate: float, logit: tuple[float, float]) -> float:
    """Turn a standard normal value into a share, given the mean and scatter of its logit."""
    return 1 / (1 + math.exp(-logit[0] - logit[1] * deviate))


@inner
def _fill_gaussian(out: np.ndarray, peak: float, variance: float, area: float) -> int:
    """Fill `out` with a Gaussian, and return the index of its last point that is not zero.

    `peak` and `variance` are in steps of the grid. Each value is its neighbour's times a ratio,
    which saves an exponential at each point.
    """
    for point in range(N_GRID):
        out[point] = 0.0
    nearest = int(min(max(peak + 0.5, 0.0), N_GRID - 1.0))
    distance, shrink = nearest - peak, math.exp(-1 / variance)
    height = area / math.sqrt(math.tau * variance)
    central = math.exp(-0.5 * distance**2 / variance)
    upward = math.exp(-(distance + 0.5) / variance)
    for direction in (-1, 1):
        point, value, ratio = nearest, central, upward if direction > 0 else shrink / upward
        while 0 <= point < N_GRID and value > _NEGLIGIBLE:
            out[point] = height * value
            point, value, ratio = point + direction, value * ratio, ratio * shrink
    return point - 1
