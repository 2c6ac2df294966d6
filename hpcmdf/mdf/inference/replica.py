"""One replica of a fit: a nested run for the evidence, then a chain for the posterior."""

import warnings
from dataclasses import dataclass

import numpy as np

from hpcmdf.core.work import Arrays, Context
from hpcmdf.mdf.effort import Effort
from hpcmdf.mdf.inference.chain import Chain
from hpcmdf.mdf.inference.nested import Evidence, NestedRun
from hpcmdf.mdf.inference.problem import problem_for
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.quadrature import Nodes

STATES_KEPT = 32
_LONGEST_CHAIN = 200
"""Draws that a chain may take for each effective one that it needs."""


@dataclass
class _Progress:
    """All that a checkpoint holds."""

    rng: np.random.Generator
    stage: NestedRun | tuple[Evidence, Chain]


def run_replica(context: Context, model: FitSettings, effort: Effort) -> Arrays:
    problem = problem_for(model, Nodes.of(context.inputs[0], "rule"))
    with warnings.catch_warnings():
        # dynesty warns of a plateau and stops. The verdict reports it, as walks that never moved.
        warnings.filterwarnings("ignore", message=".*plateau")
        progress = context.restore() or _Progress(
            context.rng,
            NestedRun(problem, context.rng, effort.live_points, effort.steps, effort.queue),
        )
        if isinstance(progress.stage, NestedRun):
            for _ in progress.stage.iterate(context):
                context.checkpoint(lambda: progress)
            evidence, start = progress.stage.finish(progress.rng)
            progress.stage = evidence, Chain(problem, start, effort.steps_per_draw)
    evidence, chain = progress.stage
    wanted = effort.effective_draws
    for _ in chain.iterate(progress.rng, wanted, _LONGEST_CHAIN * wanted):
        context.checkpoint(lambda: progress)
    drawn, relation = chain.draws(effort.draws)
    return replica_arrays(
        evidence, drawn, relation, chain.states(STATES_KEPT), chain.effective_draws
    )


def replica_arrays(
    evidence: Evidence,
    drawn: Progenitors,
    relation: np.ndarray,
    states: np.ndarray,
    effective_draws: float,
) -> Arrays:
    return {
        **{name: np.array(value) for name, value in evidence._asdict().items()},
        "counts": drawn.counts,
        "main_m_v": drawn.main_m_v,
        "relation": relation,
        "states": states,
        "effective_draws": np.array(effective_draws),
    }
