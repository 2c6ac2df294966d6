"""Joins one round's replicas into a fit, with its verdict and its checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hpcmdf.core.work import Arrays, Context, pack_json, unpack_json
from hpcmdf.inference.verdict import pooled, verdict_arrays
from hpcmdf.mdf.datasets import DATASETS
from hpcmdf.mdf.flexible.channels import departure_covariance, draw_departures, residual_covariance
from hpcmdf.mdf.flexible.model import FlexibleModel
from hpcmdf.mdf.flexible.origins import ORIGINS, Origins
from hpcmdf.mdf.flexible.target import FlexibleTarget
from hpcmdf.mdf.headline import with_headline
from hpcmdf.mdf.predictive import deviances
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import Nodes
from hpcmdf.mdf.stars.prepare import histogram_edges

_PRIOR_DRAWS = 2000
_STATES_USED = 64
"""The figure, the check and the stars' origins use at most this many posterior states."""
_REPLICATIONS = 8
"""The predictive check simulates this many histograms for each state and channel."""


def join_replicas(
    context: Context, settings: FitSettings, sample_names: tuple[str, ...], round_number: int
) -> Arrays:
    histograms, *others = context.inputs
    samples, replicas = others[: len(sample_names)], others[len(sample_names) :]
    model, rng = FlexibleModel(settings, histograms), context.rng
    draws = {name: pooled(replicas, name) for name in replicas[0] if name in DATASETS}
    states = pooled(replicas, "states")
    states = states[np.linspace(0, len(states) - 1, min(len(states), _STATES_USED)).astype(int)]
    from_prior, _ = model.progenitors(FlexibleTarget(model).draw_prior(rng, _PRIOR_DRAWS), rng)
    origins = Origins(model, states, draws["sample_zero_point"].mean(axis=0))
    stars = _all_stars(samples, sample_names, histograms)
    expected = origins.histograms(stars["histogram_edges"]).astype(np.float32)
    evaluated = np.array([model.evaluate(state).channels for state in states])
    departed = origins.histograms(stars["histogram_edges"], _likeliest_departures(evaluated))
    names = {"groups": model.group_names, "samples": sample_names, "origins": origins.names}
    fit = {
        **stars,
        **draws,
        **verdict_arrays(replicas, round_number),
        "names": pack_json(names),
        "bin_edges": settings.bin_edges,
        "prior_counts": from_prior.counts,
        "prior_galaxy_m_v": from_prior.single_m_v,
        "histogram_model": expected[:, : len(ORIGINS)].sum(axis=1),
        "histogram_departed": departed[:, : len(ORIGINS)].sum(axis=1).mean(axis=0),
        "histogram_origins": expected.mean(axis=0),
        "predictive_p": np.array(_predictive_p(evaluated, rng)),
    }
    if all("star_kinds" in sample for sample in samples):
        fit |= _each_star(samples) | {"origin_chances": origins.chances(samples)}
    return with_headline(fit, settings.m_v)


def _all_stars(samples: Sequence[Arrays], names: Sequence[str], histograms: Arrays) -> Arrays:
    """Return the size, the histogram and the description of all the samples taken together."""
    if len(samples) == 1:
        return {name: samples[0][name] for name in samples[0] if name in DATASETS}
    feh, _, weights = np.hstack([Nodes.of(sample, "star") for sample in samples])
    window = histograms["windows"].min(), histograms["windows"].max()
    edges = histogram_edges(feh, weights.sum(), window)
    each = dict(zip(names, (unpack_json(sample["sample"]) for sample in samples), strict=True))
    sample: dict[str, Any] = {
        "source": ", ".join(dict.fromkeys(one["source"] for one in each.values())),
        "mock": any(one["mock"] for one in each.values()),
        "rows": sum(one["rows"] for one in each.values()),
        "dropped": {
            f"{why} ({name})": rows
            for name, one in each.items()
            for why, rows in one["dropped"].items()
        },
        "cautions": [f"{name}: {text}" for name, one in each.items() for text in one["cautions"]],
    }
    squares = np.concatenate([_squared_weights(one) for one in samples])
    return {
        "histogram_edges": edges,
        "histogram": np.histogram(feh, edges, weights=weights)[0],
        "histogram_variance": np.histogram(feh, edges, weights=squares)[0],
        "sample": pack_json(sample),
        **{name: np.array(pooled(samples, name).sum()) for name in ("n_stars", "n_effective")},
    }


def _squared_weights(sample: Arrays) -> np.ndarray:
    """Return each node's sum of squared weights, from the typical weight in its cell."""
    feh, _, weights = Nodes.of(sample, "star")
    cell = np.digitize(feh, sample["histogram_edges"][1:-1])
    return weights * sample["histogram_variance"][cell] / sample["histogram"][cell].clip(1e-300)


def _each_star(samples: Sequence[Arrays]) -> dict[str, np.ndarray]:
    """Join the samples' lists of stars, renumbering the kinds so that no two samples share one."""
    ids = [sample["star_id"] for sample in samples]
    if len({each.dtype.kind for each in ids}) > 1:
        ids = [each.astype(bytes) for each in ids]
    firsts = np.cumsum([0, *(len(sample["star_kinds"]) for sample in samples)], dtype=np.int32)
    kinds = [sample["star_kind"] + first for sample, first in zip(samples, firsts, strict=False)]
    return {
        "star_id": np.concatenate(ids),
        "star_kind": np.concatenate(kinds),
        "sample_size": np.array([len(each) for each in ids]),
    }


def _likeliest_departures(evaluated: np.ndarray) -> np.ndarray:
    """Return the departures in ln density that best explain the residuals, by (channel, cell).

    `evaluated` holds the channels' records, by (state, channel).
    """
    found = []
    for channel, shares in zip(evaluated[0], evaluated["expected"].mean(axis=0), strict=True):
        counts, precision = channel["counts"], channel["departure_precision"]
        weighted = np.linalg.solve(
            residual_covariance(counts, precision), _residuals(counts, shares)
        )
        departures = departure_covariance(counts) / precision @ (np.sqrt(counts) * weighted)
        found.append(departures - np.log(shares @ np.exp(departures)))
    return np.array(found)


def _predictive_p(evaluated: np.ndarray, rng: np.random.Generator) -> float:
    """Return the chance that the model with its departures gives histograms that fit as badly."""
    excess = np.zeros(len(evaluated) * _REPLICATIONS)
    for row, channel in enumerate(evaluated[0]):
        counts, precision = channel["counts"], channel["departure_precision"]
        shares = np.repeat(evaluated["expected"][:, row], _REPLICATIONS, axis=0)
        departed = shares * np.exp(draw_departures(counts, rng, len(shares)) / np.sqrt(precision))
        size = max(1, round(channel["total"]))
        replicated = rng.multinomial(size, departed / departed.sum(axis=1, keepdims=True))
        excess += _misfit(replicated.astype(float), shares, precision) - _misfit(
            counts, shares, precision
        )
    return float(np.mean(excess >= 0))


def _residuals(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    expected = shares * counts.sum(axis=-1, keepdims=True)
    return np.sign(counts - expected) * np.sqrt(np.abs(deviances(counts, expected)))


def _misfit(counts: np.ndarray, shares: np.ndarray, departure_precision: float) -> np.ndarray:
    residuals = _residuals(counts, shares)
    covariance = residual_covariance(counts, departure_precision)
    return np.sum(residuals * np.linalg.solve(covariance, residuals[..., None])[..., 0], axis=-1)
