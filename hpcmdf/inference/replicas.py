"""Plans a round of replicas. Each is a nested run, and then a posterior chain."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from hpcmdf.core.work import Arrays, Context, RoundsOf, Step, Unit
from hpcmdf.inference.chain import posterior_chain
from hpcmdf.inference.target import NESTED_SHARE, Effort, Target

type TargetBuilder = Callable[[Context, Any], Target]
"""A module-level function that makes the target from a unit's inputs and the model's settings."""


class ReplicaSteps(NamedTuple):
    """The steps of one replica. Each is called as `compute(context, model, effort)`."""

    nested: Step
    chain: Step | None
    """None if the nested run gives the posterior draws itself."""


def replica_steps(name: str, version: int, build: TargetBuilder) -> ReplicaSteps:
    return ReplicaSteps(
        Step(f"{name}-nested", version, partial(_nested, build)),
        Step(f"{name}-chain", version, partial(_chain, build)),
    )


def _nested(build: TargetBuilder, context: Context, model: Any, effort: Effort) -> Arrays:
    from hpcmdf.inference.nested import nested_run

    return nested_run(context, build(context, model), effort)


def _chain(build: TargetBuilder, context: Context, model: Any, effort: Effort) -> Arrays:
    return posterior_chain(context, build(context, model), effort)


def run_replicas(
    steps: ReplicaSteps,
    key: str,
    model: Any,
    effort: Effort,
    inputs: tuple[Unit, ...],
    replicas: int,
    seconds: float,
    earlier_nested: Sequence[Unit] = (),
) -> RoundsOf[list[Unit]]:
    """Run independent replicas of about `seconds` each, and return the units with their draws.

    The chains start from the runs in `earlier_nested` if there are any. They are units of their own
    so that they spread over the pool even when the nested runs, with a queue, drive it.
    """
    arguments, first_share = (model, effort), NESTED_SHARE if steps.chain else 1.0
    rest = seconds * (1 - first_share)
    nested = list(earlier_nested) or [
        Unit(
            steps.nested,
            f"{key}/replica-{number}",
            arguments,
            inputs,
            seconds=seconds * first_share,
            seconds_to_follow=rest,
            drives_pool=effort.queue > 1,
        )
        for number in range(replicas)
    ]
    if not earlier_nested:
        yield nested
    if steps.chain is None:
        return nested
    chains = [
        Unit(steps.chain, f"{key}/replica-{number}/chain", arguments, (*inputs, run), seconds=rest)
        for number, run in enumerate(nested)
    ]
    yield chains
    return chains
