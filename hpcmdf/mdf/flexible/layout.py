"""The arrays that the flexible model's kernel works on.

A state is one vector. It starts with the luminosity function. Then come the "nuisances", each with
a standard normal prior. It ends with five numbers for each of the brightest galaxies of each group.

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
"""Of the fitted histograms. Tables round [Fe/H] to 0.01, so no edge is on such a value."""
N_GRID, N_CELLS = len(GRID), len(CELL_EDGES) - 1

# The start of a state. The luminosity function is height * slope * (L / L_host)^-slope per ln L.
LN_HEIGHT, SLOPE, ZERO_POINT, RELATION_SLOPE, OUTLIERS, CONTAMINANT = range(6)
GROUP_WEIGHTS = CONTAMINANT + 4

# One galaxy. The last two have standard normal priors, and set its metal-poor tail.
LOG_L, MEAN, LN_WIDTH, TAIL_VARIANCE, TAIL_SHARE = range(5)
PER_GALAXY = 5

MODEL = np.dtype(
    [
        ("n_groups", "i8"),
        ("per_group", "i8"),  # Galaxies of each group that the state lists.
        # Where these start in a state:
        ("sample_offsets", "i8"),
        ("sample_scales", "i8"),
        ("known_galaxies", "i8"),
        ("galaxies", "i8"),
        # The prior
        ("host_log_l", "f8"),
        ("host_log_l_err", "f8"),
        ("halo_chance", "f8"),
        ("intercept", "f8"),
        ("intercept_err", "f8"),
        ("relation_slope", "f8"),
        ("relation_slope_err", "f8"),
        ("scatter", "f8"),
        ("ln_width_faint", "f8"),
        ("ln_width_bright", "f8"),
        # Scratch space
        ("density", "f8", N_GRID),
        ("shifted", "f8", N_GRID),
        ("contaminant", "f8", N_CELLS),
        ("residuals", "f8", N_CELLS),
    ],
    align=True,
)

GROUP = np.dtype(
    [
        ("first_channel", "i8"),
        ("last_channel", "i8"),
        ("unlabelled", "i8"),
        ("n_stars", "f8"),
        ("likely_log_l", "f8"),  # From its share of the stars. It only aims the moves.
        # What follows from a state:
        ("height", "f8"),
        ("light", "f8"),  # Over the host's, as are all lights here.
        ("unlisted_light", "f8"),
        ("brightest_log_l", "f8"),
        ("faintest_log_l", "f8"),
        ("log_prior", "f8"),
        ("log_like", "f8"),
    ],
    align=True,
)

CHANNEL = np.dtype(
    [
        ("sample", "i8"),
        ("zero_point", "f8"),
        ("zero_point_err", "f8"),
        ("sample_size", "f8"),
        ("membership", "f8"),  # The mean of its stars' chances.
        ("share_of_group", "f8"),  # Of the group's stars, in all samples.
        ("mislabelled", "f8"),  # Stars of this sample and group that are from other groups.
        # The group's own stars plus `background` are log-normal about `group_size`.
        ("background", "f8"),
        ("group_size", "f8"),
        ("size_precision", "f8"),
        ("total", "f8"),
        ("counts", "f8", N_CELLS),
        ("log_counts", "f8", N_CELLS),
        ("sample_shape", "f8", N_CELLS),  # The whole sample's histogram, summing to 1.
        ("outlier_shape", "f8", N_CELLS),
        ("response", "f8", (N_CELLS, N_GRID)),  # The chance to be measured in each cell.
        ("whitening", "f8", (N_CELLS, N_CELLS)),
        # What follows from a state:
        ("expected", "f8", N_CELLS),  # Shares of the stars.
        ("mislabelled_share", "f8"),
        ("outlier_share", "f8"),
    ],
    align=True,
)

KNOWN = np.dtype(
    [
        ("first_galaxy", "i8"),  # It is one of these listed galaxies.
        ("n_galaxies", "i8"),
        ("log_l", "f8"),
        ("log_l_err", "f8"),  # Infinite if there is no measurement.
        ("mean", "f8"),
        ("mean_err", "f8"),
    ],
    align=True,
)

COMPONENT = np.dtype(
    [
        # The last two MDFs that were tabulated, so that a refused move costs no second one.
        ("newest", "i8"),
        ("parameters", "f8", (2, PER_GALAXY)),
        ("mdf", "f8", (2, N_GRID)),
    ],
    align=True,
)
"""Each group's listed galaxies and then its unlisted ones together. The last is the contaminant."""
