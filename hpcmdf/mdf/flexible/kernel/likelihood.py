"""The likelihood of each channel's histogram, of the groups' sizes, and of known progenitors.

Each cell of a histogram has a residual: the signed square root of its Poisson deviance. Their
squares would sum to the exact Poisson -2 ln L, up to a constant. But a real MDF departs smoothly
from any model, so they are first multiplied by `channel.whitening`, which discounts such misfits.
"""

import math

import numpy as np

from hpcmdf.mdf.fast_log import fast_log
from hpcmdf.mdf.flexible import priors
from hpcmdf.mdf.flexible.kernel.galaxy import tabulate
from hpcmdf.mdf.flexible.kernel.options import Record, inner
from hpcmdf.mdf.flexible.kernel.prior import (
    LN_10,
    galaxy_at,
    light_of,
    relation_slope,
    typical_ln_width,
    typical_mean,
)
from hpcmdf.mdf.flexible.layout import (
    CONTAMINANT,
    GRID_STEP,
    LOG_L,
    MEAN,
    N_CELLS,
    N_GRID,
    OUTLIERS,
    PER_GALAXY,
    SLOPE,
)

_TINY = 1e-30
_FAINTEST_SEEN = 5.0
"""Galaxies this many dex below the brightest of their group add nothing to its histogram."""
_SAME_GALAXY_TWICE = -100.0
"""Added to ln L if two known progenitors are the same galaxy.

That is impossible, but a nested run cannot start from a ln L of minus infinity.
"""


@inner
def group_log_likelihood(
    m: Record,
    x: np.ndarray,
    group: Record,
    index: int,
    channels: np.ndarray,
    components: np.ndarray,
) -> float:
    """Return the ln L of one group's channels. Call `update_group_prior` for it first."""
    for point in range(N_GRID):
        m.density[point] = 0.0
    for number in range(m.per_group + 1):
        if number < m.per_group:
            at = galaxy_at(m, index, number)
            parameters = x[at], x[at + 1], x[at + 2], x[at + 3], x[at + 4]
        else:
            parameters = _unlisted_galaxies(m, x, group)
        component = components[index * (m.per_group + 1) + number]
        if parameters[LOG_L] < group.brightest_log_l - _FAINTEST_SEEN:
            continue
        tabulate(m, component, parameters)
        mdf = component.mdf[component.newest]
        for point in range(N_GRID):
            m.density[point] += mdf[point]
    total = 0.0
    for channel in range(group.first_channel, group.last_channel + 1):
        total += _channel_log_likelihood(m, x, channels[channel], components[len(components) - 1])
    return total


@inner
def _unlisted_galaxies(
    m: Record, x: np.ndarray, group: Record
) -> tuple[float, float, float, float, float]:
    """Return the parameters of one galaxy that stands for all those too faint to be listed.

    It has their summed light, and the mean and variance of their summed MDF.
    """
    # Their light falls off exponentially towards low mean [Fe/H]. `reach` is the scale in dex.
    reach = relation_slope(m, x) / (LN_10 * (1 - x[SLOPE]))
    variance = math.exp(2 * typical_ln_width(m, group.faintest_log_l)) + m.scatter**2 + reach**2
    log_l = m.host_log_l + math.log(group.unlisted_light) / LN_10
    return log_l, typical_mean(m, x, group.faintest_log_l) - reach, math.log(variance) / 2, 0.0, 0.0


@inner
def _channel_log_likelihood(
    m: Record, x: np.ndarray, channel: Record, contaminant: Record
) -> float:
    """Return the ln L of a channel's histogram and size, given its group's MDF in `m.density`.

    Its stars are a mixture of the group's own, those mislabelled from other groups, contaminants
    that are not members, and outliers.
    """
    shift = channel.zero_point + channel.zero_point_err * x[m.sample_zero_points + channel.sample]
    light = _measure(m, channel, m.density[:], shift, channel.expected)

    log_like = channel.mislabelled_share = 0.0
    if m.n_groups > 1:
        scale = math.exp(priors.SAMPLE_SCALE_SCATTER * x[m.sample_scales + channel.sample])
        own = channel.sample_size * scale * light
        channel.mislabelled_share = channel.mislabelled / (own + channel.mislabelled)
        misfit = math.log((own + channel.softening) / channel.group_size)
        log_like = -0.5 * channel.size_precision * misfit**2

    odds = priors.OUTLIER_SHARE[0] * math.exp(priors.OUTLIER_SHARE[1] * x[OUTLIERS])
    odds += 0.5 / channel.sample_size
    outliers = channel.outlier_share = odds / (1 + odds)
    members = (1 - outliers) * channel.membership
    from_own = members * (1 - channel.mislabelled_share) / light
    from_others, from_contaminant = members * channel.mislabelled_share, 0.0
    if channel.membership < 1:
        mean = priors.CONTAMINANT_MEAN[0] + priors.CONTAMINANT_MEAN[1] * x[CONTAMINANT]
        width = math.log(priors.CONTAMINANT_WIDTH[0])
        width += priors.CONTAMINANT_WIDTH[1] * x[CONTAMINANT + 1]
        # This prior lets the contaminant have anything from no tail to one like a galaxy's.
        tail = 2 * x[CONTAMINANT + 2] - 2
        tabulate(m, contaminant, (m.host_log_l, mean, width, tail, x[CONTAMINANT + 3]))
        measured = _measure(m, channel, contaminant.mdf[contaminant.newest], shift, m.contaminant)
        from_contaminant = (1 - outliers - members) / measured

    for cell in range(N_CELLS):
        share = from_own * channel.expected[cell] + from_others * channel.sample_shape[cell]
        share += from_contaminant * m.contaminant[cell] + outliers * channel.outlier_shape[cell]
        channel.expected[cell] = share
        expected, count = channel.total * share + _TINY, channel.counts[cell]
        deviance = 2 * (count * (channel.log_counts[cell] - fast_log(expected)) - count + expected)
        m.residuals[cell] = math.copysign(math.sqrt(abs(deviance)), count - expected)
    for cell in range(N_CELLS):
        whitened = 0.0
        for other in range(N_CELLS):
            whitened += channel.whitening[cell, other] * m.residuals[other]
        log_like -= 0.5 * whitened**2
    return log_like


@inner
def _measure(
    m: Record, channel: Record, density: np.ndarray, shift: float, out: np.ndarray
) -> float:
    """Put into `out` the light that the channel sees in each cell, and return its sum.

    `shift` is the error in the sample's [Fe/H] scale, in dex.
    """
    whole = math.floor(shift / GRID_STEP)
    part = shift / GRID_STEP - whole
    for point in range(N_GRID):
        m.shifted[point] = 0.0 if shift else density[point]
    if shift:
        for point in range(max(whole + 1, 0), min(N_GRID + whole, N_GRID)):
            m.shifted[point] = (1 - part) * density[point - whole]
            m.shifted[point] += part * density[point - whole - 1]
    total = _TINY
    for cell in range(N_CELLS):
        seen = 0.0
        for point in range(N_GRID):
            seen += channel.response[cell, point] * m.shifted[point]
        out[cell] = seen
        total += seen
    return total


@inner
def known_galaxy(m: Record, x: np.ndarray, known: np.ndarray, index: int) -> int:
    """Return which listed galaxy this state takes a known progenitor to be.

    The state holds a standard normal value, whose quantile picks among the candidates evenly.
    `FlexibleModel.known_galaxies` reads it in the same way, for many states at once.
    """
    quantile = 0.5 + 0.5 * math.erf(x[m.known_galaxies + index] / math.sqrt(2))
    choices = known[index].n_galaxies
    return known[index].first_galaxy + min(int(quantile * choices), choices - 1)


@inner
def known_log_likelihood(m: Record, x: np.ndarray, known: np.ndarray) -> float:
    """Return the ln L of the known progenitors' measured luminosities and mean [Fe/H].

    A progenitor is taken to have been discovered with a chance in proportion to its light.
    """
    total = 0.0
    for index in range(len(known)):
        measured, galaxy = known[index], known_galaxy(m, x, known, index)
        for earlier in range(index):
            total += _SAME_GALAXY_TWICE * (known_galaxy(m, x, known, earlier) == galaxy)
        at = m.galaxies + PER_GALAXY * galaxy
        total += math.log(measured.n_galaxies * light_of(m, x[at + LOG_L]) + _TINY)
        total -= 0.5 * ((x[at + LOG_L] - measured.log_l) / measured.log_l_err) ** 2
        total -= 0.5 * ((x[at + MEAN] - measured.mean) / measured.mean_err) ** 2
    return total
