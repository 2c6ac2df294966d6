"""The walker: one record that holds the model's constants, its state and all scratch space.

A state is an array of `n_bins + 2` rows by `COLUMNS`:

    row j < n_bins   count, the offsets of 8 galaxies, the offset of the rest's mean
    row n_bins       the main progenitor: log L, offset
    row n_bins + 1   the relation: unused, offset of the intercept, offset of the slope

An offset is a galaxy's distance from the relation, in units of its scatter, with a standard normal
prior. A slot is a column of a bin's row: the first 8 galaxies have one each, and any others, the
"rest", share the last. A move edits the copy of the state in `trial`, and marks with `touch` the
rows that it changed. In the kernel's functions, `w` is always the walker.
"""

from typing import Any

import numpy as np

from hpcmdf.core import jit
from hpcmdf.mdf.settings import MAX_BINS

OWN = 8
"""Galaxies of a bin that have an offset to themselves."""
REST = OWN + 1
COLUMNS = REST + 1
MAX_COUNT = 9999
MAX_NODES = 520
MAX_REFITTED = 16
BIN_DEX = 0.4
PROFILES_PER_BIN = 8
N_MOVES = 8
BIN_CHOICES = 1024

_ROWS = MAX_BINS + 2

WALKER = np.dtype(
    [
        # The prior
        ("n_bins", "i8"),
        ("n_usable_bins", "i8"),
        ("faint_log_l", "f8"),
        ("top_log_l", "f8"),
        ("host_log_l", "f8"),
        ("host_light", "f8"),
        ("log_l_err", "f8"),
        ("bin_light", "f8", MAX_BINS),
        ("most", "f8", MAX_BINS),
        ("intercept", "f8"),
        ("slope", "f8"),
        ("scatter", "f8"),
        ("intercept_err", "f8"),
        ("slope_err", "f8"),
        ("bright_log_l", "f8"),
        ("first_bright_bin", "i8"),
        # The stars: nodes of positive weight, then the normalisation's of negative weight
        ("n_stars", "f8"),
        ("mean_feh", "f8"),
        ("n_star_nodes", "i8"),
        ("n_nodes", "i8"),
        ("weight", "f8", MAX_NODES),
        ("lowest_mean", "f8"),
        # The walk
        ("move_odds", "f8", (2, N_MOVES)),  # Cumulative: without a refit, and with one.
        ("bin_choices", "i1", (2, BIN_CHOICES)),
        ("refitting", "i8"),
        ("refit_share", "f8"),
        ("sharpness", "f8"),
        ("state", "f8", (_ROWS, COLUMNS)),
        ("trial", "f8", (_ROWS, COLUMNS)),
        ("density", "f8", MAX_NODES),
        ("trial_density", "f8", MAX_NODES),
        ("peak_density", "f8", MAX_NODES),
        ("light", "f8"),
        ("log_like", "f8"),
        ("widened", "i8"),  # Whether the prior is that of nested runs,
        ("tilt", "f8"),  # and what that adds to ln L.
        ("touched", "i8", _ROWS),
        ("n_touched", "i8"),
        ("touched_mask", "i8"),
        ("promoted", "i8"),  # In a swap, the bin that gives the new main progenitor,
        ("demoted", "i8"),  # and the bin that takes the old one.
        # The refit
        ("least_refitted", "f8"),
        ("n_surviving", "i8"),
        ("n_refitted", "i8"),
        ("refitted", "i8", (MAX_REFITTED, 2)),
        ("start", "f8", MAX_REFITTED),
        ("centre", "f8", MAX_REFITTED),
        ("step", "f8", MAX_REFITTED),
        ("shift", "f8", MAX_REFITTED),
        ("damping", "f8", MAX_REFITTED),
        ("light_slope", "f8", MAX_REFITTED),
        ("cholesky", "f8", (MAX_REFITTED, MAX_REFITTED)),
        ("score", "f8", (MAX_REFITTED, MAX_NODES)),
        ("inverse_density", "f8", MAX_NODES),
        ("root_weight", "f8", MAX_NODES),
        ("proposal", "f8", (_ROWS, COLUMNS)),
    ],
    align=True,
)

Walker = Any
"""One record of `WALKER`."""

inner = jit.inner(allocates=False, fast_math=True)
entry = jit.kernel(allocates=False, fast_math=True)


@inner
def random_index(rng: np.random.Generator, n: float) -> int:
    """A whole number from 0 to n - 1."""
    return int(rng.random() * n)


@inner
def bin_log_l(w: Walker, row: int) -> float:
    return w.faint_log_l + BIN_DEX * (row + 0.5)


@inner
def touch(w: Walker, row: int) -> None:
    if not w.touched_mask >> row & 1:
        w.touched_mask |= 1 << row
        w.touched[w.n_touched] = row
        w.n_touched += 1


@inner
def copy_touched(w: Walker, source: np.ndarray, target: np.ndarray) -> None:
    for i in range(w.n_touched):
        row = w.touched[i]
        for column in range(COLUMNS):
            target[row, column] = source[row, column]


@inner
def forget_edit(w: Walker) -> None:
    w.n_touched = w.touched_mask = 0
    w.promoted = w.demoted = -1


@inner
def set_count(w: Walker, rng: np.random.Generator, row: int, count: float) -> bool:
    """Give a bin another count in the trial. False if the prior forbids it.

    The offset in an empty slot is a free draw from its prior, so it is drawn when it is needed.
    """
    if count < 0 or count > w.most[row]:
        return False
    touch(w, row)
    for slot in range(int(w.state[row, 0]) + 1, int(min(count, REST)) + 1):
        w.state[row, slot] = w.trial[row, slot] = rng.standard_normal()
    w.trial[row, 0] = count
    return True


@inner
def shuffle(w: Walker, rng: np.random.Generator, row: int) -> None:
    """Move a random galaxy to a bin's last own slot, the one that a fall in the count empties."""
    last = int(min(w.state[row, 0], OWN))
    if last > 1:
        slot = 1 + random_index(rng, last)
        w.state[row, slot], w.state[row, last] = w.state[row, last], w.state[row, slot]
        w.trial[row, slot], w.trial[row, last] = w.state[row, slot], w.state[row, last]
