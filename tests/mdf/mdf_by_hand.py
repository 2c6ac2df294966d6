"""The Gaussian model written out slowly, sharing nothing with the kernel."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm


def components(model, state):
    """Light, mean and variance of each galaxy of a state, or of the rest of a bin."""
    relation = model.relation
    intercept = relation.intercept + model.intercept_err * state[-1, 1]
    slope = relation.slope + model.slope_err * state[-1, 2]
    found = []

    def add(log_l, number, offset, spread=0.0):
        width = max(relation.width + relation.width_slope * (log_l - 5), 0.1)
        mean = intercept + slope * (log_l - 6) + relation.scatter * offset
        found.append((number * 10**log_l, mean, width**2 + spread))

    add(state[-2, 0], 1, state[-2, 1])
    for faint_edge, row in zip(model.bin_edges[:-1], state[:-2], strict=True):
        log_l, count = (4.81 - faint_edge + 0.5) / 2.5, int(row[0])
        for offset in row[1 : 1 + min(count, 8)]:
            add(log_l, 1, offset)
        if rest := max(count - 8, 0):
            add(log_l, 1, row[9] / np.sqrt(rest))
            add(log_l, rest - 1, row[9] / np.sqrt(rest), relation.scatter**2)
    return np.array(found).T


def log_likelihood(model, state, feh, feh_err=None, weights=1.0):
    light, mean, variance = components(model, state)
    errors = np.zeros(len(feh)) if feh_err is None else feh_err
    galaxies = norm(mean, np.sqrt(variance + errors[:, None] ** 2))
    low, high = model.window or (-np.inf, np.inf)
    inside = (galaxies.cdf(high) - galaxies.cdf(low)) @ light
    return np.sum(weights * np.log(galaxies.pdf(feh[:, None]) @ light / inside))


def prior_draws(model, rng, tries):
    """Counts, the main progenitor's log L, and the weight that the summed light gives each."""
    edges = (4.81 - model.bin_edges) / 2.5
    counts = np.floor(10 ** rng.uniform(-1, 4, (tries, len(edges) - 1)))
    main = rng.uniform(edges[0], edges[-1], tries)
    total = np.log10(counts @ 10 ** (edges[:-1] + 0.2) + 10**main)
    misfit = (total - (4.81 - model.m_v) / 2.5) / (model.m_v_err / 2.5)
    return counts, main, np.exp(-0.5 * misfit**2)


def log_evidence(model, feh, counts, main, rng):
    """ln Z and its error, as a mean over these prior draws. Every galaxy has its own offset."""
    centres = (4.81 - model.bin_edges[:-1] + 0.5) / 2.5
    relation, log_likes = model.relation, []
    for row, main_log_l in zip(counts.astype(int), main, strict=True):
        log_l = np.append(np.repeat(centres, row), main_log_l)
        mean = relation.mean_at(log_l) + relation.scatter * rng.standard_normal(len(log_l))
        width = relation.width_at(log_l)
        density = np.exp(-0.5 * ((feh[:, None] - mean) / width) ** 2) / width / np.sqrt(2 * np.pi)
        log_likes.append(np.log(density @ 10**log_l / np.sum(10**log_l)).sum())
    log_z = logsumexp(log_likes) - np.log(len(log_likes))
    return log_z, np.std(np.exp(np.array(log_likes) - log_z)) / np.sqrt(len(log_likes))
