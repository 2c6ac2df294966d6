"""One nested run: dynesty keeps the live points, and the compiled walk replaces them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dynesty
import numpy as np
from dynesty.internal_samplers import InternalSampler, SamplerReturn
from dynesty.utils import compute_integrals, get_random_generator

from hpcmdf.mdf.inference.problem import Problem

_UNUSED_CUBE = np.array([0.5])
"""The walk carries the prior, so a point is its state and dynesty's unit cube holds nothing."""
_REMAINING_LOG_EVIDENCE = 0.2


class _Request(NamedTuple):
    start: np.ndarray
    floor: float
    sharpness: float
    seed: Any


class _Walk(NamedTuple):
    """Finds a new live point. It is what a worker is sent."""

    problem: Problem
    steps: int

    def __call__(self, request: _Request) -> SamplerReturn:
        states, log_likes = self.problem.walk(
            get_random_generator(request.seed),
            request.start,
            self.steps,
            power=0,
            floor=request.floor,
            sharpness=request.sharpness,
        )
        return SamplerReturn(_UNUSED_CUBE, states[0], log_likes[0], self.steps, [], None, None)


class _CompiledWalk(InternalSampler):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sample = kwargs["walk"]

    def prepare_sampler(
        self, *, loglstar: float, seeds: Sequence[Any], nested_sampler: Any, **_: Any
    ) -> list[_Request]:
        above = np.flatnonzero(nested_sampler.live_logl > loglstar)
        # Live points lie 1/power above the floor, on average, in a walk tempered to that power.
        sharpness = min(1.0, 1 / np.mean(nested_sampler.live_logl[above] - loglstar))
        starts = above[nested_sampler.rstate.integers(len(above), size=len(seeds))]
        return [
            _Request(nested_sampler.live_v[start], loglstar, sharpness, seed)
            for start, seed in zip(starts, seeds, strict=True)
        ]


def _never_called(_: np.ndarray) -> None:
    raise AssertionError("dynesty left the compiled walk")


class Evidence(NamedTuple):
    """What one nested run found."""

    log_z: float
    log_z_err: float
    idle_share: float
    """Share of the points that are copies, left by walks that never moved."""


def weigh(log_likes: np.ndarray, live_points: np.ndarray) -> tuple[Evidence, np.ndarray]:
    """The evidence, and each point's posterior weight, from how many were alive when it died."""
    # dynesty shrinks by ln(1 + 1/n), which biases ln Z when n is small. 1/n is the true mean.
    log_weights, log_z, variance, _ = compute_integrals(
        logl=log_likes, logvol=-np.cumsum(1 / live_points)
    )
    idle_share = 1 - len(np.unique(log_likes)) / len(log_likes)
    weights = np.exp(log_weights - log_weights.max())
    return Evidence(log_z[-1], np.sqrt(variance[-1]), idle_share), weights / weights.sum()


def use_pool(sampler: Any, pool: Any) -> None:
    """Give a sampler its pool, which no checkpoint holds."""
    sampler.pool, sampler.mapper = pool, pool.map


class NestedRun:
    """Picklable between any two calls of `advance`."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, live_points: int, steps: int, queue: int
    ) -> None:
        states, tilts = problem.draw_wide_prior(rng, live_points)
        log_likes = problem.evaluate(states)[:, 0] + tilts
        if not np.isfinite(log_likes).all():
            raise FloatingPointError("The likelihood is not a number. Check the stars' values.")
        self._sampler = dynesty.NestedSampler(
            _never_called,
            _never_called,
            ndim=1,
            nlive=live_points,
            bound="none",
            sample=_CompiledWalk(walk=_Walk(problem, steps)),
            live_points=[np.tile(_UNUSED_CUBE, (live_points, 1)), states, log_likes],
            update_interval=10**15,
            rstate=rng,
        )
        self._sampler.queue_size = queue
        # Otherwise the first points would come from dynesty's own unit-cube sampler.
        self._sampler.update_bound_if_needed(-np.inf, force=True)

    def iterate(self, pool: Any) -> Any:
        """Yields after each replaced point, until the evidence is all but gathered."""
        if self._sampler.queue_size > 1:
            use_pool(self._sampler, pool)
        return self._sampler.sample(dlogz=_REMAINING_LOG_EVIDENCE, save_bounds=False)

    def finish(self, rng: np.random.Generator) -> tuple[Evidence, np.ndarray]:
        """The evidence, and one state drawn from the posterior."""
        sampler = self._sampler
        dead = sampler.saved_run
        order = np.argsort(sampler.live_logl)
        log_likes = np.concatenate([dead["logl"], sampler.live_logl[order]])
        alive = np.concatenate(
            [np.full(len(dead["logl"]), sampler.nlive), np.arange(sampler.nlive, 0, -1)]
        )
        evidence, weights = weigh(log_likes, alive)
        states = [*dead["v"], *sampler.live_v[order]]
        return evidence, states[rng.choice(len(states), p=weights)]
