"""The population's likelihood and simulator, against slow and obvious ones."""

import numpy as np
import pytest
from astropy.table import Table
from scipy import integrate, stats

from hpcmdf.satellites.population import inputs
from hpcmdf.satellites.population.analysis import reading_unit
from hpcmdf.satellites.population.model import Parameters
from hpcmdf.satellites.population.predictive import detect
from hpcmdf.satellites.population.settings import PopulationSettings
from hpcmdf.satellites.population.target import PopulationTarget
from hpcmdf.satellites.surveys.sky import GALACTIC_CENTRE, unit_vectors
from hpcmdf.satellites.surveys.survey import Coverage

SURVEYS = ["des-y6", "ps1-all", "sdss"]  # They overlap, and one has a sharp edge.
SATELLITES = Table(
    rows=[
        (-15.0, 50, 900, 80, -69, ""),
        (-7.0, 150, 200, 40, -34, "des"),
        (-4.0, 60, 70, 50, -50, "des"),
        (-2.0, 70, 25, 20, -50, "des"),
        (-3.0, 30, 40, 160, 51, "ps1"),
        (-5.0, 25, 90, 240, 0, "ps1"),
    ],
    names=["M_V", "distance", "size", "ra", "dec", "survey"],
)
STATES = np.array(
    [[0.33, 0.3, 0.5, 0.4, 0.5], [0.2, 0.7, 0.6, 0.6, 0.8], [0.5, 0.05, 0.4, 0.5, 0.3]]
)


def target_of(table, **settings):
    settings = PopulationSettings(satellites=table, surveys=SURVEYS, **settings)
    arrays = inputs.READ.compute(None, *reading_unit(settings).arguments)
    return PopulationTarget(arrays), settings


def sizes_of(shape, m_v):
    mean, scatter = shape.log_size + shape.size_slope * (m_v + 6), shape.size_scatter
    ends = ((np.log10(end) - mean) / scatter for end in (15, 3000))
    return stats.truncnorm(*ends, mean, scatter)


def plain_found_share(shape, coverages, count=200_000):
    """Scatter satellites in three dimensions, and average the best survey's chance."""
    rng = np.random.default_rng(0)
    m_v = np.log10(rng.uniform(10 ** (-20 * shape.slope), 1, count)) / shape.slope
    radius = 10 * 30 ** rng.random(count)
    places = radius[:, None] * stats.uniform_direction(3).rvs(count, rng) + 8 * GALACTIC_CENTRE
    distance = np.linalg.norm(places, axis=1)
    size = 10 ** sizes_of(shape, m_v).rvs(random_state=rng)
    chances = [
        c.covers(places / distance[:, None]) * c.efficiency(m_v, distance, size) for c in coverages
    ]
    best = np.where(m_v <= -12.5, 1, np.max(chances, axis=0))
    return np.average(best, weights=(radius / (radius + shape.core)) ** 3)


def plain_density(shape, m_v, distance, size, ra, dec):
    """The share of the population per magnitude, cubic kpc and dex in size."""
    radius = np.linalg.norm(
        distance[..., None] * unit_vectors(ra, dec) - 8 * GALACTIC_CENTRE, axis=-1
    )
    volume = integrate.quad(lambda r: 4 * np.pi * r**2 / (r + shape.core) ** 3, 10, 300)[0]
    magnitudes = integrate.quad(lambda m: 10 ** (shape.slope * m), -20, 0)[0]
    in_size = sizes_of(shape, m_v).pdf(np.log10(size))
    return 10 ** (shape.slope * m_v) / magnitudes / (radius + shape.core) ** 3 / volume * in_size


def test_the_share_found_is_that_of_a_plain_simulation_and_of_ours():
    target, settings = target_of(SATELLITES)
    coverages, rng = [*map(Coverage, settings.surveys)], np.random.default_rng(1)
    _, shapes, missed = target.evaluate(STATES)
    for shape, found in zip(map(Parameters._make, shapes), 1 - missed.sum(axis=1), strict=True):
        assert found == pytest.approx(plain_found_share(shape, coverages), rel=0.02)
        sky = settings.domain.simulate(shape, 200_000, rng)
        simulated, _ = detect(sky, settings.domain, coverages, rng)
        assert found == pytest.approx(simulated.mean(), rel=0.02)


def satellite_terms(target):
    log_likes, shapes, missed = target.evaluate(STATES)
    gamma_shape, constant = target.tables.constants
    terms = log_likes - constant + gamma_shape * np.log(1 - missed.sum(axis=1))
    return terms, [*map(Parameters._make, shapes)]


def test_each_satellite_adds_its_log_density_times_its_weight():
    table = SATELLITES.copy()
    table["p_galaxy"], table["p_lmc"] = [1, 1, 0.5, 1, 1, 1], [0, 0, 0, 0.2, 0, 0]
    terms, shapes = satellite_terms(target_of(table)[0])
    columns = [np.array(table[name], float) for name in SATELLITES.colnames[:5]]
    weights = [1, 1, 0.5, 0.8, 1, 1]
    plain = [weights @ np.log(plain_density(shape, *columns)) for shape in shapes]
    assert terms == pytest.approx(plain, abs=0.01)


@pytest.mark.parametrize("size_is_known", [True, False])
def test_errors_and_missing_sizes_are_integrated_over(size_is_known):
    """The fourth satellite is near the survey's limit, so its selection skews its errors."""
    table = SATELLITES.copy()
    if size_is_known:
        for name, error in {"M_V_err": 0.5, "distance_err": 5, "size_err": 4}.items():
            table[name] = np.where(np.arange(6) == 3, error, 0)
    else:
        table["size"] = np.where(np.arange(6) == 3, np.nan, table["size"])
    target, settings = target_of(table)
    change = satellite_terms(target)[0] - satellite_terms(target_of(SATELLITES)[0])[0]

    rng = np.random.default_rng(0)
    normal = rng.normal(size=(3, 50_000)) * size_is_known
    stretch = np.exp(normal[0] * 5 / 70)
    m_v, distance = -2 + 0.5 * normal[1] - 5 * np.log10(stretch), 70 * stretch
    size = 25 * stretch * np.exp(normal[2] * 4 / 25)
    if not size_is_known:
        size = 15 * 200 ** rng.random(50_000)
    weights = stretch**3 * Coverage(settings.surveys[0]).efficiency(m_v, distance, size).clip(0.01)
    plain = [
        np.log(np.mean(weights * plain_density(shape, m_v, distance, size, 20, -50)))
        - np.log(plain_density(shape, -2, np.array(70.0), 25, 20, -50))
        for shape in satellite_terms(target)[1]
    ]
    # Only differences between states matter.
    assert np.diff(change) == pytest.approx(np.diff(plain), abs=0.06)


def test_the_likelihood_is_finite_all_over_the_widest_priors():
    priors = {"size": (1, 10_000), "size_slope": (-0.5, 0.5), "size_scatter": (0.05, 2)}
    target, _ = target_of(SATELLITES, priors=priors | {"slope": (0.001, 1), "core": (0.1, 10_000)})
    rng = np.random.default_rng(0)
    log_likes, _, missed = target.evaluate(
        np.r_[rng.random((500, 5)), rng.integers(2, size=(99, 5))]
    )
    assert np.isfinite(log_likes).all() and np.all(missed.sum(axis=1) <= 1 + 1e-9)


def test_the_chain_samples_the_posterior_that_weighted_prior_draws_give():
    target, _ = target_of(SATELLITES)
    rng = np.random.default_rng(0)
    states, log_likes = target.live_points(rng, 40_000)
    _, chain = target.walk_posterior(rng, target.tune(rng), 20, 3000)
    expected = np.average(states, 0, np.exp(log_likes - log_likes.max()))
    assert chain["state"].mean(axis=0) == pytest.approx(expected, abs=0.03)


def test_errors_give_no_false_peak_where_the_line_of_sizes_leaves_the_range():
    table = SATELLITES.copy()
    table["M_V"][0], table["size"][0] = -19, 2900
    table["size_err"] = 0.15 * table["size"]
    steep_and_tight = [0.33, 0.3, 0.5, 0, 0]
    log_likes = target_of(table)[0].evaluate(np.array([STATES[0], steep_and_tight]))[0]
    assert log_likes[1] < log_likes[0]
