"""The metallicities of one galaxy's stars, from one-zone chemical evolution.

The equations are those of Weinberg, Andrews & Freudenburg (2017). No model that we fit has these
shapes, so they can show where a fit fails.
"""

import numpy as np

from hpcmdf.mdf.deason.shapes import Comb

WIDTHS = (0.28, 0.58)
LEAST_SKEW = -0.45
"""Dwarf galaxies' MDFs have such widths and metal-poor tails. Other histories are drawn again."""

_STEPS = 1500
_RETURNED = 0.4
"""The share of the mass of new stars that goes straight back to the gas."""
_DELAYED_TO_PROMPT_IRON = 1.4
_SHORTEST_DELAY = 0.15
"""Of a Type Ia supernova, in Gyr."""


def one_zone_feh(rng: np.random.Generator, size: int) -> np.ndarray:
    """Draw a galaxy's history, and `size` of its stars. Returns [Fe/H] less the galaxy's mean."""
    return one_zone_mdf(rng).draw(rng, size)


def one_zone_mdf(rng: np.random.Generator) -> Comb:
    """Draw a galaxy's history, and return its MDF about its mean."""
    while True:
        feh, share = _history(rng)
        feh -= share @ feh
        patchiness = rng.uniform(0.08, 0.18)
        width = np.sqrt(share @ feh**2 + patchiness**2)
        if WIDTHS[0] <= width <= WIDTHS[1] and share @ feh**3 <= LEAST_SKEW * width**3:
            return Comb(feh, share, patchiness**2)


def _history(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The gas's log10 iron abundance at each time, and the share of the stars formed then."""

    def log_uniform(low: float, high: float) -> float:
        return low * (high / low) ** rng.random()

    falling = log_uniform(0.3, 4)
    rising = falling * log_uniform(0.003, 3)
    duration = min(13.0, falling * rng.uniform(1.5, 6))
    step = duration / _STEPS
    time = (np.arange(_STEPS) + 0.5) * step
    formation = -np.expm1(-time / rising) * np.exp(-time / falling)
    if rng.random() < 0.3:
        burst = np.exp(-0.5 * ((time / duration - rng.uniform(0.4, 0.9)) / 0.08) ** 2)
        formation += rng.uniform(0.1, 0.6) * formation.sum() * burst / burst.sum()

    delay_scale = log_uniform(0.7, 2.5)
    delays = (time > _SHORTEST_DELAY) * np.exp((_SHORTEST_DELAY - time) / delay_scale) / delay_scale
    delayed = np.convolve(formation, delays * step)[:_STEPS]
    # The gas mass follows the rate of star formation. Stars and a wind take its iron away.
    gas_per_formation, wind = log_uniform(3, 60), log_uniform(3, 100)
    kept = np.exp(-(time - time[0]) * (1 + wind - _RETURNED) / gas_per_formation)
    iron = np.convolve(formation + _DELAYED_TO_PROMPT_IRON * delayed, kept)[:_STEPS]
    return np.log10(iron / formation), formation / formation.sum()
