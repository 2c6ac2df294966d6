"""How a census's tracers and known satellites are spread in radius."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hpcmdf.satellites.hosts.profile import RADII

if TYPE_CHECKING:
    from hpcmdf.satellites.realizations.result import Census


def tracer_fraction(census: Census, radii: np.ndarray) -> np.ndarray:
    """The fraction of tracers within these distances of the centre, averaged over hosts."""
    within = census.of_hosts("within")
    return np.interp(radii, RADII, np.mean(within / within[:, -1:], axis=0))


@dataclass(frozen=True)
class ObservedDistribution:
    """Equation 4: the known satellites' distances, corrected for what the surveys miss."""

    distance: np.ndarray
    fraction: np.ndarray
    """Within each distance."""
    effective_size: int
    """The size of an unweighted sample that is as noisy."""

    @classmethod
    def of(cls, census: Census) -> ObservedDistribution:
        distance = census.observed("distance")
        order = np.argsort(distance)
        order = order[distance[order] <= census.settings["outer_radius"]]
        weight = census.observed("radial_weight")[order] + 1e-12
        size = weight.sum() ** 2 / np.sum(weight**2) if len(order) else 1
        return cls(distance[order], np.cumsum(weight) / weight.sum(), round(size))


def apparent_counts(
    census: Census, magnitudes: tuple[float, float], apparent: np.ndarray
) -> np.ndarray:
    """Section 4.6: dwarfs in a range of M_V that are brighter than each apparent magnitude.

    Each row is a realization whose dwarfs are put at random among the tracers.
    """
    rng = np.random.default_rng(census.seed)
    edges = np.linspace(*magnitudes, 21)
    counts = census.sample.thinned(2000).at(edges)
    whole = np.diff(np.floor(counts + rng.random(counts.shape[1])), axis=0).astype(int)
    distances = 10 ** ((apparent - (edges[1:] + edges[:-1])[:, np.newaxis] / 2) / 5 - 2)
    chances = np.diff(tracer_fraction(census, distances), prepend=0, append=1).clip(0)
    chances /= chances.sum(axis=1, keepdims=True)
    drawn = sum(rng.multinomial(n, chance) for n, chance in zip(whole, chances, strict=True))
    return np.cumsum(drawn, axis=1)[:, :-1]
