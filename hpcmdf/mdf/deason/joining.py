"""The last step of a round of the paper's model: it pools the replicas' draws into one fit.

It also gives the verdict on convergence, and checks the quadrature rule, the fit to the stars'
histogram, and whether another shape of MDF would change the answer.
"""

from typing import Any, get_args

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import Arrays, Context, pack_json, unpack_json
from hpcmdf.inference.verdict import pooled, verdict_arrays
from hpcmdf.mdf.datasets import DATASETS
from hpcmdf.mdf.deason.quadrature import rule_errors
from hpcmdf.mdf.deason.target import DeasonTarget, densities_on_grid, target_for
from hpcmdf.mdf.headline import with_headline
from hpcmdf.mdf.predictive import predictive_p
from hpcmdf.mdf.settings import FitSettings, Shape
from hpcmdf.mdf.stars.compression import Nodes, error_rule

_MOST_RULE_ERR = 0.1
"""A rule fails if its error in ln L has a larger standard deviation than this over the draws."""
_PRIOR_DRAWS = 2000
_TRIAL_CHAINS = 2
_TRIAL_DRAWS = 60


def join_replicas(context: Context, model: FitSettings, round_number: int, cure: str) -> Arrays:
    """Return the fit's arrays. `cure` is the advice that is given if the replicas disagree."""
    prepared, rule, *replicas = context.inputs
    states = pooled(replicas, "states")
    finer = Nodes.of(rule, "finer")
    errors = rule_errors(model, Nodes.of(rule, "rule"), finer, states)
    rule_err = float(errors.std())
    rule_holds = rule_err <= _MOST_RULE_ERR
    faults = [] if rule_holds else [f"the compressed likelihood errs by {rule_err:.2f}"]
    figures = {"rule_err": rule_err, "rule_holds": rule_holds}
    expected = _expected_histograms(model, prepared, states)
    target = target_for(model, finer)
    from_prior = target.progenitors(target.draw_prior(context.rng, _PRIOR_DRAWS))
    trials = []
    if not unpack_json(prepared["sample"])["mock"]:
        log_like = np.median(target.evaluate(states)[:, 0])
        trials = _try_other_shapes(model, finer, log_like, context.rng)
    fit = {
        **{name: prepared[name] for name in prepared if name in DATASETS},
        **{name: pooled(replicas, name) for name in ("counts", "main_m_v", "relation")},
        **verdict_arrays(replicas, round_number, cure, faults, figures, errors.mean()),
        "bin_edges": model.bin_edges,
        "prior_counts": from_prior.counts,
        "prior_main_m_v": from_prior.single_m_v[:, 0],
        "largest_offset": np.median(target.largest_offsets(states)),
        "other_shapes": pack_json(trials),
        "histogram_model": expected.astype(np.float32),
        "predictive_p": np.array(predictive_p(prepared, expected, context.rng)),
    }
    return with_headline(fit, model.m_v)


def _expected_histograms(model: FitSettings, prepared: Arrays, states: np.ndarray) -> np.ndarray:
    """Return the number of stars that each state expects in each cell, as (state, cell).

    It allows for the stars' errors, and assumes that all of them lie within the histogram's edges.
    """
    edges = prepared["histogram_edges"]
    widths = np.diff(edges)
    variances, n_stars = error_rule(Nodes.of(prepared, "star"), 3)
    # Two Gauss-Legendre points in each cell, for each size of error.
    points = edges[:-1, None] + widths[:, None] * (0.5 + np.array([-1, 1]) / np.sqrt(12))
    at_points = densities_on_grid(model, states, points.ravel(), variances)
    shares = at_points.reshape(len(states), len(variances), len(widths), 2).sum(axis=3) * widths
    return np.einsum("svc,v->sc", shares / shares.sum(axis=2, keepdims=True), n_stars)


def _try_other_shapes(
    model: FitSettings, nodes: Nodes, own_log_like: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Fit each other MDF shape roughly, to show whether the answer depends on the shape.

    Each gets its gain in median ln L, and its median N(<M_V) at each bin's faint edge. The chains
    are far too short to quote, but they can show a change by a factor of two.
    """
    trials = []
    for shape in get_args(Shape):
        if shape != model.shape:
            target = DeasonTarget(model.model_copy(update={"shape": shape}), nodes)
            chains = [target.anneal(rng, _TRIAL_DRAWS) for _ in range(_TRIAL_CHAINS)]
            states, log_likes = (np.concatenate(part) for part in zip(*chains, strict=True))
            trials.append(
                {
                    "shape": shape,
                    "log_likelihood_gain": float(np.median(log_likes) - own_log_like),
                    "median": percentiles(target.progenitors(states).cumulative(), 50).tolist(),
                }
            )
    return trials
