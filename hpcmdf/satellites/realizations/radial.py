"""How the tracers and the observed satellites are spread in distance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hpcmdf.satellites.hosts.profile import RADII


def tracer_fraction(within: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return the fraction of tracers within these kpc of the centre, averaged over hosts.

    `within` has a row for each host, with its number of tracers inside each of `RADII`.
    """
    return np.interp(radii, RADII, np.mean(within / within[:, -1:], axis=0))


@dataclass(frozen=True)
class CorrectedDistances:
    """The satellites' cumulative distribution in distance, with the weights of equation 4."""

    distance: np.ndarray
    fraction: np.ndarray
    """The weighted fraction of satellites within each distance."""
    effective_size: int
    """The size of an unweighted sample that would be as noisy."""

    @classmethod
    def of(cls, distance: np.ndarray, weight: np.ndarray) -> Self:
        order = np.argsort(distance)
        weight = weight[order] + 1e-12
        size = weight.sum() ** 2 / np.sum(weight**2) if len(order) else 1
        return cls(distance[order], np.cumsum(weight) / weight.sum(), round(size))
