"""Plans a fit of the paper's model as rounds of units, and estimates their cost.

Each round chooses a quadrature rule, runs the replicas and joins them. Rounds go on, with more
effort, until the replicas agree. The steps import their work only when they are called, so that
planning loads no numba or dynesty.
"""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from hpcmdf.core.work import CONVERGED, Arrays, Context, RoundsOf, Step, Unit, unpack_json
from hpcmdf.inference.replicas import ReplicaSteps, replica_steps, run_replicas
from hpcmdf.inference.target import Effort
from hpcmdf.inference.verdict import USUAL_CURE
from hpcmdf.mdf.relation import OUTLIER_SIGMAS
from hpcmdf.mdf.settings import FitOptions, FitSettings
from hpcmdf.mdf.stars.compression import Nodes

if TYPE_CHECKING:
    from hpcmdf.mdf.deason.target import DeasonTarget

_SAMPLE_SIZES = (10, 600, 5e3, 2e4, 1e6, 1e8)
# The steps of a walk, the draws wanted and the CPU time at each of those numbers of stars.
_STEPS = (600, 800, 1400, 1600, 2000, 4000)
_EFFECTIVE_DRAWS = (2000, 2000, 1000, 1000, 1000, 1000)
_REPLICA_SECONDS = (0.08, 0.25, 0.57, 1.2, 8.5, 57.0)
"""The CPU time of one replica at the default effort."""


def _target(context: Context, model: FitSettings) -> DeasonTarget:
    from hpcmdf.mdf.deason.target import target_for

    return target_for(model, Nodes.of(context.inputs[0], "rule"))


def _choose_rule(context: Context, model: FitSettings, above: int) -> Arrays:
    from hpcmdf.mdf.deason.quadrature import choose_rule

    return choose_rule(context, model, above)


def _paper(context: Context, model: FitSettings, effort: Effort) -> Arrays:
    from hpcmdf.mdf.deason.paper import paper_run

    return paper_run(context, _target(context, model), effort)


def _join(context: Context, model: FitSettings, round_number: int, cure: str) -> Arrays:
    from hpcmdf.mdf.deason.joining import join_replicas

    return join_replicas(context, model, round_number, cure)


_RULE = Step("mdf-rule", 4, _choose_rule)
_JOIN = Step("mdf-join", 5, _join)
REPLICA_STEPS = {
    "default": replica_steps("mdf", 2, _target),
    "paper": ReplicaSteps(Step("mdf-paper", 2, _paper), None),
}
_CURES = {"default": USUAL_CURE, "paper": "Raise sampler.live_points, or use the default method."}


def fit_rounds(key_prefix: str, settings: FitSettings, prepared: Unit) -> RoundsOf[list[Unit]]:
    """Fit the stars of the unit `prepared`, and return the unit that holds the finished fit."""
    model, sampler, method = settings.without_effort(), settings.sampler, settings.method
    (stars,) = yield [prepared]
    n_stars = float(stars.arrays["n_effective"])
    too_coarse = 0
    for number in range(1 if method == "paper" else sampler.max_rounds):
        (rule,) = yield [
            Unit(_RULE, f"{key_prefix}rule", (model, too_coarse), (prepared,), seconds=0.1)
        ]
        key, effort = f"{key_prefix}round-{number}", _effort(settings, n_stars, number)
        needs_outlier = abs(rule.arrays["largest_offset"]) > OUTLIER_SIGMAS
        if needs_outlier and method == "default" and sampler.steps is None:
            # Walks cross slowly from many dwarfs to one outlier, and a late crossing lowers ln Z.
            effort = replace(effort, steps=3 * effort.steps)
        replicas = yield from run_replicas(
            REPLICA_STEPS[method],
            key,
            model,
            effort,
            (rule.unit,),
            sampler.replicas,
            replica_seconds(settings, n_stars, number),
        )
        inputs = (prepared, rule.unit, *replicas)
        (joined,) = yield [
            Unit(_JOIN, f"{key}/verdict", (model, number, _CURES[method]), inputs, seconds=0.5)
        ]
        if joined.arrays[CONVERGED]:
            break
        if not unpack_json(joined.arrays["verdict"])["rule_holds"]:
            too_coarse = int(rule.arrays["size"])
    return [joined.unit]


def replica_seconds(options: FitOptions, n_stars: float, round_number: int = 0) -> float:
    """Return the likely CPU time of one replica."""
    effort = _effort(options, n_stars, round_number)
    if options.method == "paper":
        return effort.live_points * effort.steps * 7e-4 * float(np.log(10 + n_stars))
    usual = _effort(FitOptions(model="deason"), n_stars, 0)
    return _at_sample_size(n_stars, _REPLICA_SECONDS) * effort.relative_to(usual)


def _effort(options: FitOptions, n_stars: float, round_number: int) -> Effort:
    draws = _at_sample_size(n_stars, _EFFECTIVE_DRAWS)
    if options.method == "paper":
        return options.sampler.effort(0, steps=100, effective_draws=draws, live_points=500)
    steps = round(_at_sample_size(n_stars, _STEPS))
    return options.sampler.effort(round_number, steps=steps, effective_draws=draws)


@lru_cache  # The dispatcher asks for every fit.
def _at_sample_size(n_stars: float, values: tuple[float, ...]) -> float:
    """Interpolates, in logarithms, values that are given at `_SAMPLE_SIZES`."""
    return float(np.exp(np.interp(np.log(n_stars), np.log(_SAMPLE_SIZES), np.log(values))))
