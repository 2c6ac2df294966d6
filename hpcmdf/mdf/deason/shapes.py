"""The shapes that one galaxy's MDF may have in the paper's model, about its own mean [Fe/H].

Every shape is held as a "comb": a mixture of equally wide Gaussians, its "teeth", that are
`SPACING` apart. Measurement errors and scatter then only add to their variance, the "blur", and the
share of stars inside a window is a sum of error functions.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hpcmdf.mdf.settings import Shape

SPACING = 0.02
"""Dex between the teeth of a comb."""

_LEAST_BLUR = SPACING**2  # Enough to hide the gaps between the teeth.
_TEETH = np.arange(-350, 76) * SPACING  # From 7 dex below a galaxy's mean to 1.5 above.
_MASS_RATIOS = np.geomspace(1, 300, 80)


@dataclass(frozen=True, eq=False)
class Comb:
    offsets: np.ndarray
    """[Fe/H] of each tooth less the galaxy's mean."""
    weights: np.ndarray
    blur: float
    """Variance of the Gaussian on each tooth."""

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        teeth = rng.choice(self.offsets, size, p=self.weights)
        return teeth + np.sqrt(self.blur) * rng.standard_normal(size)


def galaxy_mdf(shape: Shape, width: float) -> Comb:
    """Return the MDF, with mean zero, of a galaxy to which the relation gives this width."""
    if shape == "gaussian":
        return Comb(np.zeros(1), np.ones(1), width**2)
    if shape == "leaky-box":
        return _extra_gas(1.0)
    widths = _extra_gas_widths()  # They fall as the ratio grows, and `interp` needs them to rise.
    return _extra_gas(float(np.exp(np.interp(-width, -widths, np.log(_MASS_RATIOS)))))


def _enrichment(mass_ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """Return log10 Z about its mean, and the share of stars at each value (Kirby et al. 2011).

    `mass_ratio` is their M: the final stellar mass over the initial gas mass. 1 is the leaky box.
    """
    logit = np.linspace(-21, 21, 8_000)
    formed = 1 / (1 + np.exp(-logit))  # The share of all the stars that have formed so far.
    share = formed * (1 - formed)  # Its derivative by the logit.
    metals = (mass_ratio / (1 + formed * (mass_ratio - 1))) ** 2 * (
        np.log1p(np.exp(logit)) - formed * (1 - 1 / mass_ratio)
    )
    share /= share.sum()
    log_z = np.log10(metals)
    return log_z - np.sum(share * log_z), share


@cache
def _extra_gas_widths() -> np.ndarray:
    histories = (_enrichment(mass_ratio) for mass_ratio in _MASS_RATIOS)
    return np.array([np.sqrt(np.sum(share * log_z**2)) for log_z, share in histories])


@cache
def _extra_gas(mass_ratio: float) -> Comb:
    """Return the MDF of Kirby et al.'s "extra gas" model of chemical evolution."""
    log_z, share = _enrichment(mass_ratio)
    # Sharing stars between teeth, and the blur, both widen the MDF: shrink it first to match.
    added = SPACING**2 / 6 + _LEAST_BLUR
    shrunk = log_z * np.sqrt(1 - added / np.sum(share * log_z**2))
    place = np.clip((shrunk - _TEETH[0]) / SPACING, 0, len(_TEETH) - 1.5)
    below = place.astype(int)
    weights = np.bincount(below, share * (below + 1 - place), len(_TEETH))
    weights += np.bincount(below + 1, share * (place - below), len(_TEETH))
    return Comb(_TEETH, weights, _LEAST_BLUR)
