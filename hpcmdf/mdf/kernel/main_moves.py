"""Moves of the main progenitor's light."""

import math

import numpy as np

from hpcmdf.mdf.kernel.likelihood import relation_slope
from hpcmdf.mdf.kernel.prior import luminosity
from hpcmdf.mdf.kernel.proposals import REFUSED, absorb_in_bin, some_bin, step_size
from hpcmdf.mdf.kernel.state import (
    BIN_DEX,
    OWN,
    Walker,
    below,
    bin_log_l,
    inner,
    set_count,
    shuffle,
    touch,
)


@inner
def _offset_that_keeps_mean(w: Walker, offset: float, log_l_change: float) -> float:
    if w.scatter == 0:
        return offset
    return offset - relation_slope(w, w.state) * log_l_change / w.scatter


@inner
def move_main_to(w: Walker, log_l: float, keep_mean: bool) -> None:
    main = w.n_bins
    touch(w, main)
    w.trial[main, 0] = log_l
    if keep_mean:
        w.trial[main, 1] = _offset_that_keeps_mean(w, w.state[main, 1], log_l - w.state[main, 0])


@inner
def absorb_in_main(w: Walker, rng: np.random.Generator, excess: float) -> float:
    """Take this much light from the main progenitor. Returns ln of the Jacobian."""
    old = luminosity(w.state[w.n_bins, 0])
    if not -np.inf < excess < old:
        return REFUSED
    move_main_to(w, math.log10(old - excess), rng.random() < 0.7)
    return math.log(old / (old - excess))


@inner
def relight_main(w: Walker, rng: np.random.Generator, refitting: bool) -> float:
    """Give the main progenitor another luminosity. A bin may take up the change."""
    old = w.state[w.n_bins, 0]
    if rng.random() < 0.3:
        new, keep_mean = w.faint_log_l + rng.random() * (w.top_log_l - w.faint_log_l), False
    else:
        size = 0.3 * step_size(w, rng, 1.0 / (1 << 2 * below(rng, 4)), refitting)
        new, keep_mean = old + size * rng.standard_normal(), rng.random() < 0.7
    move_main_to(w, new, keep_mean)
    if rng.random() < 0.6:
        return 0.0
    taken = absorb_in_bin(w, rng, some_bin(w, rng), luminosity(new) - luminosity(old))
    return 0.0 if taken < np.inf else REFUSED


@inner
def _sparse_bin(w: Walker, state: np.ndarray, skipped: int, wanted: int) -> int:
    """The `wanted`-th bin whose galaxies all have their own offsets; for -1, how many there are."""
    found = 0
    for row in range(w.n_usable_bins):
        if row != skipped and 1 <= state[row, 0] <= OWN:
            if found == wanted:
                return row
            found += 1
    return found


@inner
def swap_main(w: Walker, rng: np.random.Generator, refitting: bool) -> float:
    """Put the main progenitor into its bin, and make another bin's galaxy the main one.

    Both keep their mean [Fe/H]. This is how a dominant galaxy comes to be the main one, whose
    light can then pass smoothly to small galaxies.
    """
    main = w.n_bins
    old = w.state[main, 0]
    home = min(int((old - w.faint_log_l) / BIN_DEX), w.n_bins - 1)
    choices = _sparse_bin(w, w.state, home, -1)
    if choices == 0 or w.state[home, 0] >= OWN:
        return REFUSED
    row = _sparse_bin(w, w.state, home, below(rng, choices))
    shuffle(w, rng, row)
    leaving, arriving = int(w.state[row, 0]), int(w.state[home, 0]) + 1
    if not (set_count(w, rng, home, float(arriving)) and set_count(w, rng, row, leaving - 1.0)):
        return REFUSED

    # The more the stars know of a galaxy, the nearer its bin's centre it must start.
    knowledge = math.sqrt(w.sharpness * w.n_stars) / w.host_light
    if refitting:
        knowledge *= 0.02
    core, home_core = (
        1 / (1 + knowledge * w.bin_light[row]),
        1 / (1 + knowledge * w.bin_light[home]),
    )
    reach, home_reach = math.log1p(BIN_DEX / 2 / core), math.log1p(BIN_DEX / 2 / home_core)
    distance = core * math.expm1(rng.random() * reach) * (2 * below(rng, 2) - 1)
    home_distance = old - bin_log_l(w, home)

    touch(w, main)
    w.trial[main, 0] = bin_log_l(w, row) + distance
    w.trial[main, 1] = _offset_that_keeps_mean(w, w.state[row, leaving], distance)
    w.trial[home, arriving] = _offset_that_keeps_mean(w, w.state[main, 1], -home_distance)
    w.trial[row, leaving] = w.state[home, arriving]
    w.promoted[0], w.promoted[1] = row, leaving
    w.demoted[0], w.demoted[1] = home, arriving
    forward = choices * reach * (core + abs(distance))
    backward = _sparse_bin(w, w.trial, row, -1) * home_reach * (home_core + abs(home_distance))
    return math.log(forward / backward)
