"""The Metropolis walk. It samples prior * L^power, among states whose ln L is above a floor.

Nested sampling uses power 0 with a floor. The posterior is power 1 with no floor.
"""

import math

import numpy as np

from hpcmdf.mdf.flexible import layout
from hpcmdf.mdf.flexible.kernel import moves
from hpcmdf.mdf.flexible.kernel.likelihood import group_log_likelihood, known_log_likelihood
from hpcmdf.mdf.flexible.kernel.moves import REFUSED, random_size
from hpcmdf.mdf.flexible.kernel.options import Record, entry, inner
from hpcmdf.mdf.flexible.kernel.prior import light_of, log_prior, update_group_prior

MOVE_ODDS = {
    "reshape_galaxy": 22,
    "change_light": 28,
    "rescale_group": 20,
    "redraw_faint_galaxies": 8,
    "change_group_weight": 3,
    "change_luminosity_function": 24,
    "change_nuisance": 4,
    "jump_height": 8,
    "rescale_light": 1,
}
"""How often each move is tried, before `FlexibleModel` adapts the odds to its stars.

The odds and the step sizes set only the speed. The order must be that of the numbers below.
"""
_RESHAPE, _LIGHT, _GROUP, _REDRAW, _GROUP_WEIGHT = range(5)  # These change one group,
_FUNCTION, _NUISANCE, _JUMP, _RESCALE = range(5, 9)  # and these all of them.
ONE_GROUP_MOVES = _FUNCTION
_MOST_DEFERRED = 1.0
"""At most this much of a move's ln ratio is left for the second stage of its test: see `walk`."""
_BEST_PRECISION = 8.0
"""The stars measure a galaxy at most about this many times better than the prior does.

More stars do not help, because the likelihood allows for flaws in the model.
"""


@inner
def _propose(
    m: Record,
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    nuisances: np.ndarray,
    rng: np.random.Generator,
    move: int,
    first: int,
    last: int,
    sharpness: float,
) -> float:
    """Apply a move to `y`, and return ln of its Hastings ratio, or `REFUSED`.

    `move` is its position in `MOVE_ODDS`. It changes the groups from `first` to `last`, inclusive.
    Two adjustments may follow it, each of which makes it likelier to be accepted:

    - If `carries`, the faint galaxies move too, so that they stay as probable under the new prior.
    - If `keeps_moments`, each group's brightest galaxy changes, so that the group's total light
      and the mean and variance of its [Fe/H] stay as they were.
    """
    # A galaxy counts as faint if it is `depth` dex below its group's light.
    depth = 0.1 + 4 * rng.random() ** 3
    hastings, carries, keeps_moments = 0.0, False, rng.random() < 0.7
    if move == _RESHAPE:
        at = moves.pick_galaxy(m, x, rng, first, 1 + int(rng.random() * m.per_group))
        # The more of its group's light a galaxy has, the better the stars measure it, and the
        # smaller its step. This move changes no light, so the step back would be sized alike.
        precision = min(math.sqrt(groups[first].n_stars) / 2, _BEST_PRECISION) * sharpness
        stiffness = precision * light_of(m, x[at + layout.LOG_L]) / groups[first].light
        if keeps_moments and x[at + layout.LOG_L] < groups[first].brightest_log_l:
            stiffness /= 2  # The brightest galaxy will make up for part of the change.
        hastings = moves.reshape_galaxy(m, x, y, rng, at, stiffness)
    elif move == _LIGHT:
        hastings = moves.change_light(m, x, y, rng, first)
    elif move == _GROUP:
        moves.rescale_group(m, x, y, rng, first)
        return 0.0
    elif move == _REDRAW:
        threshold = groups[first].likely_log_l - depth
        return moves.redraw_faint_galaxies(m, x, y, rng, groups, first, threshold)
    elif move == _GROUP_WEIGHT:
        y[layout.GROUP_WEIGHTS + first] += 1.5 * rng.standard_normal()
        carries = True
    elif move == _FUNCTION:
        pivot = groups[int(rng.random() * m.n_groups)].likely_log_l - depth
        hastings, carries = moves.change_luminosity_function(m, y, rng, pivot), True
    elif move == _NUISANCE:
        nuisance = nuisances[int(rng.random() * len(nuisances))]
        # The stars measure the contaminant and the samples' nuisances well: those need small steps.
        is_well_measured = layout.CONTAMINANT <= nuisance < m.known_galaxies
        y[nuisance] += random_size(rng, 2.0, 6 if is_well_measured else 2) * rng.standard_normal()
        carries = keeps_moments = nuisance in (layout.INTERCEPT, layout.RELATION_SLOPE)
    elif move == _JUMP:
        # This goes between a lone galaxy and a halo, so all but the brightest must be carried.
        jump = 5.5 + 2 * rng.standard_normal()  # About the gap between their heights.
        y[layout.LN_HEIGHT] += jump if rng.random() < 0.5 else -jump
        carries, keeps_moments, depth = True, True, 0.0
    elif move == _RESCALE:
        return moves.rescale_light(m, y, rng)
    for index in range(first, last + 1):
        if carries and hastings > REFUSED:
            unlabelled, threshold = groups[index].unlabelled, groups[index].likely_log_l - depth
            hastings += moves.carry_faint_galaxies(
                m, x, y, index, unlabelled, threshold, groups[index].brightest_log_l
            )
        if keeps_moments and hastings > REFUSED:
            hastings += moves.keep_moments(m, x, y, index)
    return hastings


@entry
def walk(
    models: np.ndarray,
    groups: np.ndarray,
    channels: np.ndarray,
    components: np.ndarray,
    known: np.ndarray,
    nuisances: np.ndarray,
    move_odds: np.ndarray,
    rng: np.random.Generator,
    x: np.ndarray,
    steps: int,
    target: tuple[float, float, float],
    draws: np.ndarray,
) -> tuple[float, float]:
    """Walk `x` in place, and copy it into the next row of `draws` after every `steps` steps.

    `groups` has a row for each group in the current state, and then a row for each in the proposal.
    `nuisances` holds the indices in a state of those that may change. `move_odds` are cumulative
    chances.

    `target` is (floor, power, sharpness). Sharpness is at most 1, and a lower one gives longer
    steps. Returns the last state's ln prior and ln L.
    """
    # The kernel cannot allocate, so the last row of `draws` holds the proposal until the end.
    m, y = models[0], draws[len(draws) - 1]
    floor, power, sharpness = target
    proposed = groups[m.n_groups :]
    prior = like = -np.inf
    for i in range(len(x)):
        y[i] = x[i]
    # The first pass only evaluates the starting state.
    for step in range(steps * len(draws) + 1):
        first, last, hastings = 0, m.n_groups - 1, 0.0
        if step:
            pick, move = rng.random(), 0
            while pick >= move_odds[move]:
                move += 1
            if move < ONE_GROUP_MOVES:
                first = last = int(rng.random() * m.n_groups)
            hastings = _propose(m, x, y, groups, nuisances, rng, move, first, last, sharpness)
        accepted = False
        if hastings > REFUSED:
            for index in range(first, last + 1):
                update_group_prior(m, y, proposed, index)
            new_prior = log_prior(m, y, proposed)
            ln_ratio = hastings + new_prior - prior
            # The likelihood is costly, so the test has two stages (delayed acceptance). The first
            # uses the prior alone. The second uses the likelihood and the `deferred` part, so that
            # a better fit can still outweigh a slightly worse prior.
            deferred = min(max(ln_ratio, -_MOST_DEFERRED), _MOST_DEFERRED) if power else 0.0
            if step == 0 or ln_ratio - deferred + rng.standard_exponential() > 0:
                for index in range(first, last + 1):
                    group = proposed[index]
                    group.log_like = group_log_likelihood(m, y, group, index, channels, components)
                new_like = known_log_likelihood(m, y, known)
                for index in range(m.n_groups):
                    new_like += proposed[index].log_like
                accepted = step == 0 or new_like > floor
                if step and power:
                    second_stage = deferred + power * (new_like - like)
                    accepted &= second_stage + rng.standard_exponential() > 0
                if accepted:
                    prior, like = new_prior, new_like
        # Make the state and the proposal equal again, ready for the next move.
        source, copy = (y, x) if accepted else (x, y)
        for i in range(len(x)):
            copy[i] = source[i]
        for index in range(first, last + 1):
            kept, other = (m.n_groups, 0) if accepted else (0, m.n_groups)
            groups[index + other] = groups[index + kept]
        if step and step % steps == 0:
            for i in range(len(x)):
                draws[step // steps - 1, i] = x[i]
    return prior, like
