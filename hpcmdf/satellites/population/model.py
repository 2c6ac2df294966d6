"""The population of Tan et al. (2025): a power law in M_V, a cored profile, and log-normal sizes.

dN/dM_V goes as 10^(slope M_V). The density goes as (r + core)^-3 about the Galactic centre.
log10(size) is normal about a line in M_V, and is cut to the range of sizes that is counted.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hpcmdf.satellites.paper import SOLAR_RADIUS
from hpcmdf.satellites.surveys.responses import PIVOT_MAGNITUDE
from hpcmdf.satellites.surveys.sky import even_directions

RING_COSINES = 1 - (2 * np.arange(25) + 1) / 25
"""The sky is summed in rings of equal area about the Galactic centre, at these cosines from it."""


class Parameters(NamedTuple):
    """The shape of a population. Each is a number, or an array with one value for each draw."""

    slope: Any
    """The slope of log10 dN/dM_V against M_V."""
    core: Any
    """The core radius of the profile, in kpc."""
    log_size: Any
    """The mean log10 of the half-light radius in pc, at M_V = -6."""
    size_slope: Any
    """Its change for each magnitude fainter."""
    size_scatter: Any
    """The scatter of log10(size) about that line."""

    def mean_log_size(self, m_v: np.ndarray) -> np.ndarray:
        """Return the line of sizes, with the draws on the first axis if there are several."""
        along = np.multiply.outer(self.size_slope, m_v - PIVOT_MAGNITUDE)
        return (along.T + self.log_size).T


class SimulatedSky(NamedTuple):
    m_v: np.ndarray
    radius: np.ndarray
    """From the Galactic centre, in kpc."""
    distance: np.ndarray
    """From the Sun, in kpc."""
    size: np.ndarray
    """The half-light radius in pc."""
    direction: np.ndarray
    """An index into `even_directions()`."""


@dataclass(frozen=True)
class Domain:
    """The ranges of M_V, Galactocentric kpc and half-light pc in which satellites are counted.

    Its methods give the model's distributions over those ranges.
    """

    brightest: float
    complete_to: float
    """Every satellite this bright is known, all over the sky."""
    faintest: float
    inner_radius: float
    outer_radius: float
    smallest: float
    largest: float

    @property
    def magnitude_edges(self) -> np.ndarray:
        """The edges of bins of up to 0.25 mag, over the range in which satellites may be missed."""
        bins = int(np.ceil(4 * (self.faintest - self.complete_to)))
        return np.linspace(self.complete_to, self.faintest, bins + 1)

    def share_brighter_than(self, slope: Any, m_v: np.ndarray) -> np.ndarray:
        """Return the share of the population that is brighter than each M_V (last axis)."""
        rate = np.log(10) * np.expand_dims(slope, -1)
        below = np.clip(m_v, self.brightest, self.faintest) - self.brightest
        return np.expm1(rate * below) / np.expm1(rate * (self.faintest - self.brightest))

    def share_within(self, core: Any, radius: np.ndarray) -> np.ndarray:
        """Return the share of the population within each Galactocentric radius (last axis)."""
        core = np.expand_dims(core, -1)
        radius = np.clip(radius, self.inner_radius, self.outer_radius)
        return self._enclosed(core, radius) / self._enclosed(core, self.outer_radius)

    def density(self, core: Any, radius: np.ndarray) -> np.ndarray:
        """Return the share of the population in each cubic kpc. The arguments broadcast."""
        return 1 / ((radius + core) ** 3 * 4 * np.pi * self._enclosed(core, self.outer_radius))

    def _enclosed(self, core: Any, radius: Any) -> Any:
        """Integrate r^2 (r + core)^-3 from the inner radius to this one."""
        inner, outer = core / (self.inner_radius + core), core / (radius + core)
        return np.log(inner / outer) + 2 * (outer - inner) - (outer**2 - inner**2) / 2

    def share_by_distance(self, cores: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Return the share of the population by (core, bin of distance from the Sun, ring)."""
        # Each ring's lines of sight cross the inner and outer radii at the distances `ends`.
        along, across = SOLAR_RADIUS * RING_COSINES, SOLAR_RADIUS**2 * (1 - RING_COSINES**2)
        ends = (along + np.sqrt(r**2 - across) for r in (self.inner_radius, self.outer_radius))
        inside = edges[:, np.newaxis].clip(*ends)
        radius = galactocentric(np.sqrt(inside[1:] * inside[:-1]), RING_COSINES)
        shares = self.density(cores[:, np.newaxis, np.newaxis], radius) * np.diff(inside**3, axis=0)
        return shares / shares.sum(axis=(1, 2), keepdims=True)

    def share_by_size(self, shape: Parameters, m_v: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Return the share of each M_V's satellites in each bin of size, by (draw, M_V, bin)."""
        from scipy.special import ndtr

        log_edges = np.log10(edges.clip(self.smallest, self.largest), dtype=np.float32)
        mean = shape.mean_log_size(m_v).astype(np.float32)[..., np.newaxis]
        scatter = np.asarray(shape.size_scatter, np.float32).reshape(-1, 1, 1)
        shares = np.diff(ndtr((log_edges - mean) / scatter))
        return shares / shares.sum(axis=-1, keepdims=True).clip(1e-30)

    def simulate(self, shape: Parameters, count: int, rng: np.random.Generator) -> SimulatedSky:
        """Draw `count` satellites from one population."""
        from scipy.special import ndtr, ndtri

        quantiles = rng.random((4, count))
        steps = np.linspace(self.brightest, self.faintest, 257)
        m_v = np.interp(quantiles[0], self.share_brighter_than(shape.slope, steps), steps)
        steps = self.inner_radius * (self.outer_radius / self.inner_radius) ** np.linspace(0, 1, 99)
        radius = np.interp(quantiles[1], self.share_within(shape.core, steps), steps)

        limits = np.log10([[self.smallest], [self.largest]])
        mean = shape.mean_log_size(m_v)
        low, high = ndtr((limits - mean) / shape.size_scatter)
        log_size = mean + shape.size_scatter * ndtri(low + (high - low) * quantiles[2])

        # The population is symmetric about the line from the Sun to the centre, so only the angle
        # from that line is drawn. The even directions are sorted by it.
        along = SOLAR_RADIUS + radius * (2 * quantiles[3] - 1)
        distance = np.sqrt(radius**2 + 2 * SOLAR_RADIUS * along - SOLAR_RADIUS**2)
        last = len(even_directions()) - 1
        direction = np.rint(last * (1 - along / distance) / 2).astype(int)
        return SimulatedSky(m_v, radius, distance, 10 ** log_size.clip(*limits), direction)


def galactocentric(distance: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """Return kpc from the centre, given kpc from the Sun and the cosine of the angle from it."""
    return np.sqrt(distance**2 + SOLAR_RADIUS**2 - 2 * SOLAR_RADIUS * distance * cosine)


def midpoints(edges: np.ndarray) -> np.ndarray:
    return (edges[1:] + edges[:-1]) / 2
