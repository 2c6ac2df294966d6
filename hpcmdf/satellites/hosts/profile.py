"""Radial profiles of tracers, and how a disc depletes them."""

from dataclasses import dataclass

import numpy as np

from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.masses import r200_of

RADII = np.geomspace(1, 3162.3, 141)
"""The radii, in kpc, at which each host's cumulative count of tracers is stored."""

_FRACTIONS_OF_EDGE = np.geomspace(1e-4, 1, 1024)
_FIT_EDGES = np.concatenate([[0], np.geomspace(0.01, 1, 48)])
"""`Einasto.fit` counts tracers in shells with these edges, as fractions of the outermost."""
_FIT_ALPHAS = np.arange(10, 101)[:, np.newaxis] / 100
"""It tries each of these values of alpha."""


def surviving_fraction(r_over_r200: np.ndarray) -> np.ndarray:
    """Return the share of subhaloes that survive a disc (equation 13 of Newton et al. 2018).

    It is taken to be constant inside 0.001 R200 and outside 2 R200.
    """
    chi = np.clip(r_over_r200, 1e-3, 2)

    def density(c: float, scale: float, alpha: float, beta: float, gamma: float) -> np.ndarray:
        bend = (2 / (1 + (c * chi) ** alpha)) ** ((beta - gamma) / alpha)
        return scale * (c * chi) ** -gamma * bend

    return density(2.35, 613, 8.35, 1.66, 0.537) / density(2.50, 875, 4.41, 1.80, 0.613)


@dataclass(frozen=True)
class Einasto:
    """Equation 5 of Newton et al. The logarithmic slope is -2 at `scale_radius`, in kpc."""

    alpha: float
    scale_radius: float

    @classmethod
    def of_paper(cls, m200: float) -> Einasto:
        return cls(paper.ALPHA, r200_of(m200) / paper.CONCENTRATION)

    @classmethod
    def fit(cls, radii: np.ndarray, within: np.ndarray, edge: float) -> Einasto:
        """Fit a profile, by maximum likelihood, to tracers that were kept only out to `edge`.

        `radii` are in rising order, and `within[i]` is the summed weight of the first i of them.
        """
        edges = (edge * _FIT_EDGES[1:]).astype(radii.dtype)
        share = np.diff(within[np.searchsorted(radii, edges, "right")], prepend=0)
        share /= share.sum()
        volumes = np.diff(_FIT_EDGES**3)
        centres = 0.75 * np.diff(_FIT_EDGES**4) / volumes
        # At each alpha, ln n = -slope * depth is linear in the slope at the edge, so the
        # likelihood is concave in it and Newton's method finds the peak.
        depth = (centres**_FIT_ALPHAS - 1) / _FIT_ALPHAS
        observed = depth @ share
        slope = np.full(len(depth), 2.0)
        for _ in range(10):
            model = volumes * np.exp(-slope[:, np.newaxis] * depth)
            model /= model.sum(axis=1, keepdims=True)
            mean = (model * depth).sum(axis=1)
            variance = (model * depth**2).sum(axis=1) - mean**2
            slope = np.clip(slope + np.clip((mean - observed) / variance, -1, 1), 0.05, 20)
        best = np.argmax(np.log(model) @ share)
        alpha = float(_FIT_ALPHAS[best, 0])
        return cls(alpha, float(edge * (2 / slope[best]) ** (1 / alpha)))

    def density(self, radius: np.ndarray) -> np.ndarray:
        """Return the number density, relative to that at the scale radius."""
        return np.exp(-2 / self.alpha * ((radius / self.scale_radius) ** self.alpha - 1))

    def fraction_within(self, radius: np.ndarray | float, edge: float) -> np.ndarray:
        """Return N(<radius) / N(<edge), as in equation 12."""
        radii, within = self._cumulative(max(edge, float(np.max(radius))))
        return np.interp(radius, radii, within) / np.interp(edge, radii, within)

    def radius_of(self, fraction: np.ndarray, edge: float) -> np.ndarray:
        """Return the radius that holds this fraction of the tracers within `edge`."""
        radii, within = self._cumulative(edge)
        return np.interp(fraction * within[-1], within, radii)

    def _cumulative(self, edge: float) -> tuple[np.ndarray, np.ndarray]:
        radii = edge * _FRACTIONS_OF_EDGE
        middles = np.sqrt(radii[1:] * radii[:-1])
        return radii, np.concatenate([[0], np.cumsum(self.density(middles) * middles**3)])
