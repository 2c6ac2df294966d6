"""Tabulates the selection and the satellites, so that the kernel has little left to compute."""

import math
from collections.abc import Sequence

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.satellites.observed.sample import SatelliteSample, assumed_sizes
from hpcmdf.satellites.paper import SOLAR_RADIUS
from hpcmdf.satellites.population.model import RING_COSINES, Domain, galactocentric, midpoints
from hpcmdf.satellites.population.priors import Priors
from hpcmdf.satellites.surveys.coverage import Coverage, best_chance, regions
from hpcmdf.satellites.surveys.sky import GALACTIC_CENTRE, unit_vectors

_DISTANCE_BINS = 96
_ERROR_NODES = (3, 7, 5)
"""How many points the Gauss-Hermite rules have, for the errors in distance, M_V and size."""
_LEAST_CHANCE = 0.01
"""A satellite that was found is given this chance at least, whatever the survey's response."""


def fitted_weights(satellites: np.ndarray) -> np.ndarray:
    """Return each satellite's chance of being a galaxy that does not belong to the LMC."""
    return satellites["p_galaxy"] * (1 - satellites["p_lmc"])


def centre_cosines(satellites: np.ndarray) -> np.ndarray:
    """Return the cosine of each satellite's angle from the Galactic centre, or NaN if unknown."""
    return unit_vectors(satellites["ra"], satellites["dec"]) @ GALACTIC_CENTRE


def selection_tables(domain: Domain, priors: Priors, selections: Sequence[Coverage]) -> Arrays:
    """Return those of the kernel's tables that do not depend on the satellites."""
    cores, m_v = priors.cores(), midpoints(domain.magnitude_edges)
    low, high = math.log10(domain.smallest), math.log10(domain.largest)
    # The midpoint rule is accurate for a normal distribution that is about a bin wide.
    width = min(0.1, 1.25 * priors.size_scatter[0])
    log_size_edges = np.linspace(low, high, math.ceil((high - low) / width) + 1)
    nearest, farthest = domain.inner_radius - SOLAR_RADIUS, domain.outer_radius + SOLAR_RADIUS
    distance_edges = np.geomspace(nearest, farthest, _DISTANCE_BINS + 1)
    distance = np.exp(midpoints(np.log(distance_edges)))

    grid = np.ix_(distance, m_v, 10 ** midpoints(log_size_edges))
    cells = np.broadcast_shapes(*map(np.shape, grid))
    chances = [np.broadcast_to(s.efficiency(grid[1], grid[0], grid[2]), cells) for s in selections]
    by_distance = domain.share_by_distance(cores, distance_edges)
    covering, region = regions(selections)
    selection = sum(
        np.tensordot(by_distance @ _by_ring(region == number), best_chance(chances, surveys), 1)
        for number, surveys in enumerate(covering)
    )
    return {
        "quantiles": priors.quantiles(),
        "cores": cores,
        "magnitude_edges": np.append(domain.brightest, domain.magnitude_edges),
        "log_size_edges": log_size_edges,
        "selection": np.asarray(selection, np.float32),
    }


def satellite_tables(
    domain: Domain,
    priors: Priors,
    selections: Sequence[Coverage],
    sample: SatelliteSample,
    log_size_edges: np.ndarray,
) -> Arrays:
    """Return the rest of the kernel's tables."""
    rows, weights = sample.satellites, fitted_weights(sample.satellites)
    stretch, m_v, log_size, odds = _true_values(selections, sample)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.sum(odds * values, axis=(1, 2, 3), keepdims=True)

    m_v_offset, size_offset = m_v - mean(m_v), log_size - mean(log_size)
    moments = m_v, log_size, m_v_offset**2, size_offset**2, m_v_offset * size_offset
    measured = np.stack([weights, *(mean(moment).ravel() for moment in moments)], axis=1)

    # With no size, all that is known of a satellite's size is that it was found.
    no_size = np.isnan(rows["size"])
    measured[no_size, 2] = np.nan
    place = rows["m_v"][:, np.newaxis], rows["distance"][:, np.newaxis]
    unsized = _own_chance(selections, sample, *place, 10 ** midpoints(log_size_edges))[no_size]

    distances = stretch[:, :, 0, 0], odds.sum(axis=(2, 3))
    log_densities = _log_densities(domain, priors.cores(), selections, sample, *distances)
    gamma_shape = weights.sum() + priors.total_power + 1
    return {
        "log_radial": log_densities @ weights,
        "measured": measured,
        "unsized": unsized.astype(np.float32),
        "constants": np.array([gamma_shape, math.lgamma(gamma_shape) - priors.log_total_norm]),
    }


def _own_chance(
    selections: Sequence[Coverage],
    sample: SatelliteSample,
    m_v: np.ndarray,
    distance: np.ndarray,
    size: np.ndarray,
) -> np.ndarray:
    """Return the chance that each satellite's own surveys would find it, if it had these values.

    The satellites are on the first axis.
    """
    best = np.full(np.broadcast_shapes(m_v.shape, distance.shape, size.shape), _LEAST_CHANCE)
    for found, selection in zip(sample.found_by.T, selections, strict=True):
        chance = np.broadcast_to(selection.efficiency(m_v, distance, size), best.shape)
        best[found] = np.maximum(best[found], chance[found])
    return best


def _true_values(selections: Sequence[Coverage], sample: SatelliteSample) -> tuple[np.ndarray, ...]:
    """Return a grid of the values that each satellite (first axis) may really have.

    They are the true distance over the measured one, M_V, log10(size), and the weight of each
    point. That weight is the errors' density times the chance of having been found.
    """
    rules = [np.polynomial.hermite_e.hermegauss(count) for count in _ERROR_NODES]
    in_distance, in_m_v, in_size = np.ix_(*(nodes for nodes, _ in rules))
    rows = sample.satellites.reshape(-1, 1, 1, 1)
    size = assumed_sizes(rows)
    stretch = np.exp(in_distance * np.minimum(rows["distance_err"] / rows["distance"], 1))
    # A satellite that is farther than was measured is also brighter and larger.
    m_v = rows["m_v"] + in_m_v * rows["m_v_err"] - 5 * np.log10(stretch)
    size = size * stretch * np.exp(in_size * np.minimum(rows["size_err"] / size, 1))
    odds = _own_chance(selections, sample, m_v, rows["distance"] * stretch, size)
    odds *= np.einsum("d,m,s->dms", *(weights for _, weights in rules))
    return stretch, m_v, np.log10(size), odds / odds.sum(axis=(1, 2, 3), keepdims=True)


def _by_ring(covered: np.ndarray) -> np.ndarray:
    """Return the share of each ring that a mask over `even_directions()` covers."""
    return covered.reshape(len(RING_COSINES), -1).mean(axis=1)


def _log_densities(
    domain: Domain,
    cores: np.ndarray,
    selections: Sequence[Coverage],
    sample: SatelliteSample,
    stretch: np.ndarray,
    odds: np.ndarray,
) -> np.ndarray:
    """Return ln(density) by (core, satellite), averaged over what is unknown of each position.

    A satellite with no coordinates is anywhere in the surveys that found it.
    """
    rows = sample.satellites
    rings = sample.found_by @ np.array([_by_ring(each.covered) for each in selections]) + 1e-9
    rings /= rings.sum(axis=1, keepdims=True)
    own = centre_cosines(rows)[:, np.newaxis]
    cosines = np.where(np.isnan(own), RING_COSINES, own)
    distances = rows["distance"][:, np.newaxis] * stretch
    radii = galactocentric(distances[..., np.newaxis], cosines[:, np.newaxis])
    volumes = (odds * stretch**3)[..., np.newaxis] * rings[:, np.newaxis]
    return np.log([np.sum(domain.density(core, radii) * volumes, axis=(1, 2)) for core in cores])
