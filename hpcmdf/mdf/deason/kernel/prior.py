"""The prior of the paper's model: its density, and exact draws from it.

Counts are log-uniform, offsets are normal, and the summed light must match the host's. The walker
`w` is defined in state.py.

Nested runs use a wide prior instead. Stars far off the relation come either from many small
galaxies or from one bright outlier. Under the true prior the outlier is so rare that no live point
has one, and no walk leads to it. So a run samples a prior with wide tails, and multiplies the
likelihood by the "tilt": the true prior over the wide one. That leaves the evidence unchanged.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from hpcmdf.mdf.deason.kernel.state import COLUMNS, MAX_COUNT, OWN, Walker, entry, inner

_WIDE_SHARE = 0.3
_WIDENING = 5.0
"""In the wide prior, `_WIDE_SHARE` of the bright galaxies have this many times the scatter."""


@register_jitable
def count_at(quantile: Any) -> Any:
    """Return the count at a quantile of its prior: floor(10^x), with x uniform from -1 to 4."""
    return np.floor(10 ** (5 * quantile - 1))


@register_jitable
def count_cdf(count: Any) -> Any:
    """Return the prior chance of at most this count. It is the inverse of `count_at`."""
    return (np.log10(count + 1) + 1) / 5


_LOG_COUNT_PRIOR = np.log(np.diff(count_cdf(np.arange(MAX_COUNT + 1)), prepend=0))


@inner
def log_count_prior(count: float) -> float:
    return _LOG_COUNT_PRIOR[int(count)]


@inner
def draw_count(w: Walker, rng: np.random.Generator, row: int) -> float:
    """Draw a count from its prior, leaving out counts that would far outshine the host."""
    return count_at(rng.random() * count_cdf(w.max_count[row]))


@inner
def luminosity(log_l: float) -> float:
    return math.exp(math.log(10) * log_l)


@inner
def light_misfit(w: Walker, light: float) -> float:
    """Return by how many standard errors the summed light exceeds the host's."""
    return math.log(light / w.host_light) / (math.log(10) * w.log_l_err)


@inner
def total_light(w: Walker, state: np.ndarray) -> float:
    light = luminosity(state[w.n_bins, 0])
    for row in range(w.n_bins):
        light += state[row, 0] * w.bin_light[row]
    return light


@inner
def trial_light(w: Walker) -> float:
    """Return the trial's summed light. It is summed afresh if an update would lose digits."""
    if w.trial[w.n_bins, 0] != w.state[w.n_bins, 0]:
        return total_light(w, w.trial)
    light = w.light
    for i in range(w.n_touched):
        row = w.touched[i]
        if row < w.n_bins:
            light += (w.trial[row, 0] - w.state[row, 0]) * w.bin_light[row]
    return light if light > 1e-3 * w.light else total_light(w, w.trial)


@inner
def log_prior_ratio(w: Walker, light: float) -> float:
    """Return ln of the trial's prior density over the state's. `light` is the trial's."""
    if not w.faint_log_l <= w.trial[w.n_bins, 0] <= w.top_log_l:
        return -np.inf
    squares = 0.0
    if light != w.light:
        squares = light_misfit(w, light) ** 2 - light_misfit(w, w.light) ** 2
    ratio = 0.0
    for i in range(w.n_touched):
        row = w.touched[i]
        if row < w.n_bins:
            ratio += log_count_prior(w.trial[row, 0]) - log_count_prior(w.state[row, 0])
        for slot in range(1, COLUMNS):
            new, old = w.trial[row, slot], w.state[row, slot]
            squares += (new - old) * (new + old)
    return ratio - 0.5 * squares


@entry
def draw_prior(walkers: np.ndarray, rng: np.random.Generator, states: np.ndarray) -> int:
    """Fill `states` with exact draws, by rejection on the summed light. Returns the tries."""
    w = walkers[0]
    tries = 0
    for state in states:
        while True:
            tries += 1
            # A misfit is below this with chance exp(-misfit^2 / 2). Drawing the limit first lets a
            # try end as soon as it has too much light.
            allowed = math.sqrt(2 * rng.standard_exponential())
            too_much = luminosity(w.host_log_l + allowed * w.log_l_err)
            state[w.n_bins, 0] = w.faint_log_l + rng.random() * (w.top_log_l - w.faint_log_l)
            light = luminosity(state[w.n_bins, 0])
            for row in range(w.n_bins - 1, -1, -1):
                if light > too_much:
                    break
                state[row, 0] = draw_count(w, rng, row) if w.max_count[row] else 0.0
                light += state[row, 0] * w.bin_light[row]
            if light <= too_much and light_misfit(w, light) >= -allowed:
                break
        for row in range(w.n_bins + 2):
            for slot in range(1, COLUMNS):
                state[row, slot] = rng.standard_normal()
    return tries


@inner
def _bright_galaxies(w: Walker, state: np.ndarray, row: int) -> int:
    """Return how many of a row's offsets have the wide prior.

    The row must be the main progenitor's, or that of a bin from `first_bright_bin` on.
    """
    if row == w.n_bins:
        return int(state[row, 0] > w.bright_log_l)
    return int(min(state[row, 0], OWN))


@inner
def log_tilt(w: Walker, state: np.ndarray) -> float:
    """Return ln of the tilt, which is the true prior's density over the wide one's."""
    total = 0.0
    for row in range(w.first_bright_bin, w.n_bins + 1):
        for slot in range(1, _bright_galaxies(w, state, row) + 1):
            exponent = 0.5 * state[row, slot] ** 2 * (1 - 1 / _WIDENING**2)
            narrow = (1 - _WIDE_SHARE) * math.exp(-exponent)
            total -= exponent + math.log(narrow + _WIDE_SHARE / _WIDENING)
    return total


@entry
def widen(
    walkers: np.ndarray, rng: np.random.Generator, states: np.ndarray, tilts: np.ndarray
) -> None:
    """Turn draws from the true prior into draws from the wide one, and give their `log_tilt`."""
    w = walkers[0]
    for i, state in enumerate(states):
        for row in range(w.first_bright_bin, w.n_bins + 1):
            for slot in range(1, _bright_galaxies(w, state, row) + 1):
                if rng.random() < _WIDE_SHARE:
                    state[row, slot] *= _WIDENING
        tilts[i] = log_tilt(w, state)
