"""Haloes' masses and radii, and the conversions between their definitions."""

import numpy as np

CRITICAL_DENSITY = 277.537
"""In h^2 Msun / kpc^3."""
LITTLE_H = 0.7
"""Ties R200 to M200 for every host, so that rescaling depends on the ratio of masses alone."""


def r200_of(m200: float) -> float:
    return (m200 / (4 / 3 * np.pi * 200 * CRITICAL_DENSITY * LITTLE_H**2)) ** (1 / 3)


def m200_of(mass: np.ndarray, overdensity: float, concentration: np.ndarray) -> np.ndarray:
    """M200 of NFW haloes whose mass and concentration are at another multiple of critical."""

    def enclosed(x: np.ndarray) -> np.ndarray:
        return np.log1p(x) - x / (1 + x)

    c200 = concentration
    for _ in range(30):  # Each turn more than halves the error.
        ratio = enclosed(c200) / enclosed(concentration)
        c200 = concentration * (ratio * overdensity / 200) ** (1 / 3)
    return mass * ratio


def virial_overdensity(omega_m: float) -> float:
    """Bryan & Norman (1998), for a flat universe."""
    return 18 * np.pi**2 + 82 * (omega_m - 1) - 39 * (omega_m - 1) ** 2
