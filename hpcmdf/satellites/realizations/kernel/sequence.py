"""Draws a host's tracers in random order, and records what the surveys could see at each.

`estimators` walks along this sequence. Tracers are drawn a batch at a time, and only as many as a
realization needs, so its cost does not depend on how many the host has. The loops over a batch have
no branches, and their indices are constant or unsigned, so that the compiler turns them into vector
instructions.
"""

from typing import NamedTuple

import numpy as np

from hpcmdf.core.jit import inner
from hpcmdf.satellites.realizations.kernel.layout import (
    CELLS_PER_DEX,
    DISTANCE_CELLS,
    SKY_CELLS,
    Host,
    Sky,
)

BATCH = 32

compiled = inner(allocates=False)
inlined = inner(allocates=False, forceinline=True)


class Sequence(NamedTuple):
    """The tracers that a realization has drawn, in order, and the space to draw more in."""

    faintest: np.ndarray
    """The faintest M_V at which a sharp survey sees each tracer."""
    column: np.ndarray
    """For each layer (rows) and tracer, its column in `Sky.efficiency`."""
    threshold: np.ndarray
    """A uniform number for each tracer. It is seen if its chance of detection is above that."""
    sharp_bits: np.ndarray
    """The powers of two, one for each place in a batch. Empty if no survey is sharp."""
    shuffles: bool
    """False if every tracer will be drawn, so that their order does not matter."""
    order: np.ndarray
    """A permutation of the host's tracers, which each realization shuffles further."""
    batch: np.ndarray
    """The directions and log distances of the tracers that are being drawn."""
    batch_words: np.ndarray
    """Their indices, and their bits for the surveys that cover them."""
    rotation: np.ndarray
    """The matrix that turns a direction into the surveys' frame, for this pointing."""
    progress: np.ndarray
    random_state: np.ndarray


# The entries of `Sequence.progress`: how many of the host's tracers were drawn, the length of
# the sequence, how many in it are the host's own, and whether it has outgrown its arrays.
DRAWN, LENGTH, OWN, OVERFLOWED = range(4)
# Where each quantity starts in `batch` and in `batch_words`. Both are flat, so that the compiler
# knows that their parts do not overlap.
X, Y, Z, LOG_DISTANCE, SCRATCH = range(0, 5 * BATCH, BATCH)
INDEX, COVERED = range(0, 2 * BATCH, BATCH)

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
"""The amount by which SplitMix64's state grows for each random number."""


def new_sequence(capacity: int, host: Host, sky: Sky, seed: int, shuffles: bool) -> Sequence:
    return Sequence(
        faintest=np.zeros(capacity, np.float32),
        column=np.zeros((sky.layer.max() + 1, capacity), np.uint16),
        threshold=np.zeros(capacity, np.float32),
        sharp_bits=1 << np.arange(BATCH * (sky.layer.min() < 0), dtype=np.uint32),
        shuffles=shuffles,
        order=np.arange(len(host.tracers), dtype=np.uint32),
        batch=np.zeros(5 * BATCH, np.float32),
        batch_words=np.zeros(2 * BATCH, np.uint32),
        rotation=np.empty((3, 3), np.float32),
        progress=np.zeros(4, np.int64),
        random_state=np.array([seed], np.uint64),
    )


@compiled
def _random_bits(state: np.uint64, step: int) -> np.uint64:
    """Return the number that SplitMix64 (Steele, Lea & Flood 2014) gives this many steps on."""
    bits = state + np.uint64(step) * _STRIDE
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def _reserve(random_state: np.ndarray, steps: int) -> np.uint64:
    """Return the generator's state, and move it on past the numbers that the caller will use."""
    state = random_state[0]
    random_state[0] = state + np.uint64(steps) * _STRIDE
    return state


@compiled
def _next_bits(random_state: np.ndarray) -> np.uint64:
    return _random_bits(_reserve(random_state, 1), 0)


@compiled
def _low_fraction(bits: np.uint64) -> np.float32:
    """Turn the lowest 24 random bits into a uniform number from 0 to 1."""
    return np.float32(np.int32(bits & np.uint64(0xFFFFFF))) * np.float32(2.0**-24)


@compiled
def _below(bits: np.uint64, limit: np.uint32) -> np.uint32:
    """Turn the highest 32 random bits into a whole number from 0 to one less than `limit`."""
    return np.uint32((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


@compiled
def random_below(random_state: np.ndarray, limit: int) -> int:
    """Draw a whole number from 0 to one less than `limit`."""
    return int(_below(_next_bits(random_state), np.uint32(limit)))


@compiled
def restart(sequence: Sequence, pointing: int, pointings: int) -> None:
    """Begin a realization: empty the sequence, and turn the surveys to their next pointing.

    The pointings are a Fibonacci lattice, which covers the sky evenly. The surveys are also rolled
    about the pointing by a random angle.
    """
    for entry in range(OVERFLOWED):  # That last entry stays set, for `estimate` to see.
        sequence.progress[entry] = 0
    cos_tilt = 1 - (2 * pointing + 1) / pointings
    sin_tilt = np.sqrt(1 - cos_tilt**2)
    turns = pointing * (3 - np.sqrt(5)) / 2  # The golden angle, as a share of a circle.
    turn = np.float32(2 * np.pi * (turns - np.floor(turns)))
    roll = np.float32(2 * np.pi) * _low_fraction(_next_bits(sequence.random_state))
    cos_turn, sin_turn, cos_roll, sin_roll = np.cos(turn), np.sin(turn), np.cos(roll), np.sin(roll)
    south = (cos_tilt * cos_turn, cos_tilt * sin_turn, -sin_tilt)
    east = (-np.float64(sin_turn), np.float64(cos_turn), 0.0)
    axis = (sin_tilt * cos_turn, sin_tilt * sin_turn, cos_tilt)
    for i in range(3):
        sequence.rotation[0, i] = cos_roll * south[i] + sin_roll * east[i]
        sequence.rotation[1, i] = cos_roll * east[i] - sin_roll * south[i]
        sequence.rotation[2, i] = axis[i]


@inlined
def _draw_own(host: Host, sequence: Sequence) -> int:
    """Draw the host's next tracers by a Fisher-Yates shuffle, and return how many survive."""
    batch, words, order = sequence.batch, sequence.batch_words, sequence.order
    tracers = host.tracers
    done, state = np.uint64(sequence.progress[DRAWN]), _reserve(sequence.random_state, 2 * BATCH)
    left = len(tracers) - sequence.progress[DRAWN]
    size = min(BATCH, left)
    sequence.progress[DRAWN] += size
    # `words` first gets the places to swap with, and then the rows of the tracers that are drawn.
    for k in range(BATCH):
        step = _below(_random_bits(state, k), np.uint32((left - k) * sequence.shuffles))
        words[INDEX + k] = np.uint32(done) + np.uint32(k) + step
    for k in range(np.uint64(size * sequence.shuffles)):
        pick, top = words[k], order[done + k]
        words[k] = order[done + k] = order[pick]
        order[pick] = top
    if host.survival.size:
        kept = np.uint64(0)
        for k in range(np.uint64(size)):
            words[kept] = row = words[k]
            chance = _low_fraction(_random_bits(state, k + np.uint64(BATCH)))
            kept += np.uint64(chance < host.survival[row])
        size = np.int64(kept)
    for k in range(np.uint64(size)):
        row = words[k]
        x, y, z, distance = tracers[row, 0], tracers[row, 1], tracers[row, 2], tracers[row, 3]
        batch[np.uint64(X) + k], batch[np.uint64(Y) + k] = x, y
        batch[np.uint64(Z) + k], batch[np.uint64(LOG_DISTANCE) + k] = z, distance
    return size


@inlined
def _draw_radii(host: Host, sequence: Sequence) -> int:
    """Fill the batch with distances from the centre that follow the host's fitted profile."""
    radii, state = host.fitted_radii, _reserve(sequence.random_state, 3 * BATCH)
    for k in range(BATCH):
        # The largest of three uniform numbers is distributed as the cube root of one.
        step = np.float32(0)
        for i in range(3):
            step = max(step, _low_fraction(_random_bits(state, 3 * k + i)))
        sequence.batch[SCRATCH + k] = step
    for k in range(BATCH):
        place = np.float64(sequence.batch[SCRATCH + k]) * (len(radii) - 1)
        below = np.uint32(place)
        low, high = radii[below], radii[below + np.uint32(1)]
        sequence.batch[LOG_DISTANCE + k] = low + (place - below) * (high - low)
    return BATCH


@inlined
def _scatter(host: Host, sequence: Sequence, size: int) -> int:
    """Put each tracer in a random direction from the centre, at the radius that the batch holds.

    Returns how many then lie within the outer radius of the observer.
    """
    batch, kept = sequence.batch, 0
    for k in range(size):
        u = v = square = np.float32(1)
        while square >= 1:  # Marsaglia (1972)
            bits = _next_bits(sequence.random_state)
            u, v = 2 * _low_fraction(bits) - 1, 2 * _low_fraction(bits >> np.uint64(32)) - 1
            square = u * u + v * v
        radius = batch[LOG_DISTANCE + k]
        across = 2 * radius * np.sqrt(1 - square)
        x, y = u * across - host.observer[0], v * across - host.observer[1]
        z = radius * (1 - 2 * square) - host.observer[2]
        distance = np.sqrt(x * x + y * y + z * z) + 1e-6
        scale = 1 / distance
        batch[X + kept], batch[Y + kept], batch[Z + kept] = x * scale, y * scale, z * scale
        batch[LOG_DISTANCE + kept] = np.log(np.float32(distance)) / np.log(10)
        kept += distance <= host.outer_radius
    return kept


@inlined
def _find_surveys(sky: Sky, sequence: Sequence) -> None:
    """Give each tracer of the batch a bit for each survey whose footprint or cone it is in."""
    batch, words, turn = sequence.batch, sequence.batch_words, sequence.rotation
    xx, xy, xz = turn[0, 0], turn[0, 1], turn[0, 2]
    yx, yy, yz = turn[1, 0], turn[1, 1], turn[1, 2]
    zx, zy, zz = turn[2, 0], turn[2, 1], turn[2, 2]
    for k in range(BATCH):
        x, y, z = batch[X + k], batch[Y + k], batch[Z + k]
        batch[X + k] = xx * x + xy * y + xz * z
        batch[Y + k] = yx * x + yy * y + yz * z
        batch[Z + k] = zx * x + zy * y + zz * z
        words[COVERED + k] = 0
    if sky.cells.size:
        half = np.float32(SKY_CELLS / 2 * (1 - 1e-6))
        for k in range(BATCH):  # This is the inverse of `layout.cell_directions`.
            x, y, z = batch[X + k], batch[Y + k], batch[Z + k]
            scale = half / (abs(x) + abs(y) + abs(z) + np.float32(1e-30))
            row, column = np.int32(half + (x + y) * scale), np.int32(half + (x - y) * scale)
            words[COVERED + k] = ((z < 0) * SKY_CELLS + row) * SKY_CELLS + column
        for k in range(BATCH):
            words[COVERED + k] = sky.cells[words[COVERED + k]]
    for survey in range(len(sky.cones)):
        x, y, z = sky.cones[survey, 0], sky.cones[survey, 1], sky.cones[survey, 2]
        cosine, bit = sky.cones[survey, 3], np.uint32(1 << survey)
        if cosine <= 1:
            for k in range(BATCH):
                inside = x * batch[X + k] + y * batch[Y + k] + z * batch[Z + k] >= cosine
                words[COVERED + k] |= bit if inside else np.uint32(0)


@inlined
def _record(host: Host, sky: Sky, sequence: Sequence) -> None:
    """Write what the surveys could see at each tracer of the batch to the end of the sequence."""
    batch, words = sequence.batch, sequence.batch_words
    end = np.uint64(sequence.progress[LENGTH])
    faintest = sequence.faintest[end : end + np.uint64(BATCH)]
    for k in range(BATCH):
        faintest[k] = -np.inf
    if sky.efficiency.size:
        state = _reserve(sequence.random_state, BATCH)
        for k in range(BATCH):
            sequence.threshold[end + np.uint64(k)] = _low_fraction(_random_bits(state, k))
        nearest = np.float32(host.log_outer_radius - DISTANCE_CELLS / CELLS_PER_DEX)
        for k in range(BATCH):
            cell = np.int32((batch[LOG_DISTANCE + k] - nearest) * np.float32(CELLS_PER_DEX))
            words[INDEX + k] = min(max(cell, np.int32(0)), np.int32(DISTANCE_CELLS - 1))
        for layer in range(len(sequence.column)):
            for k in range(BATCH):
                sequence.column[layer, end + np.uint64(k)] = 0
    for survey in range(len(sky.cones)):
        bit, layer = np.uint32(1 << survey), sky.layer[survey]
        if layer < 0:
            at_1_kpc, slope = sky.depth[survey, 0], sky.depth[survey, 1]
            for k in range(BATCH):
                limit, best = at_1_kpc - slope * batch[LOG_DISTANCE + k], faintest[k]
                deeper = (np.uint32(words[COVERED + k] & bit) != 0) & (limit > best)
                faintest[k] = limit if deeper else best
        else:
            columns, first = sequence.column[layer], np.uint32(1 + survey * DISTANCE_CELLS)
            for k in range(BATCH):
                inside = np.uint32(words[COVERED + k] & bit) != 0
                columns[end + np.uint64(k)] += np.uint16(inside * (first + words[INDEX + k]))


@compiled
def extend(host: Host, sky: Sky, sequence: Sequence) -> None:
    """Add a batch of tracers to the sequence.

    They are the host's own until those run out, and are then drawn from its fitted radial profile.
    """
    progress = sequence.progress
    if progress[LENGTH] + 2 * BATCH > len(sequence.faintest):
        progress[OVERFLOWED] = 1
        return
    own = progress[DRAWN] < len(host.tracers)
    size = _draw_own(host, sequence) if own else _draw_radii(host, sequence)
    if host.isotropic or not own:
        size = _scatter(host, sequence, size)
    _find_surveys(sky, sequence)
    _record(host, sky, sequence)
    progress[LENGTH] += size
    progress[OWN] += size * own
