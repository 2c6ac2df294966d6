"""Makes up for an edit by moving the brightest galaxies together, so that the MDF holds still.

With many stars the posterior is a thin curved ridge, and any edit alone falls off it. Damped
Gauss-Newton steps find the ridge again, and the refitted values are drawn from the Gaussian
there. The same search from the far end gives the reverse density, so the move is exact however
well the search does.
"""

import math

import numpy as np

from hpcmdf.mdf.kernel.likelihood import add_slot, trial_log_likelihood
from hpcmdf.mdf.kernel.prior import light_misfit, luminosity, trial_light
from hpcmdf.mdf.kernel.proposals import REFUSED
from hpcmdf.mdf.kernel.state import (
    MAX_REFITTED,
    REST,
    Walker,
    below,
    copy_touched,
    inner,
    touch,
)

_POPULOUS = 12
"""From this count on, a bin is refitted by its count and its mean, not galaxy by galaxy."""
_MOST_FROM_A_BIN = 4
_MOST_ITERATIONS = 4
_CURVATURE = 0.4
"""An offset that the stars fix to 1/k bends the ridge within 1/sqrt(0.4 k)."""
_MAIN_DEX = 0.25
"""The change in log L that alters the MDF about as much as a unit of offset does."""


@inner
def _choose(w: Walker, row: int, slot: int, most: int) -> None:
    if w.n_refitted < most:
        touch(w, row)
        w.refitted[w.n_refitted, 0], w.refitted[w.n_refitted, 1] = row, slot
        w.n_refitted += 1


@inner
def _choose_all(w: Walker, rng: np.random.Generator) -> None:
    """Choose what to refit, by rules that give the same answer from either end of the move.

    What the edit set is left alone, but for the offsets that a swap carries from slot to slot.
    """
    main = w.n_bins
    w.n_refitted = 0
    if w.trial[main, 1] == w.state[main, 1] or w.promoted[0] >= 0:
        _choose(w, main, 1, MAX_REFITTED)
    if w.trial[main, 0] == w.state[main, 0] and w.trial[main, 1] == w.state[main, 1]:
        _choose(w, main, 0, MAX_REFITTED)
    faintest_felt = w.host_light * 0.3 / math.sqrt(w.sharpness * w.n_stars)
    for row in range(w.n_usable_bins - 1, -1, -1):
        old, new = w.state[row, 0], w.trial[row, 0]
        if w.bin_light[row] > faintest_felt or w.promoted[0] >= 0:
            for slot in range(int(min(old, new)) + 1, int(min(max(old, new), REST)) + 1):
                _choose(w, row, slot, MAX_REFITTED // 2)

    most = max(w.n_refitted + 2, MAX_REFITTED >> below(rng, 2))
    top = w.n_usable_bins - 1 - (0 if rng.random() < 0.7 else below(rng, w.n_usable_bins))
    for row in range(top, -1, -1):
        count = min(w.state[row, 0], w.trial[row, 0])
        if count >= _POPULOUS:
            if w.trial[row, REST] == w.state[row, REST]:
                if w.bin_light[row] * 30 > faintest_felt:
                    _choose(w, row, REST, most)
                if w.trial[row, 0] == w.state[row, 0] and w.bin_light[row] * 1000 > faintest_felt:
                    _choose(w, row, 0, most)
        elif w.bin_light[row] > faintest_felt:
            last = int(min(count, REST))
            for slot in range(max(1, last + 1 - _MOST_FROM_A_BIN), last + 1):
                if w.trial[row, slot] == w.state[row, slot]:
                    _choose(w, row, slot, most)


@inner
def _fill_scores(w: Walker, table: np.ndarray, light: float) -> None:
    """For each refitted value, ln L's gradient into `step`, and each star node's into `score`."""
    for node in range(w.n_nodes):
        w.inverse_density[node] = 1 / w.trial_density[node]
    for i in range(w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        score = w.score[i]
        for node in range(w.n_nodes):
            score[node] = 0.0
        if slot == 0:
            add_slot(w, table, score, w.trial, row, REST, 0.0, 0.0, 1.0)
            is_main = row == w.n_bins
            gained = math.log(10) * luminosity(w.trial[row, 0]) if is_main else w.bin_light[row]
            w.light_slope[i] = gained / (light * math.log(10) * w.log_l_err)
        else:
            add_slot(w, table, score, w.trial, row, slot, 0.0, 1.0, 0.0)
            w.light_slope[i] = 0.0
        normalisation = score[w.n_star_nodes] * w.inverse_density[w.n_star_nodes]
        gradient = 0.0
        for node in range(w.n_nodes):
            relative = score[node] * w.inverse_density[node]
            gradient += w.weight[node] * relative
            score[node] = w.root_weight[node] * (relative - normalisation)
        w.step[i] = w.sharpness * gradient


@inner
def _factorise(w: Walker, first: bool) -> None:
    """The Cholesky factor of the damped precision. The diagonal holds its inverse."""
    for i in range(w.n_refitted):
        for j in range(i + 1):
            total = 0.0
            for node in range(w.n_nodes):
                total += w.score[i, node] * w.score[j, node]
            total *= w.sharpness
            if i == j:
                if w.refitted[i, 1] > 0:
                    if first:
                        w.damping[i] = _CURVATURE * math.sqrt(total)
                    total += 1
                elif first and w.refitted[i, 0] == w.n_bins:
                    w.damping[i] = (1 + _CURVATURE * math.sqrt(total) * _MAIN_DEX) / _MAIN_DEX**2
                elif first:
                    w.damping[i] = 25 / w.start[i] ** 2
                total += w.damping[i]
            total += w.light_slope[i] * w.light_slope[j]
            w.cholesky[i, j] = total
    for j in range(w.n_refitted):
        pivot = w.cholesky[j, j] = 1 / math.sqrt(w.cholesky[j, j])
        for i in range(j + 1, w.n_refitted):
            factor = w.cholesky[i, j] = w.cholesky[i, j] * pivot
            w.cholesky[j, i] = factor
        for i in range(j + 1, w.n_refitted):
            for k in range(j + 1, i + 1):
                w.cholesky[i, k] -= w.cholesky[j, i] * w.cholesky[j, k]


@inner
def _unwhiten(w: Walker, vector: np.ndarray) -> None:
    """Solve L^T x = vector in place."""
    for i in range(w.n_refitted - 1, -1, -1):
        vector[i] *= w.cholesky[i, i]
        for j in range(i):
            vector[j] -= w.cholesky[i, j] * vector[i]


@inner
def _place(w: Walker, displacement: np.ndarray) -> bool:
    """Put the refitted values into the trial. False if a count leaves the populous range."""
    for i in range(w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        value = w.trial[row, slot] = w.start[i] + displacement[i]
        if slot == 0 and row < w.n_bins and not value > REST:
            return False
    return True


@inner
def _search(w: Walker, table: np.ndarray, log_like: float, light: float) -> bool:
    """From `start`, find the Gaussian's `centre` and `cholesky`.

    Gives up when the ridge is far below the move's other end, which has this ln L and light.
    """
    goal = w.sharpness * log_like - 0.5 * light_misfit(w, light) ** 2
    for i in range(w.n_refitted):
        w.centre[i] = 0.0
    for iteration in range(_MOST_ITERATIONS):
        if not _place(w, w.centre):
            return False
        light = trial_light(w)
        misfit = light_misfit(w, light)
        height = w.sharpness * trial_log_likelihood(w, table) - 0.5 * misfit**2
        _fill_scores(w, table, light)
        _factorise(w, iteration == 0)
        gain = 0.0
        for i in range(w.n_refitted):
            damping = w.damping[i]
            pull = w.step[i] - misfit * w.light_slope[i] - damping * w.centre[i]
            if w.refitted[i, 1] > 0:
                # With this share of the prior's pull, an offset that no star feels keeps its prior.
                share = 1 + damping - math.sqrt(damping * (1 + damping))
                pull -= share * w.start[i] + w.centre[i]
            for j in range(i):
                pull -= w.cholesky[i, j] * w.step[j]
            w.step[i] = pull * w.cholesky[i, i]
            gain += 0.5 * w.step[i] ** 2
        if not height + 1.3 * gain > goal - 8:
            return False
        _unwhiten(w, w.step)
        for i in range(w.n_refitted):
            w.centre[i] += w.step[i]
        if gain < 4 + 0.5 * w.n_refitted:
            break
    return True


@inner
def _log_density(w: Walker, sign: float) -> float:
    """ln of the Gaussian's density at `sign * shift`, up to a constant."""
    squares, volume = 0.0, 1.0
    for i in range(w.n_refitted):
        whitened = (sign * w.shift[i] - w.centre[i]) / w.cholesky[i, i]
        for j in range(i + 1, w.n_refitted):
            whitened += w.cholesky[j, i] * (sign * w.shift[j] - w.centre[j])
        squares += whitened**2
        volume *= w.cholesky[i, i]
    return -0.5 * squares - math.log(volume)


@inner
def propose_refit(w: Walker, table: np.ndarray, rng: np.random.Generator) -> float:
    """Refit the trial. Returns minus ln of the proposal's density, or `REFUSED`."""
    _choose_all(w, rng)
    for i in range(w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        jitter = rng.random() - 0.5 if slot == 0 and row < w.n_bins else 0.0
        w.start[i] = w.trial[row, slot] + jitter
    if not _search(w, table, w.log_like, w.light):
        return REFUSED
    for i in range(w.n_refitted):
        w.shift[i] = rng.standard_normal()
    _unwhiten(w, w.shift)
    for i in range(w.n_refitted):
        w.shift[i] += w.centre[i]
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        w.trial[row, slot] = w.start[i] + w.shift[i]
        if slot == 0 and row < w.n_bins:
            w.trial[row, 0] = np.floor(w.trial[row, 0] + 0.5)
            if not _POPULOUS <= w.trial[row, 0] <= w.most[row]:
                return REFUSED
    return -_log_density(w, 1.0)


@inner
def reverse_refit(w: Walker, table: np.ndarray, log_like: float, light: float) -> float:
    """ln of the density with which undoing the edit would refit the trial back to the state."""
    copy_touched(w, w.trial, w.proposal)
    copy_touched(w, w.state, w.trial)
    for i in range(w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        if slot > 0 and w.promoted[0] >= 0:
            # The slot that this offset came from.
            if row == w.n_bins:
                row, slot = w.promoted[0], w.promoted[1]
            elif row == w.promoted[0] and slot == w.promoted[1]:
                row, slot = w.demoted[0], w.demoted[1]
            elif row == w.demoted[0] and slot == w.demoted[1]:
                row, slot = w.n_bins, 1
            w.refitted[i, 0], w.refitted[i, 1] = row, slot
            w.start[i] = w.state[row, slot]
        w.start[i] += w.shift[i]
    found = _search(w, table, log_like, light)
    copy_touched(w, w.proposal, w.trial)
    return _log_density(w, -1.0) if found else REFUSED
