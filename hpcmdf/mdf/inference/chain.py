"""Posterior draws: the compiled walk, carried on from a nested run until it has mixed."""

from collections.abc import Iterator

import numpy as np

from hpcmdf.mdf.inference.problem import Problem
from hpcmdf.mdf.progenitors import Progenitors, percentiles

_BLOCK = 100
_DRAWS_JUDGED = 2048
_BURN_IN = 0.1


def effective_draws(drawn: Progenitors) -> float:
    """Independent draws that would give the worst-known point of any N(<M_V)'s CDF as well."""
    cumulative = drawn.cumulative()
    below = (cumulative <= percentiles(cumulative)[:, None]).transpose(0, 2, 1)
    series = below.reshape(-1, len(cumulative))
    series = series - series.mean(axis=1, keepdims=True)
    spectrum = np.abs(np.fft.rfft(series, 2 * len(cumulative))) ** 2
    covariance = np.fft.irfft(spectrum)[:, : len(cumulative) // 2 * 2] / len(cumulative)
    # Geyer's estimate: sum pairs of lags for as long as they are positive.
    pairs = covariance[:, ::2] + covariance[:, 1::2]
    summed = 2 * np.sum(pairs * np.cumprod(pairs > 0, axis=1), axis=1) - covariance[:, 0]
    return len(cumulative) * 0.25 / max(summed.max(), 0.25)


class Chain:
    """Picklable between any two blocks."""

    def __init__(self, problem: Problem, start: np.ndarray, steps: int) -> None:
        self._problem, self._steps = problem, steps
        self._block_ends = [start]
        self._leading_columns: list[np.ndarray] = []
        self._relations: list[np.ndarray] = []
        self._judged_at = 0
        self.effective_draws = 0.0

    def iterate(self, rng: np.random.Generator, wanted: float, most_draws: int) -> Iterator[None]:
        """Yields after each block, until the chain is worth `wanted` draws or is at its cap."""
        while self.effective_draws < wanted and (self._judged_at * _BLOCK < most_draws):
            states, _ = self._problem.walk(rng, self._block_ends[-1], self._steps, _BLOCK)
            self._block_ends.append(states[-1].copy())
            self._leading_columns.append(states[:, :, :1].copy())
            self._relations.append(self._problem.relation_of(states))
            blocks = len(self._relations)
            growth = min(2, 1.05 * wanted / max(self.effective_draws, 1))
            if blocks * _BLOCK >= min(
                most_draws, max(3 * wanted, growth * self._judged_at * _BLOCK)
            ):
                self._judged_at = blocks
                self.effective_draws = effective_draws(self.draws(_DRAWS_JUDGED)[0])
            yield

    def draws(self, size: int) -> tuple[Progenitors, np.ndarray]:
        """Up to `size` evenly spaced draws, and the relation in each."""
        columns, relations = np.concatenate(self._leading_columns), np.concatenate(self._relations)
        chosen = _spread(len(columns), size)
        return self._problem.progenitors(columns[chosen]), relations[chosen]

    def states(self, size: int) -> np.ndarray:
        """Up to `size` whole states, offsets and all."""
        return np.array(self._block_ends[1:])[_spread(len(self._block_ends) - 1, size)]


def _spread(length: int, size: int) -> np.ndarray:
    first = int(_BURN_IN * length)
    return np.linspace(first, length - 1, min(size, length - first)).astype(int)
