"""The prior's density.

Throughout the kernel, `m` is the record of the model's constants (`layout.MODEL`) and `x` is a
state. `log_l` is log10 of a luminosity, and not a log likelihood. A galaxy's "light" is its
luminosity divided by the host's.

A state lists only the brightest galaxies of each group. The fainter ones are "unlisted".
"""

import math
from typing import Any

import numpy as np

from hpcmdf.mdf.flexible import priors
from hpcmdf.mdf.flexible.kernel.options import Record, also_python, inner
from hpcmdf.mdf.flexible.layout import (
    GROUP_WEIGHTS,
    INTERCEPT,
    LN_HEIGHT,
    LN_WIDTH,
    LOG_L,
    MEAN,
    PER_GALAXY,
    RELATION_SLOPE,
    SLOPE,
    TAIL_SHARE,
    TAIL_VARIANCE,
)

LN_10 = math.log(10)
_LOWEST_LN_A, _HIGHEST_LN_A = (math.log(end) for end in priors.AMPLITUDES)


@inner
def galaxy_at(m: Record, group: int, number: int) -> int:
    """Return the index in a state of the first of a listed galaxy's five numbers."""
    return m.galaxies + PER_GALAXY * (group * m.per_group + number)


@inner
def light_of(m: Record, log_l: float) -> float:
    return math.exp(LN_10 * (log_l - m.host_log_l))


@also_python
def relation_slope(m: Record, x: np.ndarray) -> Any:
    return m.relation_slope + m.relation_slope_err * x[RELATION_SLOPE]


@also_python
def typical_mean(m: Record, x: np.ndarray, log_l: Any) -> Any:
    """Return the mean [Fe/H] that the luminosity-metallicity relation gives at this log L."""
    return m.intercept + m.intercept_err * x[INTERCEPT] + relation_slope(m, x) * (log_l - 6)


@also_python
def typical_ln_width(m: Record, log_l: Any) -> Any:
    faint, bright = priors.WIDTH_LOG_L
    place = np.minimum(np.maximum((log_l - faint) / (bright - faint), 0.0), 1.0)
    return m.ln_width_faint + place * (m.ln_width_bright - m.ln_width_faint)


@also_python
def ln_height(x: np.ndarray, group: int, unlabelled: int) -> Any:
    """Return ln of the height of one group's luminosity function.

    The height is the number of galaxies that the power law would put above the host's luminosity.
    `unlabelled` is true for the group of stars that have no label.
    """
    weight = x[GROUP_WEIGHTS + group]
    if unlabelled:
        return x[LN_HEIGHT] + priors.UNLABELLED_WEIGHT[0] + priors.UNLABELLED_WEIGHT[1] * weight
    # The cubic term widens the prior's tails, so that a rare group can differ greatly.
    return x[LN_HEIGHT] + priors.GROUP_WEIGHT_SCATTER * weight * (1 + weight * weight / 2)


@also_python
def amplitude_density(ln_amplitude: Any, halo_chance: float) -> Any:
    """Return the prior density of ln A, where A is the amplitude that `priors` defines.

    With chance `halo_chance` the host is a stellar halo, and A is log-normal. Otherwise it is a
    galaxy, which seldom has another bright progenitor, and A is usually small.
    """
    (median, scatter), reach = priors.HALO_AMPLITUDE, priors.GALAXY_AMPLITUDE_SCATTER
    of_halo = np.exp(-0.5 * ((ln_amplitude - math.log(median)) / scatter) ** 2) / scatter
    of_galaxy = 2 * np.exp(-0.5 * ((ln_amplitude - _LOWEST_LN_A) / reach) ** 2) / reach
    return (halo_chance * of_halo + (1 - halo_chance) * of_galaxy) / math.sqrt(math.tau)


@inner
def update_group_prior(m: Record, x: np.ndarray, groups: np.ndarray, index: int) -> None:
    """Store one group's ln prior, light and range of log L in `groups[index]`.

    Its galaxies are a Poisson process. So the density is the product of the rates at the listed
    galaxies, times the chance that no other galaxy is brighter than the faintest of them.
    """
    group, slope = groups[index], x[SLOPE]
    own_ln_height = ln_height(x, index, group.unlabelled)
    total = m.per_group * (own_ln_height + math.log(slope))
    light, brightest, faintest = 0.0, -np.inf, np.inf
    for number in range(m.per_group):
        at = galaxy_at(m, index, number)
        log_l = x[at + LOG_L]
        light += light_of(m, log_l)
        brightest, faintest = max(brightest, log_l), min(faintest, log_l)
        offset = (x[at + MEAN] - typical_mean(m, x, log_l)) / m.scatter
        width = (x[at + LN_WIDTH] - typical_ln_width(m, log_l)) / priors.WIDTH_SCATTER
        squares = offset**2 + width**2 + x[at + TAIL_VARIANCE] ** 2 + x[at + TAIL_SHARE] ** 2
        total -= 0.5 * squares + slope * LN_10 * (log_l - m.host_log_l)
    group.height = math.exp(own_ln_height)
    expected = math.exp(own_ln_height - slope * LN_10 * (faintest - m.host_log_l))
    group.unlisted_light = expected * light_of(m, faintest) * slope / (1 - slope)
    group.light = light + group.unlisted_light
    group.brightest_log_l, group.faintest_log_l = brightest, faintest
    group.log_prior = total - expected


@inner
def log_prior(m: Record, x: np.ndarray, groups: np.ndarray) -> float:
    """Return ln prior, up to a constant. Call `update_group_prior` for changed groups first."""
    slope = x[SLOPE]
    total, light, height, brightest = 0.0, 0.0, 0.0, -np.inf
    for index in range(m.n_groups):
        group = groups[index]
        total, light, height = total + group.log_prior, light + group.light, height + group.height
        brightest = max(brightest, group.brightest_log_l)
    ln_amplitude = math.log(height) - slope * LN_10 * (brightest - m.host_log_l)
    if not (
        _LOWEST_LN_A < ln_amplitude < _HIGHEST_LN_A and priors.SLOPES[0] < slope < priors.SLOPES[1]
    ):
        return -np.inf
    # The Poisson process starts below the brightest galaxy. The groups' terms counted that galaxy
    # as a draw from the process, so take its part out again.
    ln_slope = math.log(slope)
    total += math.exp(ln_amplitude) - ln_amplitude - ln_slope
    total += math.log(amplitude_density(ln_amplitude, m.halo_chance))

    squares = ((ln_slope - math.log(priors.SLOPE)) / priors.SLOPE_SCATTER) ** 2
    squares += (math.log(light) / (LN_10 * m.host_log_l_err)) ** 2
    for nuisance in range(INTERCEPT, m.galaxies):
        squares += x[nuisance] ** 2
    return total - ln_slope - 0.5 * squares
