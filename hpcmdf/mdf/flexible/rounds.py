"""The rounds of one fit: histograms, replicas, a verdict, and more effort until they agree.

The steps import their work when they are called, so that planning loads no numba or dynesty.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from hpcmdf.core.work import CONVERGED, Arrays, Context, RoundsOf, Step, Unit, unpack_json
from hpcmdf.inference.replicas import replica_steps, run_replicas
from hpcmdf.inference.settings import Sampler
from hpcmdf.inference.target import Effort
from hpcmdf.inference.verdict import Verdict
from hpcmdf.mdf.flexible.histograms import sum_histograms
from hpcmdf.mdf.flexible.settings import SampleOptions
from hpcmdf.mdf.settings import FitSettings

if TYPE_CHECKING:
    from hpcmdf.mdf.flexible.target import FlexibleTarget

type Samples = Mapping[str, tuple[Unit, SampleOptions]]
"""For each sample's name, the unit that returns `prepare`'s arrays, and its options."""

_LIVE_POINTS = 12
_STEPS = 300
_EFFECTIVE_DRAWS = 1000
_REPLICA_SECONDS = 0.35


def _histograms(context: Context, fit: FitSettings, options: tuple[SampleOptions, ...]) -> Arrays:
    return sum_histograms(context.inputs, options, fit)


def _target(context: Context, fit: FitSettings) -> FlexibleTarget:
    from hpcmdf.mdf.flexible.model import FlexibleModel
    from hpcmdf.mdf.flexible.target import FlexibleTarget

    return FlexibleTarget(FlexibleModel(fit, context.inputs[0]))


def _join(context: Context, fit: FitSettings, names: tuple[str, ...], round_number: int) -> Arrays:
    from hpcmdf.mdf.flexible.joining import join_replicas

    return join_replicas(context, fit, names, round_number)


_HISTOGRAMS = Step("flexible-histograms", 1, _histograms)
_JOIN = Step("flexible-join", 3, _join)
REPLICA_STEPS = replica_steps("flexible", 3, _target)


def histograms_unit(key_prefix: str, settings: FitSettings, samples: Samples) -> Unit:
    units, options = zip(*samples.values(), strict=True)
    arguments = settings.without_effort(), options
    return Unit(_HISTOGRAMS, f"{key_prefix}histograms", arguments, units, seconds=0.005)


def fit_rounds(key_prefix: str, settings: FitSettings, samples: Samples) -> RoundsOf[list[Unit]]:
    """Fit the stars of one or more samples. Returns the fit's output."""
    fit, sampler = settings.without_effort(), settings.sampler
    histograms = histograms_unit(key_prefix, settings, samples)
    yield histograms.inputs
    (summed,) = yield [histograms]
    n_groups = len(unpack_json(summed.arrays["group_names"]))
    nested: list[Unit] = []
    for number in range(sampler.max_rounds):
        key = f"{key_prefix}round-{number}"
        effort = _effort(sampler, n_groups, number)
        seconds = replica_seconds(sampler, n_groups, number)
        replicas = yield from run_replicas(
            REPLICA_STEPS, key, fit, effort, (histograms,), sampler.replicas, seconds, nested
        )
        inputs = (histograms, *histograms.inputs, *replicas)
        (joined,) = yield [
            Unit(_JOIN, f"{key}/verdict", (fit, tuple(samples), number), inputs, seconds=0.1)
        ]
        if joined.arrays[CONVERGED]:
            break
        # Chains that disagree once, by chance, need only be longer. After that all is run anew.
        only_chains = number == 0 and not any(Verdict.stored_in(joined.arrays).nested_faults())
        nested = [chain.inputs[-1] for chain in replicas] if only_chains else []
    return [joined.unit]


def replica_seconds(sampler: Sampler, n_groups: int, round_number: int = 0) -> float:
    """Return the likely CPU time of one replica."""
    effort, usual = _effort(sampler, n_groups, round_number), _effort(Sampler(), n_groups, 0)
    return _REPLICA_SECONDS * n_groups**0.9 * effort.relative_to(usual)


def _effort(sampler: Sampler, n_groups: int, round_number: int) -> Effort:
    steps = round(_STEPS * max(1, n_groups / 2) ** 0.5)
    effort = sampler.effort(
        round_number, steps=steps, effective_draws=_EFFECTIVE_DRAWS, live_points=_LIVE_POINTS
    )
    # The chain loses its correlations faster than a nested run's walk, so its draws can be closer.
    return replace(effort, steps_per_draw=math.ceil(effort.steps_per_draw / 2))
