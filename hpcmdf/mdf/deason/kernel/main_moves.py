"""Moves of the main progenitor."""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.likelihood import galaxy_mean, relation_slope
from hpcmdf.mdf.deason.kernel.prior import luminosity
from hpcmdf.mdf.deason.kernel.proposals import REFUSED, absorb_in_bin, some_bin, step_size
from hpcmdf.mdf.deason.kernel.state import (
    BIN_DEX,
    OWN,
    Walker,
    bin_log_l,
    inner,
    random_index,
    set_count,
    shuffle,
    touch,
)

_LOGITS = -2.0, 4.0
_NEAR_STARS = 0.2
"""A main progenitor that is redrawn as a bright one has the logit of its share of the light between
`_LOGITS`, and a mean [Fe/H] within about `_NEAR_STARS` dex of the stars' mean."""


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
def change_main_light(w: Walker, rng: np.random.Generator) -> float:
    """Give the main progenitor another luminosity. A bin may take up the change."""
    old = w.state[w.n_bins, 0]
    if rng.random() < 0.3:
        new, keep_mean = w.faint_log_l + rng.random() * (w.top_log_l - w.faint_log_l), False
    else:
        size = 0.3 * step_size(w, rng, 1.0 / (1 << 2 * random_index(rng, 4)))
        new, keep_mean = old + size * rng.standard_normal(), rng.random() < 0.7
    move_main_to(w, new, keep_mean)
    if rng.random() < 0.6:
        return 0.0
    taken = absorb_in_bin(w, rng, some_bin(w, rng), luminosity(new) - luminosity(old))
    return 0.0 if taken < np.inf else REFUSED


@inner
def _offsets_near_stars(w: Walker, log_l: float) -> tuple[float, float]:
    """Return the mean and spread of offsets that put a galaxy near the stars' mean [Fe/H]."""
    if w.scatter == 0:
        return 0.0, 1.0
    return (w.mean_feh - galaxy_mean(w, w.state, log_l, 0.0)) / w.scatter, _NEAR_STARS / w.scatter


@inner
def _log_redraw_density(w: Walker, state: np.ndarray, light: float) -> float:
    """Return ln of the density with which `redraw_main` would draw this main progenitor."""
    log_l, offset = state[w.n_bins, 0], state[w.n_bins, 1]
    density = math.exp(-0.5 * offset**2) / (w.top_log_l - w.faint_log_l)
    share = luminosity(log_l) / light
    if _LOGITS[0] < math.log(share / (1 - share)) < _LOGITS[1]:
        centre, spread = _offsets_near_stars(w, log_l)
        of_light = math.log(10) / ((1 - share) * (_LOGITS[1] - _LOGITS[0]))
        density += of_light * math.exp(-0.5 * ((offset - centre) / spread) ** 2) / spread
    return math.log(density)


@inner
def redraw_main(w: Walker, rng: np.random.Generator, light: float) -> float:
    """Draw a new main progenitor, which must have less than this much light.

    Half the draws are from its prior. The others are bright, with a mean near the stars'.
    Returns ln of the Hastings ratio.
    """
    main, offset = w.n_bins, rng.standard_normal()
    if rng.random() < 0.5:
        log_l = w.faint_log_l + rng.random() * (w.top_log_l - w.faint_log_l)
    else:
        logit = _LOGITS[0] + rng.random() * (_LOGITS[1] - _LOGITS[0])
        log_l = math.log10(light / (1 + math.exp(-logit)))
        centre, spread = _offsets_near_stars(w, log_l)
        offset = centre + spread * offset
    if luminosity(max(log_l, w.state[main, 0])) >= light:
        return REFUSED
    touch(w, main)
    w.trial[main, 0], w.trial[main, 1] = log_l, offset
    return _log_redraw_density(w, w.state, light) - _log_redraw_density(w, w.trial, light)


@inner
def _promotion_odds(w: Walker, row: int) -> float:
    """The relative chance that a bin's galaxy is the one to become the main progenitor."""
    return 0.03 + w.bin_light[row] / w.host_light


@inner
def _sparse_bins(w: Walker, state: np.ndarray, skipped: int, enough: float) -> tuple[float, int]:
    """Sum the promotion odds of the bins that hold 1 to `OWN` galaxies, except bin `skipped`.

    Stops once the sum passes `enough`, and returns it with the last bin added. So an infinite
    `enough` gives the total, and a random fraction of the total picks a bin.
    """
    total, last = 0.0, -1
    for row in range(w.n_usable_bins):
        if row != skipped and 1 <= state[row, 0] <= OWN and total <= enough:
            total, last = total + _promotion_odds(w, row), row
    return total, last


@inner
def main_bin(w: Walker, state: np.ndarray) -> int:
    return min(int(np.floor((state[w.n_bins, 0] - w.faint_log_l) / BIN_DEX)), w.n_bins - 1)


@inner
def trade_places(
    w: Walker, before: np.ndarray, after: np.ndarray, row: int, home: int, distance: float
) -> None:
    """Make the last galaxy of bin `row` the main one, `distance` dex from that bin's centre.

    The old main progenitor becomes the last galaxy of bin `home`. Both keep their mean [Fe/H].
    """
    main = w.n_bins
    home_distance = before[main, 0] - bin_log_l(w, home)
    leaving, arriving = int(before[row, 0]), int(before[home, 0]) + 1
    after[home, arriving] = _offset_that_keeps_mean(w, before[main, 1], -home_distance)
    after[main, 1] = _offset_that_keeps_mean(w, before[row, leaving], distance)
    after[main, 0] = bin_log_l(w, row) + distance


@inner
def swap_main(w: Walker, rng: np.random.Generator) -> float:
    """Put the main progenitor into its bin, and make another bin's galaxy the main one.

    This is how a dominant galaxy comes to be the main one, whose light can then pass smoothly to
    small galaxies. A refit chooses the two galaxies' new values itself.
    """
    main, home = w.n_bins, main_bin(w, w.state)
    choices = _sparse_bins(w, w.state, home, np.inf)[0]
    if choices == 0 or w.state[home, 0] >= OWN:
        return REFUSED
    row = _sparse_bins(w, w.state, home, rng.random() * choices)[1]
    shuffle(w, rng, row)
    leaving, arriving = int(w.state[row, 0]), int(w.state[home, 0]) + 1
    if not (set_count(w, rng, home, float(arriving)) and set_count(w, rng, row, leaving - 1.0)):
        return REFUSED
    touch(w, main)
    w.promoted, w.demoted = row, home
    w.state[home, arriving] = w.trial[row, leaving] = 0.0
    forward = choices / _promotion_odds(w, row)
    backward = _sparse_bins(w, w.trial, row, np.inf)[0] / _promotion_odds(w, home)
    if not w.refitting:
        # The better the stars measure a galaxy, the less its light can change. So a bright one is
        # drawn close to its bin's centre.
        precision = math.sqrt(w.sharpness * w.n_stars) / w.host_light
        core = 1 / (1 + precision * w.bin_light[row])
        home_core = 1 / (1 + precision * w.bin_light[home])
        reach, home_reach = math.log1p(BIN_DEX / 2 / core), math.log1p(BIN_DEX / 2 / home_core)
        distance = core * math.expm1(rng.random() * reach) * (2 * random_index(rng, 2) - 1)
        trade_places(w, w.state, w.trial, row, home, distance)
        forward *= reach * (core + abs(distance))
        backward *= home_reach * (home_core + abs(w.state[main, 0] - bin_log_l(w, home)))
    return math.log(forward / backward)
