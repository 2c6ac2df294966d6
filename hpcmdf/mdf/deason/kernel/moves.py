"""The moves of the walk over the paper's model. `walk` picks one at random for each step.

A move edits the trial state of the walker `w`, which state.py defines, and returns ln of its
Hastings ratio, or `REFUSED`. The file has four parts: the random choices that moves share, and the
moves of the main progenitor, of the bins' counts, and of the galaxies' mean [Fe/H].

Most bare numbers here are odds and step sizes, which set only the speed. Dividing by
`1 << random_index(rng, n)` halves a step up to n - 1 times, so that several scales are tried.
"""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.likelihood import galaxy_mean, relation_slope
from hpcmdf.mdf.deason.kernel.prior import draw_count, log_count_prior, luminosity
from hpcmdf.mdf.deason.kernel.state import (
    BIN_CHOICES,
    BIN_DEX,
    OWN,
    REST,
    Walker,
    bin_log_l,
    inner,
    random_index,
    set_count,
    shuffle,
    touch,
)

REFUSED = -np.inf

_LOGIT_RANGE = -2.0, 4.0
"""`_redraw_main` draws the logit of a bright galaxy's share of the light in this range."""
_FEH_SCATTER = 0.2
"""It draws that galaxy's mean [Fe/H] about the stars' mean, with this scatter in dex."""

_FEWEST_RESCALED = 4
"""`replace_main` scales only the bins that hold at least this many galaxies."""


# Random choices. Each is as likely as the one that undoes it.


@inner
def _random_bin(w: Walker, rng: np.random.Generator) -> int:
    return w.bin_choices[w.refitting, random_index(rng, BIN_CHOICES)]


@inner
def _neighbour(rng: np.random.Generator, row: int) -> int:
    """Return a row that is 1 to 3 away from this one. It may be out of range."""
    pick = random_index(rng, 12)
    return row + (1 if pick < 8 else 2 if pick < 10 else 3) * (2 * (pick & 1) - 1)


@inner
def _random_factor(rng: np.random.Generator) -> float:
    """Draw a factor from 1 to 5, or its inverse, with those near 1 the most likely."""
    factor = 1 + 4 * rng.random() / (1 << random_index(rng, 7))
    return factor if rng.random() < 0.5 else 1 / factor


@inner
def _step_size(w: Walker, rng: np.random.Generator, share: float) -> float:
    """Draw a step size for the offset of galaxies that have this share of the light.

    It is in units of the prior's width, and is about as large as the stars allow. They allow more
    when a refit will make up for the step.
    """
    stiffness = 0.5 * share * math.sqrt(w.sharpness * w.n_stars)
    allowed = 1 / math.sqrt(1 + 0.3 * stiffness) if w.refitting else 1 / (1 + stiffness)
    return min(1.0, allowed * 4 / (1 << random_index(rng, 4)))


@inner
def _absorb_in_bin(w: Walker, rng: np.random.Generator, row: int, excess: float) -> float:
    """Remove about `excess` light from a bin, and return the light that was removed.

    Returns infinity if the bin is out of range, was already edited, or cannot take the new count.
    """
    if not (0 <= row < w.n_usable_bins and excess > -np.inf) or w.touched_mask >> row & 1:
        return np.inf
    shuffle(w, rng, row)
    old = w.state[row, 0]
    new = np.floor(old + rng.random() - excess / w.bin_light[row])  # Rounds without bias.
    return (old - new) * w.bin_light[row] if set_count(w, rng, row, new) else np.inf


# Moves of the main progenitor


@inner
def _offset_that_keeps_mean(w: Walker, offset: float, log_l_change: float) -> float:
    if w.scatter == 0:
        return offset
    return offset - relation_slope(w, w.state) * log_l_change / w.scatter


@inner
def _move_main_to(w: Walker, log_l: float, keep_mean: bool) -> None:
    main = w.n_bins
    touch(w, main)
    w.trial[main, 0] = log_l
    if keep_mean:
        w.trial[main, 1] = _offset_that_keeps_mean(w, w.state[main, 1], log_l - w.state[main, 0])


@inner
def _absorb_in_main(w: Walker, rng: np.random.Generator, excess: float) -> float:
    """Remove `excess` light from the main progenitor, and return ln of the Jacobian."""
    old = luminosity(w.state[w.n_bins, 0])
    if not -np.inf < excess < old:
        return REFUSED
    _move_main_to(w, math.log10(old - excess), rng.random() < 0.7)
    return math.log(old / (old - excess))


@inner
def change_main_light(w: Walker, rng: np.random.Generator) -> float:
    """Give the main progenitor another luminosity. A bin may take up the change."""
    old = w.state[w.n_bins, 0]
    if rng.random() < 0.3:
        new, keep_mean = w.faint_log_l + rng.random() * (w.top_log_l - w.faint_log_l), False
    else:
        size = 0.3 * _step_size(w, rng, 1.0 / (1 << 2 * random_index(rng, 4)))
        new, keep_mean = old + size * rng.standard_normal(), rng.random() < 0.7
    _move_main_to(w, new, keep_mean)
    if rng.random() < 0.6:
        return 0.0
    taken = _absorb_in_bin(w, rng, _random_bin(w, rng), luminosity(new) - luminosity(old))
    return 0.0 if taken < np.inf else REFUSED


@inner
def _offsets_near_stars(w: Walker, log_l: float) -> tuple[float, float]:
    """Return the mean and spread of offsets that put a galaxy near the stars' mean [Fe/H]."""
    if w.scatter == 0:
        return 0.0, 1.0
    return (w.mean_feh - galaxy_mean(w, w.state, log_l, 0.0)) / w.scatter, _FEH_SCATTER / w.scatter


@inner
def _log_redraw_density(w: Walker, state: np.ndarray, light: float) -> float:
    """Return ln of the density with which `_redraw_main` would draw this main progenitor."""
    log_l, offset = state[w.n_bins, 0], state[w.n_bins, 1]
    density = math.exp(-0.5 * offset**2) / (w.top_log_l - w.faint_log_l)
    share = luminosity(log_l) / light
    if _LOGIT_RANGE[0] < math.log(share / (1 - share)) < _LOGIT_RANGE[1]:
        centre, spread = _offsets_near_stars(w, log_l)
        log_l_density = math.log(10) / ((1 - share) * (_LOGIT_RANGE[1] - _LOGIT_RANGE[0]))
        density += log_l_density * math.exp(-0.5 * ((offset - centre) / spread) ** 2) / spread
    return math.log(density)


@inner
def _redraw_main(w: Walker, rng: np.random.Generator, light: float) -> float:
    """Draw a new main progenitor, which must have less than this much light.

    Half the draws are from its prior. The others are bright, with a mean near the stars'.
    Returns ln of the Hastings ratio.
    """
    main, offset = w.n_bins, rng.standard_normal()
    if rng.random() < 0.5:
        log_l = w.faint_log_l + rng.random() * (w.top_log_l - w.faint_log_l)
    else:
        logit = _LOGIT_RANGE[0] + rng.random() * (_LOGIT_RANGE[1] - _LOGIT_RANGE[0])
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
    """Return the relative chance that a bin's galaxy is chosen to become the main progenitor."""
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
    total_odds = _sparse_bins(w, w.state, home, np.inf)[0]
    if total_odds == 0 or w.state[home, 0] >= OWN:
        return REFUSED
    row = _sparse_bins(w, w.state, home, rng.random() * total_odds)[1]
    shuffle(w, rng, row)
    leaving, arriving = int(w.state[row, 0]), int(w.state[home, 0]) + 1
    if not (set_count(w, rng, home, float(arriving)) and set_count(w, rng, row, leaving - 1.0)):
        return REFUSED
    touch(w, main)
    w.state[home, arriving] = w.trial[row, leaving] = 0.0
    forward = total_odds / _promotion_odds(w, row)
    backward = _sparse_bins(w, w.trial, row, np.inf)[0] / _promotion_odds(w, home)
    if w.refitting and w.bin_light[max(row, home)] > 20 * w.resolved:
        w.promoted, w.demoted = row, home
    else:
        w.refitting = False
        # The better the stars measure a galaxy, the less its light can change. So a bright one is
        # drawn close to its bin's centre: the density goes as 1 / (core + |distance|).
        core = 1 / (1 + 0.3 * w.bin_light[row] / w.resolved)
        home_core = 1 / (1 + 0.3 * w.bin_light[home] / w.resolved)
        span, home_span = math.log1p(BIN_DEX / 2 / core), math.log1p(BIN_DEX / 2 / home_core)
        distance = core * math.expm1(rng.random() * span) * (2 * random_index(rng, 2) - 1)
        trade_places(w, w.state, w.trial, row, home, distance)
        forward *= span * (core + abs(distance))
        backward *= home_span * (home_core + abs(w.state[main, 0] - bin_log_l(w, home)))
    return math.log(forward / backward)


# Moves of the bins' counts


@inner
def _scaled(rng: np.random.Generator, count: float, factor: float) -> float:
    """Scale a count by adding a uniform jitter, multiplying and rounding.

    The count then acts as a real number, so the Hastings ratio is the Jacobian of the scaling.
    """
    return np.floor((count + rng.random() - 0.5) * factor + 0.5)


@inner
def recount(w: Walker, rng: np.random.Generator) -> float:
    """Change one count. Bins nearby or the main progenitor may take up the change in light.

    With a change of one, this splits a galaxy into smaller ones, or merges them.
    """
    row = _random_bin(w, rng)
    shuffle(w, rng, row)
    old = w.state[row, 0]
    kind = rng.random()
    if kind < 0.25:
        new = draw_count(w, rng, row)
        hastings = log_count_prior(old) - log_count_prior(min(new, w.max_count[row]))
    elif kind < 0.65 and row >= w.n_usable_bins - 10:  # In a bright bin, add or remove one.
        new, hastings = old + 2 * random_index(rng, 2) - 1, 0.0
    else:
        factor = _random_factor(rng)
        new, hastings = _scaled(rng, old, factor), math.log(factor)
    if new == old or not set_count(w, rng, row, new):
        return REFUSED

    excess = (new - old) * w.bin_light[row]
    kind = rng.random()  # Now choose what, if anything, takes up the excess.
    if kind < 0.3:
        return hastings
    if kind < 0.55:
        # One neighbour takes a random share. Another, or the main progenitor, takes what is left.
        excess -= _absorb_in_bin(w, rng, _neighbour(rng, row), rng.random() * excess)
    if 0.35 < kind < 0.85:
        taken = _absorb_in_bin(w, rng, _neighbour(rng, row), excess)
        return hastings if taken < np.inf else REFUSED
    return hastings + _absorb_in_main(w, rng, excess)


@inner
def exchange_light(w: Walker, rng: np.random.Generator) -> float:
    """Swap the light of two nearby bins.

    The stars may fit well with the light in either bin, but badly with it split between them.
    """
    row = _random_bin(w, rng)
    other = _neighbour(rng, row)
    if not 0 <= other < w.n_usable_bins:
        return REFUSED
    shuffle(w, rng, row)
    shuffle(w, rng, other)
    ratio = w.bin_light[other] / w.bin_light[row]
    if w.refitting and rng.random() < 0.7:
        ratio *= math.exp(0.3 * rng.standard_normal())
    here, there = _scaled(rng, w.state[other, 0], ratio), _scaled(rng, w.state[row, 0], 1 / ratio)
    if here == w.state[row, 0] and there == w.state[other, 0]:
        return REFUSED
    return 0.0 if set_count(w, rng, row, here) and set_count(w, rng, other, there) else REFUSED


@inner
def replace_main(w: Walker, rng: np.random.Generator) -> float:
    """Draw a new main progenitor, and scale the bins to keep about the same summed light.

    Stars far off the relation come either from many small galaxies or from one great outlier. This
    move jumps between the two, because the states on the way fit worse than both.
    """
    light = luminosity(w.host_log_l + w.log_l_err * rng.standard_normal())
    hastings = _redraw_main(w, rng, light)
    if hastings == REFUSED:
        return REFUSED
    old, new = luminosity(w.state[w.n_bins, 0]), luminosity(w.trial[w.n_bins, 0])
    factor = (light - new) / (light - old)
    for row in range(random_index(rng, w.n_usable_bins), w.n_usable_bins):
        if w.state[row, 0] >= _FEWEST_RESCALED:
            count = _scaled(rng, w.state[row, 0], factor)
            if count < _FEWEST_RESCALED or not set_count(w, rng, row, count):
                return REFUSED
            hastings += math.log(factor)
    return hastings


# Moves of galaxies about the relation, and of the relation itself


@inner
def shift_offset(w: Walker, rng: np.random.Generator) -> float:
    """Move the mean [Fe/H] of one galaxy, or of the galaxies that share a bin's last slot."""
    if rng.random() < 0.1:
        row, slot, light = w.n_bins, 1, luminosity(w.state[w.n_bins, 0])
    else:
        row = _random_bin(w, rng)
        count = w.state[row, 0]
        if count == 0:
            return REFUSED
        to_rest = count > REST and rng.random() < 0.5
        slot = REST if to_rest else 1 + random_index(rng, min(count, REST))
        light = w.bin_light[row] * (math.sqrt(count - OWN) if slot == REST else 1.0)
    touch(w, row)
    # This step leaves the offset's normal prior unchanged. A size of 1 draws it afresh.
    old, size = w.state[row, slot], _step_size(w, rng, light / w.host_light)
    new = w.trial[row, slot] = math.sqrt(1 - size * size) * old + size * rng.standard_normal()
    return 0.5 * (new * new - old * old)


@inner
def shift_relation(w: Walker, rng: np.random.Generator) -> float:
    """Move the relation. Faint galaxies move with it, and bright ones keep their mean [Fe/H]."""
    relation = w.n_bins + 1
    # The faintest row whose galaxies keep their mean.
    first_kept = random_index(rng, w.n_usable_bins + 1) if w.scatter > 0 else w.n_bins
    size = _step_size(w, rng, 1.0 / (1 << 2 * random_index(rng, 4)))
    by_intercept = size * rng.standard_normal() * min(1.0, 0.1 / max(w.intercept_err, 1e-9))
    by_slope = size * rng.standard_normal() * min(1.0, 0.05 / max(w.slope_err, 1e-9))
    if w.intercept_err > 0 and rng.random() < 0.5:
        # Turn it about the luminosities that hold the light.
        pivot = w.host_log_l - 2 * rng.random()
        by_intercept = -by_slope * w.slope_err * (pivot - 6) / w.intercept_err
    touch(w, relation)
    w.trial[relation, 1] += by_intercept
    w.trial[relation, 2] += by_slope
    if w.scatter == 0:
        return 0.0
    for row in range(first_kept, w.n_bins + 1):
        is_main = row == w.n_bins
        log_l = w.state[row, 0] if is_main else bin_log_l(w, row)
        count = 1.0 if is_main else w.state[row, 0]
        rise = by_intercept * w.intercept_err + by_slope * w.slope_err * (log_l - 6)
        for slot in range(1, int(min(count, REST)) + 1):
            touch(w, row)
            root_number = math.sqrt(count - OWN) if slot == REST else 1.0
            w.trial[row, slot] -= rise * root_number / w.scatter
    return 0.0
