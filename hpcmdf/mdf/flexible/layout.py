"""The arrays that the flexible model's kernel works on.

A group is the stars that the user gave one label, and its few brightest galaxies are "listed". A
state is one vector of these parts, in order:

    LN_HEIGHT, SLOPE           There are height * slope * (L / L_host)^-slope galaxies per ln L
    INTERCEPT, RELATION_SLOPE  Shifts of the luminosity-metallicity relation
    OUTLIERS                   The share of stars that belong to no galaxy's MDF
    CONTAMINANT                The non-members' MDF: its mean, its width and two numbers for a tail
    GROUP_WEIGHTS              For each group, how much higher its luminosity function is
    sample_zero_points         For each sample, the error of its [Fe/H] scale
    sample_scales              For each sample, its number of stars for a unit of light
    known_galaxies             For each known progenitor, a number whose quantile picks its galaxy
    galaxies                   Five numbers for each listed galaxy of each group

The parts in lower case start at indices that `MODEL` holds. All between the first part and the last
are "nuisances": standard normal values, which the kernel scales by the numbers in `priors`.

A channel is a set of stars that share a histogram: those of one sample and one group, with similar
chances of membership. A plain fit has one group and one channel.
"""

import numpy as np

GRID_STEP = 0.1
GRID = -5.6 + GRID_STEP * np.arange(72)
"""The true [Fe/H] at which MDFs are tabulated."""
GRID_BLUR = 0.07
"""Each point of the grid stands for a Gaussian of this width, so that an MDF is smooth."""
CELL_WIDTH = 0.2
CELL_EDGES = np.r_[-np.inf, -4.995 + CELL_WIDTH * np.arange(31), np.inf]
"""The edges of the fitted histograms. They avoid multiples of 0.01, to which tables round."""
N_GRID, N_CELLS = len(GRID), len(CELL_EDGES) - 1

LN_HEIGHT, SLOPE, INTERCEPT, RELATION_SLOPE, OUTLIERS, CONTAMINANT = range(6)
GROUP_WEIGHTS = CONTAMINANT + 4

# The five numbers of a galaxy. The last two set its metal-poor tail, with standard normal priors.
LOG_L, MEAN, LN_WIDTH, TAIL_VARIANCE, TAIL_SHARE = range(5)
PER_GALAXY = 5

MODEL = np.dtype(
    [
        ("n_groups", "i8"),
        ("per_group", "i8"),  # How many galaxies of each group a state lists.
        # Where these start in a state:
        ("sample_zero_points", "i8"),
        ("sample_scales", "i8"),
        ("known_galaxies", "i8"),
        ("galaxies", "i8"),
        # The prior
        ("host_log_l", "f8"),
        ("host_log_l_err", "f8"),
        ("halo_chance", "f8"),  # The chance that the host is a stellar halo.
        ("intercept", "f8"),
        ("intercept_err", "f8"),
        ("relation_slope", "f8"),
        ("relation_slope_err", "f8"),
        ("scatter", "f8"),
        ("ln_width_faint", "f8"),  # The typical ln width at each end of `priors.WIDTH_LOG_L`.
        ("ln_width_bright", "f8"),
        # Scratch space
        ("density", "f8", N_GRID),
        ("shifted", "f8", N_GRID),
        ("contaminant", "f8", N_CELLS),
        ("residuals", "f8", N_CELLS),
    ],
    align=True,
)
"""The model's constants, and the kernel's scratch space."""

GROUP = np.dtype(
    [
        ("first_channel", "i8"),
        ("last_channel", "i8"),  # Inclusive.
        ("unlabelled", "i8"),  # 1 for the group of the stars that have no label.
        ("n_stars", "f8"),
        ("likely_log_l", "f8"),  # A guess from its share of the stars, used only by the moves.
        # What follows from a state:
        ("height", "f8"),  # The height of its luminosity function.
        ("light", "f8"),  # Its luminosity divided by the host's.
        ("unlisted_light", "f8"),  # The part of that in galaxies too faint to be listed.
        ("brightest_log_l", "f8"),
        ("faintest_log_l", "f8"),
        ("log_prior", "f8"),
        ("log_like", "f8"),
    ],
    align=True,
)
"""One group of stars, which has galaxies of its own."""

CHANNEL = np.dtype(
    [
        ("sample", "i8"),
        ("zero_point", "f8"),
        ("zero_point_err", "f8"),
        ("sample_size", "f8"),  # The number of stars in the whole sample.
        ("membership", "f8"),  # Its stars' mean chance of being members.
        ("departure_precision", "f8"),  # The departures' covariance is divided by this.
        ("mislabelled", "f8"),  # How many stars of this sample and group are from other groups.
        # The model's number of stars in the group, plus `softening`, should match `group_size`.
        # `channels._set_group_size` explains these three.
        ("softening", "f8"),
        ("group_size", "f8"),
        ("size_precision", "f8"),  # One over the variance of that logarithm.
        ("total", "f8"),  # The sum of `counts`, which are scaled to keep it below `MOST_STARS`.
        ("counts", "f8", N_CELLS),
        ("log_counts", "f8", N_CELLS),
        ("sample_shape", "f8", N_CELLS),  # Of all the sample's members, summing to 1.
        ("outlier_shape", "f8", N_CELLS),  # The histogram of stars that are uniform in [Fe/H].
        ("response", "f8", (N_CELLS, N_GRID)),  # The chance to be measured in each cell.
        ("whitening", "f8", (N_CELLS, N_CELLS)),  # It makes the residuals independent.
        # What follows from a state:
        ("expected", "f8", N_CELLS),  # The model's share of the stars in each cell.
        ("mislabelled_share", "f8"),
        ("outlier_share", "f8"),
    ],
    align=True,
)
"""One channel's histogram, and all that the likelihood needs to compare the model with it."""

KNOWN = np.dtype(
    [
        ("first_galaxy", "i8"),  # It is one of `n_galaxies` listed galaxies, from this one on.
        ("n_galaxies", "i8"),
        ("log_l", "f8"),
        ("log_l_err", "f8"),  # Infinite if there is no measurement.
        ("mean", "f8"),
        ("mean_err", "f8"),
    ],
    align=True,
)
"""The measured log L and mean [Fe/H] of one known progenitor."""

COMPONENT = np.dtype(
    [
        # The last two MDFs that were tabulated, so that a refused move costs no second one.
        ("newest", "i8"),  # Which of the two was used last.
        ("parameters", "f8", (2, PER_GALAXY)),
        ("mdf", "f8", (2, N_GRID)),
    ],
    align=True,
)
"""The tabulated MDF of one part of the model.

Each group has a component for each listed galaxy, and then one for all its unlisted galaxies. The
very last component is the contaminant.
"""
