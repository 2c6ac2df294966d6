"""Haloes' masses and radii, and the conversions between their definitions."""

import numpy as np

CRITICAL_DENSITY = 277.537
"""The critical density of the universe today, in h^2 Msun / kpc^3."""
LITTLE_H = 0.7
"""One value serves every host, so that rescaling depends on the ratio of masses alone."""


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
