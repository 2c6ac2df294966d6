"""The first step of a fit of the paper's model: choosing the smallest accurate quadrature rule.

A rule is a few weighted nodes, over which a sum stands in for the likelihood's sum over all the
stars. `stars.compression` builds rules, and this module tests them on the model.
"""

import numpy as np
from numpy.polynomial import chebyshev

from hpcmdf.core.work import Arrays, Context
from hpcmdf.errors import InputError
from hpcmdf.mdf.deason.kernel.state import MAX_NODES
from hpcmdf.mdf.deason.shapes import galaxy_mdf
from hpcmdf.mdf.deason.target import densities_on_grid, target_for
from hpcmdf.mdf.relation import log_luminosity
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import Nodes, broadening_of, compress, subset_rule, variance_of

_SIZES = (15, 23, 31, 47, 63, 95, 127)
"""The kernel adds a node that normalises the MDF, and then works on 8 nodes at a time."""
_IMPOSSIBLE = 14
"""A star is refused if it is this many standard deviations above the most metal-rich galaxy."""
_PILOTS = 4
_PILOT_TOLERANCE = 0.03  # The most that a rule's error in ln L may scatter over the pilots' states.


def choose_rule(context: Context, model: FitSettings, above: int) -> Arrays:
    """Return a rule that is accurate enough, and one twice as fine to check it by.

    `above` is the size of a rule that failed in an earlier round, or 0. The result is the smallest
    accurate rule that is larger, or else the largest there is. The two rules are compared on states
    from short "pilot" walks with the coarse one, which are drawn to wherever it overstates ln L.
    """
    stars = Nodes.of(context.inputs[0], "star")
    _refuse_impossible_stars(model, stars)
    n_stars = stars.weight.sum()
    seen: list[np.ndarray] = []

    def pilot(rule: Nodes, draws: int) -> np.ndarray:
        target = target_for(model, rule)
        walks = [target.anneal(context.rng, draws) for _ in range(_PILOTS)]
        seen.append(np.concatenate([states for states, _ in walks]))
        return seen[-1]

    def rule_of(size: int) -> Nodes:
        if not stars.errors_differ:
            return compress(stars, size)
        # That rule is exact for polynomials in [Fe/H]. One for polynomials in the error too would
        # be too large, so this one is exact for the model's log densities at the states seen.
        if not seen:
            pilot(subset_rule(stars), size)
        return subset_rule(stars, _principal_modes(model, stars, np.concatenate(seen), size))

    # Larger samples need more nodes, so skip the sizes that would surely fail.
    fewest = max(above + 1, 15 if n_stars < 3e3 else 23 if n_stars < 3e5 else 31)
    for size in [size for size in _SIZES if size >= fewest] or _SIZES[-1:]:
        rule = rule_of(size)
        states = pilot(rule, size if stars.errors_differ else 8)
        finer = rule_of(2 * size + 1)
        if np.std(rule_errors(model, rule, finer, states)) < _PILOT_TOLERANCE:
            break
    offset = np.median(target_for(model, rule).largest_offsets(states))
    nodes = rule.arrays("rule") | finer.arrays("finer")
    return {"size": np.array(size), "largest_offset": offset, **nodes}


def _refuse_impossible_stars(model: FitSettings, stars: Nodes) -> None:
    """Stop if a star is far richer than any galaxy could be. Its fit would take minutes."""
    relation, log_l = model.relation, log_luminosity(model.m_v)
    mdf = galaxy_mdf(model.shape or "gaussian", relation.width_at(log_l))
    star = np.argmax(stars.feh - 5 * np.sqrt(stars.variance))  # The richest, given its error.
    # The MDF is a sum of Gaussians of variance `blur`, at `offsets` dex from the galaxy's mean.
    variance = relation.scatter**2 + model.intercept_err**2 + mdf.blur + stars.variance[star]
    richest = max(relation.mean_at(log_l), relation.mean_at(log_luminosity(model.bin_edges[0])))
    beyond = stars.feh[star] - richest - mdf.offsets[mdf.weights > 1e-9].max()
    if beyond > _IMPOSSIBLE * np.sqrt(variance):
        raise InputError(
            f"No galaxy of `model: deason` could give the star at [Fe/H] = {stars.feh[star]:.2f}. "
            "Leave it out with `window`, or use `model: flexible`, which allows for outliers."
        )


def rule_errors(model: FitSettings, rule: Nodes, finer: Nodes, states: np.ndarray) -> np.ndarray:
    """Return by how much `rule` overstates each state's ln L, judged by the `finer` rule."""
    coarse, fine = (target_for(model, nodes).evaluate(states)[:, 0] for nodes in (rule, finer))
    return coarse - fine


def _principal_modes(model: FitSettings, stars: Nodes, states: np.ndarray, size: int) -> np.ndarray:
    """Return the functions that a rule must sum well, as (function, star).

    The first is the states' mean log density. The others are its principal components: the main
    ways in which the states differ from it. A star's density depends on its [Fe/H], and on its
    error through its "broadening" (see `broadening_of`).
    """
    from scipy.interpolate import make_interp_spline

    # To save time, work on a grid: even in [Fe/H], and at Chebyshev points in broadening.
    # The spline's error, summed over the stars, goes as their number times the step to the sixth.
    step = min(0.1, 0.3 / stars.weight.sum() ** (1 / 6))
    low, high = stars.feh.min() - 3 * step, stars.feh.max() + 3 * step
    feh = np.linspace(low, high, min(int((high - low) / step) + 2, MAX_NODES - 8))
    broadening = broadening_of(stars.variance)
    middle, half = (broadening.max() + broadening.min()) / 2, np.ptp(broadening) / 2
    # More stars, or a wider range of errors, need a polynomial of higher degree.
    degree = int((0.5 + half) * np.log10(100 * stars.weight.sum())) + 2
    points = chebyshev.chebpts1(degree + 1)
    # The log densities, by (state, broadening, [Fe/H]).
    logs = np.log(densities_on_grid(model, states, feh, variance_of(middle + half * points)))
    logs -= logs.mean(axis=(1, 2), keepdims=True)  # Any rule sums a constant exactly.
    mean = logs.mean(axis=0)

    # The components count each point of the grid by the number of stars near it.
    stars_near = np.histogram(stars.feh, len(feh), (low, high), weights=stars.weight)[0]
    weighted = ((logs - mean) * np.sqrt(stars_near)).reshape(len(states), -1)
    vectors, strengths, _ = np.linalg.svd(weighted, full_matrices=False)
    vectors = vectors[:, strengths > 1e-10 * strengths[0]][:, : size - 1]
    modes = np.concatenate([mean[None], np.tensordot(vectors.T, logs - mean, 1)])

    # Interpolate to the stars: by a polynomial in broadening, and a spline in [Fe/H].
    to_coefficients = np.linalg.inv(chebyshev.chebvander(points, degree))
    weights = chebyshev.chebvander((broadening - middle) / half, degree) @ to_coefficients
    at_stars = np.zeros((len(modes), len(broadening)))
    for weight, values in zip(weights.T, modes.swapaxes(0, 1), strict=True):
        at_stars += weight * make_interp_spline(feh, values, k=5, axis=1)(stars.feh)
    return at_stars
