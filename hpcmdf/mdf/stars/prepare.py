"""Reduces any number of stars to the few small arrays that a fit needs."""

import numpy as np

from hpcmdf.core.work import Arrays, pack_json
from hpcmdf.mdf.settings import FitOptions
from hpcmdf.mdf.stars.compression import condense
from hpcmdf.mdf.stars.stars import Stars

_MOST_CELLS = 50
_BETWEEN_ROUNDED_VALUES = 0.005
"""Tables round [Fe/H] to 0.01, so an edge on a round value would share its stars by chance."""


def prepare(stars: Stars, options: FitOptions) -> Arrays:
    """Depends on `window` and `convolve_errors`, and on no other option."""
    if options.window:
        low, high = options.window
        inside = (stars.feh > low) & (stars.feh < high)
        stars = stars.keep(inside, f"[Fe/H] outside the window {low:g} to {high:g}")
    weights = None if stars.weights is None else _as_stars(stars.weights)
    errors = stars.feh_err if options.convolve_errors else None
    edges = _histogram_edges(stars.feh, options.window)
    histogram, _ = np.histogram(stars.feh, edges, weights=weights)
    variance = (
        histogram if weights is None else np.histogram(stars.feh, edges, weights=weights**2)[0]
    )
    sample = {name: getattr(stars, name) for name in ("source", "mock", "rows", "dropped")}
    return {
        **condense(stars.feh, errors, weights).arrays("star"),
        "histogram_edges": edges,
        "histogram": histogram.astype(float),
        "histogram_variance": variance.astype(float),
        "n_stars": np.array(len(stars.feh)),
        "n_effective": np.array(float(len(stars.feh) if weights is None else weights.sum())),
        "sample": pack_json(sample),
    }


def _as_stars(weights: np.ndarray) -> np.ndarray:
    """Weights scaled to sum to the sample size that they imply, (sum w)^2 / sum w^2."""
    weights = weights / weights.max()
    return weights * (weights.sum() / np.sum(weights**2))


def _histogram_edges(feh: np.ndarray, window: tuple[float, float] | None) -> np.ndarray:
    width = 0.1 if len(feh) >= 300 else 0.2
    low, high = feh.min() - 2 * width, feh.max() + 2 * width
    width *= np.ceil((high - low) / width / _MOST_CELLS)
    edges = np.arange(np.floor(low / width), np.ceil(high / width) + 1) * width
    edges += _BETWEEN_ROUNDED_VALUES
    if window:
        clear_of_the_window = (edges > window[0] + width / 4) & (edges < window[1] - width / 4)
        ends = max(edges[0], window[0]), min(edges[-1], window[1])
        edges = np.unique([*ends, *edges[clear_of_the_window]])
    return edges
