"""Compares the distances of the observed satellites with those of the hosts' tracers.

A census assumes that they follow the same profile. Its result uses these functions to test that,
and to draw Figure 3 of Newton et al. (2018).
"""

from dataclasses import dataclass

import numpy as np

from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.profile import RADII

REJECTED_BELOW = 0.05
"""The p-value below which the satellites' distances are said to reject a profile."""


def shells(outer_radius: float) -> np.ndarray:
    """Return the edges, in kpc from the Sun, of the shells in which completeness is kept."""
    return np.geomspace(2, outer_radius, 40)


def shares_by_distance(within: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the share of each host's tracers (rows) in each bin of distance from the Sun.

    `within` has a row for each host, with its number of tracers inside each of `RADII`.
    """
    # On a sphere about the centre, the square of the distance from the Sun is uniform.
    radius = np.sqrt(RADII[1:] * RADII[:-1])[:, np.newaxis]
    nearer = (edges**2 - (radius - paper.SOLAR_RADIUS) ** 2) / (4 * radius * paper.SOLAR_RADIUS)
    counts = np.diff(np.diff(within) @ nearer.clip(0, 1))
    return counts / counts.sum(axis=-1, keepdims=True)


def distance_excess(
    shares: np.ndarray,
    seen: np.ndarray,
    edges: np.ndarray,
    distance: np.ndarray,
    weight: np.ndarray,
) -> np.ndarray:
    """Return by how many standard deviations the satellites lie farther than each host predicts.

    Each satellite's log distance is compared with that of the tracers that would be seen at its
    magnitude, so the luminosity function does not enter. This is the score test for a steeper or
    shallower profile.

    `shares` is by host and shell, and `seen` by satellite and shell. The shells have these `edges`.
    """
    log_distance = np.log(edges[1:] * edges[:-1]) / 2
    total, first, second = (shares @ (seen * log_distance**power).T for power in range(3))
    # A satellite beyond its survey's reach, such as Pegasus III, says nothing of the profile.
    # That is judged one shell nearer than its own, whose centre may be just out of reach.
    shell = (np.searchsorted(edges, distance) - 2).clip(0, len(log_distance) - 1)
    weight = weight * (seen[np.arange(len(seen)), shell] > 0) * (total > 0)
    mean = first / (total + 1e-30)
    variance = second / (total + 1e-30) - mean**2
    excess = np.sum(weight * (np.log(distance) - mean), axis=1)
    return excess / np.sqrt(np.sum(weight**2 * variance, axis=1) + 1e-12)


@dataclass(frozen=True)
class CorrectedDistances:
    """The satellites' cumulative distribution in distance, weighted to allow for those missed."""

    distance: np.ndarray
    fraction: np.ndarray
    """The weighted fraction of satellites within each distance."""
    effective_size: int
    """The size of an unweighted sample that would be as noisy."""
