"""The random choices that several moves share. Each is as likely as the one that undoes it."""

import math

import numpy as np

from hpcmdf.mdf.deason.kernel.state import (
    BIN_CHOICES,
    Walker,
    inner,
    random_index,
    set_count,
    shuffle,
)

REFUSED = -np.inf


@inner
def some_bin(w: Walker, rng: np.random.Generator) -> int:
    return w.bin_choices[w.refitting, random_index(rng, BIN_CHOICES)]


@inner
def neighbour(rng: np.random.Generator, row: int) -> int:
    """A row 1 to 3 away. It may be out of range."""
    pick = random_index(rng, 12)
    return row + (1 if pick < 8 else 2 if pick < 10 else 3) * (2 * (pick & 1) - 1)


@inner
def some_factor(rng: np.random.Generator) -> float:
    """A factor of any size up to 5, or its inverse."""
    factor = 1 + 4 * rng.random() / (1 << random_index(rng, 7))
    return factor if rng.random() < 0.5 else 1 / factor


@inner
def step_size(w: Walker, rng: np.random.Generator, share: float) -> float:
    """Draw a step size for the offset of galaxies that have this share of the light.

    It is in units of the prior's width, and is about as large as the stars allow. They allow more
    when a refit will make up for the step.
    """
    stiffness = 0.5 * share * math.sqrt(w.sharpness * w.n_stars)
    allowed = 1 / math.sqrt(1 + 0.3 * stiffness) if w.refitting else 1 / (1 + stiffness)
    return min(1.0, allowed * 4 / (1 << random_index(rng, 4)))


@inner
def absorb_in_bin(w: Walker, rng: np.random.Generator, row: int, excess: float) -> float:
    """Remove about `excess` light from a bin, and return the light that was removed.

    Returns infinity if the bin is out of range, was already edited, or cannot take the new count.
    """
    if not (0 <= row < w.n_usable_bins and excess > -np.inf) or w.touched_mask >> row & 1:
        return np.inf
    shuffle(w, rng, row)
    old = w.state[row, 0]
    new = np.floor(old + rng.random() - excess / w.bin_light[row])
    return (old - new) * w.bin_light[row] if set_count(w, rng, row, new) else np.inf
