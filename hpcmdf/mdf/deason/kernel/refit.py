"""The refit, which follows a move and adjusts several galaxies so that the MDF barely changes.

With many stars the posterior is a thin curved ridge, and any move alone falls off it. The search in
`gauss_newton` finds the ridge again, and the refitted values are drawn from a Gaussian fitted
there. The same search from the proposed state gives the density of the reverse move. So a poor
search costs speed, but never biases the walk.

It refits a `bend` of the brightest galaxies, populous bins' counts, and a bright or swapped main
progenitor. The choice is the same in both directions of a move, which keeps the walk reversible,
and the bare numbers in it set only the speed. The walker `w` is defined in state.py.
"""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.bend import bend
from hpcmdf.mdf.deason.kernel.gauss_newton import log_density, search, unwhiten
from hpcmdf.mdf.deason.kernel.moves import REFUSED, main_bin, trade_places
from hpcmdf.mdf.deason.kernel.prior import luminosity
from hpcmdf.mdf.deason.kernel.state import (
    MAX_BENT,
    MAX_REFITTED,
    OWN,
    Walker,
    bin_log_l,
    copy_touched,
    inner,
    random_index,
    touch,
)

_POPULOUS = 12
"""From this count on, a bin may have its count refitted."""


@inner
def _choose(w: Walker, row: int, slot: int) -> None:
    """Add a value to the list of those refitted, unless the list is full."""
    if w.n_refitted < MAX_REFITTED:
        touch(w, row)
        w.refitted[w.n_refitted, 0], w.refitted[w.n_refitted, 1] = row, slot
        w.n_refitted += 1


@inner
def _is_refittable(w: Walker, row: int, amount: float) -> bool:
    """Return whether a bin with this count, or a main progenitor of this log L, is refitted."""
    if row == w.n_bins:
        return luminosity(amount) >= 100 * w.resolved
    return amount >= _POPULOUS and amount * w.bin_light[row] >= 3 * w.resolved


@inner
def _choose_bent(w: Walker, most: int) -> None:
    """Choose the brightest galaxies whose offsets the move has not edited.

    Those that it adds or removes are among them, since each is the other's reverse.
    """
    w.n_bent = 0
    for row in range(w.n_usable_bins - 1, -1, -1):
        if w.bin_light[row] < 20 * w.resolved or w.scatter == 0:
            break
        for slot in range(int(min(max(w.state[row, 0], w.trial[row, 0]), OWN)), 0, -1):
            if w.n_bent < most and w.trial[row, slot] == w.state[row, slot]:
                touch(w, row)
                w.bent[w.n_bent, 0], w.bent[w.n_bent, 1] = row, slot
                w.bent_from[w.n_bent] = w.state[row, slot]
                w.n_bent += 1
    w.n_refitted = w.n_bends = min(3, w.n_bent)


@inner
def _start_swap(w: Walker, before: np.ndarray, row: int, home: int) -> None:
    """Give the two galaxies of a `swap_main` the values from which the search begins."""
    # If both galaxies matter, keep the ratio of their light.
    distance = bin_log_l(w, home) - before[w.n_bins, 0]
    distance *= min(1.0, 5 * w.bin_light[home] / w.bin_light[row])
    trade_places(w, before, w.trial, row, home, distance)
    w.refitted[w.n_bends + 2, 0], w.refitted[w.n_bends + 2, 1] = home, w.trial[home, 0]


@inner
def _choose_values(w: Walker, rng: np.random.Generator) -> bool:
    """Choose what to refit. Returns False if the move is small enough to need no refit."""
    main, edited = w.n_bins, w.touched_mask
    moved = abs(luminosity(w.trial[main, 0]) - luminosity(w.state[main, 0]))
    for row in range(w.n_usable_bins):
        moved += abs(w.trial[row, 0] - w.state[row, 0]) * w.bin_light[row]
    moved = moved or w.host_light  # A move of offsets alone counts as a large one.
    if moved < 6 * w.resolved:
        return False
    # The more light has moved, the more galaxies share the bend.
    _choose_bent(w, min(MAX_BENT, int(1 + 1.7 * math.log(moved / w.resolved))))
    if w.promoted >= 0:
        _choose(w, main, 0)
        _choose(w, main, 1)
        _choose(w, w.demoted, 1)
        _start_swap(w, w.state, w.promoted, w.demoted)
    elif w.trial[main, 1] == w.state[main, 1] and _is_refittable(
        w, main, min(w.state[main, 0], w.trial[main, 0])
    ):
        _choose(w, main, 1)
        if w.trial[main, 0] == w.state[main, 0]:
            _choose(w, main, 0)
    # Where the stars resolve each galaxy, rounding a count would undo the refit.
    coarsest = w.resolved * (10 << random_index(rng, 4))
    for row in range(w.n_usable_bins - 1, -1, -1):
        # The odds of an edit depend on the counts that it touched, so those must stay.
        is_free = w.bin_light[row] < coarsest and not edited >> row & 1
        if is_free and _is_refittable(w, row, w.state[row, 0]):
            _choose(w, row, 0)
    return True


@inner
def propose_refit(w: Walker, table: np.ndarray, rng: np.random.Generator) -> float:
    """Refit the trial. Returns ln of the Jacobian over the proposal's density, or `REFUSED`."""
    w.refitting = _choose_values(w, rng)
    if not w.refitting:
        return 0.0
    for i in range(w.n_bends, w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        # A count is made a real number by a uniform jitter, and is rounded again below.
        jitter = rng.random() - 0.5 if slot == 0 and row < w.n_bins else 0.0
        w.start[i] = w.trial[row, slot] + jitter
    if not search(w, table, w.log_like, w.light):
        return REFUSED
    for i in range(w.n_refitted):
        w.shift[i] = rng.standard_normal()
    unwhiten(w, w.shift)
    for i in range(w.n_refitted):
        w.shift[i] += w.centre[i]
    for i in range(w.n_bends, w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        value = w.start[i] + w.shift[i]
        if slot == 0 and row < w.n_bins:
            value = np.floor(value + 0.5)
            if not value <= w.max_count[row]:
                return REFUSED
        w.trial[row, slot] = value
        if row == w.n_bins and w.promoted >= 0:
            if main_bin(w, w.trial) != w.promoted:
                return REFUSED
        elif slot == 0 and not _is_refittable(w, row, value):
            return REFUSED
    log_jacobian = bend(w, w.shift)
    for k in range(w.n_bent):
        w.trial[w.bent[k, 0], w.bent[k, 1]] = w.bent_from[k] = w.bent_to[k]
    return log_jacobian - log_density(w)


@inner
def reverse_refit(w: Walker, table: np.ndarray, log_like: float, light: float) -> float:
    """Return ln of the density with which the reverse move's refit would restore the state."""
    copy_touched(w, w.trial, w.proposal)
    copy_touched(w, w.state, w.trial)
    for i in range(w.n_refitted):
        w.start[i] += w.shift[i]
        w.shift[i] = -w.shift[i]
    if w.promoted >= 0:  # The reverse swap refits other values, from a start of its own.
        _start_swap(w, w.proposal, w.demoted, w.promoted)
        for i in range(w.n_bends, w.n_bends + 3):
            row, slot = w.refitted[i, 0], w.refitted[i, 1]
            w.start[i], w.shift[i] = w.trial[row, slot], w.state[row, slot] - w.trial[row, slot]
    found = search(w, table, log_like, light)
    copy_touched(w, w.proposal, w.trial)
    return log_density(w) if found else REFUSED
