"""Builds each channel's record: its counts, its response, and its allowance for a flawed model.

Here a "response" turns a true MDF into a measured histogram. "Departures" are the smooth
differences in ln density between a real MDF and the model's, which the likelihood allows for.
"""

import numpy as np
from scipy.special import ndtr

from hpcmdf.core.work import Arrays, unpack_json
from hpcmdf.mdf.flexible import priors
from hpcmdf.mdf.flexible.layout import CELL_EDGES, CELL_WIDTH, CHANNEL, GRID, GRID_BLUR, N_CELLS

_ANY_NORMALISATION = 1.0
"""This is added to the departures' covariance, so that only a histogram's shape is fitted."""


def channels_of(histograms: Arrays, wrong_labels: float) -> np.ndarray:
    """Return the kernel's record of each channel, from the arrays of `sum_histograms`."""
    group, sample, counts = (histograms[name] for name in ("group", "sample", "counts"))
    names = np.array(unpack_json(histograms["group_names"]))
    sizes = counts.sum(axis=1)
    members = sizes * histograms["membership"]
    channels = np.zeros(len(counts), CHANNEL)
    for row, channel in enumerate(channels):
        in_sample, in_group = sample == sample[row], group == group[row]
        channel["sample"], channel["sample_size"] = sample[row], sizes[in_sample].sum()
        channel["zero_point"], channel["zero_point_err"] = histograms["zero_points"][sample[row]]
        channel["membership"] = histograms["membership"][row]
        share_of_group = sizes[row] / sizes[in_group].sum()
        channel["departure_precision"] = share_of_group / len(names) ** priors.SHARED_FLAWS
        if len(names) > 1:
            by_group = np.bincount(group[in_sample], members[in_sample], len(names))
            wrong = _mislabelled(by_group * (names != ""), wrong_labels)[group[row]]
            _set_group_size(channel, max(by_group[group[row]], 0.5), wrong)
            channel["size_precision"] *= sizes[row] / sizes[in_group & in_sample].sum()

        channel["counts"] = counts[row] / (1 + sizes[in_group].sum() / priors.MOST_STARS)
        channel["log_counts"] = np.log(np.maximum(channel["counts"], 1e-300))
        channel["total"] = channel["counts"].sum()
        covariance = residual_covariance(channel["counts"], channel["departure_precision"])
        channel["whitening"] = np.linalg.inv(np.linalg.cholesky(covariance))
        of_members = (histograms["membership"][in_sample] + 1e-9) @ counts[in_sample]
        channel["sample_shape"] = of_members / of_members.sum()
        channel["response"] = response(histograms, row, CELL_EDGES)
        channel["outlier_shape"] = channel["response"].sum(axis=1) / channel["response"].sum()
    return channels


def response(histograms: Arrays, row: int, edges: np.ndarray, shift: float = 0.0) -> np.ndarray:
    """Return the chance that a star is selected and measured in each cell, by (cell, grid point).

    `row` is the channel's index, and `shift` is by how much its measured [Fe/H] are too high.
    """
    sample = histograms["sample"][row]
    variances, weights = histograms["errors"][row]
    distances = np.clip(edges, *histograms["windows"][sample])[:, None] - shift - GRID
    below = ndtr(distances / np.sqrt(variances + GRID_BLUR**2)[:, None, None])
    chances = np.diff(np.einsum("e,ecg->cg", weights / weights.sum(), below), axis=0)
    return np.where(chances > 1e-12, chances, 0) * histograms["selections"][sample]


def departure_covariance(counts: np.ndarray) -> np.ndarray:
    """Return the covariance of the departures, by (..., cell, cell)."""
    depth = np.log((counts.max(axis=-1, keepdims=True) + 1) / (counts + 1))
    size = priors.DEPARTURE[0] + priors.DEPARTURE[1] * depth
    apart = np.subtract.outer(np.arange(N_CELLS), np.arange(N_CELLS)) * CELL_WIDTH
    correlation = np.exp(-0.5 * (apart / priors.DEPARTURE_LENGTH) ** 2)
    return size[..., :, None] * size[..., None, :] * correlation


def draw_departures(counts: np.ndarray, rng: np.random.Generator, size: int) -> np.ndarray:
    """Draw departures for a histogram like `counts`, by (draw, cell)."""
    root = np.linalg.cholesky(departure_covariance(counts) + 1e-10 * np.eye(N_CELLS))
    return rng.standard_normal((size, N_CELLS)) @ root.T


def residual_covariance(counts: np.ndarray, departure_precision: float) -> np.ndarray:
    """Return the residuals' covariance from Poisson noise and departures, by (..., cell, cell).

    A group's channels share one MDF, and so its departures. Dividing their covariance by each
    channel's share keeps several channels from telling more than their sum would.
    """
    covariance = departure_covariance(counts) / departure_precision + _ANY_NORMALISATION
    root = np.sqrt(counts)
    return np.eye(N_CELLS) + root[..., :, None] * root[..., None, :] * covariance


def _set_group_size(channel: np.void, members: float, mislabelled: float) -> None:
    """Record the group's measured number of stars, against which the model's light is tested.

    The test compares logarithms. Those would be unstable if most of the stars were mislabelled, so
    a `softening` is added to both numbers. It fades quickly as the mislabelled share falls.
    """
    own = max(members - mislabelled, 0)
    channel["mislabelled"] = mislabelled
    channel["softening"] = mislabelled * min(1, mislabelled / members) ** 2
    channel["group_size"] = own + channel["softening"]
    variance = members + (priors.STARS_PER_LIGHT_SCATTER * own) ** 2
    variance += (priors.MISLABELLED_SCATTER * mislabelled) ** 2
    channel["size_precision"] = channel["group_size"] ** 2 / variance


def _mislabelled(labelled: np.ndarray, wrong_labels: float) -> np.ndarray:
    """Return how many of each group's stars are from other groups.

    Wrong labels fall on all groups alike, as far as the smallest group has room for them. Any more
    fall in proportion to the groups' sizes.
    """
    present, wrong = labelled > 0, wrong_labels * labelled.sum()
    if not wrong:
        return np.zeros_like(labelled)
    even = min(wrong / present.sum(), labelled[present].min())
    return even * present + (wrong - even * present.sum()) * labelled / labelled.sum()
