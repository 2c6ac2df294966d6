"""The census's two estimators, which both ask which tracers of a random sequence a survey sees.

Python calls `estimate`, with the arrays from `sky_from` and `host_from`. The rest is compiled.

`m_v` holds the satellites' magnitudes from bright to faint, and then the magnitude at which the
count ends. It has a row for each realization, or one row for all. `role` says how each satellite
counts in each realization: see `layout`.

`counts` gets a row for each realization. The row starts with the number of classical satellites,
and then has the estimated number of satellites down to each magnitude of `m_v`.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from hpcmdf.core.jit import kernel
from hpcmdf.core.work import Arrays
from hpcmdf.errors import InputError
from hpcmdf.satellites.realizations.kernel.layout import (
    ADDED,
    EXTRAPOLATED,
    MAGNITUDE_STEP,
    Host,
    Sky,
)
from hpcmdf.satellites.realizations.kernel.sequence import (
    BATCH,
    DRAWN,
    LENGTH,
    OVERFLOWED,
    OWN,
    Sequence,
    compiled,
    extend,
    inlined,
    new_sequence,
    random_below,
    restart,
)

trailing_zeros: Any = numbers.trailing_zeros

SOFT_WINDOW = 12
"""How many tracers are tested at once if any survey is soft, which means not sharp."""

CAPACITIES = (1 << 13, 1 << 19, 1 << 25)
"""The lengths of sequence that are tried in turn, until one holds every realization."""


@inlined
def _window(sequence: Sequence) -> int:
    """Return how many tracers to test at once. Testing them singly mispredicts more branches.

    Sharp surveys are tested by vector instructions, and the others by a look-up for each tracer.
    """
    return SOFT_WINDOW if len(sequence.column) else BATCH


@inlined
def _seen_between(sky: Sky, sequence: Sequence, start: int, end: int, m_v: float) -> int:
    """Test one window of tracers from `start`. Bit k is set if tracer `start + k` is seen.

    Tracers from `end` on count as unseen.
    """
    first, seen = np.uint64(start), np.uint32(0)
    # The compiler would unroll a loop of constant length, and then not vectorise it.
    for lane in range(np.uint64(len(sequence.sharp_bits))):
        bit = sequence.sharp_bits[lane]
        seen = np.uint32(seen | (bit if sequence.faintest[first + lane] >= m_v else np.uint32(0)))
    for layer in range(len(sequence.column)):
        columns = sequence.column[layer]
        chances = sky.efficiency[np.uint32((m_v - sky.brightest) * (1 / MAGNITUDE_STEP) + 0.5)]
        for k in range(SOFT_WINDOW):
            tracer = first + np.uint64(k)
            seen |= np.uint32(sequence.threshold[tracer] < chances[columns[tracer]]) << np.uint32(k)
    return int(np.uint32(seen)) & ((1 << min(_window(sequence), end - start)) - 1)


@inlined
def _find_seen(
    host: Host, sky: Sky, sequence: Sequence, start: int, m_v: float, want_two: bool
) -> tuple[int, int]:
    """Return the places in the sequence of the next two tracers that are seen, from `start` on.

    If `want_two` is false, return `start - 1` and the place of the next one.
    """
    first = start - 1
    while True:
        if start == sequence.progress[LENGTH]:
            extend(host, sky, sequence)
            if sequence.progress[OVERFLOWED]:
                return start - 1, start
        seen = _seen_between(sky, sequence, start, sequence.progress[LENGTH], m_v)
        if want_two and seen:
            first, want_two = start + trailing_zeros(seen), False
            seen &= seen - 1  # This clears the lowest bit.
        if seen:
            return first, start + trailing_zeros(seen)
        start = min(start + _window(sequence), sequence.progress[LENGTH])


@compiled
def _add_uncorrected(m_v: np.ndarray, role: np.ndarray, classical: int, counts: np.ndarray) -> None:
    """Add the satellites that need no correction for incompleteness to one realization's counts.

    These are the classical ones, and those whose role is `ADDED`. The count at a satellite includes
    added ones of the same magnitude. It is set to 0 unless that satellite's role is `EXTRAPOLATED`.
    """
    counts[0] = added = classical
    for j in range(len(role)):
        added += role[j] == ADDED
    # From the faint end, count the added ones passed, and those that are strictly fainter.
    fainter = passed = 0
    for j in range(len(role) - 1, -1, -1):
        k, column = np.uint64(j), np.uint64(j + 1)
        counts[column] = (counts[column] + added - fainter) * (role[k] == EXTRAPOLATED)
        passed += role[k] == ADDED
        if j and m_v[k - np.uint64(1)] < m_v[k]:
            fainter = passed


@kernel(allocates=False)
def newton(
    host: Host,
    sky: Sky,
    sequence: Sequence,
    m_v: np.ndarray,
    role: np.ndarray,
    classical: int,
    pointings: tuple[int, int],
    counts: np.ndarray,
) -> int:
    """Fill `counts` as in section 3.2.1 of Newton et al. (2018).

    `pointings` holds the index of the first pointing to use, and the number of pointings on the
    whole sky. Returns the number of realizations that needed more tracers than the host has.
    """
    last, ran_out = role.shape[1] - 1, 0
    for r in range(len(role)):
        restart(sequence, pointings[0] + r, pointings[1])
        magnitudes = m_v[r if len(m_v) > 1 else 0]
        taken = farthest = 0
        for j in range(last + 1):
            if role[r, j] == EXTRAPOLATED:
                # Each real satellite must be matched by exactly one seen tracer, so take that
                # tracer and stop at random before the next. The last magnitude has no satellite, so
                # there the count stops before any tracer is seen.
                first, second = _find_seen(host, sky, sequence, taken, magnitudes[j], j < last)
                taken = first + 1 + random_below(sequence.random_state, second - first)
                farthest = max(farthest, second)
            counts[r, j + 1] = taken
        if sequence.progress[OVERFLOWED]:
            break
        ran_out += farthest >= sequence.progress[OWN]
        _add_uncorrected(magnitudes, role[r], classical, counts[r])
    return ran_out


@inlined
def _count_seen(sky: Sky, sequence: Sequence, m_v: float) -> int:
    """Return how many tracers are seen at this magnitude, among those from the host's own list."""
    own, total = sequence.progress[OWN], np.int32(0)
    if not sky.efficiency.size:
        for tracer in range(own):
            total = np.int32(total + np.int32(sequence.faintest[tracer] >= m_v))
        return int(total)
    for start in range(0, own, SOFT_WINDOW):
        seen = _seen_between(sky, sequence, start, own, m_v)
        while seen:
            seen &= seen - 1
            total += 1
    return int(total)


@kernel(allocates=False)
def tollerud(
    host: Host,
    sky: Sky,
    sequence: Sequence,
    m_v: np.ndarray,
    role: np.ndarray,
    classical: int,
    pointings: tuple[int, int],
    counts: np.ndarray,
    weight: np.ndarray,
) -> int:
    """Fill `counts` as `newton` does, but by the estimator of Tollerud et al. (2008).

    Each satellite counts as its `weight` divided by the fraction of tracers that are seen. If none
    of the host's own tracers is seen, more are drawn. The fraction is then 1/n, where the nth
    tracer is the first to be seen.
    """
    last, ran_out = role.shape[1] - 1, 0
    for r in range(len(role)):
        restart(sequence, pointings[0] + r, pointings[1])
        magnitudes = m_v[r if len(m_v) > 1 else 0]
        while sequence.progress[DRAWN] < len(host.tracers) and not sequence.progress[OVERFLOWED]:
            extend(host, sky, sequence)
        own, total = sequence.progress[OWN], 0.0
        for j in range(last + 1):
            if role[r, j] == EXTRAPOLATED and j < last:
                seen = _count_seen(sky, sequence, magnitudes[j])
                if seen:
                    total += weight[j] * own / seen
                else:
                    _, place = _find_seen(host, sky, sequence, own, magnitudes[j], False)
                    total += weight[j] * (place + 1)
            counts[r, j + 1] = total
        if sequence.progress[OVERFLOWED]:
            break
        ran_out += sequence.progress[LENGTH] > own
        _add_uncorrected(magnitudes, role[r], classical, counts[r])
    return ran_out


def sky_from(surveys: Arrays) -> Sky:
    """Convert the stored arrays about the surveys to the form that the compiled code reads."""
    # These are copies, since numba compiles anew for the read-only arrays that a file gives.
    cones, depth, layer = (np.array(surveys[name]) for name in ("cones", "depth", "layer"))
    cells, efficiency = surveys["cells"].flatten(), np.array(surveys["efficiency"])
    return Sky(cones, cells, depth, layer, efficiency, float(surveys["limits"][0]))


def host_from(arrays: Arrays, observer: np.ndarray, outer_radius: float, isotropic: bool) -> Host:
    """Convert a prepared host to the form that the compiled code reads, as seen by one observer."""
    columns = arrays["tracers"].T.copy()
    offsets, survival = columns[:3], columns[3].copy()
    if not isotropic:
        offsets -= observer[:, np.newaxis]
    distance = np.sqrt((offsets**2).sum(axis=0)) + np.float32(1e-6)
    offsets /= distance
    columns[3] = distance if isotropic else np.log10(distance)
    inside = np.flatnonzero(isotropic | (distance <= outer_radius))
    tracers = np.stack([column.take(inside) for column in columns], axis=1)
    survival = survival[inside] if arrays["depleted"][0] else np.empty(0, np.float32)
    radii = np.array(arrays["fitted_radii"][0])
    outer_radius = float(outer_radius)  # For an int, numba would compile the estimators again.
    return Host(tracers, survival, radii, observer, outer_radius, np.log10(outer_radius), isotropic)


def estimate(
    method: str,
    host: Host,
    sky: Sky,
    m_v: np.ndarray,
    role: np.ndarray,
    classical: int,
    pointings: tuple[int, int],
    rng: np.random.Generator,
    weight: np.ndarray | None = None,
) -> tuple[np.ndarray, int]:
    """Return each realization's `counts`, and how many realizations ran out of tracers.

    In Tollerud's estimator each satellite has a `weight`, which is 1 by default.
    """
    shape, seed = (len(role), role.shape[1] + 1), int(rng.integers(1 << 63))
    m_v = np.array(m_v, np.float32, ndmin=2, copy=None)
    for capacity in CAPACITIES:
        sequence = new_sequence(capacity, host, sky, seed, shuffles=method == "newton")
        arguments = (host, sky, sequence, m_v, role, classical, pointings)
        if method == "newton":
            counts = np.empty(shape, np.uint32)
            ran_out = newton(*arguments, counts)
            counts = counts.astype(np.uint16 if counts[:, -1].max() < 1 << 16 else np.uint32)
        else:
            counts = np.empty(shape, np.float32)
            weight = np.ones(role.shape[1]) if weight is None else weight
            ran_out = tollerud(*arguments, counts, weight)
        if not sequence.progress[OVERFLOWED]:
            return counts, ran_out
    raise InputError(
        f"A count ran past {CAPACITIES[-1]:,}, so it has no useful bound. Check the surveys'"
        " responses and the hosts, or set a brighter `faintest`."
    )
