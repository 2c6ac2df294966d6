"""The population's posterior, in the form that the samplers in `hpcmdf.inference` take.

`inference.target.Target` documents the methods that they call. `kernel` does the arithmetic.
"""

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.inference.target import MONITORED
from hpcmdf.satellites.population import kernel
from hpcmdf.satellites.population.model import Parameters

DIMENSIONS = len(Parameters._fields)
_POSTERIOR_STRIDE = 2.38 / np.sqrt(DIMENSIONS)
"""The best size of a Metropolis jump on a normal distribution, in standard deviations."""
_NESTED_STRIDE = 0.7
"""The size of a jump above a floor, in standard deviations of the live points."""


class PopulationTarget:
    """Evaluates and walks over states: points in the unit cube of the priors' quantiles."""

    def __init__(self, arrays: Arrays) -> None:
        # Copies are writable and contiguous, so that the kernel is compiled for one type only.
        copies = (np.array(arrays[name], order="C") for name in kernel.Tables._fields)
        self.tables = kernel.Tables(*copies)
        self._width = DIMENSIONS + self.tables.selection.shape[1]
        self.spread = np.eye(DIMENSIONS) / 10
        """A square root of the posterior's covariance, which shapes the chain's jumps."""

    def evaluate(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each state's ln L, its parameters, and the share missed in each bin of M_V."""
        filled, no_jumps = np.empty((len(states), self._width)), np.empty((0, DIMENSIONS))
        log_likes = [
            kernel.walk(self.tables, state, no_jumps, np.empty(0), -np.inf, no_jumps, row)
            for state, row in zip(np.array(states, order="C"), filled, strict=True)
        ]
        return np.array(log_likes), filled[:, :DIMENSIONS], filled[:, DIMENSIONS:]

    def live_points(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        states = rng.random((size, DIMENSIONS))
        return states, self.evaluate(states)[0]

    def proposal_scale(self, states: np.ndarray, heights: np.ndarray) -> np.ndarray:
        offsets = states - states.mean(axis=0)
        covariance = offsets.T @ offsets / len(states) + 1e-12 * np.eye(DIMENSIONS)
        return _NESTED_STRIDE * np.linalg.cholesky(covariance)

    def walk_above(
        self,
        rng: np.random.Generator,
        start: np.ndarray,
        steps: int,
        floor: float,
        scale: np.ndarray,
    ) -> tuple[np.ndarray, float]:
        path, log_like = self._walk(rng, start, scale, np.full(steps, np.inf), floor)
        return path[-1].copy(), log_like

    def walk_posterior(
        self, rng: np.random.Generator, start: np.ndarray, steps: int, draws: int
    ) -> tuple[np.ndarray, Arrays]:
        drops = rng.standard_exponential(steps * draws)
        path, _ = self._walk(rng, start, _POSTERIOR_STRIDE * self.spread, drops, -np.inf)
        states = path[steps - 1 :: steps].copy()
        _, shapes, missed = self.evaluate(states)
        # The total is in inverse proportion to the share that is found.
        return states[-1], {"state": states, MONITORED: np.c_[missed.sum(axis=1), shapes]}

    def tune(self, rng: np.random.Generator) -> np.ndarray:
        """Set `spread` from a short chain that adapts as it goes, and return its last state."""
        states, log_likes = self.live_points(rng, 200)
        state = states[np.argmax(log_likes)]
        for steps in (200, 200, 300, 300, 500, 500, 1000, 1500):
            drops = rng.standard_exponential(steps)
            path, _ = self._walk(rng, state, _POSTERIOR_STRIDE * self.spread, drops, -np.inf)
            # Some of the old spread is kept, so a chain that never moved only shortens its jumps.
            covariance = np.cov(path[steps // 4 :].T) + self.spread @ self.spread.T / 16
            state, self.spread = path[-1], np.linalg.cholesky(covariance)
        return state

    def _walk(
        self,
        rng: np.random.Generator,
        start: np.ndarray,
        scale: np.ndarray,
        drops: np.ndarray,
        floor: float,
    ) -> tuple[np.ndarray, float]:
        jumps = rng.standard_normal((len(drops), DIMENSIONS)) @ scale.T
        path = np.empty_like(jumps)
        arguments = np.array(start), jumps, drops, float(floor), path, np.empty(self._width)
        return path, kernel.walk(self.tables, *arguments)
