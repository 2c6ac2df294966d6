"""The estimator of Newton et al. (2018) in slow, obvious NumPy, to test the kernel against."""

import numpy as np

from hpcmdf.satellites import paper

WHOLE_SKY = 41252.96
PAPER_SURVEYS = [(14555, 0, paper.RESPONSES["W09"]), (5000, 120, paper.RESPONSES["J16"])]
"""Each cone's area, its angle from the first, and its a* and b*."""


def directions(size, rng):
    vectors = rng.normal(size=(size, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def einasto_host(size, seed=0, edge=308.0):
    """Draws from the paper's profile, in which (2 / alpha) (r / r_2)^alpha is a gamma variate."""
    rng = np.random.default_rng(seed)
    radii = 206.3 / 4.9 * (0.12 * rng.gamma(3 / 0.24, size=3 * size)) ** (1 / 0.24)
    return radii[radii < edge][:size, np.newaxis] * directions(size, rng)


def paper_satellites(surveys=("sdss", "des")):
    """The magnitudes and LMC chances of the faint satellites within 300 kpc, brightest first."""
    rows = [row for survey in surveys for row in paper.SATELLITES[survey] if row[2] <= 300]
    return np.transpose(sorted((m_v, p_lmc) for _, m_v, _, p_lmc in rows))


def faintest_seen(host, surveys, rng):
    """For each tracer in a random order, the faintest magnitude at which any survey sees it."""
    offsets = rng.permutation(host) - 8 * np.eye(3)[rng.integers(3)] * rng.choice([-1, 1])
    distance = np.linalg.norm(offsets, axis=1)
    offsets, distance = offsets[distance <= 300], distance[distance <= 300]
    pole, other = directions(2, rng)
    across = np.cross(pole, other) / np.linalg.norm(np.cross(pole, other))
    limit = np.full(len(distance), -np.inf)
    for area, angle, (a, b) in surveys:
        axis = np.cos(np.radians(angle)) * pole + np.sin(np.radians(angle)) * across
        inside = offsets @ axis / distance >= 1 - 2 * area / WHOLE_SKY
        limit[inside] = np.maximum(limit, -(np.log10(distance / 1000) + b) / a)[inside]
    return limit


def realization(host, satellites, magnitudes, rng, surveys=PAPER_SURVEYS):
    """N(<M_V) at these magnitudes, for a host with enough tracers."""
    limit = faintest_seen(host, surveys, rng)
    m_v, p_lmc = satellites
    of_lmc = rng.random(len(m_v)) < p_lmc
    taken, points, counts = 0, [-8.8], [11]
    for magnitude in [*m_v[~of_lmc], 0.2]:
        first, second = taken + np.flatnonzero(limit[taken:] >= magnitude)[:2]
        if magnitude < 0.2:
            taken = rng.integers(first + 1, second + 1)
        else:
            taken = rng.integers(taken, first + 1)
        points.append(magnitude)
        counts.append(11 + taken + np.sum(m_v[of_lmc] <= magnitude))
    return np.exp(np.interp(magnitudes, points, np.log(counts)))
