"""Posterior draws: the target's walk, carried on from a nested run until it has mixed."""

from dataclasses import dataclass, field

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import Arrays, Context, unpack_json
from hpcmdf.inference.target import MONITORED, Effort, Target

STATES_KEPT = 32
"""A chain returns at most this many whole states of the model, beside its draws."""
_DRAWS_PER_BLOCK = 100
_DRAWS_JUDGED = 2048
"""A chain is thinned to this many draws before its mixing is judged, to bound the cost."""
_BURN_IN = 0.1
"""This share of a chain is dropped from its start."""
_LONGEST = 200
"""A chain gives up after this many draws for each effective draw that it needs."""


@dataclass
class _Chain:
    """A chain in progress, which is all that a checkpoint needs to hold."""

    rng: np.random.Generator
    block_ends: list[np.ndarray]
    """The starting state, and then the state at the end of each block of draws."""
    blocks: list[Arrays] = field(default_factory=list)
    draws_when_judged: int = 0
    effective_draws: float = 0.0

    def thinned(self, name: str, size: int) -> np.ndarray:
        draws = np.concatenate([block[name] for block in self.blocks])
        return _evenly_spaced(draws, size)


def posterior_chain(context: Context, target: Target, effort: Effort) -> Arrays:
    """Finish the replica whose nested run is the unit's last input.

    Returns that run's evidence, the target's arrays for `effort.draws` draws, their
    `effective_draws`, and a few whole `states`.
    """
    nested = dict(context.inputs[-1])
    context.rng.bit_generator.state = unpack_json(nested.pop("generator"))
    start = np.array(nested.pop("start"))
    chain = context.restore() or _Chain(context.rng, [start])
    wanted, most = effort.effective_draws, _LONGEST * effort.effective_draws
    while chain.effective_draws < wanted and chain.draws_when_judged < most:
        end, block = target.walk_posterior(
            chain.rng, chain.block_ends[-1], effort.steps_per_draw, _DRAWS_PER_BLOCK
        )
        chain.block_ends.append(end)
        chain.blocks.append(block)
        # Judging costs time, so wait until the chain is likely to be long enough.
        draws = len(chain.blocks) * _DRAWS_PER_BLOCK
        growth = min(2, 1.05 * wanted / max(chain.effective_draws, 1))
        if draws >= min(most, max(3 * wanted, growth * chain.draws_when_judged)):
            chain.draws_when_judged = draws
            chain.effective_draws = effective_draws(chain.thinned(MONITORED, _DRAWS_JUDGED))
        context.checkpoint(lambda: chain)
    return {
        **nested,
        **{name: chain.thinned(name, effort.draws) for name in chain.blocks[0]},
        "effective_draws": np.array(chain.effective_draws),
        "states": _evenly_spaced(np.array(chain.block_ends[1:]), STATES_KEPT),
    }


def effective_draws(monitored: np.ndarray) -> float:
    """The number of independent draws that a chain of (draw, quantity) is worth.

    It is judged by the share of draws below each quantity's 16th, 50th and 84th percentiles, and
    the worst of those decides.
    """
    length = len(monitored)
    below = (monitored <= percentiles(monitored)[:, None]).transpose(0, 2, 1).reshape(-1, length)
    series = below - below.mean(axis=1, keepdims=True)
    spectrum = np.abs(np.fft.rfft(series, 2 * length)) ** 2
    covariance = np.fft.irfft(spectrum)[:, : length // 2 * 2] / length
    # Geyer's estimate: sum pairs of lags for as long as they are positive.
    pairs = covariance[:, ::2] + covariance[:, 1::2]
    summed = 2 * np.sum(pairs * np.cumprod(pairs > 0, axis=1), axis=1) - covariance[:, 0]
    # 0.25 is the largest variance of a series of 0s and 1s, so the result is at most `length`.
    return length * 0.25 / max(summed.max(), 0.25)


def _evenly_spaced(draws: np.ndarray, size: int) -> np.ndarray:
    first = int(_BURN_IN * len(draws))
    return draws[np.linspace(first, len(draws) - 1, min(size, len(draws) - first)).astype(int)]
