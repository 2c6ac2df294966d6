"""The rounds of one fit: a rule, replicas, a verdict, and more effort until they agree."""

from collections.abc import Generator, Sequence

from hpcmdf.core.work import CONVERGED, Arrays, Context, Finished, Step, Unit, unpack_json
from hpcmdf.mdf.costs import FitCost
from hpcmdf.mdf.effort import Effort, effort_of
from hpcmdf.mdf.settings import FitOptions, FitSettings


# These import their work when they are called, so that planning loads no numba or dynesty.
def _choose_rule(context: Context, model: FitSettings, above: int) -> Arrays:
    from hpcmdf.mdf.inference.rule_choice import choose_rule

    return choose_rule(context, model, above)


def _run_replica(context: Context, method: str, model: FitSettings, effort: Effort) -> Arrays:
    from hpcmdf.mdf.inference.paper import run_paper_replica
    from hpcmdf.mdf.inference.replica import run_replica

    return (run_paper_replica if method == "paper" else run_replica)(context, model, effort)


def _join(context: Context, model: FitSettings, round_number: int, cure: str) -> Arrays:
    from hpcmdf.mdf.inference.joining import join_replicas

    return join_replicas(context, model, round_number, cure)


_RULE = Step("mdf-rule", 2, _choose_rule)
_REPLICA = Step("mdf-replica", 2, _run_replica)
_JOIN = Step("mdf-join", 2, _join)
_CURE = {
    "default": "Raise sampler.max_rounds, and remove sampler.steps if it is set.",
    "paper": "Raise sampler.live_points, or use the default method.",
}


def units_of_fit(options: FitOptions) -> int:
    """In its first round: the stars, the rule, the replicas and the verdict."""
    return options.sampler.replicas + 3


def fit_rounds(
    key_prefix: str, settings: FitSettings, prepared: Unit, cost: FitCost
) -> Generator[Sequence[Unit], Sequence[Finished], Sequence[Unit]]:
    """Fit the stars of a unit that returns `prepare`'s arrays. Returns the fit's output."""
    model, sampler, method = settings.model, settings.sampler, settings.method
    (stars,) = yield [prepared]
    n_stars = float(stars.arrays["n_effective"])
    too_coarse = 0
    for number in range(1 if method == "paper" else sampler.max_rounds):
        (rule,) = yield [
            Unit(_RULE, f"{key_prefix}rule", (model, too_coarse), (prepared,), seconds=0.1)
        ]
        key = f"{key_prefix}round-{number}"
        arguments = (method, model, effort_of(settings, n_stars, number))
        seconds = cost.replica(n_stars, number)
        replicas = [
            Unit(
                _REPLICA,
                f"{key}/replica-{replica}",
                arguments,
                (rule.unit,),
                seconds=seconds,
                drives_pool=sampler.queue > 1,
            )
            for replica in range(sampler.replicas)
        ]
        yield replicas
        inputs = (prepared, rule.unit, *replicas)
        (joined,) = yield [
            Unit(_JOIN, f"{key}/verdict", (model, number, _CURE[method]), inputs, seconds=0.1)
        ]
        if joined.arrays[CONVERGED]:
            break
        if not unpack_json(joined.arrays["verdict"])["rule_holds"]:
            too_coarse = int(rule.arrays["size"])
    return [joined.unit]
