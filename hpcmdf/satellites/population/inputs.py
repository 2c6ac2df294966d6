"""The step that reads a population fit's surveys and satellites, and tabulates its likelihood.

All that does not depend on the five parameters is computed here, once, so that the compiled
likelihood has little left to do. `kernel.Tables` describes the tables.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from hpcmdf.core.work import Arrays, Context, Dataset, Step, pack_json
from hpcmdf.errors import InputError
from hpcmdf.satellites.forecast import FORECAST_DATASETS, forecast_arrays
from hpcmdf.satellites.observed import catalogue
from hpcmdf.satellites.observed.sample import (
    LISTED_ELSEWHERE,
    SAMPLE_DATASETS,
    SatelliteSample,
    assumed_sizes,
    chance_to_see,
)
from hpcmdf.satellites.paper import SOLAR_RADIUS
from hpcmdf.satellites.population.model import RING_COSINES, Domain, galactocentric, midpoints
from hpcmdf.satellites.population.settings import Priors
from hpcmdf.satellites.surveys.sky import GALACTIC_CENTRE, even_directions, unit_vectors
from hpcmdf.satellites.surveys.survey import (
    DELVE_CENSUS,
    Coverage,
    Survey,
    best_chance,
    own_chance,
    regions,
)

FEWEST_SATELLITES = 5
_ALMOST_SURE = 0.95
"""A satellite that a survey had more than this chance to find, but did not, is "overlooked"."""
_FOOTPRINT_MARGIN = 5.0
"""Degrees by which a survey's find may lie outside its footprint before that is pointed out."""

INPUT_DATASETS = {
    "radius": Dataset("kpc", "Each satellite's distance from the Galactic centre"),
    "size": Dataset("pc", "Its half-light radius, or NaN"),
    "ra": Dataset("deg", "Its right ascension, or NaN"),
    "dec": Dataset("deg", "Its declination, or NaN"),
    "found_by": Dataset("", "Which surveys (columns) found it"),
    "outside": Dataset("", "Whether it lies well outside a survey that is said to have found it"),
    "other_m_v": Dataset("mag", "The M_V of each known galaxy in range that is not in the sample"),
    "overlooked": Dataset("", "JSON: the others that a survey would almost surely have found"),
    "area": Dataset("deg2", "Each survey's area, followed by those of the planned surveys"),
    "domain": Dataset("", "Brightest, complete and faintest M_V; inner and outer kpc; size in pc"),
    "sizes_assumed": Dataset("", "Whether too few sizes were known for them to be fitted"),
    "sizes_matter": Dataset("", "Whether any survey's response depends on size"),
    "quantiles": Dataset("", "Each parameter (rows) at even quantiles of its prior"),
    "cores": Dataset("kpc", "The cores at which the likelihood is tabulated"),
    "magnitude_edges": Dataset("mag", "The brightest M_V, then the edges of the selection's bins"),
    "log_size_edges": Dataset("dex", "The edges of the selection's bins in log10(size / pc)"),
    "selection": Dataset("", "The share of satellites that are found, by core, M_V and size"),
    "log_radial": Dataset("", "The sum of the satellites' log densities in space, by core"),
    "measured": Dataset("", "Each satellite's weight, M_V, log size, variances and covariance"),
    "unsized": Dataset("", "The chance of detection by size, for each satellite with no size"),
    "constants": Dataset("", "The shape of the total's gamma distribution, and a term of ln L"),
    **SAMPLE_DATASETS,
    **FORECAST_DATASETS,
}

_DISTANCE_BINS = 96
_ERROR_NODES = (3, 7, 5)
"""How many points the Gauss-Hermite rules have, for the errors in distance, M_V and size."""
_LEAST_CHANCE = 0.01
"""A satellite that was found is given at least this chance of it, whatever the response says."""


@dataclass(frozen=True)
class Inputs:
    """The settings on which a fit's posterior depends."""

    satellites: tuple[catalogue.SatelliteTable, ...]
    surveys: tuple[Survey, ...]
    domain: Domain
    lmc: bool
    priors: Priors

    def sample(self, coverages: Sequence[Coverage]) -> SatelliteSample:
        """Return the satellites that the surveys found, and that were measured to be in range."""
        domain = self.domain
        sample = SatelliteSample(self.satellites, domain.complete_to, self.lmc)

        def keep(values: np.ndarray, low: float, high: float, limits: str) -> None:
            values = values.round(6)
            sample.drop((values < low) | (values > high), f"outside {limits.format(low, high)}")

        radii = _radii(sample.satellites)
        keep(radii, domain.inner_radius, domain.outer_radius, "{:g} to {:g} kpc from the centre")
        keep(sample.satellites["m_v"], domain.brightest, domain.faintest, "M_V = {:g} to {:g}")
        keep(sample.satellites["size"], domain.smallest, domain.largest, "sizes of {:g} to {:g} pc")
        sample.keep_found(coverages)
        self._check_sample(sample)
        return sample

    def _check_sample(self, sample: SatelliteSample) -> None:
        """Stop if too few satellites are left, or if the default surveys do not suit them."""
        elsewhere = [why for _, why, _ in sample.dropped if why.startswith(LISTED_ELSEWHERE)]
        if elsewhere and tuple(survey.name for survey in self.surveys) == DELVE_CENSUS:
            raise InputError(
                f"The surveys are the DELVE census's, but some satellites are {elsewhere[0]}."
                " Set `surveys` to the searches that the table names, or leave those rows out"
                " with `where`, or judge by position with `by_position: true` under `satellites`."
            )
        if (fitted := sample.weights.sum()) < FEWEST_SATELLITES:
            raise InputError(
                f"Only {fitted:.3g} satellites are left, of the {FEWEST_SATELLITES} needed."
                + "".join(f" Left out, {why}." for _, why, _ in sample.dropped)
            )


def _radii(satellites: np.ndarray) -> np.ndarray:
    """Return each satellite's distance from the Galactic centre, in kpc.

    A satellite with no coordinates is put at right angles to the centre, as seen from the Sun.
    """
    return galactocentric(satellites["distance"], np.nan_to_num(centre_cosines(satellites)))


def _outside(sample: SatelliteSample, coverages: Sequence[Coverage]) -> np.ndarray:
    """Mark the satellites that lie well outside a survey that is said to have found them."""
    directions = unit_vectors(sample.satellites["ra"], sample.satellites["dec"])
    outside = np.zeros(len(directions), bool)
    for found, coverage in zip(sample.found_by.T, coverages, strict=True):
        if coverage.survey.placed and coverage.covered.any():
            footprint = even_directions()[coverage.covered].T
            for row in np.flatnonzero(found):
                nearest = np.max(directions[row] @ footprint)
                outside[row] |= nearest < np.cos(np.radians(_FOOTPRINT_MARGIN))
    return outside


def _overlooked(left_out: np.ndarray, coverages: Sequence[Coverage]) -> list[str]:
    """Name the unused satellites that one of the surveys would almost surely have found."""
    rows = left_out[catalogue.has_position(left_out)]
    chances = [chance_to_see(coverage, rows) for coverage in coverages if coverage.survey.placed]
    return rows["name"][np.max([np.zeros(len(rows)), *chances], axis=0) > _ALMOST_SURE].tolist()


def centre_cosines(satellites: np.ndarray) -> np.ndarray:
    """Return the cosine of each satellite's angle from the Galactic centre, or NaN if unknown."""
    return unit_vectors(satellites["ra"], satellites["dec"]) @ GALACTIC_CENTRE


def selection_tables(domain: Domain, priors: Priors, selections: Sequence[Coverage]) -> Arrays:
    """Tabulate the share of satellites that the surveys find, by core radius, M_V and size."""
    cores, m_v = priors.cores(), midpoints(domain.magnitude_edges)
    low, high = math.log10(domain.smallest), math.log10(domain.largest)
    # The midpoint rule is accurate for a normal distribution that is about a bin wide.
    width = min(0.1, 1.25 * priors.size_scatter[0])
    log_size_edges = np.linspace(low, high, math.ceil((high - low) / width) + 1)
    nearest, farthest = domain.inner_radius - SOLAR_RADIUS, domain.outer_radius + SOLAR_RADIUS
    distance_edges = np.geomspace(nearest, farthest, _DISTANCE_BINS + 1)
    distance = np.exp(midpoints(np.log(distance_edges)))

    distance, m_v, size = np.ix_(distance, m_v, 10 ** midpoints(log_size_edges))
    cells = np.broadcast_shapes(distance.shape, m_v.shape, size.shape)
    chances = [np.broadcast_to(each.efficiency(m_v, distance, size), cells) for each in selections]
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
    """Tabulate each observed satellite's terms of the likelihood, allowing for its errors."""
    rows, weights = sample.satellites, sample.weights
    stretch, m_v, log_size, chances = _true_values(selections, sample)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.sum(chances * values, axis=(1, 2, 3), keepdims=True)

    m_v_offset, size_offset = m_v - mean(m_v), log_size - mean(log_size)
    moments = m_v, log_size, m_v_offset**2, size_offset**2, m_v_offset * size_offset
    measured = np.stack([weights, *(mean(moment).ravel() for moment in moments)], axis=1)

    # With no size, all that is known of a satellite's size is that it was found.
    no_size = np.isnan(rows["size"])
    measured[no_size, 2] = np.nan
    place = rows["m_v"][:, np.newaxis], rows["distance"][:, np.newaxis]
    sizes = 10 ** midpoints(log_size_edges)
    unsized = own_chance(selections, sample.found_by, *place, sizes, least=_LEAST_CHANCE)[no_size]

    distances = stretch[:, :, 0, 0], chances.sum(axis=(2, 3))
    log_densities = _log_densities(domain, priors.cores(), selections, sample, *distances)
    gamma_shape = weights.sum() + priors.total_power + 1
    return {
        "log_radial": log_densities @ weights,
        "measured": measured,
        "unsized": unsized.astype(np.float32),
        "constants": np.array([gamma_shape, math.lgamma(gamma_shape) - priors.log_total_norm]),
    }


def _true_values(selections: Sequence[Coverage], sample: SatelliteSample) -> tuple[np.ndarray, ...]:
    """Return a grid of the values that each satellite (first axis) may have, given its errors.

    The four arrays are the true distance over the measured one (the "stretch"), M_V, log10(size),
    and the chance of each point. That is the errors' density times the chance of having been found.
    """
    rules = [np.polynomial.hermite_e.hermegauss(count) for count in _ERROR_NODES]
    in_distance, in_m_v, in_size = np.ix_(*(nodes for nodes, _ in rules))
    rows = sample.satellites.reshape(-1, 1, 1, 1)
    size = assumed_sizes(rows)
    stretch = np.exp(in_distance * np.minimum(rows["distance_err"] / rows["distance"], 1))
    # A satellite that is farther than was measured is also brighter and larger.
    m_v = rows["m_v"] + in_m_v * rows["m_v_err"] - 5 * np.log10(stretch)
    size = size * stretch * np.exp(in_size * np.minimum(rows["size_err"] / size, 1))
    distance = rows["distance"] * stretch
    chances = own_chance(selections, sample.found_by, m_v, distance, size, least=_LEAST_CHANCE)
    chances *= np.einsum("d,m,s->dms", *(weights for _, weights in rules))
    return stretch, m_v, np.log10(size), chances / chances.sum(axis=(1, 2, 3), keepdims=True)


def _by_ring(covered: np.ndarray) -> np.ndarray:
    """Return the share of each ring on the sky that a mask over `even_directions()` covers."""
    return covered.reshape(len(RING_COSINES), -1).mean(axis=1)


def _log_densities(
    domain: Domain,
    cores: np.ndarray,
    selections: Sequence[Coverage],
    sample: SatelliteSample,
    stretch: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Return ln(density) by (core, satellite), averaged over what is unknown of each position.

    A satellite with no coordinates is anywhere in the surveys that found it, or if it is classical,
    anywhere at all. Distance errors are log-normal, so the volume goes as the stretch cubed.
    """
    rows = sample.satellites
    rings = sample.found_by @ np.array([_by_ring(each.covered) for each in selections]) + 1e-9
    rings /= rings.sum(axis=1, keepdims=True)
    own = centre_cosines(rows)[:, np.newaxis]
    cosines = np.where(np.isnan(own), RING_COSINES, own)
    distances = rows["distance"][:, np.newaxis] * stretch
    radii = galactocentric(distances[..., np.newaxis], cosines[:, np.newaxis])
    volumes = (chances * stretch**3)[..., np.newaxis] * rings[:, np.newaxis]
    return np.log([np.sum(domain.density(core, radii) * volumes, axis=(1, 2)) for core in cores])


def _read(context: Context, inputs: Inputs, planned: tuple[Survey, ...]) -> Arrays:
    coverages, forecasts = [*map(Coverage, inputs.surveys)], [*map(Coverage, planned)]
    domain, sample = inputs.domain, inputs.sample(coverages)
    selections, rows, others = sample.selections(coverages), sample.satellites, sample.left_out
    sizes_assumed = np.isfinite(rows["size"]).sum() < FEWEST_SATELLITES
    priors = inputs.priors.with_usual_sizes() if sizes_assumed else inputs.priors
    tables = selection_tables(domain, priors, selections)
    limits = domain.complete_to, domain.faintest, domain.outer_radius + SOLAR_RADIUS
    return {
        **tables,
        **satellite_tables(domain, priors, selections, sample, tables["log_size_edges"]),
        **forecast_arrays(selections, forecasts, sample, limits),
        **sample.arrays((*inputs.surveys, *planned), "size", "ra", "dec"),
        "radius": _radii(rows),
        "found_by": sample.found_by,
        "outside": _outside(sample, coverages),
        "other_m_v": others["m_v"][others["p_galaxy"] == 1],
        "overlooked": pack_json(_overlooked(others, coverages)),
        "area": np.array([coverage.area for coverage in (*coverages, *forecasts)], float),
        "domain": np.array(astuple(domain), float),
        "sizes_assumed": np.array([sizes_assumed]),
        "sizes_matter": np.array([any(c.depends_on_size for c in (*coverages, *forecasts))]),
    }


READ = Step("read a population's surveys and satellites", 3, _read)
