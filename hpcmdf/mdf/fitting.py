"""The rounds of one fit: a rule, replicas, a verdict, and more effort until they agree."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from hpcmdf.mdf.effort import effort_of, replica_seconds
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.work import CONVERGED, Arrays, Context, Finished, Step, Unit, unpack_json


@dataclass(frozen=True)
class _Deferred:
    """A function that is imported when it is called, so that planning loads no numba."""

    module: str
    name: str

    def __call__(self, context: Context, *arguments: Any) -> Arrays:
        return getattr(import_module(f"hpcmdf.mdf.{self.module}"), self.name)(context, *arguments)


_RULE = Step("mdf-rule", 1, _Deferred("rules", "choose_rule"))
_REPLICA = {
    "default": Step("mdf-replica", 1, _Deferred("replica", "run_replica")),
    "paper": Step("mdf-paper-replica", 1, _Deferred("paper", "run_paper_replica")),
}
_JOIN = Step("mdf-join", 1, _Deferred("joining", "join_replicas"))
_CURE = {
    "default": "Raise sampler.max_rounds, and remove sampler.steps if it is set.",
    "paper": "Raise sampler.live_points, or use the default method.",
}


def fit_rounds(
    key_prefix: str, settings: FitSettings, prepared: Unit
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
        arguments = (model, effort_of(settings, n_stars, number))
        replicas = [
            Unit(
                _REPLICA[method],
                f"{key}/replica-{replica}",
                arguments,
                (rule.unit,),
                seconds=replica_seconds(settings, n_stars, number),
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
