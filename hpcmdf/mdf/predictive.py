"""Whether the stars could have come from the histogram that a fit of the paper's model expects.

The flexible model has its own check, which allows for its departures, and shares only `deviances`.
"""

import numpy as np

from hpcmdf.core.work import Arrays

_REPLICATIONS = 2000
_TAIL = 3.0
"""The cells at each end are merged until they expect this many stars."""


def predictive_p(prepared: Arrays, expected: np.ndarray, rng: np.random.Generator) -> float:
    """The posterior predictive p-value of the histogram's deviance."""
    # The edges were drawn round the extreme stars, so those must not count as a surprise.
    mean = expected.mean(axis=0)
    clear_of_the_tails = (np.cumsum(mean) - mean > _TAIL) & (np.cumsum(mean[::-1])[::-1] > _TAIL)
    starts = np.r_[0, np.flatnonzero(clear_of_the_tails)]
    observed, variance, expected = (
        np.add.reduceat(cells, starts, axis=-1)
        for cells in (prepared["histogram"], prepared["histogram_variance"], expected)
    )
    # Where weights are heavy, a cell holds fewer stars than its sum says, and is noisier.
    star_weight = np.divide(variance, observed, out=np.ones_like(variance), where=observed > 0)
    expected = expected[rng.integers(len(expected), size=_REPLICATIONS)] / star_weight
    totals = expected.sum(axis=1)
    replicated = rng.multinomial(np.ceil(totals - 1e-6).astype(int), expected / totals[:, None])
    as_discrepant = deviances(replicated, expected).sum(axis=1) >= deviances(
        observed / star_weight, expected
    ).sum(axis=1)
    return float(as_discrepant.mean())


def deviances(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The Poisson deviance of each cell."""
    expected = np.maximum(expected, 1e-300)
    log_ratio = np.log(np.maximum(counts, 1e-300)) - np.log(expected)
    return 2 * (counts * log_ratio - counts + expected)
