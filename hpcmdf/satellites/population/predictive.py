"""The posterior predictive checks of a population fit.

It simulates what the surveys would find under many posterior draws, and gives a p-value for how far
the real sample's surveys, directions, magnitudes, radii and sizes lie from those.
"""

from collections.abc import Sequence

import numpy as np

from hpcmdf.core.work import Arrays, Dataset, pack_json
from hpcmdf.satellites.population.model import Domain, Parameters, SimulatedSky
from hpcmdf.satellites.surveys.sky import even_directions, unit_vectors
from hpcmdf.satellites.surveys.survey import Coverage

SKIES = 500
"""How many skies are simulated, each from its own posterior draw."""
_LARGEST_SKY = 20_000
"""Keeps the simulation quick when the data leave the total almost unbounded."""

DATASETS = {
    "predicted_sky": Dataset("", "Which simulated sky each predicted detection is in"),
    "predicted_m_v": Dataset("mag", "Its absolute V magnitude"),
    "predicted_radius": Dataset("kpc", "Its distance from the Galactic centre"),
    "predicted_size": Dataset("pc", "Its half-light radius"),
    "predicted_finds": Dataset("", "How many each survey (columns) found in each simulated sky"),
    "predictive": Dataset("", "JSON: the p-value of each predictive check"),
}


def detect(
    sky: SimulatedSky, domain: Domain, selections: Sequence[Coverage], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return which satellites are in the sample, and which surveys (columns) found each."""
    # One random number serves every survey, so the deepest finds all that the others do.
    threshold, classical = rng.random(len(sky.m_v)), sky.m_v <= domain.complete_to
    found_by = np.zeros((len(threshold), len(selections)), bool)
    for found, selection in zip(found_by.T, selections, strict=True):
        rows = np.flatnonzero(selection.covered[sky.direction] & ~classical)
        chance = selection.efficiency(sky.m_v[rows], sky.distance[rows], sky.size[rows])
        found[rows] = threshold[rows] < chance
    return classical | found_by.any(axis=1), found_by


def predict(
    domain: Domain,
    selections: Sequence[Coverage],
    observed: Arrays,
    shapes: np.ndarray,
    totals: np.ndarray,
    rng: np.random.Generator,
) -> Arrays:
    """Return the arrays of `DATASETS`, from posterior draws of the shape and the expected total."""
    draws, finds = np.linspace(0, len(totals) - 1, SKIES).astype(int), []
    # Skies are surveyed a batch at a time, which is quick and bounds the memory.
    for batch in np.array_split(np.arange(SKIES), 10):
        counts = rng.poisson(totals[draws[batch]].clip(max=_LARGEST_SKY))
        skies = [
            domain.simulate(Parameters(*shape), count, rng)
            for shape, count in zip(shapes[draws[batch]], counts, strict=True)
        ]
        sky = SimulatedSky(*map(np.concatenate, zip(*skies, strict=True)))
        kept, by_survey = detect(sky, domain, selections, rng)
        finds.append([values[kept] for values in (np.repeat(batch, counts), by_survey, *sky)])
    which_sky, by_survey, *columns = map(np.concatenate, zip(*finds, strict=True))
    found = SimulatedSky(*columns)

    weights = observed["measured"][:, 0]  # The chance of being a galaxy that is not the LMC's.
    directions = even_directions()[found.direction], unit_vectors(observed["ra"], observed["dec"])
    features = {"surveys": (by_survey, observed["found_by"]), "directions": directions}
    for check, name in {"magnitudes": "m_v", "radii": "radius", "sizes": "size"}.items():
        predicted = getattr(found, name)
        deciles = np.percentile(predicted, np.arange(10, 100, 10))
        # The features say which deciles a value is below. Unlike `<`, `heaviside` keeps a NaN.
        gaps = (deciles - values[:, np.newaxis] for values in (predicted, observed[name]))
        features[check] = tuple(np.heaviside(gap, 1) for gap in gaps)
    p_values = {check: _p_value(*pair, which_sky, weights) for check, pair in features.items()}
    return {
        "predicted_sky": which_sky.astype(np.int16),
        **{f"predicted_{n}": getattr(found, n).astype("f4") for n in ("m_v", "radius", "size")},
        "predicted_finds": _sum_by_sky(by_survey, which_sky).astype(np.int32),
        "predictive": pack_json({check: p for check, p in p_values.items() if p is not None}),
    }


def _sum_by_sky(features: np.ndarray, which_sky: np.ndarray) -> np.ndarray:
    return np.transpose([np.bincount(which_sky, column, SKIES) for column in features.T])


def _p_value(
    predicted: np.ndarray, observed: np.ndarray, which_sky: np.ndarray, weights: np.ndarray
) -> float | None:
    """Return the share of simulated skies that lie as far from the mean sky as the sample does.

    `predicted` and `observed` have a row of features for each satellite, and `which_sky` gives the
    sky of each predicted one. With under five observed rows that are complete, it returns None.
    """
    known = np.isfinite(observed).all(axis=1)
    if (count := weights[known].sum()) < 5:
        return None
    usual = predicted.mean(axis=0)
    real = np.sum((weights[known] @ (observed[known] - usual)) ** 2) / count
    counts = np.bincount(which_sky, minlength=SKIES).clip(1)
    simulated = np.sum(_sum_by_sky(predicted - usual, which_sky) ** 2, axis=1) / counts
    return float((1 + np.sum(simulated >= real - 1e-9)) / (1 + SKIES))
