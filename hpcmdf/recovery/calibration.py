"""Fits the luminosity-metallicity relation of a suite of haloes to their true progenitors.

A simulation's galaxies do not follow the observed relation, so by default a recovery test fits its
haloes with this one.
"""

from collections.abc import Sequence

import numpy as np

from hpcmdf.core.counts import is_counted
from hpcmdf.core.settings import validate
from hpcmdf.core.work import Arrays
from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import NARROWEST_MDF, Relation, log_luminosity

PARAMETERS = ("intercept", "slope", "scatter", "width", "width_slope")
LEAST_PARTICLES = 2.5
"""A progenitor needs this effective number of particles for its mean [Fe/H] to be used.

Deason et al. ask for more than two, and three of unequal weight count as a little under 3.
"""
LEAST_FOR_WIDTH = 10
"""It needs this many for the width of its MDF to be used too."""
LEAST_GALAXIES = 5
"""A calibration needs this many progenitors with a usable width."""


def fit_line(x: np.ndarray, y: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a line's intercept, slope and intrinsic scatter, and then their standard errors.

    The scatter is that which brings chi-squared down to its degrees of freedom.
    """
    from scipy.optimize import brentq

    def solve(scatter: float) -> tuple[np.ndarray, np.ndarray, float]:
        sigma = np.hypot(scatter, noise)
        line, covariance = np.polyfit(x, y, 1, w=1 / sigma, cov="unscaled")
        return line, covariance, np.sum(((y - np.polyval(line, x)) / sigma) ** 2) - (len(x) - 2)

    scatter = brentq(lambda s: solve(s)[2], 0, 2 * np.ptp(y)) if solve(0)[2] > 0 else 0.0
    line, covariance, _ = solve(scatter)
    # The error on the scatter's square follows from the Fisher information of a Gaussian.
    variance_err = np.sqrt(2 / np.sum(np.hypot(scatter, noise) ** -4))
    scatter_err = np.sqrt(scatter**2 + variance_err) - scatter
    line_err = np.sqrt(np.diag(covariance))
    return np.append(line[::-1], scatter), np.append(line_err[::-1], scatter_err)


def is_used(haloes: Arrays, faintest: float, late: float) -> np.ndarray:
    """Return which progenitors are resolved, bright enough and accreted over `late` Gyr ago.

    An unknown accretion time counts as early.
    """
    resolved = haloes["progenitor_particles"] >= LEAST_PARTICLES
    early = ~(haloes["progenitor_lookback"] < late)
    return resolved & early & is_counted(haloes["progenitor_m_v"], faintest)


def calibrate(haloes: Sequence[Arrays], faintest: float, late: float) -> Arrays:
    """Fit one line to the progenitors' mean [Fe/H], and another to their widths."""
    used = np.concatenate([is_used(halo, faintest, late) for halo in haloes])
    m_v, feh, width, n = (
        np.concatenate([halo[f"progenitor_{name}"] for halo in haloes])[used]
        for name in ("m_v", "feh", "width", "particles")
    )
    has_width = n >= LEAST_FOR_WIDTH
    if (usable := len(np.unique(m_v[has_width]))) < LEAST_GALAXIES:
        raise InputError(
            f"The relation cannot be calibrated: only {usable} distinct progenitors brighter "
            f"than M_V = {faintest:g}, of {LEAST_FOR_WIDTH} particles or more, were accreted "
            f"over {late:g} Gyr ago, and it takes {LEAST_GALAXIES}. Add haloes, or name a "
            "`relation`."
        )
    log_l = log_luminosity(m_v)  # `Relation` gives the mean at log L = 6, and the width at 5.
    freedom = n[has_width] - 1
    # A small sample's standard deviation is too low on average, by about this factor.
    unbiased = width[has_width] / (1 - 1 / (4 * freedom))
    # Each galaxy's error is taken from the fitted line. Taking it from the galaxy's own width
    # would give too much weight to those that are narrow by chance.
    expected = np.full(len(n), max(np.median(unbiased), NARROWEST_MDF))
    for _ in range(2):
        noise = expected[has_width] / np.sqrt(2 * freedom)
        width_line, width_errors = fit_line(log_l[has_width] - 5, unbiased, noise)
        expected = np.maximum(width_line[0] + width_line[1] * (log_l - 5), NARROWEST_MDF)
    mean_line, mean_errors = fit_line(log_l - 6, feh, expected / np.sqrt(n))
    values = np.append(mean_line, width_line[:2])
    values[PARAMETERS.index("width")] = max(width_line[0], NARROWEST_MDF)
    as_relation(values)  # This raises an error if the fit gave impossible values.
    return {
        "calibration": values,
        "calibration_err": np.append(mean_errors, width_errors[:2]),
        "calibration_galaxies": np.array([len(m_v)]),
    }


def as_relation(values: np.ndarray) -> Relation:
    numbers = dict(zip(PARAMETERS, values.tolist(), strict=True))
    return validate(Relation, numbers, place=lambda keys: f"The calibrated relation's {keys[0]}")


def describe(calibrated: Arrays) -> str:
    fitted = zip(PARAMETERS, calibrated["calibration"], calibrated["calibration_err"], strict=True)
    numbers = ", ".join(f"{name} {value:.4f} ± {error:.4f}" for name, value, error in fitted)
    return f"Calibrated on {calibrated['calibration_galaxies'][0]:,} progenitors: {numbers}."
