"""Moves of galaxies about the relation, and of the relation itself."""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.prior import luminosity
from hpcmdf.mdf.deason.kernel.proposals import REFUSED, some_bin, step_size
from hpcmdf.mdf.deason.kernel.state import OWN, REST, Walker, bin_log_l, inner, random_index, touch


@inner
def _nudge(w: Walker, rng: np.random.Generator, row: int, slot: int, size: float) -> float:
    """Step an offset in a way that leaves its prior unchanged. Size 1 gives a fresh draw."""
    touch(w, row)
    old = w.state[row, slot]
    new = w.trial[row, slot] = math.sqrt(1 - size * size) * old + size * rng.standard_normal()
    return 0.5 * (new * new - old * old)


@inner
def shift_offset(w: Walker, rng: np.random.Generator) -> float:
    """Move the mean [Fe/H] of one galaxy, or of a bin's rest."""
    if rng.random() < 0.1:
        share = luminosity(w.state[w.n_bins, 0]) / w.host_light
        return _nudge(w, rng, w.n_bins, 1, step_size(w, rng, share))
    row = some_bin(w, rng)
    count = w.state[row, 0]
    if count == 0:
        return REFUSED
    slot = REST if count > REST and rng.random() < 0.5 else 1 + random_index(rng, min(count, REST))
    share = w.bin_light[row] / w.host_light * (math.sqrt(count - OWN) if slot == REST else 1.0)
    return _nudge(w, rng, row, slot, step_size(w, rng, share))


@inner
def shift_relation(w: Walker, rng: np.random.Generator) -> float:
    """Move the relation. Faint galaxies move with it, and bright ones keep their mean [Fe/H].

    The bin that divides the two, `carried`, is chosen at random.
    """
    relation = w.n_bins + 1
    carried = random_index(rng, w.n_usable_bins + 1) if w.scatter > 0 else w.n_bins
    size = step_size(w, rng, 1.0 / (1 << 2 * random_index(rng, 4)))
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
    for row in range(carried, w.n_bins + 1):
        is_main = row == w.n_bins
        log_l = w.state[row, 0] if is_main else bin_log_l(w, row)
        count = 1.0 if is_main else w.state[row, 0]
        rise = by_intercept * w.intercept_err + by_slope * w.slope_err * (log_l - 6)
        for slot in range(1, int(min(count, REST)) + 1):
            touch(w, row)
            spread = math.sqrt(count - OWN) if slot == REST else 1.0
            w.trial[row, slot] -= rise * spread / w.scatter
    return 0.0
