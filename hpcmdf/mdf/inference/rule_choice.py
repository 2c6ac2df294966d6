"""Chooses the smallest quadrature rule that gives the stars' likelihood."""

import numpy as np

from hpcmdf.core.work import Arrays, Context
from hpcmdf.mdf.inference.density_grid import principal_modes
from hpcmdf.mdf.inference.problem import problem_for
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.quadrature import Nodes, compress, subset_rule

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
    seen: list[np.ndarray] = []

    def pilot(rule: Nodes, draws: int) -> np.ndarray:
        problem = problem_for(model, rule)
        seen.append(np.concatenate([problem.anneal(context.rng, draws)[0] for _ in range(_PILOTS)]))
        return seen[-1]

    def rule_of(size: int) -> Nodes:
        if not stars.errors_differ:
            return compress(stars, size)
        # In two dimensions polynomials converge too slowly, so the model supplies the functions.
        if not seen:
            pilot(subset_rule(stars), size)
        return subset_rule(stars, principal_modes(model, stars, np.concatenate(seen), size))

    fewest = max(above + 1, 15 if n_stars < 3e3 else 23 if n_stars < 3e5 else 31)
    for size in [size for size in _SIZES if size >= fewest] or _SIZES[-1:]:
        rule = rule_of(size)
        states = pilot(rule, size if stars.errors_differ else 8)
        finer = rule_of(2 * size + 1)
        if np.std(rule_errors(model, rule, finer, states)) < _PILOT_TOLERANCE:
            break
    return {"size": np.array(size), **rule.arrays("rule"), **finer.arrays("finer")}


def rule_errors(model: FitSettings, rule: Nodes, finer: Nodes, states: np.ndarray) -> np.ndarray:
    """By how much the rule overstates each state's ln L."""
    coarse, fine = (problem_for(model, nodes).evaluate(states)[:, 0] for nodes in (rule, finer))
    return coarse - fine
