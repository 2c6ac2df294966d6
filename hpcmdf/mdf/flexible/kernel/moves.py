"""The walk's proposals.

A move edits `y`, a copy of the state `x`. It returns ln of its Hastings ratio, or `REFUSED` if the
proposal must be rejected. `at` is the index in a state where a galaxy's numbers start. The plain
numbers here are step sizes and chances, tuned for speed. They do not change the posterior.
"""

import math

import numpy as np

from hpcmdf.mdf.flexible import priors
from hpcmdf.mdf.flexible.kernel.options import Record, inner
from hpcmdf.mdf.flexible.kernel.prior import (
    LN_10,
    galaxy_at,
    light_of,
    ln_height,
    typical_ln_width,
    typical_mean,
    update_group_prior,
)
from hpcmdf.mdf.flexible.layout import (
    LN_HEIGHT,
    LN_WIDTH,
    LOG_L,
    MEAN,
    PER_GALAXY,
    SLOPE,
    TAIL_VARIANCE,
)

REFUSED = -np.inf


@inner
def random_size(rng: np.random.Generator, largest: float, halvings: int) -> float:
    """Return a step size: `largest`, halved a random number of times from 0 to `halvings`."""
    return largest / (1 << int(rng.random() * (halvings + 1)))


@inner
def pick_galaxy(m: Record, x: np.ndarray, rng: np.random.Generator, group: int, tries: int) -> int:
    """Draw `tries` galaxies of a group, and return the index in the state of the brightest."""
    best = galaxy_at(m, group, int(rng.random() * m.per_group))
    for _ in range(tries - 1):
        other = galaxy_at(m, group, int(rng.random() * m.per_group))
        best = other if x[other + LOG_L] > x[best + LOG_L] else best
    return best


@inner
def _pick_chance(m: Record, x: np.ndarray, group: int, at: int, tries: int) -> float:
    """Return the chance that `pick_galaxy` picks the galaxy at `at`."""
    fainter = 0
    for number in range(m.per_group):
        fainter += x[galaxy_at(m, group, number) + LOG_L] < x[at + LOG_L]
    return ((fainter + 1) / m.per_group) ** tries - (fainter / m.per_group) ** tries


@inner
def reshape_galaxy(
    m: Record,
    x: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    at: int,
    stiffness: float,
) -> float:
    """Change a galaxy's mean, width or tail, by a step that leaves their prior unchanged.

    `stiffness` is about how many times more tightly than the prior the stars constrain this galaxy.
    The larger it is, the smaller the step.
    """
    size = min(1.0, random_size(rng, 4.0, 2) / (1 + stiffness))
    changes_all, only = size == 1 or rng.random() < 0.2, MEAN + int(rng.random() * 4)
    log_l, hastings = x[at + LOG_L], 0.0
    for value in range(MEAN, PER_GALAXY):
        if changes_all or value == only:
            centre, scale, step = 0.0, 1.0, size
            if value == MEAN:
                centre, scale = typical_mean(m, x, log_l), m.scatter
                step = min(1.0, size * 0.15 / m.scatter)
            elif value == LN_WIDTH:
                centre, scale = typical_ln_width(m, log_l), priors.WIDTH_SCATTER
            else:
                step = min(1.0, size * (2 if value == TAIL_VARIANCE else 4))
            old = (x[at + value] - centre) / scale
            new = math.sqrt(1 - step * step) * old + step * rng.standard_normal()
            y[at + value] = centre + scale * new
            hastings += 0.5 * (new * new - old * old)
    return hastings


@inner
def _move_along_relation(m: Record, x: np.ndarray, y: np.ndarray, at: int, log_l: float) -> None:
    """Give a galaxy this luminosity, and keep its distances from the typical mean and width."""
    old = x[at + LOG_L]
    y[at + LOG_L] = log_l
    y[at + MEAN] += typical_mean(m, y, log_l) - typical_mean(m, x, old)
    y[at + LN_WIDTH] += typical_ln_width(m, log_l) - typical_ln_width(m, old)


@inner
def change_light(
    m: Record, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, group: int
) -> float:
    """Change one galaxy's luminosity. Bright galaxies matter most, so they are picked most."""
    tries = 1 + int(rng.random() * 4)
    at = pick_galaxy(m, x, rng, group, tries)
    log_l = x[at + LOG_L] + random_size(rng, 1.6, 3) * rng.standard_normal()
    if rng.random() < 0.7:
        _move_along_relation(m, x, y, at, log_l)
    else:
        y[at + LOG_L] = log_l
    return math.log(_pick_chance(m, y, group, at, tries) / _pick_chance(m, x, group, at, tries))


@inner
def carry_faint_galaxies(
    m: Record,
    x: np.ndarray,
    y: np.ndarray,
    group: int,
    unlabelled: int,
    threshold: float,
    main_log_l: float,
) -> float:
    """After a change in the luminosity function or the relation, move faint galaxies with it.

    The stars say little about galaxies below `threshold` in log L, but their prior would often
    reject the change. So each is moved to keep the expected number of galaxies between it and the
    threshold. The group's brightest, at `main_log_l`, stays where it is and none may pass it.

    Returns ln of the Jacobian. `old` and `new` are slope * ln(L_threshold / L), before and after.
    """
    from_host = LN_10 * (threshold - m.host_log_l)
    old_slope, new_slope = x[SLOPE], y[SLOPE]
    ln_ratio = ln_height(x, group, unlabelled) - ln_height(y, group, unlabelled)
    ln_ratio -= (old_slope - new_slope) * from_host
    ratio, hastings = math.exp(ln_ratio), 0.0
    for number in range(m.per_group):
        at = galaxy_at(m, group, number)
        if x[at + LOG_L] < min(threshold, main_log_l):
            old = old_slope * LN_10 * (threshold - x[at + LOG_L])
            new = math.log(1 + ratio * (math.exp(old) - 1))
            _move_along_relation(m, x, y, at, threshold - new / (new_slope * LN_10))
            if y[at + LOG_L] >= main_log_l:
                return REFUSED
            hastings += ln_ratio + old - new + math.log(old_slope / new_slope)
    return hastings


@inner
def redraw_faint_galaxies(
    m: Record,
    x: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray,
    group: int,
    threshold: float,
) -> float:
    """Draw anew from their prior those of a group's galaxies that are below `threshold`."""
    faint = 0
    for number in range(m.per_group):
        faint += x[galaxy_at(m, group, number) + LOG_L] < threshold
    if faint in (0, m.per_group):
        return REFUSED
    # Place each by the number of galaxies `expected` between it and the threshold. In a Poisson
    # process, that is a sum of exponential gaps for the faintest, and uniform for the others.
    height = math.exp(ln_height(x, group, groups[group].unlabelled))
    above = height * light_of(m, threshold) ** -x[SLOPE]
    span, faintest = 0.0, int(rng.random() * faint)
    for _ in range(faint):
        span += rng.standard_exponential()
    for number in range(m.per_group):
        at = galaxy_at(m, group, number)
        if x[at + LOG_L] < threshold:
            faint -= 1
            expected = span if faint == faintest else span * rng.random()
            log_l = y[at + LOG_L] = threshold - math.log(1 + expected / above) / (x[SLOPE] * LN_10)
            for value in range(MEAN, PER_GALAXY):
                y[at + value] = rng.standard_normal()
            y[at + MEAN] = typical_mean(m, x, log_l) + m.scatter * y[at + MEAN]
            y[at + LN_WIDTH] = typical_ln_width(m, log_l) + priors.WIDTH_SCATTER * y[at + LN_WIDTH]
    update_group_prior(m, y, groups[m.n_groups :], group)
    return groups[group].log_prior - groups[m.n_groups + group].log_prior


@inner
def change_luminosity_function(
    m: Record, y: np.ndarray, rng: np.random.Generator, pivot: float
) -> float:
    """Change the luminosity function's height, its slope, or both.

    A change of slope keeps the number of galaxies expected above `pivot` in log L.
    """
    kind, size = rng.random(), random_size(rng, 4.0 / m.n_groups**0.6, 2)
    if kind < 0.7:
        y[LN_HEIGHT] += size * rng.standard_normal()
    if kind < 0.4:
        return 0.0
    change = size * priors.SLOPE_SCATTER / 2 * rng.standard_normal()
    slope = y[SLOPE] * math.exp(change)
    y[LN_HEIGHT] += (slope - y[SLOPE]) * LN_10 * (pivot - m.host_log_l)
    y[SLOPE] = slope
    return change if priors.SLOPES[0] < slope < priors.SLOPES[1] else REFUSED


@inner
def rescale_light(m: Record, y: np.ndarray, rng: np.random.Generator) -> float:
    """Make every galaxy brighter or fainter together, which leaves the MDF all but unchanged."""
    change = random_size(rng, 2.5 * m.host_log_l_err, 1) * rng.standard_normal()
    y[LN_HEIGHT] += y[SLOPE] * LN_10 * change
    for at in range(m.galaxies, len(y), PER_GALAXY):
        y[at + LOG_L] += change
    if m.n_groups > 1:
        for scale in range(m.sample_scales, m.known_galaxies):
            y[scale] -= LN_10 * change / priors.SAMPLE_SCALE_SCATTER
    return 0.0


@inner
def rescale_group(
    m: Record, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, group: int
) -> None:
    """Make all of one group's galaxies brighter or fainter together."""
    change, keeps_offsets = random_size(rng, 0.8, 4) * rng.standard_normal(), rng.random() < 0.5
    for number in range(m.per_group):
        at = galaxy_at(m, group, number)
        if keeps_offsets:
            _move_along_relation(m, x, y, at, x[at + LOG_L] + change)
        else:
            y[at + LOG_L] += change


@inner
def keep_moments(m: Record, x: np.ndarray, y: np.ndarray, group: int) -> float:
    """Adjust a group's brightest galaxy, so that the group keeps its light, mean and variance.

    The stars measure those three best, so a move that changes them is seldom accepted. Returns ln
    of the Jacobian, or `REFUSED`. Nothing is adjusted if the move changed that galaxy itself.
    """
    main = galaxy_at(m, group, 0)
    for number in range(1, m.per_group):
        at = galaxy_at(m, group, number)
        main = at if x[at + LOG_L] > x[main + LOG_L] else main
    old_light, old_variance = light_of(m, x[main + LOG_L]), math.exp(2 * x[main + LN_WIDTH])
    # `first` and `second` are the moments that the brightest galaxy must supply. They are weighted
    # by light, and taken about its old mean.
    light, first, second, next_brightest = old_light, 0.0, old_light * old_variance, -np.inf
    for number in range(m.per_group):
        at = galaxy_at(m, group, number)
        moved = y[at + LOG_L] != x[at + LOG_L] or y[at + MEAN] != x[at + MEAN]
        moved |= y[at + LN_WIDTH] != x[at + LN_WIDTH]
        if at == main:
            if moved:
                return 0.0 if y[at + LOG_L] == x[at + LOG_L] else REFUSED
            continue
        next_brightest = max(next_brightest, x[at + LOG_L], y[at + LOG_L])
        if moved:
            for sign, state in ((1.0, x), (-1.0, y)):
                share = sign * light_of(m, state[at + LOG_L])
                distance = state[at + MEAN] - x[main + MEAN]
                light, first = light + share, first + share * distance
                second += share * (distance**2 + math.exp(2 * state[at + LN_WIDTH]))
    variance = second / light - (first / light) ** 2
    if not (light > 0 and variance > 0):
        return REFUSED
    brightening, widening = math.log(light / old_light), math.log(variance / old_variance)
    y[main + LOG_L] += brightening / LN_10
    y[main + MEAN] += first / light
    y[main + LN_WIDTH] += widening / 2
    if min(x[main + LOG_L], y[main + LOG_L]) <= next_brightest:
        return REFUSED
    # The three moments are only shifted. Their Jacobian with respect to (ln L, mean, ln width) goes
    # as light^3 * variance.
    return -3 * brightening - widening
