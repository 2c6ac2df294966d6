"""Call a compiled estimator for one host and one observer."""

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.errors import InputError
from hpcmdf.satellites.realizations.kernel import estimators
from hpcmdf.satellites.realizations.kernel.layout import Host, Sky
from hpcmdf.satellites.realizations.kernel.sequence import OVERFLOWED, new_sequence

CAPACITIES = (1 << 13, 1 << 19, 1 << 25)
"""The lengths of sequence that are tried in turn, until one holds every realization."""


def sky_from(surveys: Arrays) -> Sky:
    """Return the kernel's view of the arrays of `survey_maps.map_surveys`."""
    # These are copies, since numba compiles anew for the read-only arrays that a file gives.
    cones, depth, layer = (np.array(surveys[name]) for name in ("cones", "depth", "layer"))
    cells, efficiency = surveys["cells"].flatten(), np.array(surveys["efficiency"])
    return Sky(cones, cells, depth, layer, efficiency, float(surveys["limits"][0]))


def host_from(arrays: Arrays, observer: np.ndarray, outer_radius: float, isotropic: bool) -> Host:
    """Return the kernel's view of a prepared host, for an observer at this position."""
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
    """Return each realization's counts, and how many realizations ran out of tracers.

    The counts are at the complete limit and then at each column of `m_v`. See `estimators` for the
    arguments. In Tollerud's estimator each satellite has a `weight`, which is 1 by default.
    """
    shape, seed = (len(role), role.shape[1] + 1), int(rng.integers(1 << 63))
    m_v = np.array(m_v, np.float32, ndmin=2, copy=None)
    for capacity in CAPACITIES:
        sequence = new_sequence(capacity, host, sky, seed, shuffles=method == "newton")
        arguments = (host, sky, sequence, m_v, role, classical, pointings)
        if method == "newton":
            counts = np.empty(shape, np.uint32)
            ran_out = estimators.newton(*arguments, counts)
            counts = counts.astype(np.uint16 if counts[:, -1].max() < 1 << 16 else np.uint32)
        else:
            counts = np.empty(shape, np.float32)
            weight = np.ones(role.shape[1]) if weight is None else weight
            ran_out = estimators.tollerud(*arguments, counts, weight)
        if not sequence.progress[OVERFLOWED]:
            return counts, ran_out
    raise InputError(
        f"A count ran past {CAPACITIES[-1]:,}, so it has no useful bound. Check the surveys'"
        " responses and the hosts, or set a brighter `faintest`."
    )
