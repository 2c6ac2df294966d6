"""The prior: its density, and exact draws from it."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from hpcmdf.mdf.deason.kernel.state import COLUMNS, MAX_COUNT, Walker, entry, inner


@register_jitable
def count_at(quantile: Any) -> Any:
    """Return the count at a quantile of its prior: floor(10^x), with x uniform from -1 to 4."""
    return np.floor(10 ** (5 * quantile - 1))


@register_jitable
def count_cdf(count: Any) -> Any:
    """The prior chance of at most this count. It is the inverse of `count_at`."""
    return (np.log10(count + 1) + 1) / 5


_LOG_COUNT_PRIOR = np.log(np.diff(count_cdf(np.arange(MAX_COUNT + 1)), prepend=0))


@inner
def log_count_prior(count: float) -> float:
    return _LOG_COUNT_PRIOR[int(count)]


@inner
def draw_count(w: Walker, rng: np.random.Generator, row: int) -> float:
    """Draw a count from its prior, leaving out counts that would far outshine the host."""
    return count_at(rng.random() * count_cdf(w.most[row]))


@inner
def luminosity(log_l: float) -> float:
    return math.exp(math.log(10) * log_l)


@inner
def light_misfit(w: Walker, light: float) -> float:
    """Standard errors by which the summed light exceeds the host's."""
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
    """ln of the trial's prior density over the state's, where the trial has this much light."""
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
                state[row, 0] = draw_count(w, rng, row) if w.most[row] else 0.0
                light += state[row, 0] * w.bin_light[row]
            if light <= too_much and light_misfit(w, light) >= -allowed:
                break
        for row in range(w.n_bins + 2):
            for slot in range(1, COLUMNS):
                state[row, slot] = rng.standard_normal()
    return tries
