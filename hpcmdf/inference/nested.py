"""Nested sampling. This is the only module that uses dynesty.

dynesty keeps the live points, replaces the worst, spreads the replacements over the pool, decides
when to stop and sums the evidence. In `nested_run` each replacement comes from the target's own
compiled walk. In `dynamic_run` it comes from dynesty's slice sampler.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import dynesty
import numpy as np
from dynesty.internal_samplers import InternalSampler, SamplerReturn
from dynesty.utils import compute_integrals, get_random_generator
from scipy.special import logsumexp

from hpcmdf.core.work import Arrays, Context, pack_json
from hpcmdf.inference.target import Effort, Target

_UNUSED_CUBE = np.array([0.5])
"""This stands in for a point's place in dynesty's unit cube, which our walks do not use."""
_REMAINING_LOG_EVIDENCE = 0.2
"""A run stops when its live points could add no more than this to ln Z."""
_EFFECTIVE_DRAWS_PER_LIVE_POINT = 5


def _quick_logsumexp(a: Any, **options: Any) -> Any:
    if isinstance(a, list) and options == {"b": [0.5, -0.5]}:
        return a[0] + np.log(-0.5 * np.expm1(a[1] - a[0]))
    return logsumexp(a, **options)


@contextmanager
def _quick_volumes() -> Iterator[None]:
    """Spare dynesty a call of SciPy's `logsumexp` on two numbers, which is half of its own time.

    Its function is put back afterwards, since the user may have runs of their own.
    """
    dynesty.utils.logsumexp = _quick_logsumexp
    try:
        yield
    finally:
        dynesty.utils.logsumexp = logsumexp


class _Request(NamedTuple):
    """What one walk needs: its first state, the ln L to stay above, its step sizes and its seed."""

    start: np.ndarray
    floor: float
    scale: Any
    seed: Any


class _Walk(NamedTuple):
    """Finds a new live point. It is what a worker is sent."""

    target: Target
    steps: int

    def __call__(self, request: _Request) -> SamplerReturn:
        rng = get_random_generator(request.seed)
        state, log_like = self.target.walk_above(
            rng, request.start, self.steps, request.floor, request.scale
        )
        return SamplerReturn(_UNUSED_CUBE, state, log_like, self.steps, [], None, None)


class _CompiledWalk(InternalSampler):
    """Makes dynesty find new live points with the target's walk, from random live points."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sample = kwargs["walk"]

    def prepare_sampler(
        self, *, loglstar: float, seeds: Sequence[Any], nested_sampler: Any, **_: Any
    ) -> list[_Request]:
        above = np.flatnonzero(nested_sampler.live_logl > loglstar)
        states = nested_sampler.live_v[above]
        heights = nested_sampler.live_logl[above] - loglstar
        scale = self.sample.target.proposal_scale(states, heights)
        starts = nested_sampler.rstate.integers(len(above), size=len(seeds))
        return [
            _Request(states[start].copy(), loglstar, scale, seed)
            for start, seed in zip(starts, seeds, strict=True)
        ]


def nested_run(context: Context, target: Target, effort: Effort) -> Arrays:
    """Run nested sampling, and return the evidence and what `posterior_chain` carries on from.

    That is one state from the posterior (`start`) and the random generator's state (`generator`).
    """
    with warnings.catch_warnings(), _quick_volumes():
        # dynesty warns of a plateau and stops. The verdict reports it, as walks that never moved.
        warnings.filterwarnings("ignore", message=".*plateau")
        sampler = context.restore() or _new_sampler(target, context.rng, effort)
        if effort.queue > 1:
            _use_pool(sampler, context)
        for _ in sampler.sample(dlogz=_REMAINING_LOG_EVIDENCE, save_bounds=False):
            context.checkpoint(lambda: sampler)

    dead, order, rng = sampler.saved_run, np.argsort(sampler.live_logl), sampler.rstate
    log_likes = np.concatenate([dead["logl"], sampler.live_logl[order]])
    alive = np.r_[np.full(len(dead["logl"]), sampler.nlive), np.arange(sampler.nlive, 0, -1)]
    evidence, weights = _evidence_and_weights(log_likes, alive)
    states = [*dead["v"], *sampler.live_v[order]]
    start = states[rng.choice(len(states), p=weights)]
    return {**evidence, "start": start, "generator": pack_json(rng.bit_generator.state)}


def _new_sampler(target: Target, rng: np.random.Generator, effort: Effort) -> Any:
    states, log_likes = target.live_points(rng, effort.live_points)
    if not np.isfinite(log_likes).all():
        raise FloatingPointError("The likelihood is not a number. Check the data's values.")
    sampler = dynesty.NestedSampler(
        _never_called,
        _never_called,
        ndim=1,
        nlive=effort.live_points,
        bound="none",
        sample=_CompiledWalk(walk=_Walk(target, effort.steps)),
        live_points=[np.tile(_UNUSED_CUBE, (effort.live_points, 1)), states, log_likes],
        update_interval=10**15,
        rstate=rng,
    )
    sampler.queue_size = effort.queue
    # Otherwise the first points would come from dynesty's own unit-cube sampler.
    sampler.update_bound_if_needed(-np.inf, force=True)
    return sampler


def _never_called(_: np.ndarray) -> None:
    raise AssertionError("dynesty left the compiled walk")


class _DynamicSampler(dynesty.DynamicNestedSampler):
    def save(self, checkpoint: Callable[[Callable[[], Any]], None]) -> None:
        """Hand the sampler to `Context.checkpoint`, which dynesty takes for a file's name.

        dynesty calls this with its `checkpoint_file` wherever a run can be resumed.
        """
        checkpoint(lambda: self)


def dynamic_run(
    context: Context, log_likelihood: Callable[[np.ndarray], float], ndim: int, effort: Effort
) -> tuple[dict[str, np.ndarray], np.ndarray, np.random.Generator]:
    """dynesty's dynamic sampler with slice proposals, for a uniform prior on the unit cube.

    Returns the evidence, equally weighted posterior points, and the generator to carry on with.
    """
    restored = context.restore()
    sampler = restored or _DynamicSampler(
        log_likelihood,
        np.copy,
        ndim,
        nlive=effort.live_points,
        sample="rslice",
        slices=effort.steps,
        rstate=context.rng,
        pool=context,
        queue_size=effort.queue,
        use_pool={"prior_transform": False, "update_bound": False, "stop_function": False},
    )
    for part in (sampler, sampler.sampler, sampler.batch_sampler):
        if part is not None:
            _use_pool(part, context)
    with warnings.catch_warnings():
        # dynesty's advice on tuning is of no use here, and a finished run may be "resumed".
        warnings.filterwarnings("ignore", module="dynesty")
        sampler.run_nested(
            n_effective=_EFFECTIVE_DRAWS_PER_LIVE_POINT * effort.live_points,
            print_progress=False,
            save_bounds=False,
            resume=restored is not None,
            checkpoint_file=context.checkpoint,
            checkpoint_every=0,
        )
    results, rng = sampler.results, sampler.rstate
    evidence, weights = _evidence_and_weights(results["logl"], results["samples_n"])
    evidence["effective_draws"] = np.array(1 / np.sum(weights**2))
    return evidence, rng.choice(results["samples"], effort.draws, p=weights), rng


def _use_pool(sampler: Any, context: Context) -> None:
    """Give a sampler its pool, which no checkpoint holds."""
    sampler.pool, sampler.mapper = context, context.map


def _evidence_and_weights(
    log_likes: np.ndarray, live_points: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the evidence and each point's posterior weight.

    `live_points` gives, for each point, how many were live when it was removed.
    """
    # Each removal lowers ln(prior volume) by 1/n on average. dynesty uses ln(1 + 1/n), which biases
    # ln Z when n is small.
    log_weights, log_z, variance, _ = compute_integrals(
        logl=log_likes, logvol=-np.cumsum(1 / live_points)
    )
    evidence = {
        "log_z": np.array(log_z[-1]),
        "log_z_err": np.array(np.sqrt(variance[-1])),
        # A walk that never moves leaves a copy of its starting point.
        "idle_share": np.array(1 - len(np.unique(log_likes)) / len(log_likes)),
    }
    weights = np.exp(log_weights - log_weights.max())
    return evidence, weights / weights.sum()
