"""The Metropolis walk of the paper's model. It samples prior * L^power, with ln L above a floor.

The posterior is power 1 with no floor. Nested sampling uses power 0 with a floor, and then the walk
uses the wide prior and tilted ln L that `prior` describes. The walker `w` is defined in state.py.
"""

import numpy as np

from hpcmdf.mdf.deason.kernel.likelihood import log_likelihood, refresh, update_trial_density
from hpcmdf.mdf.deason.kernel.moves import (
    REFUSED,
    change_main_light,
    exchange_light,
    recount,
    replace_main,
    shift_offset,
    shift_relation,
    swap_main,
)
from hpcmdf.mdf.deason.kernel.prior import log_prior_ratio, log_tilt, trial_light
from hpcmdf.mdf.deason.kernel.refit import propose_refit, reverse_refit
from hpcmdf.mdf.deason.kernel.state import COLUMNS, Walker, copy_touched, entry, forget_edit, inner

MOVE_ODDS = {  # Without a refit, and with one.
    "recount": (50, 60),
    "shift_offset": (25, 5),
    "exchange_light": (10, 35),
    "change_main_light": (10, 3),
    "swap_main": (8, 5),
    "replace_main": (8, 0.3),
    "shift_relation": (2, 6),
}
"""How often each move is tried, in the order of `_edit`. They set the speed, never the answer."""

_REFRESH_EVERY = 1024  # Steps after which the density is summed afresh.
_HOPELESS = 30.0
"""Moves whose ln of prior and Hastings ratios is beyond this, either way, are not evaluated."""


@inner
def _edit(w: Walker, rng: np.random.Generator) -> float:
    """Apply a random move to the trial. Returns ln of its Hastings ratio, or `REFUSED`."""
    pick = rng.random()
    move = 0
    while pick >= w.move_odds[w.refitting, move]:
        move += 1
    if move == 0:
        return recount(w, rng)
    if move == 1:
        return shift_offset(w, rng)
    if move == 2:
        return exchange_light(w, rng)
    if move == 3:
        return change_main_light(w, rng)
    if move == 4:
        return swap_main(w, rng)
    if move == 5:
        return replace_main(w, rng)
    return shift_relation(w, rng)


@inner
def _try_move(
    w: Walker, table: np.ndarray, rng: np.random.Generator, floor: float, power: float
) -> bool:
    """Propose a move, perhaps with a refit, and return whether it is accepted."""
    w.refitting = rng.random() < w.refit_share
    log_ratio = _edit(w, rng)
    if w.refitting and log_ratio > REFUSED:
        log_ratio += propose_refit(w, table, rng)
    if log_ratio == REFUSED:
        return False
    light = trial_light(w)
    # The tilt can change only if the move touched a row from the first bright bin on.
    tilt = log_tilt(w, w.trial) if w.widened and w.touched_mask >> w.first_bright_bin else w.tilt
    log_ratio += log_prior_ratio(w, light) - (tilt - w.tilt)
    if log_ratio == REFUSED or not (w.refitting or abs(log_ratio) < _HOPELESS):
        return False
    # This adds -ln u for a uniform u, so the Metropolis test becomes `log_ratio > 0`.
    log_ratio += rng.standard_exponential()
    if power == 0 and not w.refitting and log_ratio <= 0:  # The likelihood could not save it.
        return False
    update_trial_density(w, table)
    log_like = log_likelihood(w, w.trial_density)
    if not log_like + tilt > floor:
        return False
    log_ratio += power * (log_like - w.log_like)
    log_ratio += reverse_refit(w, table, log_like, light) if w.refitting else 0.0
    if not log_ratio > 0:
        return False
    if w.refitting:  # The reverse search overwrote `trial_density`.
        update_trial_density(w, table)

    w.light, w.log_like, w.tilt = light, log_like, tilt
    for node in range(w.n_nodes):
        w.density[node] = w.trial_density[node]
        w.peak_density[node] = max(w.peak_density[node], w.density[node])
    return True


@entry
def walk(
    walkers: np.ndarray,
    table: np.ndarray,
    rng: np.random.Generator,
    start: np.ndarray,
    steps: int,
    tuning: tuple[float, float, float, float],
    states: np.ndarray,
    log_likes: np.ndarray,
) -> None:
    """Walk from `start`, and record a state and its ln L after every `steps` steps.

    `tuning` is (floor, power, sharpness, refit share). Steps are sized for L^sharpness, and the
    refit share is the fraction of moves that are followed by a refit.
    """
    w = walkers[0]
    floor, power, w.sharpness, w.refit_share = tuning
    w.resolved = w.host_light * 0.3 / np.sqrt(w.sharpness * w.n_stars)
    for row in range(w.n_bins + 2):
        for column in range(COLUMNS):
            w.state[row, column] = w.trial[row, column] = start[row, column]
    forget_edit(w)
    w.widened = floor > -np.inf
    w.tilt = log_tilt(w, w.state) if w.widened else 0.0
    taken = 0
    for draw in range(len(states)):
        for _ in range(steps):
            if taken % _REFRESH_EVERY == 0:
                refresh(w, table)
            taken += 1
            if _try_move(w, table, rng, floor, power):
                copy_touched(w, w.trial, w.state)
            else:
                copy_touched(w, w.state, w.trial)
            forget_edit(w)
        log_likes[draw] = w.log_like + w.tilt
        for row in range(w.n_bins + 2):
            for column in range(COLUMNS):
                states[draw, row, column] = w.state[row, column]
