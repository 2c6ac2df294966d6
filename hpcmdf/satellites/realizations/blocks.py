"""The step that does a census's counting, for one host, one observer and a block of pointings.

For each pointing it draws the observed satellites' magnitudes and roles, and the compiled estimator
in `kernel` then counts how many satellites they stand for.
"""

import numpy as np

from hpcmdf.core.work import Arrays, Context, Dataset, Step
from hpcmdf.satellites import paper
from hpcmdf.satellites.realizations.kernel.layout import ADDED, EXTRAPOLATED, LEFT_OUT

POINTINGS_IN_BLOCK = 10_000
MODULUS_PER_E_FOLD = 5 / np.log(10)
"""The change in distance modulus when the distance grows by a factor of e."""

BLOCK_DATASETS = {
    "counts": Dataset(
        "",
        "N(<M_V) in each realization (rows) at the complete limit, at each satellite fainter than"
        " that, and at the faint limit. Inside a row, 0 marks a satellite that was not"
        " extrapolated. Between the other points log N is linear in M_V.",
    ),
    "drawn_m_v": Dataset("mag", "The magnitudes of the columns of counts, if errors were drawn"),
    "new": Dataset("", "Only from version 0.1.0: the planned survey's finds in each realization"),
    "block_host": Dataset("", "The host of each block of rows"),
    "block_observer": Dataset("", "Its observer: at +x, -x, +y, -y, +z or -z"),
    "block_size": Dataset("", "Its number of rows"),
    "block_ran_out": Dataset("", "How many of those needed more tracers than the host has"),
}


def observer_position(observer: int) -> np.ndarray:
    """Return where an observer is, in kpc: at the Sun's radius along +x, -x, +y, -y, +z or -z."""
    position = np.zeros(3, np.float32)
    position[observer // 2] = paper.SOLAR_RADIUS * (-1) ** observer
    return position


def has_errors(observed: Arrays) -> bool:
    return bool(observed["m_v_err"].any() or observed["distance_err"].any())


def draw_satellites(
    observed: Arrays, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each realization's magnitudes and roles, for the satellites that are not classical.

    `kernel.layout` defines the roles. The last column is the magnitude at which the count ends. If
    the satellites have no errors, the magnitudes have just one row.
    """
    brightest, faintest, outer_radius = observed["limits"].tolist()
    m_v, m_v_err, distance, distance_err, p_lmc, p_galaxy = (
        observed[name][~observed["classical"]].astype(np.float32)
        for name in ("m_v", "m_v_err", "distance", "distance_err", "p_lmc", "p_galaxy")
    )
    role = np.full((size, len(m_v) + 1), EXTRAPOLATED, np.uint8)
    unsure = np.flatnonzero((p_lmc > 0) | (p_galaxy < 1))
    chance = rng.random((size, len(unsure)), np.float32)
    galaxy, lmc = chance < p_galaxy[unsure], chance < (p_galaxy * p_lmc)[unsure]
    role[:, unsure] = galaxy * np.uint8(EXTRAPOLATED) + lmc * np.uint8(ADDED - EXTRAPOLATED)
    m_v = np.append(m_v, np.float32(faintest))
    if not has_errors(observed):
        return m_v[np.newaxis], role

    # A satellite that is farther than it seems is also brighter. Its distance is drawn only if
    # it may lie beyond the outer radius. For the others, one error in M_V covers both.
    modulus_err = np.float32(MODULUS_PER_E_FOLD) * distance_err / distance
    room = MODULUS_PER_E_FOLD * np.log(outer_radius / distance)  # In magnitudes, to the edge.
    near_edge = room < 5 * modulus_err
    # Each set of errors is used again with the opposite sign, which halves their cost.
    half = rng.standard_normal(((size + 1) // 2, len(m_v)), np.float32)
    drawn = np.vstack([half, -half])[:size]
    drawn *= np.append(np.hypot(m_v_err, modulus_err * ~near_edge), np.float32(0))
    drawn += m_v
    for satellite in np.flatnonzero(near_edge):
        farther = modulus_err[satellite] * rng.standard_normal(size, np.float32)
        drawn[:, satellite] -= farther
        role[farther > room[satellite], satellite] = LEFT_OUT
    role[drawn > m_v[-1]] = LEFT_OUT
    drawn.clip(brightest + 0.01, m_v[-1], out=drawn)
    _sort_together(drawn[:, :-1], role[:, :-1])
    return drawn, role


def _sort_together(m_v: np.ndarray, role: np.ndarray) -> None:
    """Sort each row of both arrays by magnitude, in place.

    A plain sort is many times quicker than an argsort. So each role is stored in the lowest bits of
    its magnitude, which are 0 after a float32 is converted to a float64.
    """
    keys = m_v.astype(float)
    bits = keys.view(np.uint64)
    bits |= role
    keys.sort(axis=1)
    m_v[:], role[:] = keys, bits


def _block(
    context: Context,
    host_number: int,
    observer: int,
    first: int,
    pointings: int,
    method: str,
    isotropic: bool,
) -> Arrays:
    """Return the counts of the realizations from pointing number `first` on, for one block."""
    from hpcmdf.satellites.realizations.kernel.estimators import estimate, host_from, sky_from

    observed, prepared = context.inputs
    brightest, _, outer_radius = observed["limits"].tolist()
    size = min(POINTINGS_IN_BLOCK, pointings - first)
    host = host_from(prepared, observer_position(observer), outer_radius, isotropic)
    m_v, role = draw_satellites(observed, size, context.rng)
    classical = int(observed["classical"].sum())
    counts, ran_out = estimate(
        method, host, sky_from(observed), m_v, role, classical, (first, pointings), context.rng
    )
    arrays = {
        "counts": counts,
        "block_host": np.array([host_number]),
        "block_observer": np.array([observer]),
        "block_size": np.array([size]),
        "block_ran_out": np.array([ran_out]),
    }
    if has_errors(observed):
        arrays["drawn_m_v"] = np.insert(m_v, 0, brightest, axis=1)
    return arrays


BLOCK = Step("block of pointings", 2, _block)
