"""Reduces any number of stars to the few small arrays that a fit needs.

This is the first unit of every fit, so the samplers never see the stars themselves.
"""

import numpy as np

from hpcmdf.core.work import Arrays, pack_json
from hpcmdf.errors import InputError
from hpcmdf.mdf.settings import FitOptions
from hpcmdf.mdf.stars.compression import Nodes, condense
from hpcmdf.mdf.stars.stars import Stars

_MOST_STARS_LISTED = 5_000_000
"""Beyond this many stars, a fit keeps no table of each star's origin."""
_MOST_LABELS = 1000
_MEMBERSHIP_GRADES = (0.5, 0.9)
"""These chances of membership divide the stars into three grades, which are fitted apart."""
_KIND_STEP = 0.02
"""The width of the bins of [Fe/H], error and membership that define a kind of star."""
_MOST_BINS = 50
"""The histogram in the figures has at most about this many bins."""
_BETWEEN_ROUNDED_VALUES = 0.005
"""The bins' edges are shifted by this, so that no [Fe/H] rounded to 0.01 falls on one."""


def prepare(stars: Stars, options: FitOptions) -> Arrays:
    """Return the stars' nodes, their histogram and a description of the sample.

    The stars are compressed in "parts", each of one label and one grade of membership. Of the
    options, only `model`, `window` and `convolve_errors` are read.
    """
    if options.window:
        low, high = options.window
        inside = (stars.feh > low) & (stars.feh < high)
        stars = stars.keep(inside, f"[Fe/H] outside the window {low:g} to {high:g}")
    weights = None if stars.weights is None else _scaled_weights(stars.weights)
    errors = stars.feh_err if options.convolve_errors else None
    edges = histogram_edges(stars.feh, len(stars.feh), options.window)
    histogram = variance = np.histogram(stars.feh, edges, weights=weights)[0]
    if weights is not None:
        variance = np.histogram(stars.feh, edges, weights=weights**2)[0]
    described = ("source", "mock", "rows", "dropped", "cautions")
    sample = {name: getattr(stars, name) for name in described}
    part_of_star, compressed = _compress_in_parts(stars, errors, weights)
    if options.model == "flexible" and stars.id is not None and len(stars.id) <= _MOST_STARS_LISTED:
        compressed |= _kinds_of_star(stars, stars.id, errors, part_of_star)
    return {
        **compressed,
        "histogram_edges": edges,
        "histogram": histogram.astype(float),
        "histogram_variance": variance.astype(float),
        "n_stars": np.array(len(stars.feh)),
        "n_effective": np.array(float(len(stars.feh) if weights is None else weights.sum())),
        "sample": pack_json(sample),
    }


def _compress_in_parts(
    stars: Stars, errors: np.ndarray | None, weights: np.ndarray | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the index of each star's part, and the nodes and a description of every part."""
    labels, keys = np.array([""]), np.zeros(len(stars.feh), np.intp)
    if stars.groups is not None:
        labels, keys = np.unique(stars.groups, return_inverse=True)
        if len(labels) > _MOST_LABELS:
            raise InputError(
                f"`groups` has {len(labels):,} different labels in {stars.source}. "
                "It should say which clump each star is in. For stars' names, use `id`."
            )
    n_grades = len(_MEMBERSHIP_GRADES) + 1
    grades = 0 if stars.membership is None else np.digitize(stars.membership, _MEMBERSHIP_GRADES)
    keys = keys * n_grades + grades
    present = np.flatnonzero(np.bincount(keys))
    nodes, parts = [], []
    for key in present.tolist():
        chosen = keys == key if len(present) > 1 else slice(None)  # A slice copies nothing.
        own_errors, own_weights, chances = (
            None if values is None else values[chosen]
            for values in (errors, weights, stars.membership)
        )
        nodes.append(condense(stars.feh[chosen], own_errors, own_weights))
        size = float(nodes[-1].weight.sum())
        members = size if chances is None else size * np.average(chances, weights=own_weights)
        label, grade = str(labels[key // n_grades]), key % n_grades
        parts.append({"label": label, "grade": grade, "size": size, "members": float(members)})
    return np.searchsorted(present, keys), {
        **Nodes(*np.hstack(nodes)).arrays("star"),
        "star_part": np.repeat(np.arange(len(nodes)), [len(each.feh) for each in nodes]),
        "parts": pack_json(parts),
    }


def _kinds_of_star(
    stars: Stars, ids: np.ndarray, errors: np.ndarray | None, part_of_star: np.ndarray
) -> dict[str, np.ndarray]:
    """Sort the stars into "kinds", so that chances of origin are computed only once for each.

    Stars are of one kind if they are in one part and have nearly the same [Fe/H], error and
    membership. `star_kinds` has a row for each kind, with the means of those three and its part.
    """
    columns = [stars.feh, 0 if errors is None else errors]
    columns.append(1 if stars.membership is None else stars.membership)
    keys = part_of_star.astype(np.int64)
    for values in columns:
        bins = np.clip(np.floor(np.divide(values, _KIND_STEP)), -2000, 2000)
        keys = keys * 4096 + bins.astype(int)  # Packs the bins into one integer, 12 bits each.
    kind = np.searchsorted(np.unique(keys), keys)
    sums = [np.bincount(kind, np.broadcast_to(v, kind.shape)) for v in (*columns, part_of_star)]
    return {
        "star_id": np.strings.encode(ids) if ids.dtype.kind == "U" else ids,
        "star_kind": kind.astype(np.int32),
        "star_kinds": np.transpose(sums / np.bincount(kind)),
    }


def _scaled_weights(weights: np.ndarray) -> np.ndarray:
    """Scale the weights to sum to the effective number of stars, (sum w)^2 / sum w^2."""
    weights = weights / weights.max()
    return weights * (weights.sum() / np.sum(weights**2))


def histogram_edges(
    feh: np.ndarray, n_stars: float, window: tuple[float, float] | None
) -> np.ndarray:
    """Return the edges of the histogram that the figures show."""
    width = 0.1 if n_stars >= 300 else 0.2
    low, high = feh.min() - 2 * width, feh.max() + 2 * width
    width *= np.ceil((high - low) / width / _MOST_BINS)
    edges = np.arange(np.floor(low / width), np.ceil(high / width) + 1) * width
    edges += _BETWEEN_ROUNDED_VALUES
    if window:
        clear_of_the_window = (edges > window[0] + width / 4) & (edges < window[1] - width / 4)
        ends = max(edges[0], window[0]), min(edges[-1], window[1])
        edges = np.unique([*ends, *edges[clear_of_the_window]])
    return edges
