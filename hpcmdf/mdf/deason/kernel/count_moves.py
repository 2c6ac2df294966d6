"""Moves of the bins' counts.

A move edits the trial and returns ln of its Hastings ratio, or `REFUSED`. To scale a count, it adds
a uniform jitter, multiplies, and rounds. The count then acts as a real number, so the Hastings
ratio is just the Jacobian of the scaling.
"""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.main_moves import absorb_in_main, move_main_to, redraw_main
from hpcmdf.mdf.deason.kernel.prior import draw_count, log_count_prior, luminosity
from hpcmdf.mdf.deason.kernel.proposals import (
    REFUSED,
    absorb_in_bin,
    neighbour,
    some_bin,
    some_factor,
)
from hpcmdf.mdf.deason.kernel.state import Walker, inner, random_index, set_count, shuffle

_FEWEST_RESCALED = 4


@inner
def _scaled(rng: np.random.Generator, count: float, factor: float) -> float:
    return np.floor((count + rng.random() - 0.5) * factor + 0.5)


@inner
def recount(w: Walker, rng: np.random.Generator) -> float:
    """Change one count. Bins nearby or the main progenitor may take up the change in light.

    With a change of one, this splits a galaxy into smaller ones, or merges them.
    """
    row = some_bin(w, rng)
    shuffle(w, rng, row)
    old = w.state[row, 0]
    kind = rng.random()
    if kind < 0.25:
        new = draw_count(w, rng, row)
        hastings = log_count_prior(old) - log_count_prior(min(new, w.most[row]))
    elif kind < 0.65 and row >= w.n_usable_bins - 10:
        new, hastings = old + 2 * random_index(rng, 2) - 1, 0.0
    else:
        factor = some_factor(rng)
        new, hastings = _scaled(rng, old, factor), math.log(factor)
    if new == old or not set_count(w, rng, row, new):
        return REFUSED

    excess = (new - old) * w.bin_light[row]
    kind = rng.random()
    if kind < 0.3:
        return hastings
    if kind < 0.55:
        # One neighbour takes a random share. Another, or the main progenitor, takes what is left.
        excess -= absorb_in_bin(w, rng, neighbour(rng, row), rng.random() * excess)
    if 0.35 < kind < 0.85:
        taken = absorb_in_bin(w, rng, neighbour(rng, row), excess)
        return hastings if taken < np.inf else REFUSED
    return hastings + absorb_in_main(w, rng, excess)


@inner
def exchange_light(w: Walker, rng: np.random.Generator) -> float:
    """Swap the light of two nearby bins.

    The stars may fit well with the light in either bin, but badly with it split between them.
    """
    row = some_bin(w, rng)
    other = neighbour(rng, row)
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
def _scale_bins(w: Walker, rng: np.random.Generator, first_row: int, factor: float) -> float:
    """Scale every well-filled bin from this one up. Returns ln of the Jacobian, or `REFUSED`."""
    scaled = 0
    for row in range(first_row, w.n_usable_bins):
        if w.state[row, 0] >= _FEWEST_RESCALED:
            new = _scaled(rng, w.state[row, 0], factor)
            if new < _FEWEST_RESCALED or not set_count(w, rng, row, new):
                return REFUSED
            scaled += 1
    return scaled * math.log(factor)


@inner
def rescale(w: Walker, rng: np.random.Generator) -> float:
    """Scale every well-filled bin, and perhaps the main progenitor, keeping their shares."""
    factor = math.exp(rng.standard_normal() * w.log_l_err * 3 / (1 << random_index(rng, 4)))
    hastings = _scale_bins(w, rng, 0, factor)
    if hastings > REFUSED and rng.random() < 0.7:
        move_main_to(w, w.state[w.n_bins, 0] + math.log10(factor), True)
    return hastings


@inner
def replace_main(w: Walker, rng: np.random.Generator) -> float:
    """Draw a new main progenitor, and scale the bins to keep about the same summed light.

    Stars far off the relation come either from many small galaxies or from one great outlier. This
    move jumps between the two, because the states on the way fit worse than both.
    """
    light = luminosity(w.host_log_l + w.log_l_err * rng.standard_normal())
    hastings = redraw_main(w, rng, light)
    if hastings == REFUSED:
        return REFUSED
    old, new = luminosity(w.state[w.n_bins, 0]), luminosity(w.trial[w.n_bins, 0])
    first_row = random_index(rng, w.n_usable_bins)
    return hastings + _scale_bins(w, rng, first_row, (light - new) / (light - old))
