"""A short trial of the other MDF shapes, to show whether a fit's answer rests on its own."""

from typing import Any, get_args

import numpy as np

from hpcmdf.mdf.inference.problem import Problem
from hpcmdf.mdf.progenitors import percentiles
from hpcmdf.mdf.settings import FitSettings, Shape
from hpcmdf.mdf.stars.quadrature import Nodes

_CHAINS = 2
_DRAWS = 60


def try_other_shapes(
    model: FitSettings, nodes: Nodes, own_log_like: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """For each shape, its gain in mean ln L and its median N(<M_V) at each bin's faint edge.

    The chains are far too short to quote. They tell a factor of two from none.
    """
    trials = []
    for shape in get_args(Shape):
        if shape != model.shape:
            problem = Problem(model.model_copy(update={"shape": shape}), nodes)
            chains = [problem.anneal(rng, _DRAWS) for _ in range(_CHAINS)]
            states, log_likes = (np.concatenate(part) for part in zip(*chains, strict=True))
            trials.append(
                {
                    "shape": shape,
                    "log_likelihood_gain": float(np.median(log_likes) - own_log_like),
                    "median": percentiles(problem.progenitors(states).cumulative(), 50).tolist(),
                }
            )
    return trials
