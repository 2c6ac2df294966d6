"""The table from which the kernel reads any galaxy's density at the nodes."""

import numpy as np

from hpcmdf.mdf.deason.kernel.state import PROFILES_PER_BIN
from hpcmdf.mdf.deason.shapes import SPACING, Comb, galaxy_mdf
from hpcmdf.mdf.relation import log_luminosity
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import Nodes

_LEAST_DENSITY = 1e-200
_SPLINE_VARIANCE = SPACING**2 / 4
"""The blur that the kernel's interpolation adds, and that the table therefore leaves out."""
_VECTOR = 8
"""Rows are padded to a multiple of this, so that the kernel's loops use whole SIMD vectors."""


def tabulate(
    model: FitSettings, nodes: Nodes, variances: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """Return the kernel's table, with axes (profile, mean [Fe/H], column).

    The first profiles are single galaxies, from faint to bright. Then each bin has one that is
    blurred by the relation's scatter.

    The columns hold the density at each node, and then the share of stars inside the window for
    each of `variances`. Any further columns are padding, and hold 1.
    """
    edges = log_luminosity(model.bin_edges)
    log_l = np.linspace(edges[0], edges[-1], PROFILES_PER_BIN * (len(edges) - 1) + 1)
    mdfs = [
        galaxy_mdf(model.shape or "gaussian", width) for width in model.relation.width_at(log_l)
    ]
    at_centres = mdfs[PROFILES_PER_BIN // 2 :: PROFILES_PER_BIN]
    wanted = [(mdf, 0.0) for mdf in mdfs] + [(mdf, model.relation.scatter**2) for mdf in at_centres]
    n_columns = len(nodes.feh) + len(variances)
    table = np.ones((len(wanted), len(means), -(-n_columns // _VECTOR) * _VECTOR))
    done: dict[tuple[Comb, float], np.ndarray] = {}
    for profile, key in zip(table, wanted, strict=True):
        if key not in done:
            done[key] = _profile(*key, nodes, variances, model.window, means)
        profile[:, :n_columns] = done[key]
    return table


def _profile(
    mdf: Comb,
    blur: float,
    nodes: Nodes,
    variances: np.ndarray,
    window: tuple[float, float] | None,
    means: np.ndarray,
) -> np.ndarray:
    places = np.arange(len(means) + len(mdf.offsets) - 1)[:, None]
    teeth = means[0] + mdf.offsets[0] + SPACING * places
    blur += mdf.blur - _SPLINE_VARIANCE
    variance = blur + nodes.variance
    exponent = np.maximum(-0.5 * (nodes.feh - teeth) ** 2 / variance, np.log(_LEAST_DENSITY))
    density = np.exp(exponent) / np.sqrt(2 * np.pi * variance)
    if window is None:
        inside = np.ones_like(teeth)
    else:
        from scipy.special import ndtr

        # Reflect each tooth to one side of the window, so that a tiny share is not lost by
        # subtracting two numbers near 1.
        beyond = np.abs(teeth - sum(window) / 2)
        half, spread = (window[1] - window[0]) / 2, np.sqrt(blur + variances)
        inside = ndtr((half - beyond) / spread) - ndtr((-half - beyond) / spread)
    columns = np.hstack([density, np.maximum(inside, _LEAST_DENSITY)])
    if len(mdf.weights) == 1:
        return columns
    return np.array([np.correlate(column, mdf.weights) for column in columns.T]).T
