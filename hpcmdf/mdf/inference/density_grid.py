"""The model's density on a grid of [Fe/H] and error, and the ways in which it varies."""

import numpy as np
from numpy.polynomial import chebyshev

from hpcmdf.mdf.inference.problem import Problem
from hpcmdf.mdf.kernel.state import MAX_NODES
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.quadrature import Nodes, blur_of, variance_of


def densities(
    model: FitSettings, states: np.ndarray, feh: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """(state, variance, [Fe/H]): the density, times each state's summed light."""
    rules = (Nodes(feh, np.full(len(feh), variance), np.ones(len(feh))) for variance in variances)
    tables = [Problem(model, rule).evaluate(states, densities=True)[:, 2:] for rule in rules]
    return np.stack(tables, axis=1)


def principal_modes(model: FitSettings, stars: Nodes, states: np.ndarray, size: int) -> np.ndarray:
    """(mode, star): the states' mean log density, then the main ways in which they differ."""
    from scipy.interpolate import make_interp_spline

    # The spline's error, summed over the stars, goes as their number times the step to the sixth.
    step = min(0.1, 0.3 / stars.weight.sum() ** (1 / 6))
    low, high = stars.feh.min() - 3 * step, stars.feh.max() + 3 * step
    feh = np.linspace(low, high, min(int((high - low) / step) + 2, MAX_NODES - 8))
    blur = blur_of(stars.variance)
    middle, half = (blur.max() + blur.min()) / 2, np.ptp(blur) / 2
    degree = int((0.5 + half) * np.log10(100 * stars.weight.sum())) + 2
    points = chebyshev.chebpts1(degree + 1)
    logs = np.log(densities(model, states, feh, variance_of(middle + half * points)))
    logs -= logs.mean(axis=(1, 2), keepdims=True)
    mean = logs.mean(axis=0)

    stars_near = np.histogram(stars.feh, len(feh), (low, high), weights=stars.weight)[0]
    felt = ((logs - mean) * np.sqrt(stars_near)).reshape(len(states), -1)
    mixtures, strengths, _ = np.linalg.svd(felt, full_matrices=False)
    mixtures = mixtures[:, strengths > 1e-10 * strengths[0]][:, : size - 1]
    modes = np.concatenate([mean[None], np.tensordot(mixtures.T, logs - mean, 1)])

    shares = chebyshev.chebvander((blur - middle) / half, degree) @ np.linalg.inv(
        chebyshev.chebvander(points, degree)
    )
    at_stars = np.zeros((len(modes), len(blur)))
    for share, values in zip(shares.T, modes.swapaxes(0, 1), strict=True):
        at_stars += share * make_interp_spline(feh, values, k=5, axis=1)(stars.feh)
    return at_stars
