"""The walker: the one record that the compiled code of the paper's model works in.

It holds the model's constants, the current and the trial state, and all scratch space.

A state is an array of `n_bins + 2` rows by `COLUMNS`:

    row j < n_bins   a bin of M_V: its count, the offsets of 8 galaxies, the mean offset of the rest
    row n_bins       the main progenitor: log L, offset
    row n_bins + 1   the relation: unused, offset of the intercept, offset of the slope

An offset is a galaxy's distance from the relation, in units of its scatter, with a standard normal
prior. The relation gives mean [Fe/H] from log L, which is log10 of luminosity. A slot is a column.
Slot 0 holds a row's "amount": its count, or the main progenitor's log L. A bin's first 8 galaxies
have a slot each, and any others, the "rest", share the last.

A move edits the copy of the state in `trial`, and marks with `touch` the rows that it changed. In
the kernel's functions, `w` is always the walker.
"""

from typing import Any

import numpy as np

from hpcmdf.core import jit
from hpcmdf.mdf.settings import MAX_BINS

OWN = 8
"""This many galaxies of each bin have an offset of their own."""
REST = OWN + 1
"""The slot that a bin's other galaxies share."""
COLUMNS = REST + 1
MAX_COUNT = 9999
MAX_NODES = 520
VECTOR = 8  # Nodes are padded to a multiple of this, so that loops use whole SIMD vectors.
MAX_REFITTED = 16  # The most values that one refit adjusts.
MAX_BENT = 16  # The most galaxies that it bends.
BIN_DEX = 0.4  # The width of a bin in log L, which is 1 mag.
PROFILES_PER_BIN = 8  # The luminosities in each bin at which a galaxy's MDF is tabulated.
N_MOVES = 7
BIN_CHOICES = 1024  # The length of the lists from which moves pick a bin.

_ROWS = MAX_BINS + 2

WALKER = np.dtype(
    [
        # The prior
        ("n_bins", "i8"),
        ("n_usable_bins", "i8"),  # A galaxy of any brighter bin would far outshine the host.
        ("faint_log_l", "f8"),  # The faint edge of the first bin.
        ("top_log_l", "f8"),  # The greatest log L of the main progenitor.
        ("host_log_l", "f8"),
        ("host_light", "f8"),
        ("log_l_err", "f8"),  # The error of the host's log L.
        ("bin_light", "f8", MAX_BINS),  # The luminosity of one galaxy of each bin.
        ("max_count", "f8", MAX_BINS),  # The largest count that each bin may have.
        ("intercept", "f8"),
        ("slope", "f8"),
        ("scatter", "f8"),
        ("intercept_err", "f8"),
        ("slope_err", "f8"),
        ("bright_log_l", "f8"),  # Brighter galaxies may be outliers: see `prior`.
        ("first_bright_bin", "i8"),
        # The stars. Their nodes come first. Then come nodes of negative weight, whose density is
        # the light inside the window, so that one weighted sum gives the normalised ln L.
        ("n_stars", "f8"),
        ("mean_feh", "f8"),
        ("n_star_nodes", "i8"),
        ("n_nodes", "i8"),
        ("weight", "f8", MAX_NODES),
        ("lowest_mean", "f8"),  # The first mean [Fe/H] at which MDFs are tabulated.
        # The walk
        ("move_odds", "f8", (2, N_MOVES)),  # Cumulative: without a refit, and with one.
        ("bin_choices", "i1", (2, BIN_CHOICES)),  # Bins to pick from, the likelier repeated.
        ("refitting", "i8"),  # Whether the current move is followed by a refit.
        ("refit_share", "f8"),
        ("sharpness", "f8"),  # Steps are sized for the likelihood raised to this power.
        ("resolved", "f8"),  # The stars say almost nothing of a galaxy with less light than this.
        ("state", "f8", (_ROWS, COLUMNS)),
        ("trial", "f8", (_ROWS, COLUMNS)),
        ("density", "f8", MAX_NODES),  # The state's summed MDF at each node.
        ("trial_density", "f8", MAX_NODES),
        ("peak_density", "f8", MAX_NODES),  # Its highest value since it was summed afresh.
        ("light", "f8"),  # The state's summed luminosity.
        ("log_like", "f8"),
        ("widened", "i8"),  # Whether the wide prior of nested runs is in use.
        ("tilt", "f8"),  # What the wide prior adds to the state's ln L.
        ("touched", "i8", _ROWS),  # The rows that the current move has edited.
        ("n_touched", "i8"),
        ("touched_mask", "i8"),  # The same rows, as bits.
        ("promoted", "i8"),  # The bin that the new main progenitor comes from, or -1.
        ("demoted", "i8"),  # The bin that the old main progenitor goes to, or -1.
        # The refit
        ("n_bent", "i8"),  # From here to `bend_slope`, see `bend`.
        ("bent", "i8", (MAX_BENT, 2)),  # The row and slot of each bent galaxy.
        ("bent_from", "f8", MAX_BENT),  # Its offset before the bend, and after.
        ("bent_to", "f8", MAX_BENT),
        ("bend_slope", "f8", (3, MAX_BENT)),  # That offset's derivative by each coefficient.
        ("unbent_density", "f8", MAX_NODES),  # Those galaxies' part of `trial_density`.
        ("n_bends", "i8"),  # The refitted values listed first are the bend's coefficients.
        ("n_refitted", "i8"),
        ("refitted", "i8", (MAX_REFITTED, 2)),  # The row and slot of each refitted value.
        ("start", "f8", MAX_REFITTED),  # The values from which the search begins.
        ("centre", "f8", MAX_REFITTED),  # The Gaussian's mean, measured from `start`.
        ("step", "f8", MAX_REFITTED),  # The gradient of ln L, and then the Gauss-Newton step.
        ("shift", "f8", MAX_REFITTED),  # The draw from the Gaussian, also measured from `start`.
        ("damping", "f8", MAX_REFITTED),  # From here to `root_weight`, see `gauss_newton`.
        ("light_slope", "f8", MAX_REFITTED),
        ("cholesky", "f8", (MAX_REFITTED, MAX_REFITTED)),
        ("score", "f8", (MAX_REFITTED, MAX_NODES)),
        ("inverse_density", "f8", MAX_NODES),
        ("root_weight", "f8", MAX_NODES),
        ("proposal", "f8", (_ROWS, COLUMNS)),  # Holds the trial during `reverse_refit`.
    ],
    align=True,
)

Walker = Any
"""One record of `WALKER`."""

inner = jit.inner(allocates=False, fast_math=True)  # For functions that only compiled code calls.
entry = jit.kernel(allocates=False, fast_math=True)  # For those that Python calls.


@inner
def random_index(rng: np.random.Generator, n: float) -> int:
    """Draw a whole number from 0 to n - 1."""
    return int(rng.random() * n)


@inner
def bin_log_l(w: Walker, row: int) -> float:
    return w.faint_log_l + BIN_DEX * (row + 0.5)


@inner
def touch(w: Walker, row: int) -> None:
    """Record that the current move has edited this row of the trial."""
    if not w.touched_mask >> row & 1:
        w.touched_mask |= 1 << row
        w.touched[w.n_touched] = row
        w.n_touched += 1


@inner
def copy_touched(w: Walker, source: np.ndarray, destination: np.ndarray) -> None:
    for i in range(w.n_touched):
        row = w.touched[i]
        for column in range(COLUMNS):
            destination[row, column] = source[row, column]


@inner
def forget_edit(w: Walker) -> None:
    """Clear the record of which rows were edited, ready for the next move."""
    w.n_touched = w.touched_mask = 0
    w.promoted = w.demoted = -1


@inner
def set_count(w: Walker, rng: np.random.Generator, row: int, count: float) -> bool:
    """Set a bin's count in the trial. Returns False if the prior forbids that count.

    An empty slot's offset affects nothing, so it is drawn from its prior only when the slot fills.
    """
    if count < 0 or count > w.max_count[row]:
        return False
    touch(w, row)
    for slot in range(int(w.state[row, 0]) + 1, int(min(count, REST)) + 1):
        w.state[row, slot] = w.trial[row, slot] = rng.standard_normal()
    w.trial[row, 0] = count
    return True


@inner
def shuffle(w: Walker, rng: np.random.Generator, row: int) -> None:
    """Swap a random galaxy into the last filled slot before `REST`, so that any may be removed."""
    last = int(min(w.state[row, 0], OWN))
    if last > 1:
        slot = 1 + random_index(rng, last)
        w.state[row, slot], w.state[row, last] = w.state[row, last], w.state[row, slot]
        w.trial[row, slot], w.trial[row, last] = w.state[row, slot], w.state[row, last]
