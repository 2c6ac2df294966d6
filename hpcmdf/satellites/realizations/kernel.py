"""The compiled estimators. All deal tracers in random order and ask which of them a survey sees.

Only as many tracers are shuffled as a realization needs, so its cost does not depend on how many
the host has. Nothing here allocates: `estimator.py` owns the arrays.
"""

from typing import NamedTuple

import numpy as np

from hpcmdf.core.jit import inner, kernel
from hpcmdf.satellites.realizations.grids import (
    ADDED,
    DISTANCE_CELLS,
    EXTRAPOLATED,
    MAGNITUDE_STEP,
    SKY_CELLS,
)

BATCH = 32
"""Tracers drawn at a time, so that their geometry runs in vector instructions."""

# Counting references to the arrays in these tuples would take over nine tenths of the time.
_kernel = kernel(allocates=False)
_inline = inner(allocates=False, inline="always")


class Halo(NamedTuple):
    tracers: np.ndarray
    """Rows of host-centred x, y, z and the chance of surviving."""
    radii: np.ndarray
    """The fitted profile, as the radius within which lies each even step of fraction^(1/3)."""
    observer: np.ndarray
    outer_radius: float
    isotropic: bool


class Sky(NamedTuple):
    """The surveys, in a frame whose z axis is turned on to each pointing."""

    cones: np.ndarray
    """Rows of a survey's axis and the cosine of its radius, which is above 1 if it is no cone."""
    cells: np.ndarray
    """A bit for each survey whose footprint covers the cell. Empty if all are cones."""
    efficiency: np.ndarray
    """Chance of detection by survey, magnitude and distance. Empty if all edges are sharp."""
    brightest: float
    """The magnitude of the first row of `efficiency`."""
    done: int
    """The bits of the surveys that found the satellites. Any other is planned."""


class Satellites(NamedTuple):
    """One row for each realization, or one row for all. Magnitudes rise along a row."""

    m_v: np.ndarray
    reach: np.ndarray
    """How far each survey sees each satellite."""
    role: np.ndarray


class Workspace(NamedTuple):
    """Work space. It lists the tracers drawn so far that some survey might see."""

    place: np.ndarray
    """How many tracers came before this one."""
    distance: np.ndarray
    surveys: np.ndarray
    order: np.ndarray
    """A permutation of the host's tracers, which each realization shuffles further."""
    batch: np.ndarray
    batch_surveys: np.ndarray
    rotation: np.ndarray
    tally: np.ndarray
    random: np.ndarray


# The entries of `Workspace.tally`, and of `Workspace.random`.
DRAWN, PLACED, LISTED, REAL, FULL = range(5)
STREAM, THRESHOLD_SEED = range(2)
# Where each quantity starts in `Workspace.batch`, which is flat so that the offsets are constants.
X, Y, Z, ALIVE, DISTANCE = range(0, 5 * BATCH, BATCH)

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@_inline
def _mix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea & Flood 2014)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@_inline
def _fraction(bits: np.uint64) -> float:
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@_inline
def _uniform(random: np.ndarray) -> float:
    random[STREAM] += _STRIDE
    return _fraction(_mix(random[STREAM]))


@_kernel
def _start(work: Workspace, pointing: int, pointings: int) -> None:
    """Begin a realization: turn the sky on to a point of a Fibonacci lattice, at a random roll."""
    for entry in range(FULL):
        work.tally[entry] = 0
    work.random[STREAM] += _STRIDE
    work.random[THRESHOLD_SEED] = _mix(work.random[STREAM])
    cos_tilt = 1 - (2 * pointing + 1) / pointings
    sin_tilt = np.sqrt(1 - cos_tilt**2)
    turn = 2 * np.pi * (pointing * (3 - np.sqrt(5)) / 2 % 1)
    roll = 2 * np.pi * _uniform(work.random)
    cos_turn, sin_turn, cos_roll, sin_roll = np.cos(turn), np.sin(turn), np.cos(roll), np.sin(roll)
    south = (cos_tilt * cos_turn, cos_tilt * sin_turn, -sin_tilt)
    east = (-sin_turn, cos_turn, 0.0)
    axis = (sin_tilt * cos_turn, sin_tilt * sin_turn, cos_tilt)
    for i in range(3):
        work.rotation[0, i] = cos_roll * south[i] + sin_roll * east[i]
        work.rotation[1, i] = cos_roll * east[i] - sin_roll * south[i]
        work.rotation[2, i] = axis[i]


@_inline
def _shuffle(tracers: np.ndarray, work: Workspace) -> None:
    """Continue a Fisher-Yates shuffle into the batch. Any places left over hold no tracer."""
    batch, drawn, state = work.batch, work.tally[DRAWN], work.random[STREAM]
    size = min(BATCH, len(tracers) - drawn)
    for k in range(size):
        state += _STRIDE
        bits = _mix(state)
        top = np.uint64(drawn + k)
        pick = top + ((bits >> np.uint64(32)) * (np.uint64(len(tracers)) - top) >> np.uint64(32))
        row = work.order[pick]
        work.order[pick] = work.order[top]
        work.order[top] = row
        uniform = np.float32(np.int32(bits & np.uint64(0xFFFFFF))) * np.float32(2.0**-24)
        x, y, z, survival = tracers[row, 0], tracers[row, 1], tracers[row, 2], tracers[row, 3]
        batch[X + k], batch[Y + k], batch[Z + k], batch[ALIVE + k] = x, y, z, survival - uniform
    for k in range(size, BATCH):
        batch[ALIVE + k] = 0
    work.tally[DRAWN], work.random[STREAM] = drawn + size, state


@_inline
def _scatter(work: Workspace, k: int, radius: float) -> None:
    """Put a tracer in a random direction (Marsaglia 1972)."""
    u = v = square = 1.0
    while square >= 1:
        u, v = 2 * _uniform(work.random) - 1, 2 * _uniform(work.random) - 1
        square = u * u + v * v
    across = 2 * radius * np.sqrt(1 - square)
    work.batch[X + k], work.batch[Y + k] = u * across, v * across
    work.batch[Z + k] = radius * (1 - 2 * square)


@_inline
def _draw_from_profile(radii: np.ndarray, work: Workspace) -> None:
    for k in range(BATCH):
        # The largest of three uniform numbers is distributed as the cube root of one.
        step = max(_uniform(work.random), _uniform(work.random), _uniform(work.random))
        step *= len(radii) - 1
        i = min(int(step), len(radii) - 2)
        _scatter(work, k, radii[i] + (step - i) * (radii[i + 1] - radii[i]))
        work.batch[ALIVE + k] = 1


@_inline
def _cell(cells: np.ndarray, x: float, y: float, z: float) -> int:
    """Look up a direction in the map that `grids.cell_directions` lays out."""
    half = np.float32(SKY_CELLS / 2 * (1 - 1e-6))
    scale = half / (abs(x) + abs(y) + abs(z) + np.float32(1e-30))
    row, column = np.uint32(half + (x + y) * scale), np.uint32(half + (x - y) * scale)
    return cells[np.uint32(z < 0), row, column]


@_inline
def _turn(observer: np.ndarray, work: Workspace) -> None:
    """Move the batch into the surveys' frame. A tracer that did not survive is infinitely far."""
    batch, turn = work.batch, work.rotation
    x0, y0, z0 = observer[0], observer[1], observer[2]
    xx, xy, xz = turn[0, 0], turn[0, 1], turn[0, 2]
    yx, yy, yz = turn[1, 0], turn[1, 1], turn[1, 2]
    zx, zy, zz = turn[2, 0], turn[2, 1], turn[2, 2]
    for k in range(BATCH):
        x, y, z = batch[X + k] - x0, batch[Y + k] - y0, batch[Z + k] - z0
        batch[X + k] = xx * x + xy * y + xz * z
        batch[Y + k] = yx * x + yy * y + yz * z
        batch[Z + k] = zx * x + zy * y + zz * z
        distance = np.sqrt(x * x + y * y + z * z)
        batch[DISTANCE + k] = distance if batch[ALIVE + k] > 0 else np.float32(np.inf)


@_inline
def _cover(sky: Sky, work: Workspace, reach: np.ndarray) -> None:
    """Mark which surveys have each tracer of the batch in their footprint and within `reach`."""
    batch, covered = work.batch, work.batch_surveys
    if sky.cells.size:
        for k in range(BATCH):
            covered[k] = _cell(sky.cells, batch[X + k], batch[Y + k], batch[Z + k])
    else:
        for k in range(BATCH):
            covered[k] = 0
    for s in range(len(sky.cones)):
        x, y, z, cosine = sky.cones[s, 0], sky.cones[s, 1], sky.cones[s, 2], sky.cones[s, 3]
        bit, farthest = np.uint32(1 << s), reach[s]
        for k in range(BATCH):
            distance = batch[DISTANCE + k]
            inside = x * batch[X + k] + y * batch[Y + k] + z * batch[Z + k] >= cosine * distance
            covered[k] = (covered[k] | bit * inside) & ~(bit * (distance > farthest))


@_kernel
def _draw_batch(halo: Halo, sky: Sky, work: Workspace, reach: np.ndarray) -> None:
    """Deal a batch: the host's own tracers while they last, and then its fitted profile's.

    It lists only those within `reach`, since fainter satellites are seen no farther.
    """
    batch, tally = work.batch, work.tally
    if tally[LISTED] + BATCH > len(work.place):
        tally[FULL] = 1
        return
    real = tally[DRAWN] < len(halo.tracers)
    if real:
        _shuffle(halo.tracers, work)
    else:
        _draw_from_profile(halo.radii, work)
    if real and halo.isotropic:
        for k in range(BATCH):
            _scatter(work, k, np.sqrt(batch[X + k] ** 2 + batch[Y + k] ** 2 + batch[Z + k] ** 2))
    _turn(halo.observer, work)
    _cover(sky, work, reach)

    placed, listed, outer_radius = tally[PLACED], np.uint64(tally[LISTED]), halo.outer_radius
    for k in range(BATCH):  # Written without branches, which would be mispredicted.
        distance, surveys = batch[DISTANCE + k], work.batch_surveys[k]
        work.place[listed], work.distance[listed], work.surveys[listed] = placed, distance, surveys
        listed += np.uint64((distance <= outer_radius) & (surveys != 0))
        placed += distance <= outer_radius
    tally[PLACED], tally[LISTED] = placed, listed
    if real:
        tally[REAL] = placed


@_inline
def _seen_by(
    halo: Halo, sky: Sky, work: Workspace, entry: int, m_v: float, reach: np.ndarray
) -> int:
    """The bits of the surveys that see a listed tracer, if it has this magnitude."""
    distance = work.distance[np.uint64(entry)]
    near = 0
    for s in range(len(reach)):
        near |= (distance <= reach[s]) << s
    surveys = near & work.surveys[np.uint64(entry)]
    if sky.efficiency.size and surveys:
        # A tracer keeps its threshold for every survey and satellite.
        threshold = _fraction(_mix(work.random[THRESHOLD_SEED] + np.uint64(entry) * _STRIDE))
        row = int((m_v - sky.brightest) / MAGNITUDE_STEP + 0.5)
        cell = min(int(np.sqrt(distance / halo.outer_radius) * DISTANCE_CELLS), DISTANCE_CELLS - 1)
        for s in range(len(reach)):
            surveys &= ~((threshold >= sky.efficiency[s, row, cell]) << s)
    return surveys


@_inline
def _next_seen(
    halo: Halo, sky: Sky, work: Workspace, entry: int, m_v: float, reach: np.ndarray
) -> int:
    """The first listed tracer from `entry` on that is seen. It is 0 if the work fills up first."""
    while not work.tally[FULL]:
        if entry == work.tally[LISTED]:
            _draw_batch(halo, sky, work, reach)
        elif _seen_by(halo, sky, work, entry, m_v, reach) & sky.done:
            return entry
        else:
            entry += 1
    return 0


@_kernel
def newton(
    halo: Halo,
    sky: Sky,
    satellites: Satellites,
    work: Workspace,
    first: int,
    pointings: int,
    taken: np.ndarray,
    ran_out: np.ndarray,
    new: np.ndarray,
) -> None:
    """Section 3.2.1 of Newton et al. (2018), from pointing `first` on.

    `taken` gets the running number of tracers at each extrapolated satellite. The last magnitude
    is one at which nothing was seen. `new` gets how many of them only a planned survey sees.
    """
    last = satellites.m_v.shape[1] - 1
    planned = sky.done != (1 << len(sky.cones)) - 1
    for r in range(len(taken)):
        _start(work, first + r, pointings)
        row = r if len(satellites.m_v) > 1 else 0
        entry = count = 0
        for j in range(last + 1):
            if satellites.role[r, j] == EXTRAPOLATED:
                m_v, reach = satellites.m_v[row, j], satellites.reach[row, j]
                seen = _next_seen(halo, sky, work, entry, m_v, reach)
                if j < last:
                    count = work.place[seen] + 1
                    seen = _next_seen(halo, sky, work, seen + 1, m_v, reach)
                if work.tally[FULL]:
                    return
                count += int(_uniform(work.random) * (work.place[seen] + 1 - count))
                while work.place[entry] < count:
                    if planned:
                        surveys = _seen_by(halo, sky, work, entry, m_v, reach)
                        new[r] += surveys != 0 and surveys & sky.done == 0
                    entry += 1
                ran_out[r] |= work.place[seen] >= work.tally[REAL]
            taken[r, j] = count


@_kernel
def seen_fractions(
    halo: Halo,
    sky: Sky,
    satellites: Satellites,
    work: Workspace,
    first: int,
    pointings: int,
    fractions: np.ndarray,
    ran_out: np.ndarray,
) -> None:
    """The fraction of all tracers that are seen at each satellite's magnitude.

    Where none of the host's own is seen, it is one in as many as it takes to see one.
    """
    for r in range(len(fractions)):
        _start(work, first + r, pointings)
        row = r if len(satellites.m_v) > 1 else 0
        while work.tally[DRAWN] < len(halo.tracers) and not work.tally[FULL]:
            _draw_batch(halo, sky, work, satellites.reach[row, 0])
        listed = work.tally[LISTED]
        for j in range(fractions.shape[1]):
            if satellites.role[r, j] == EXTRAPOLATED:
                m_v, reach = satellites.m_v[row, j], satellites.reach[row, j]
                seen = 0
                for entry in range(listed):
                    seen += _seen_by(halo, sky, work, entry, m_v, reach) & sky.done != 0
                if seen:
                    fractions[r, j] = seen / work.tally[REAL]
                else:
                    entry = _next_seen(halo, sky, work, listed, m_v, reach)
                    fractions[r, j] = 1 / (work.place[entry] + 1)
                    ran_out[r] = True


@_kernel
def cumulate(satellites: Satellites, taken: np.ndarray, classical: int, counts: np.ndarray) -> None:
    """Add the classical satellites, and those that count one for one, to the tracers taken."""
    columns = taken.shape[1]
    for r in range(len(taken)):
        m_v = satellites.m_v[r if len(satellites.m_v) > 1 else 0]
        counts[r, 0] = added = classical
        k = 0
        for j in range(columns):
            while k < columns and m_v[k] <= m_v[j]:
                added += satellites.role[r, k] == ADDED
                k += 1
            counts[r, j + 1] = (taken[r, j] + added) * (satellites.role[r, j] == EXTRAPOLATED)
