"""The flexible model's kernel, against slow and obvious versions of what it computes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import nbinom, norm

import hpcmdf
from hpcmdf.mdf.flexible import priors
from hpcmdf.mdf.flexible.kernel.walk import MOVE_ODDS
from hpcmdf.mdf.flexible.layout import CELL_EDGES, GRID, GRID_BLUR, LOG_L
from hpcmdf.mdf.flexible.target import FlexibleTarget

RNG = np.random.default_rng(0)
FEH = RNG.normal(-1.6, 0.45, 60)
PLAIN = {"feh": FEH, "m_v": -12, "m_v_err": 0.3, "feh_err": 0.1, "slope_err": 0.03}
RICH = {
    "m_v": -17,
    "m_v_err": 0.3,
    "wrong_labels": 0.1,
    "known": {"main": {"m_v": -16.5, "m_v_err": 1}},
    "samples": {
        name: {"stars": {"feh": feh, "groups": ["a", "b", ""] * 4, "membership": [0.95, 0.6] * 6}}
        for name, feh in (("one", FEH[:12] + 0.6), ("two", FEH[12:24] + 0.6))
    },
}


def features(model, states):
    """Quantities that do not depend on the order in which a group's galaxies are listed."""
    galaxies = model.galaxies(states)
    ranked = np.take_along_axis(galaxies, np.argsort(galaxies[..., LOG_L])[..., None], axis=2)
    chosen = ranked[:, :, [0, -2, -1]].reshape(len(states), -1)
    values = np.c_[states[:, : model.constants.galaxies], chosen, ranked[..., LOG_L].max((1, 2))]
    return values[:, np.ptp(values, axis=0) > 0]


def assert_unchanged(model, before, after):
    assert np.any(before != after, axis=1).mean() > 0.3
    before, after = features(model, before), features(model, after)
    for limits in np.percentile(before, [10, 50, 90], axis=0):
        change = (after < limits).astype(float) - (before < limits)
        z_scores = change.mean(axis=0) / (change.std(axis=0) + 1e-12) * np.sqrt(len(change))
        assert np.abs(z_scores).max() < 4.3


@pytest.mark.parametrize("move", MOVE_ODDS)
@pytest.mark.parametrize("settings", [PLAIN, RICH], ids=["plain", "groups and samples"])
def test_each_move_leaves_the_prior_unchanged(settings, move):
    if settings is PLAIN and "group" in move:
        settings = PLAIN | {"groups": [1, 2] * 30}
    if settings is RICH and move == "jump_height":  # A fit with groups never makes this move.
        settings = PLAIN | {"known": {"main": {"m_v": -11.5}}, "membership": [0.95, 0.6] * 30}
    model, rng = hpcmdf.mdf_model(**settings), np.random.default_rng(list(MOVE_ODDS).index(move))
    model._nested_odds = np.cumsum([name == move for name in MOVE_ODDS], dtype=float)
    before = FlexibleTarget(model).draw_prior(rng, 3000)
    after = [model.walk(rng, state, 25, power=0).states[0] for state in before]
    assert_unchanged(model, before, np.array(after))


def test_the_whole_walk_keeps_the_posterior():
    model, rng = hpcmdf.mdf_model(**PLAIN | {"feh": FEH[:12]}), np.random.default_rng(1)
    prior, log_likes = FlexibleTarget(model).live_points(rng, 20_000)
    before = prior[log_likes - log_likes.max() > -rng.standard_exponential(len(prior))]
    assert len(before) > 1500
    after = [model.walk(rng, state, 200).states[0] for state in before]
    assert_unchanged(model, before, np.array(after))


def test_the_prior_gives_the_hosts_light_and_a_power_law():
    model, rng = hpcmdf.mdf_model(**PLAIN | {"groups": [1, 2, 3] * 20}), np.random.default_rng(2)
    states = FlexibleTarget(model).draw_prior(rng, 20_000)
    drawn, _ = model.progenitors(states, rng)
    m_v = 4.81 - 2.5 * np.log10(drawn.luminosity())
    assert (m_v.mean(), m_v.std()) == pytest.approx((-12, 0.3), abs=0.03)
    height, slope = np.exp(model.ln_heights(states)).sum(axis=1), states[:, 1]
    for limit in (-6, -3.5):
        brighter = height * (10 ** (0.4 * slope * (limit + 12)))
        expected = brighter - height * 10 ** (0.4 * slope * (drawn.brightest_m_v() + 12))
        assert drawn.n_brighter_than(limit).mean() == pytest.approx(1 + expected.mean(), rel=0.03)


def galaxy_by_hand(feh, mean, ln_width, tail_variance, tail_share):
    """A Gaussian core and its tail, convolved by brute force."""
    variance = np.exp(2 * ln_width)
    in_tail = variance * expit(np.polyval(priors.TAIL_VARIANCE_LOGIT[::-1], tail_variance))
    share = expit(np.polyval(priors.TAIL_SHARE_LOGIT[::-1], tail_share))
    below = 0.1 * np.arange(200)

    def weights(length):
        return (1 - share) * (below == 0) + share * nbinom.pmf(range(200), 2, 0.1 / (length + 0.1))

    length = brentq(lambda one: np.cov(below, aweights=weights(one), ddof=0) - in_tail, 1e-3, 1)
    core = norm(mean + weights(length) @ below, np.sqrt(variance - in_tail))
    return core.pdf(feh[:, None] + below) @ weights(length)


@pytest.mark.parametrize("galaxy", [(-1.2, -0.9, 0, 0), (-2.1, -0.6, 1, -1), (-0.7, -1.1, -2, 2)])
def test_a_galaxys_mdf_has_its_light_mean_width_and_shape(galaxy):
    model = hpcmdf.mdf_model(**PLAIN)
    state = model.states_at(np.full(model.ndim, 0.5))
    model.galaxies(state)[0, 0] = (model.constants.host_log_l, *galaxy)
    component = model.evaluate(state).components[0]
    mdf = component["mdf"][component["newest"]]
    variance = mdf @ (GRID - galaxy[0]) ** 2 + GRID_BLUR**2
    assert (mdf.sum(), mdf @ GRID) == pytest.approx((1, galaxy[0]), abs=0.004)
    assert np.log(variance) / 2 == pytest.approx(galaxy[1], abs=0.02)
    feh = np.linspace(-4, 0.5, 46)
    expected = galaxy_by_hand(feh, *galaxy)
    found = norm.pdf(feh[:, None], GRID, GRID_BLUR) @ mdf
    assert np.abs(found - expected).max() < 0.005 * expected.max()


def test_without_departures_the_likelihood_is_the_histograms_poisson_one(monkeypatch):
    monkeypatch.setattr(priors, "DEPARTURE", (0, 0))
    monkeypatch.setattr(priors, "MOST_STARS", np.inf)
    monkeypatch.setattr("hpcmdf.mdf.flexible.channels._ANY_NORMALISATION", 0)
    errors, window = np.tile([0.05, 0.3], 30), (-2.5, -0.5)
    model = hpcmdf.mdf_model(FEH, m_v=-12, feh_err=errors, window=window)
    inside = (window[0] < FEH) & (window[1] > FEH)
    counts, edges = np.histogram(FEH[inside], CELL_EDGES)[0], np.clip(CELL_EDGES, *window)
    spreads = np.hypot(errors[inside], GRID_BLUR)[:, None, None]
    response = np.diff(norm.cdf(edges[:, None], GRID, spreads).mean(axis=0), axis=0)
    for state in FlexibleTarget(model).draw_prior(np.random.default_rng(3), 20):
        found = model.evaluate(state)
        cells = response @ sum(each["mdf"][each["newest"]] for each in found.components)
        outliers, flat = found.channels[0]["outlier_share"], response.sum(axis=1)
        shares = (1 - outliers) * cells / cells.sum() + outliers * flat / flat.sum()
        seen = counts > 0
        expected = counts[seen] @ np.log(shares[seen] * counts.sum() / counts[seen])
        assert found.log_like == pytest.approx(expected, abs=1e-4)


def test_the_stored_mdfs_never_go_stale_during_a_walk():
    model, rng = hpcmdf.mdf_model(**RICH), np.random.default_rng(4)
    for state in FlexibleTarget(model).draw_prior(rng, 10):
        walked = model.walk(rng, state, 500)
        afresh = model.evaluate(walked.states[0])
        assert walked[1:3] == pytest.approx(afresh[1:3], abs=1e-9)


@pytest.mark.parametrize("name", ["flexible", "deason"])
def test_threads_that_fit_the_same_stars_get_the_same_numbers(name):
    def fit(_):
        sampler = {"replicas": 2, "max_rounds": 1, "steps": 40, "live_points": 8}
        return hpcmdf.fit_mdf(FEH, m_v=-12, model=name, sampler=sampler).n_brighter_than(-5)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fit, range(2))
    assert np.array_equal(first, second)


def test_parameters_outside_the_prior_have_no_density():
    model = hpcmdf.mdf_model(**PLAIN)
    parameters = model.prior_transform(np.full(model.ndim, 0.4))
    assert np.isfinite([model.log_prior(parameters), model.log_likelihood(parameters)]).all()
    for slope in (-0.2, 0.9, 1.5):
        parameters[model.parameter_names.index("slope")] = slope
        assert model.log_prior(parameters) == -np.inf
