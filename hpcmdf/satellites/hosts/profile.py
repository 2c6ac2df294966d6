"""The structure of a host: its mass and R200, its tracers' radial profile, and their depletion.

Equations are numbered as in Newton et al. (2018).
"""

from dataclasses import dataclass

import numpy as np

from hpcmdf.satellites import paper

CRITICAL_DENSITY = 277.537
"""The critical density of the universe today, in h^2 Msun / kpc^3."""
LITTLE_H = 0.7
"""H0 / (100 km/s/Mpc). One value serves every host, so rescaling depends only on masses."""

RADII = np.geomspace(1, 3162.3, 141)
"""The radii, in kpc, at which each host's cumulative count of tracers is stored."""

_FRACTIONS_OF_EDGE = np.geomspace(1e-4, 1, 1024)
_FIT_EDGES = np.concatenate([[0], np.geomspace(0.01, 1, 48)])
"""`Einasto.fit` counts tracers in shells with these edges, as fractions of the outermost."""
_FIT_ALPHAS = np.arange(10, 101)[:, np.newaxis] / 100
"""The values of alpha that `Einasto.fit` tries."""


def r200_of(m200: float) -> float:
    """Return today's R200 in kpc, for a mass in Msun."""
    return (m200 / (4 / 3 * np.pi * 200 * CRITICAL_DENSITY * LITTLE_H**2)) ** (1 / 3)


def m200_of(mass: np.ndarray, overdensity: float, concentration: np.ndarray) -> np.ndarray:
    """Return the M200 of NFW haloes whose mass and concentration are at another overdensity."""

    def enclosed(x: np.ndarray) -> np.ndarray:
        return np.log1p(x) - x / (1 + x)

    c200 = concentration
    for _ in range(30):  # Each iteration more than halves the error.
        ratio = enclosed(c200) / enclosed(concentration)
        c200 = concentration * (ratio * overdensity / 200) ** (1 / 3)
    return mass * ratio


def virial_overdensity(omega_m: float) -> float:
    """Return the virial over the critical density, in a flat universe (Bryan & Norman 1998)."""
    return 18 * np.pi**2 + 82 * (omega_m - 1) - 39 * (omega_m - 1) ** 2


def surviving_fraction(r_over_r200: np.ndarray) -> np.ndarray:
    """Return the share of subhaloes that survive a disc (equation 13 of Newton et al. 2018).

    It is the fitted density of subhaloes in simulations with baryons, over that in those without.
    It is taken to be constant inside 0.001 R200 and outside 2 R200.
    """
    chi = np.clip(r_over_r200, 1e-3, 2)

    def density(c: float, scale: float, alpha: float, beta: float, gamma: float) -> np.ndarray:
        bend = (2 / (1 + (c * chi) ** alpha)) ** ((beta - gamma) / alpha)
        return scale * (c * chi) ** -gamma * bend

    return density(2.35, 613, 8.35, 1.66, 0.537) / density(2.50, 875, 4.41, 1.80, 0.613)


@dataclass(frozen=True)
class Einasto:
    """The Einasto profile (equation 5). Its logarithmic slope is -2 at `scale_radius`, in kpc."""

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
        # At each alpha, ln n = -slope * basis is linear in the slope at the edge, so the
        # likelihood is concave in it and Newton-Raphson steps find the peak.
        basis = (centres**_FIT_ALPHAS - 1) / _FIT_ALPHAS
        observed = basis @ share
        slope = np.full(len(basis), 2.0)
        for _ in range(10):
            model = volumes * np.exp(-slope[:, np.newaxis] * basis)
            model /= model.sum(axis=1, keepdims=True)
            mean = (model * basis).sum(axis=1)
            variance = (model * basis**2).sum(axis=1) - mean**2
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
