"""Chooses the smallest quadrature rule that gives the stars' likelihood."""

import numpy as np

from hpcmdf.mdf.sample.quadrature import Nodes, compress
from hpcmdf.mdf.sampling.problem import problem_for
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.work import Arrays, Context

_SIZES = (15, 23, 31, 47, 63, 95, 127)
"""With the normalisation's node, each fills whole vectors."""
_PILOTS = 4
_PILOT_TOLERANCE = 0.03


def choose_rule(context: Context, model: FitSettings, above: int) -> Arrays:
    """A rule of a size above `above` if there is one, and a rule twice as fine to check it by.

    They are compared on states that short annealed walks find with the coarse rule, since a
    walk seeks out any place where that rule flatters the model.
    """
    stars = Nodes.of(context.inputs[0], "star")
    n_stars = stars.weight.sum()
    fewest = max(above + 1, 15 if n_stars < 3e3 else 23 if n_stars < 3e5 else 31)
    for size in [size for size in _SIZES if size >= fewest] or _SIZES[-1:]:
        rule, finer = compress(stars, size), compress(stars, 2 * size + 1)
        problem = problem_for(model, rule)
        states = np.concatenate([problem.anneal(context.rng, 8)[0] for _ in range(_PILOTS)])
        if np.std(rule_errors(model, rule, finer, states)) < _PILOT_TOLERANCE:
            break
    return {"size": np.array(size), **rule.arrays("rule"), **finer.arrays("finer")}


def rule_errors(model: FitSettings, rule: Nodes, finer: Nodes, states: np.ndarray) -> np.ndarray:
    """By how much the rule overstates each state's ln L."""
    coarse, fine = (problem_for(model, nodes).evaluate(states)[:, 0] for nodes in (rule, finer))
    return coarse - fine
