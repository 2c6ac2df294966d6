"""The bend, by which a refit moves many galaxies' mean [Fe/H] with three coefficients.

A galaxy whose mean is u moves by a + b u + c (u^2 - 1), times the root of its light. That shifts,
stretches and skews the MDF, which is most of what the stars measure. Refitting each offset freely
would add a random step along the ridge for each, and those steps leave the ridge where it curves.
The walker `w` is defined in state.py.
"""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.likelihood import add_profile, galaxy_mean, own_profile
from hpcmdf.mdf.deason.kernel.state import BIN_DEX, Walker, bin_log_l, inner


@inner
def bend(w: Walker, by: np.ndarray) -> float:
    """Bend the offsets `bent_from` into `bent_to`, and return ln of the Jacobian.

    The formula's u is shared between the old mean and the new (Kahan's method), so the opposite
    coefficients undo a bend exactly. One that would fold the line gives minus infinity.
    """
    jacobian = 1.0
    for k in range(w.n_bent):
        give = math.sqrt(w.bin_light[w.bent[k, 0]] / w.bin_light[w.bent[0, 0]])
        a = give * by[0]
        b = give * by[1] / 2 if w.n_bends > 1 else 0.0
        c = give * by[2] if w.n_bends > 2 else 0.0
        # Means are in units of the scatter, from the relation at the brightest bent galaxy.
        centre = w.slope * BIN_DEX * (w.bent[k, 0] - w.bent[0, 0]) / w.scatter
        old = centre + w.bent_from[k]
        below = 1 - b - c * old
        new = (old + a + b * old - c) / below
        above = 1 + b + c * new
        if not (above > 0 and below > 0):
            return -np.inf
        jacobian *= above / below
        w.bent_to[k] = new - centre
        w.bend_slope[0, k] = give / below
        w.bend_slope[1, k] = give / below * (old + new) / 2
        w.bend_slope[2, k] = give / below * (old * new - 1)
    return math.log(jacobian)


@inner
def apply_bend(w: Walker, table: np.ndarray) -> None:
    """Move the bent galaxies in `trial_density`, and add its derivatives to the first scores."""
    for node in range(w.n_nodes):
        w.trial_density[node] -= w.unbent_density[node]
    for k in range(w.n_bent):
        row = w.bent[k, 0]
        if w.bent[k, 1] > w.trial[row, 0]:
            continue
        mean = galaxy_mean(w, w.trial, bin_log_l(w, row), w.bent_to[k])
        profile, light = own_profile(row), w.bin_light[row]
        add_profile(w, table, w.trial_density, profile, mean, (light, 0.0))
        for i in range(w.n_bends):
            by_mean = light * w.scatter * w.bend_slope[i, k]
            add_profile(w, table, w.score[i], profile, mean, (0.0, by_mean))
