"""The numbers in the flexible model's prior. docs/mdf.md and mdf-knowledge.md explain it."""

import numpy as np

AMPLITUDES = (0.0005, 10.0)
"""The range of A, where N(>L) = A ((L / L_1)^-slope - 1) below the brightest galaxy, L_1."""
HALO_AMPLITUDE = (2.3, 0.65)
"""The median of A in stellar haloes, and the scatter of ln A."""
GALAXY_AMPLITUDE_SCATTER = 3.5
"""In a galaxy, ln A is half-normal with this scatter, upwards from the foot of its range."""
HALO_CHANCE = ((-17.0, -16.0), (0.92, 0.17))
"""Two M_V of the host, and at each the default chance that it is a stellar halo.

The chance is linear between them, and level beyond.
"""
SLOPE, SLOPE_SCATTER = 0.34, 0.3
"""The median of the luminosity function's slope, and the scatter of its logarithm."""
SLOPES = (0.1, 0.8)
"""The range of that slope."""

WIDTH_LOG_L = (4.0, 6.0)
"""The relation's width is not extrapolated beyond these two values of log L."""
WIDTH_SCATTER = 0.2
"""The scatter of a galaxy's ln width about the relation."""
TAIL_VARIANCE_LOGIT = (0.8, 0.8)
"""The mean and scatter of the logit of the share of a galaxy's variance that is due to its tail."""
TAIL_SHARE_LOGIT = (0.8, 1.2)
"""Likewise for the share of its stars that are in the tail."""

GROUP_WEIGHT_SCATTER = 0.2
"""Groups' numbers of galaxies differ by about this much in the logarithm, and rarely far more."""
UNLABELLED_WEIGHT = (0.7, 1.0)
"""The mean and the scatter of that logarithm, for the unlabelled stars."""
STARS_PER_LIGHT_SCATTER = 0.08
"""How much, in the logarithm, a survey's stars for each unit of light differ between groups."""
MISLABELLED_SCATTER = 0.15
"""The fractional error of the number of a group's stars that are mislabelled."""
SAMPLE_SCALE_SCATTER = 2.0
"""The scatter of ln of a sample's number of stars for each unit of light."""

CONTAMINANT_MEAN = (-1.0, 1.0)
"""The centre and scatter of the prior on the mean [Fe/H] of the stars that are not members."""
CONTAMINANT_WIDTH = (0.45, 0.5)
"""The median width of their MDF, and the scatter of its logarithm."""
OUTLIER_SHARE = (3e-4, 2.0)
"""The median odds that a star is an outlier, and the scatter of their logarithm.

The likelihood adds the odds of half a star in each sample.
"""

DEPARTURE = (0.17, 0.13)
"""How far a real MDF's ln density strays from the model's: at its peak, and how much further for
each e-fold below the peak."""
DEPARTURE_LENGTH = 0.2
"""The distance in [Fe/H] over which those departures are correlated."""
SHARED_FLAWS = 0.75
"""The model's flaws lean the same way in every group, so groups must not average them out. The
departures' variance is multiplied by the number of groups to this power."""
MOST_STARS = 20_000
"""However many stars a histogram holds, it is taken to be no more precise than this many."""


def halo_chance(host_m_v: float, given: float | None = None) -> float:
    """Return the prior chance that the host is a stellar halo: the user's, or else the default."""
    return float(np.interp(host_m_v, *HALO_CHANCE)) if given is None else given
