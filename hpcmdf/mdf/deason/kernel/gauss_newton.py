"""Fits a Gaussian to the posterior of the values of a refit, by damped Gauss-Newton steps.

`refit` chooses the values, lists them in `w.refitted`, and draws its proposal from this Gaussian.
The damping keeps it within the range over which the ridge of the posterior is nearly straight. The
walker `w` is defined in state.py.
"""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.bend import apply_bend, bend
from hpcmdf.mdf.deason.kernel.likelihood import (
    add_main,
    add_profile,
    add_slot,
    blurred_profile,
    log_likelihood,
    own_profile,
    slot_mean,
    update_trial_density,
)
from hpcmdf.mdf.deason.kernel.prior import light_misfit, luminosity, trial_light
from hpcmdf.mdf.deason.kernel.state import REST, Walker, inner

_MOST_ITERATIONS = 6
_CONVERGED_GAIN = 20.0
"""The search ends when a step is predicted to raise ln posterior by less than this."""
_HOPELESS = 3.0
"""The search gives up if it expects to end this far below its goal, in ln posterior."""
_CURVATURE = 0.1
"""Sets the damping of offsets.

If the stars fix an offset to within 1/k, the ridge is straight for only about 1/sqrt(0.1 k).
"""
_MAIN_DEX = 0.25
"""The change in log L that alters the MDF about as much as a unit of offset does."""
_COUNT_DAMPING = 1.5  # Holds a count to within about 1/sqrt(1.5) of itself.


@inner
def _fill_scores(w: Walker, table: np.ndarray, light: float) -> None:
    """Update `trial_density`, and differentiate by each refitted value.

    `step` gets the gradient of ln L, and `light_slope` that of the light's misfit. `score` gets
    each node's weighted gradient, from which `_factorise` builds the precision matrix.
    """
    for i in range(w.n_refitted):
        w.light_slope[i] = 0.0
        for node in range(w.n_nodes):
            w.score[i, node] = 0.0
    update_trial_density(w, table)
    apply_bend(w, table)
    for i in range(w.n_bends, w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        if row == w.n_bins:
            add_main(w, table, w.score[i], w.trial, (0.0, 1.0 - slot, float(slot)))
            gained = 0.0 if slot else math.log(10) * luminosity(w.trial[row, 0])
        elif slot:
            gained, mean = 0.0, slot_mean(w, w.trial, row, slot)
            by_mean = w.bin_light[row] * w.scatter
            add_profile(w, table, w.score[i], own_profile(row), mean, (0.0, by_mean))
        else:
            gained, mean = w.bin_light[row], slot_mean(w, w.trial, row, REST)
            add_profile(w, table, w.score[i], blurred_profile(w, row), mean, (gained, 0.0))
        w.light_slope[i] = gained / (light * math.log(10) * w.log_l_err)
    for node in range(w.n_nodes):
        w.inverse_density[node] = 1 / w.trial_density[node]
    for i in range(w.n_refitted):
        score = w.score[i]
        normalisation = score[w.n_star_nodes] * w.inverse_density[w.n_star_nodes]
        gradient = 0.0
        for node in range(w.n_nodes):
            relative = score[node] * w.inverse_density[node]
            gradient += w.weight[node] * relative
            score[node] = w.root_weight[node] * (relative - normalisation)
        w.step[i] = w.sharpness * gradient


@inner
def _damping(w: Walker, i: int, precision: float) -> float:
    """Return the precision that holds a value near its `start`, given that from the stars."""
    if i < w.n_bends:
        unit = 0.0  # The squared distance that the offsets move, for a unit of this value.
        for k in range(w.n_bent):
            unit += w.bend_slope[i, k] ** 2
    elif w.refitted[i, 1] or w.refitted[i, 0] == w.n_bins:  # An offset, or log L.
        unit = 1.0 if w.refitted[i, 1] else 1 / _MAIN_DEX**2
    else:
        return _COUNT_DAMPING / w.start[i] ** 2
    return 1.5 * unit + _CURVATURE * math.sqrt(precision * unit)


@inner
def _factorise(w: Walker, first: bool) -> None:
    """Put the Cholesky factor of the damped precision matrix into `cholesky`.

    Its diagonal entries are stored as reciprocals. The damping is set on the `first` iteration.
    """
    for i in range(w.n_refitted):
        for j in range(i + 1):
            total = 0.0
            for node in range(w.n_nodes):
                total += w.score[i, node] * w.score[j, node]
            total *= w.sharpness
            w.cholesky[i, j] = total + w.light_slope[i] * w.light_slope[j]
        if first:  # The last `total` is the diagonal's.
            w.damping[i] = _damping(w, i, total)
        w.cholesky[i, i] += w.damping[i]
    for j in range(w.n_refitted):  # Factorise in place.
        pivot = w.cholesky[j, j] = 1 / math.sqrt(w.cholesky[j, j])
        for i in range(j + 1, w.n_refitted):
            factor = w.cholesky[i, j] = w.cholesky[i, j] * pivot
            w.cholesky[j, i] = factor
        for i in range(j + 1, w.n_refitted):
            for k in range(j + 1, i + 1):
                w.cholesky[i, k] -= w.cholesky[j, i] * w.cholesky[j, k]


@inner
def unwhiten(w: Walker, vector: np.ndarray) -> None:
    """Solve C^T x = vector in place, where C is the Cholesky factor."""
    for i in range(w.n_refitted - 1, -1, -1):
        vector[i] *= w.cholesky[i, i]
        for j in range(i):
            vector[j] -= w.cholesky[i, j] * vector[i]


@inner
def _place(w: Walker, displacement: np.ndarray) -> bool:
    """Set the trial's refitted values to `start` plus `displacement`.

    Returns False if a count falls to `REST` or below, where it cannot be treated as a real number.
    """
    for i in range(w.n_bends, w.n_refitted):
        row, slot = w.refitted[i, 0], w.refitted[i, 1]
        value = w.trial[row, slot] = w.start[i] + displacement[i]
        if slot == 0 and row < w.n_bins and not value > REST:
            return False
    return True


@inner
def search(w: Walker, table: np.ndarray, log_like: float, light: float) -> bool:
    """From `start`, find the Gaussian's `centre` and `cholesky`. Returns whether it succeeded.

    `log_like` and `light` are those of the state that the move comes from. The search gives up if
    it cannot come near to fitting as well as that.
    """
    goal = w.sharpness * log_like - 0.5 * light_misfit(w, light) ** 2
    for i in range(w.n_refitted):
        w.centre[i] = 0.0
    for node in range(w.n_nodes):
        w.unbent_density[node] = 0.0
    for k in range(w.n_bent):
        add_slot(w, table, w.unbent_density, w.trial, w.bent[k, 0], w.bent[k, 1], 1.0)
    for iteration in range(_MOST_ITERATIONS):
        if not (_place(w, w.centre) and bend(w, w.centre) > -np.inf):
            return False
        light = trial_light(w)
        misfit = light_misfit(w, light)
        _fill_scores(w, table, light)
        log_posterior = w.sharpness * log_likelihood(w, w.trial_density) - 0.5 * misfit**2
        _factorise(w, iteration == 0)
        gain = 0.0
        for i in range(w.n_refitted):
            pull = w.step[i] - misfit * w.light_slope[i] - w.damping[i] * w.centre[i]
            for j in range(i):  # Forward substitution. `unwhiten` then completes the solve.
                pull -= w.cholesky[i, j] * w.step[j]
            w.step[i] = pull * w.cholesky[i, i]
            gain += 0.5 * w.step[i] ** 2
        if not log_posterior + 1.15 * gain > goal - _HOPELESS:  # `gain` is only a prediction.
            return False
        unwhiten(w, w.step)
        for i in range(w.n_refitted):
            w.centre[i] += w.step[i]
        if gain < _CONVERGED_GAIN:
            break
    return True


@inner
def log_density(w: Walker) -> float:
    """Return ln of the Gaussian's density at `shift`. Like the priors, it omits the 2 pi."""
    squares, volume = 0.0, 1.0
    for i in range(w.n_refitted):
        whitened = (w.shift[i] - w.centre[i]) / w.cholesky[i, i]
        for j in range(i + 1, w.n_refitted):
            whitened += w.cholesky[j, i] * (w.shift[j] - w.centre[j])
        squares += whitened**2
        volume *= w.cholesky[i, i]
    return -0.5 * squares - math.log(volume)
