"""Makes up for an edit by moving several galaxies together, so that the MDF barely changes.

With many stars the posterior is a thin curved ridge, and any edit alone falls off it. A search
finds the ridge again, and the refitted values are drawn from a Gaussian fitted there. The same
search from the proposed state gives the density of the reverse move. So a poor search costs speed,
but never biases the walk.
"""

import numpy as np

from hpcmdf.mdf.deason.kernel.gauss_newton import log_density, search, unwhiten
from hpcmdf.mdf.deason.kernel.main_moves import main_bin
from hpcmdf.mdf.deason.kernel.proposals import REFUSED
from hpcmdf.mdf.deason.kernel.refit_choice import choose_newborn, choose_surviving, is_refittable
from hpcmdf.mdf.deason.kernel.state import COLUMNS, Walker, copy_touched, inner


@inner
def propose_refit(w: Walker, table: np.ndarray, rng: np.random.Generator) -> float:
    """Refit the trial. Returns minus ln of the proposal's density, or `REFUSED`."""
    choose_surviving(w, rng)
    for i in range(w.n_surviving):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        jitter = rng.random() - 0.5 if slot == 0 and row < w.n_bins else 0.0
        w.start[i] = w.trial[row, slot] + jitter
    choose_newborn(w, rng, w.state, w.promoted, w.demoted)
    if not search(w, table, w.log_like, w.light):
        return REFUSED
    for i in range(w.n_refitted):
        w.shift[i] = rng.standard_normal()
    unwhiten(w, w.shift)
    for i in range(w.n_refitted):
        w.shift[i] += w.centre[i]
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        value = w.start[i] + w.shift[i]
        if slot == 0 and row < w.n_bins:
            value = np.floor(value + 0.5)
            if not value <= w.most[row]:
                return REFUSED
        if slot == 0 and i < w.n_surviving and not is_refittable(w, row, value):
            return REFUSED
        if i >= w.n_surviving and row < w.n_bins:
            # This offset is not a draw from its prior, so the prior ratio must count all of it.
            w.state[row, slot] = 0.0
        w.trial[row, slot] = value
    if w.promoted >= 0 and main_bin(w, w.trial) != w.promoted:
        return REFUSED
    return -log_density(w)


@inner
def reverse_refit(
    w: Walker, table: np.ndarray, rng: np.random.Generator, log_like: float, light: float
) -> float:
    """ln of the density with which undoing the edit would refit the trial back to the state."""
    for column in range(COLUMNS):
        w.proposal[w.n_bins + 1, column] = w.trial[w.n_bins + 1, column]
    copy_touched(w, w.trial, w.proposal)
    copy_touched(w, w.state, w.trial)
    for i in range(w.n_surviving):
        w.start[i] += w.shift[i]
        w.shift[i] = -w.shift[i]
    choose_newborn(w, rng, w.proposal, w.demoted, w.promoted)
    squares = 0.0
    for i in range(w.n_surviving, w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        w.shift[i] = w.state[row, slot] - w.start[i]
        if row < w.n_bins:
            # The move removed this galaxy, but its offset is still in the empty slot. So
            # `log_prior_ratio` counted that offset's prior, which must be cancelled.
            squares += w.proposal[row, slot] ** 2
    found = search(w, table, log_like, light)
    copy_touched(w, w.proposal, w.trial)
    return log_density(w) + 0.5 * squares if found else REFUSED
