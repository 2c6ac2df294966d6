"""The wider prior of nested runs, under which a bright galaxy may lie far off the relation.

Stars far off the relation come either from many small galaxies or from one great outlier. Under the
true prior the outlier is so rare that no live point has one, and no walk leads to it. So a run
samples a prior with wide tails, and multiplies the likelihood by the "tilt": the true prior divided
by the wide one. That leaves the evidence unchanged.
"""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.state import OWN, Walker, entry, inner

_WIDE_SHARE = 0.3
_WIDTH = 5.0
"""In the wide prior, `_WIDE_SHARE` of the bright galaxies have this many times the scatter."""


@inner
def _log_ratio(offset: float) -> float:
    """Return ln of the tilt for one galaxy's offset."""
    exponent = 0.5 * offset**2 * (1 - 1 / _WIDTH**2)
    return -exponent - math.log((1 - _WIDE_SHARE) * math.exp(-exponent) + _WIDE_SHARE / _WIDTH)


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
    """ln of the true prior's density over the wide one's."""
    total = 0.0
    for row in range(w.first_bright_bin, w.n_bins + 1):
        for slot in range(1, _bright_galaxies(w, state, row) + 1):
            total += _log_ratio(state[row, slot])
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
                    state[row, slot] *= _WIDTH
        tilts[i] = log_tilt(w, state)
