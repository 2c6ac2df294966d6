"""The refit, which follows a move and adjusts several galaxies so that the MDF barely changes.

With many stars the posterior is a thin curved ridge, and any move alone falls off it. The search in
`gauss_newton` finds the ridge again, and the refitted values are drawn from a Gaussian fitted
there. The same search from the proposed state gives the density of the reverse move. So a poor
search costs speed, but never biases the walk.

Two sets of values are refitted: "surviving" ones, which exist before and after the move, and the
offsets of "newborn" galaxies, which it added. The choice is the same in both directions of a move,
which keeps the walk reversible, and the bare numbers in it set only the speed. The walker `w` is
defined in state.py.
"""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.gauss_newton import log_density, search, unwhiten
from hpcmdf.mdf.deason.kernel.likelihood import galaxy_mean
from hpcmdf.mdf.deason.kernel.moves import REFUSED, main_bin, trade_places
from hpcmdf.mdf.deason.kernel.prior import luminosity
from hpcmdf.mdf.deason.kernel.state import (
    COLUMNS,
    MAX_REFITTED,
    OWN,
    REST,
    Walker,
    bin_log_l,
    copy_touched,
    inner,
    random_index,
    touch,
)

_POPULOUS = 12
"""From this count on, a bin is refitted by its count and its mean, not galaxy by galaxy."""
_MOST_NEWBORN = 4
_MOST_SURVIVING = MAX_REFITTED - _MOST_NEWBORN


@inner
def _choose(w: Walker, row: int, slot: int, most: int) -> None:
    """Add a value to the list of those refitted, unless the list has `most` already."""
    if w.n_refitted < most:
        touch(w, row)
        w.refitted[w.n_refitted, 0], w.refitted[w.n_refitted, 1] = row, slot
        w.n_refitted += 1


@inner
def _faintest_resolved(w: Walker) -> float:
    """Return the light below which the stars say almost nothing of a galaxy's offset."""
    return w.host_light * 0.3 / math.sqrt(w.sharpness * w.n_stars)


@inner
def _is_refittable(w: Walker, row: int, amount: float) -> bool:
    """Return whether a bin with this count, or a main progenitor of this log L, is refitted."""
    if row == w.n_bins:
        return luminosity(amount) >= w.least_refitted
    return amount >= _POPULOUS and amount * w.bin_light[row] >= w.least_refitted


@inner
def _choose_surviving(w: Walker, rng: np.random.Generator) -> None:
    """Choose the counts, and a few offsets, of the galaxies and bins that hold much light.

    The least light that qualifies is drawn at random. The MDF is linear in the counts, so many can
    be refitted. It is not linear in the offsets, and each one makes the Gaussian a worse fit.
    """
    main, resolved, edited = w.n_bins, _faintest_resolved(w), w.touched_mask
    top, ceiling = w.n_usable_bins - 1, 0.2 * w.host_light
    w.least_refitted = ceiling * math.exp(  # Log-uniform, from 10 * resolved up to the ceiling.
        rng.random() * min(0.0, math.log(10 * resolved / ceiling))
    )
    if rng.random() < 0.2:  # Sometimes start lower down, so that faint bins get a turn.
        top = random_index(rng, w.n_usable_bins)
        w.least_refitted *= 0.1
    w.n_refitted = 0
    if (
        w.promoted < 0
        and w.trial[main, 1] == w.state[main, 1]
        and _is_refittable(w, main, min(w.state[main, 0], w.trial[main, 0]))
    ):
        _choose(w, main, 1, _MOST_SURVIVING)
        if w.trial[main, 0] == w.state[main, 0]:
            _choose(w, main, 0, _MOST_SURVIVING)
    offsets_left = 2 + random_index(rng, 4)
    # Where the stars resolve each galaxy, rounding a count would undo the refit.
    coarsest = resolved * (4 << random_index(rng, 4))
    for row in range(top, -1, -1):
        count, light = min(w.state[row, 0], w.trial[row, 0]), w.bin_light[row]
        if count * light < w.least_refitted:
            continue
        last = int(min(count, REST))
        populous = count >= _POPULOUS
        if light * (10 if populous else 1) > resolved:
            first = REST if populous and light < 30 * resolved else max(1, last - 1)
            for slot in range(first, last + 1):
                if offsets_left > 0 and w.trial[row, slot] == w.state[row, slot]:
                    offsets_left -= 1
                    _choose(w, row, slot, _MOST_SURVIVING)
        # The odds of an edit depend on the counts that it touched, so those must stay.
        if populous and light < coarsest and not edited >> row & 1:
            _choose(w, row, 0, _MOST_SURVIVING)
    w.n_surviving = w.n_refitted


@inner
def _choose_swapped(w: Walker, before: np.ndarray, row: int, home: int) -> None:
    """Choose the values of the two galaxies that `swap_main` exchanged, and set their `start`."""
    # If both galaxies matter, start by keeping the ratio of their light.
    distance = bin_log_l(w, home) - before[w.n_bins, 0]
    distance *= min(1.0, 5 * w.bin_light[home] / w.bin_light[row])
    trade_places(w, before, w.trial, row, home, distance)
    _choose(w, w.n_bins, 0, MAX_REFITTED)
    _choose(w, w.n_bins, 1, MAX_REFITTED)
    _choose(w, home, int(w.trial[home, 0]), MAX_REFITTED)
    for i in range(w.n_surviving, w.n_refitted):
        w.start[i] = w.trial[w.refitted[i, 0], w.refitted[i, 1]]


@inner
def _removed_galaxies(w: Walker, before: np.ndarray) -> tuple[float, float]:
    """Return the summed light, and light times mean [Fe/H], of the single galaxies removed."""
    light, metals = 0.0, 0.0
    for i in range(w.n_touched):
        row = w.touched[i]
        if row < w.n_bins:
            for slot in range(int(w.trial[row, 0]) + 1, int(min(before[row, 0], OWN)) + 1):
                mean = galaxy_mean(w, before, bin_log_l(w, row), before[row, slot])
                light, metals = light + w.bin_light[row], metals + w.bin_light[row] * mean
    return light, metals


@inner
def _choose_newborn(
    w: Walker, rng: np.random.Generator, before: np.ndarray, promoted: int, demoted: int
) -> None:
    """Choose the offsets of the galaxies that are in the trial but not in `before`.

    If the edit removed galaxies too, the new ones start near the mean [Fe/H] of those.
    """
    w.n_refitted = w.n_surviving
    if promoted >= 0:
        _choose_swapped(w, before, promoted, demoted)
        return
    resolved = _faintest_resolved(w)
    for row in range(w.n_usable_bins - 1, -1, -1):
        if w.bin_light[row] < resolved:
            break
        if w.touched_mask >> row & 1:
            for slot in range(int(min(w.trial[row, 0], REST)), int(before[row, 0]), -1):
                _choose(w, row, slot, w.n_surviving + _MOST_NEWBORN)
    if w.n_refitted == w.n_surviving:
        return
    light, metals = _removed_galaxies(w, before)
    for i in range(w.n_surviving, w.n_refitted):
        row = w.refitted[i, 0]
        w.start[i] = rng.standard_normal()
        if light > 0.3 * w.bin_light[row] and w.scatter > 0:
            expected = galaxy_mean(w, before, bin_log_l(w, row), 0.0)
            w.start[i] = 0.35 * w.start[i] + (metals / light - expected) / w.scatter


@inner
def propose_refit(w: Walker, table: np.ndarray, rng: np.random.Generator) -> float:
    """Refit the trial. Returns minus ln of the proposal's density, or `REFUSED`."""
    _choose_surviving(w, rng)
    for i in range(w.n_surviving):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        # A count is made a real number by a uniform jitter, and is rounded again below.
        jitter = rng.random() - 0.5 if slot == 0 and row < w.n_bins else 0.0
        w.start[i] = w.trial[row, slot] + jitter
    _choose_newborn(w, rng, w.state, w.promoted, w.demoted)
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
            if not value <= w.max_count[row]:
                return REFUSED
        if slot == 0 and i < w.n_surviving and not _is_refittable(w, row, value):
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
    """Return ln of the density with which the reverse move's refit would restore the state."""
    for column in range(COLUMNS):
        w.proposal[w.n_bins + 1, column] = w.trial[w.n_bins + 1, column]
    copy_touched(w, w.trial, w.proposal)
    copy_touched(w, w.state, w.trial)
    for i in range(w.n_surviving):
        w.start[i] += w.shift[i]
        w.shift[i] = -w.shift[i]
    _choose_newborn(w, rng, w.proposal, w.demoted, w.promoted)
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
