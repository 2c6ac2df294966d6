"""`method: paper`: the recipe of Deason et al. (2023), section 2, on our likelihood.

A seed picks the bins' offsets (their equation 3), the summed light is a term of the likelihood,
and dynesty's dynamic sampler makes its own slice proposals.
"""

import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from hpcmdf.core.work import Arrays, Context, unit_rng
from hpcmdf.inference.chain import STATES_KEPT
from hpcmdf.inference.nested import dynamic_run
from hpcmdf.inference.target import Effort
from hpcmdf.mdf.deason.kernel.prior import count_at
from hpcmdf.mdf.deason.kernel.state import MAX_COUNT, REST
from hpcmdf.mdf.deason.target import DeasonTarget

_SEEDS = 2000
"""The number of sets of offsets among which the sampler's last coordinate chooses."""
_NOISE = 0.01  # The standard deviation of the noise that is added to ln L.


@cache
def _seeded_offsets(n_bins: int) -> np.ndarray:
    """Return the offsets for each seed. They are part of the model, so all replicas share them."""
    return unit_rng(0, "equation 3").standard_normal((_SEEDS, n_bins, REST))


@dataclass(frozen=True)
class _LogLikelihood:
    """ln L on the unit cube: each bin's count, the main progenitor's light and offset, the seed."""

    target: DeasonTarget

    def state(self, cube: np.ndarray) -> np.ndarray:
        n_bins, edges = self.target.n_bins, self.target.edges
        state = self.target.empty_states(1)[0]
        state[:n_bins, 0] = np.minimum(count_at(cube[:n_bins]), MAX_COUNT)
        state[:n_bins, 1:] = _seeded_offsets(n_bins)[min(int(cube[-1] * _SEEDS), _SEEDS - 1)]
        state[n_bins, :2] = edges[0] + (edges[-1] - edges[0]) * cube[-3], ndtri(cube[-2])
        return state

    def __call__(self, cube: np.ndarray) -> float:
        log_like, light_misfit = self.target.evaluate(self.state(cube)[None])[0]
        # Many points of the cube give one state. A little repeatable noise breaks the ties in ln L,
        # which nested sampling handles badly.
        noise = _NOISE * np.sqrt(12) * (zlib.crc32(cube.tobytes()) / 2**32 - 0.5)
        return log_like - 0.5 * light_misfit**2 + noise


def paper_run(context: Context, target: DeasonTarget, effort: Effort) -> Arrays:
    """Run one replica, and return its evidence and its posterior draws."""
    log_likelihood = _LogLikelihood(target)
    evidence, cubes, rng = dynamic_run(context, log_likelihood, target.n_bins + 3, effort)
    # The default method has the light's term in its prior, normalised. Match that, so that the two
    # methods' ln Z can be compared.
    evidence["log_z"] -= target.log_light_normalisation(rng, 4000)
    states = np.array([log_likelihood.state(cube) for cube in cubes])
    return {**evidence, **target.kept_of(states), "states": states[:STATES_KEPT]}
