"""The likelihood of the paper's model: the galaxies' summed MDF at each node, and its ln L.

The sum is updated for only those galaxies that a move changed. The walker `w` is defined in
state.py.

A profile is the MDF of a galaxy of unit light. `table[profile, k, node]` is its density at a node
when its mean [Fe/H] is the k-th point of an even grid. `target.tabulate` makes the table, so
nothing here depends on the MDF's shape, the errors or the window.
"""

import math

import numpy as np

from hpcmdf.core import jit
from hpcmdf.mdf.deason.kernel.prior import light_misfit, luminosity, total_light
from hpcmdf.mdf.deason.kernel.state import (
    BIN_DEX,
    OWN,
    PROFILES_PER_BIN,
    REST,
    VECTOR,
    Walker,
    bin_log_l,
    entry,
    inner,
)
from hpcmdf.mdf.deason.shapes import SPACING
from hpcmdf.mdf.fast_log import fast_log

_PROFILE_DEX = BIN_DEX / PROFILES_PER_BIN
_TRUSTED_FRACTION = 1e-6
"""A density that falls below this share of its recent peak has lost too many digits."""


@inner
def log_likelihood(w: Walker, density: np.ndarray) -> float:
    total = 0.0
    for node in range(w.n_nodes):
        total += w.weight[node] * fast_log(density[node])
    return total


@inner
def own_profile(row: int) -> int:
    return PROFILES_PER_BIN * row + PROFILES_PER_BIN // 2


@inner
def blurred_profile(w: Walker, row: int) -> int:
    return PROFILES_PER_BIN * w.n_bins + 1 + row


@jit.inner(allocates=False, fast_math=True, forceinline=True)
def add_profile(
    w: Walker, table: np.ndarray, out: np.ndarray, profile: int, mean: float, terms: tuple
) -> None:
    """Add to `out` a profile and its derivative by the mean, each times one of the `terms`.

    A quadratic B-spline interpolates between the tabulated means.
    """
    value, by_mean = terms
    place = min(max((mean - w.lowest_mean) / SPACING, 1.0), table.shape[1] - 2.0)
    k = int(place + 0.5)
    up = place - k + 0.5
    down = 1 - up
    low = down * (0.5 * down * value - by_mean / SPACING)
    high = up * (0.5 * up * value + by_mean / SPACING)
    # Unsigned indices and a count of whole vectors spare tests that cost as much as the loop.
    rows = table[np.uintp(profile)]
    below, at, above = rows[np.uintp(k - 1)], rows[np.uintp(k)], rows[np.uintp(k + 1)]
    for node in range(w.n_nodes & -VECTOR):
        out[node] += low * below[node] + (value - low - high) * at[node] + high * above[node]


@inner
def relation_slope(w: Walker, state: np.ndarray) -> float:
    return w.slope + w.slope_err * state[w.n_bins + 1, 2]


@inner
def galaxy_mean(w: Walker, state: np.ndarray, log_l: float, offset: float) -> float:
    """Return a galaxy's mean [Fe/H]. The relation's intercept is at log L = 6."""
    intercept = w.intercept + w.intercept_err * state[w.n_bins + 1, 1]
    return intercept + relation_slope(w, state) * (log_l - 6) + w.scatter * offset


@inner
def slot_mean(w: Walker, state: np.ndarray, row: int, slot: int) -> float:
    number = state[row, 0] - OWN if slot == REST else 1.0  # A mean of many scatters less.
    return galaxy_mean(w, state, bin_log_l(w, row), state[row, slot] / math.sqrt(number))


@inner
def add_main(
    w: Walker, table: np.ndarray, out: np.ndarray, state: np.ndarray, terms: tuple
) -> None:
    """Add the main progenitor's density, and its derivatives by log L and offset, times `terms`."""
    value, by_log_l, by_offset = terms
    log_l = state[w.n_bins, 0]
    light = luminosity(log_l)
    place = min(
        max((log_l - w.faint_log_l) / _PROFILE_DEX, 0.0), PROFILES_PER_BIN * w.n_bins - 1e-9
    )
    profile = int(place)  # Its log L lies between this profile and the next.
    up = place - profile
    mean = galaxy_mean(w, state, log_l, state[w.n_bins, 1])
    value = light * (value + by_log_l * math.log(10))
    by_mean = light * (by_offset * w.scatter + by_log_l * relation_slope(w, state))
    narrowing = light * by_log_l / _PROFILE_DEX  # The MDF's width changes with log L too.
    add_profile(w, table, out, profile, mean, (value * (1 - up) - narrowing, by_mean * (1 - up)))
    add_profile(w, table, out, profile + 1, mean, (value * up + narrowing, by_mean * up))


@inner
def add_slot(
    w: Walker, table: np.ndarray, out: np.ndarray, state: np.ndarray, row: int, slot: int, by: float
) -> None:
    """Add a slot's density to `out`, times `by`."""
    if row == w.n_bins:
        add_main(w, table, out, state, (by, 0.0, 0.0))
    elif slot <= state[row, 0]:
        mean, light = slot_mean(w, state, row, slot), by * w.bin_light[row]
        add_profile(w, table, out, own_profile(row), mean, (light, 0.0))
        if slot == REST:
            # The rest's n galaxies scatter about their own mean with (n - 1)/n of the relation's
            # variance. Blurring all but one of them by the scatter gives just that.
            light *= state[row, 0] - REST
            add_profile(w, table, out, blurred_profile(w, row), mean, (light, 0.0))


@inner
def fill_density(w: Walker, table: np.ndarray, out: np.ndarray, state: np.ndarray) -> None:
    for node in range(w.n_nodes):
        out[node] = 0.0
    for row in range(w.n_bins + 1):
        slots = 1 if row == w.n_bins else int(min(state[row, 0], REST))
        for slot in range(1, slots + 1):
            add_slot(w, table, out, state, row, slot, 1.0)


@inner
def update_trial_density(w: Walker, table: np.ndarray) -> None:
    """Update `trial_density` for the slots that differ from the state's."""
    out = w.trial_density
    # A change in the relation moves every galaxy, so nothing can be reused.
    start_afresh = w.touched_mask >> (w.n_bins + 1)
    if not start_afresh:
        for node in range(w.n_nodes):
            out[node] = w.density[node]
        for i in range(w.n_touched):
            row = w.touched[i]
            old, new = w.state[row, 0], w.trial[row, 0]
            is_main = row == w.n_bins
            slots = 1 if is_main else int(min(max(old, new), REST))
            # In these first slots only the offset can differ, and not the light.
            same_light = slots if old == new else 0 if is_main else int(min(old, new, OWN))
            for slot in range(1, slots + 1):
                if slot > same_light or w.trial[row, slot] != w.state[row, slot]:
                    add_slot(w, table, out, w.trial, row, slot, 1.0)
                    add_slot(w, table, out, w.state, row, slot, -1.0)
        for node in range(w.n_nodes):
            start_afresh += out[node] <= _TRUSTED_FRACTION * w.peak_density[node]
    if start_afresh:
        fill_density(w, table, out, w.trial)


@inner
def refresh(w: Walker, table: np.ndarray) -> None:
    """Recompute all that follows from the state, which clears the rounding of the updates."""
    fill_density(w, table, w.density, w.state)
    for node in range(w.n_nodes):
        w.peak_density[node] = w.density[node]
    w.light = total_light(w, w.state)
    w.log_like = log_likelihood(w, w.density)


@entry
def evaluate(walkers: np.ndarray, table: np.ndarray, states: np.ndarray, out: np.ndarray) -> None:
    """Fill a row of `out` for each state: ln L, `light_misfit`, and the density at each node."""
    w = walkers[0]
    for i in range(len(states)):
        fill_density(w, table, w.density, states[i])
        out[i, 0] = log_likelihood(w, w.density)
        out[i, 1] = light_misfit(w, total_light(w, states[i]))
        for node in range(out.shape[1] - 2):
            out[i, 2 + node] = w.density[node]
