"""`method: paper`: the recipe of Deason et al. (2023), section 2, on our likelihood.

A seed picks the bins' offsets (their equation 3), the summed light is a term of the likelihood,
and dynesty's dynamic sampler makes its own slice proposals.
"""

import warnings
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import dynesty
import numpy as np
from scipy.special import ndtri

from hpcmdf.core.work import Arrays, Context, unit_rng
from hpcmdf.mdf.effort import Effort
from hpcmdf.mdf.inference.nested import use_pool, weigh
from hpcmdf.mdf.inference.problem import Problem, problem_for
from hpcmdf.mdf.inference.replica import STATES_KEPT, replica_arrays
from hpcmdf.mdf.kernel.state import MAX_COUNT, REST
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.quadrature import Nodes

_SEEDS = 2000
_NOISE = 0.01
_EFFECTIVE_DRAWS_PER_LIVE_POINT = 5


@cache
def _seeded_offsets(n_bins: int) -> np.ndarray:
    """The same for every replica, since the seeds are part of the model."""
    return unit_rng(0, "equation 3").standard_normal((_SEEDS, n_bins, REST))


class _Posterior(NamedTuple):
    """ln L on the unit cube: each bin's count, the main progenitor's light and offset, the seed."""

    problem: Problem

    def state(self, cube: np.ndarray) -> np.ndarray:
        n_bins, edges = self.problem.n_bins, self.problem.edges
        state = self.problem.empty_states(1)[0]
        state[:n_bins, 0] = np.minimum(np.floor(10 ** (5 * cube[:n_bins] - 1)), MAX_COUNT)
        state[:n_bins, 1:] = _seeded_offsets(n_bins)[min(int(cube[-1] * _SEEDS), _SEEDS - 1)]
        state[n_bins, :2] = edges[0] + (edges[-1] - edges[0]) * cube[-3], ndtri(cube[-2])
        return state

    def __call__(self, cube: np.ndarray) -> float:
        log_like, light_misfit = self.problem.evaluate(self.state(cube)[None])[0]
        noise = _NOISE * np.sqrt(12) * (zlib.crc32(cube.tobytes()) / 2**32 - 0.5)
        return log_like - 0.5 * light_misfit**2 + noise


class _Sampler(dynesty.DynamicNestedSampler):
    def save(self, checkpoint: Callable[[Callable[[], Any]], None]) -> None:
        """dynesty calls this with its `checkpoint_file` wherever a run can be resumed."""
        checkpoint(lambda: self)


def run_paper_replica(context: Context, model: FitSettings, effort: Effort) -> Arrays:
    problem = problem_for(model, Nodes.of(context.inputs[0], "rule"))
    posterior = _Posterior(problem)
    sampler = context.restore()
    resumed = sampler is not None
    if sampler is None:
        sampler = _Sampler(
            posterior,
            np.copy,
            problem.n_bins + 3,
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
            use_pool(part, context)
    with warnings.catch_warnings():
        # dynesty's advice on the recipe is of no use here, and a finished run may be "resumed".
        warnings.filterwarnings("ignore", module="dynesty")
        sampler.run_nested(
            n_effective=_EFFECTIVE_DRAWS_PER_LIVE_POINT * effort.live_points,
            print_progress=False,
            save_bounds=False,
            resume=resumed,
            checkpoint_file=context.checkpoint,
            checkpoint_every=0,
        )

    results, rng = sampler.results, sampler.rstate
    evidence, weights = weigh(results["logl"], results["samples_n"])
    # Put ln Z on the default method's footing, where the light's term is part of the prior.
    evidence = evidence._replace(log_z=evidence.log_z - problem.log_light_normalisation(rng, 4000))
    cubes = rng.choice(results["samples"], effort.draws, p=weights)
    states = np.array([posterior.state(cube) for cube in cubes])
    return replica_arrays(
        evidence,
        problem.progenitors(states),
        problem.relation_of(states),
        states[:STATES_KEPT],
        1 / np.sum(weights**2),
    )
