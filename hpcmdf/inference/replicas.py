"""Plans a round of replicas. Each is a nested run, and then a posterior chain."""

from typing import Any, NamedTuple

from hpcmdf.core.work import RoundsOf, Step, Unit
from hpcmdf.inference.target import NESTED_SHARE, Effort


class ReplicaSteps(NamedTuple):
    """An analysis's steps that build its target and call `nested_run` and `posterior_chain`."""

    nested: Step
    chain: Step | None
    """None if the nested run gives the posterior draws itself."""


def run_replicas(
    steps: ReplicaSteps,
    key: str,
    model: Any,
    effort: Effort,
    inputs: tuple[Unit, ...],
    replicas: int,
    seconds: float,
) -> RoundsOf[list[Unit]]:
    """Run independent replicas of about `seconds` each, and return the units with their draws.

    Each step is called as `compute(context, model, effort)`. The chains are units of their own so
    that they spread over the pool even when the nested runs, with a queue, drive it.
    """
    arguments, first_share = (model, effort), NESTED_SHARE if steps.chain else 1.0
    nested = [
        Unit(
            steps.nested,
            f"{key}/replica-{number}",
            arguments,
            inputs,
            seconds=seconds * first_share,
            drives_pool=effort.queue > 1,
        )
        for number in range(replicas)
    ]
    yield nested
    if steps.chain is None:
        return nested
    rest = seconds * (1 - first_share)
    chains = [
        Unit(steps.chain, f"{run.key}/chain", arguments, (*inputs, run), seconds=rest)
        for run in nested
    ]
    yield chains
    return chains
