"""The compiled, compressed likelihood against the direct sum over stars."""

from types import SimpleNamespace

import mdf_by_hand
import numpy as np
import pytest
from scipy.stats import norm

from hpcmdf.mdf.deason.quadrature import choose_rule
from hpcmdf.mdf.deason.shapes import galaxy_mdf
from hpcmdf.mdf.deason.target import DeasonPrior, DeasonTarget
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import Nodes, condense


def posterior_states(target, rng):
    state = target.draw_prior(rng, 1)[0]
    for power in np.geomspace(1 / target.n_stars, 1, 20):
        state = target.walk(rng, state, 500, power=power)[0][0]
    return target.walk(rng, state, 3000, 4)


@pytest.mark.parametrize("n_stars", [12, 400, 20_000])
@pytest.mark.parametrize("errors", [None, "equal", "varied"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": (-2.4, -1.0)},
        {"relation": "auriga", "bins": (-5, -17), "intercept_err": 0.1, "slope_err": 0.03},
    ],
    ids=["plain", "window", "own-relation"],
)
def test_the_kernel_gives_the_direct_sum(n_stars, errors, settings):
    rng = np.random.default_rng(n_stars)
    model = FitSettings(model="deason", m_v=-13.4, **settings)
    feh = rng.normal(np.where(rng.random(n_stars) < 0.8, -1.35, -1.9), 0.38)
    feh = feh[(feh > model.window[0]) & (feh < model.window[1])] if model.window else feh
    varied = 0.05 + 0.2 * rng.random(len(feh)) * (feh < -1.5)
    feh_err = {None: None, "equal": np.full(len(feh), 0.1), "varied": varied}[errors]
    weights = rng.uniform(0.5, 1.5, len(feh))
    stars = condense(feh, feh_err, weights).arrays("star")
    rules = choose_rule(SimpleNamespace(inputs=[stars], rng=rng), model, 0)
    target, finer = (DeasonTarget(model, Nodes.of(rules, name)) for name in ("rule", "finer"))
    states, walked = posterior_states(target, rng)

    direct = [mdf_by_hand.log_likelihood(model, s, feh, feh_err, weights) for s in states]
    # The finer rule sets ln Z, and the posterior feels only differences of ln L.
    assert finer.evaluate(states)[:, 0] == pytest.approx(direct, abs=0.05)
    assert np.std(walked - direct) < 0.05
    assert walked == pytest.approx(target.evaluate(states)[:, 0], abs=1e-6)


def test_updates_keep_their_digits_far_out_in_the_tails():
    rng = np.random.default_rng(0)
    target = DeasonTarget(
        FitSettings(model="deason", m_v=-17), condense(np.array([-5.5, -1.0, 1.5]), None, None)
    )
    states, walked = target.walk(rng, target.draw_prior(rng, 1)[0], 97, 300, power=0)
    assert walked == pytest.approx(target.evaluate(states)[:, 0], abs=1e-6)


def test_a_lone_galaxy_has_the_likelihood_of_its_gaussian():
    feh = np.array([-1.9, -1.7, -1.2])
    target = DeasonTarget(FitSettings(model="deason", m_v=-10.19), condense(feh, None, None))
    state = target.empty_states(1)
    state[0, -2, 0] = 6
    expected = norm(-1.68, 0.39).logpdf(feh).sum()
    assert target.evaluate(state)[0, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("feh_err", [0.0, 0.2])
def test_a_leaky_box_has_its_closed_form(feh_err):
    def leaky_box(feh):
        z = 10 ** (feh - (-1.68 + 0.2507))
        return np.log(10) * z * np.exp(-z)

    feh = np.linspace(-4.5, -0.8, 30)
    nodes = Nodes(feh, np.full(30, feh_err**2), np.ones(30))
    target = DeasonTarget(FitSettings(model="deason", m_v=-10.19, shape="leaky-box"), nodes)
    state = target.empty_states(1)
    state[0, -2, 0] = 6
    noise, weight = np.polynomial.hermite_e.hermegauss(60)
    expected = leaky_box(feh[:, None] + feh_err * noise) @ weight / weight.sum()
    assert target.evaluate(state, densities=True)[0, 2:] / 1e6 == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("shape", "asked", "width"),
    [
        ("gaussian", 0.3, 0.3),
        ("leaky-box", 0.3, 0.557),
        ("extra-gas", 0.406, 0.406),
        ("extra-gas", 0.25, 0.25),
        ("extra-gas", 0.8, 0.557),
    ],
)
def test_every_shape_has_mean_zero_and_its_width(shape, asked, width):
    mdf = galaxy_mdf(shape, asked)
    assert mdf.weights.sum() == pytest.approx(1)
    assert mdf.weights @ mdf.offsets == pytest.approx(0, abs=1e-4)
    assert np.sqrt(mdf.weights @ mdf.offsets**2 + mdf.blur) == pytest.approx(width, abs=1e-3)


@pytest.mark.parametrize(("gas_mass", "width"), [(3, 0.406), (10, 0.295)])
def test_extra_gas_is_kirbys_model(gas_mass, width):
    s = np.linspace(0, gas_mass, 200_001)[1:-1]
    z = (gas_mass / (1 + s - s / gas_mass)) ** 2 * (
        -np.log(1 - s / gas_mass) - s / gas_mass * (1 - 1 / gas_mass)
    )
    expected = np.log10(z) - np.log10(z).mean()
    drawn = galaxy_mdf("extra-gas", width).draw(np.random.default_rng(0), 200_000)
    levels = [1, 10, 50, 90, 99]
    assert np.percentile(drawn, levels) == pytest.approx(np.percentile(expected, levels), abs=0.02)


def test_prior_draws_match_plain_rejection():
    rng = np.random.default_rng(1)
    model = FitSettings(model="deason", m_v=-7.3, m_v_err=0.3, bins=(-3, -10))
    counts, main, weight = mdf_by_hand.prior_draws(model, rng, 4_000_000)
    prior = DeasonPrior(model)
    states = prior.draw_prior(rng, 20_000)
    plain = np.average(np.c_[counts == 0, main > 4.5], axis=0, weights=weight)
    drawn = np.c_[states[:, :-2, 0] == 0, states[:, -2, 0] > 4.5].mean(axis=0)
    assert drawn == pytest.approx(plain, abs=0.05)
    log_mean_weight = prior.log_light_normalisation(rng, 20_000)
    assert log_mean_weight == pytest.approx(np.log(weight.mean()), abs=0.1)


@pytest.mark.slow
def test_a_large_survey_with_a_wide_range_of_errors_is_compressed_well():
    rng = np.random.default_rng(0)
    feh_err = rng.uniform(0.03, 0.3, 200_000)
    feh = rng.normal(rng.choice([-0.85, -1.0, -1.4], len(feh_err), p=[0.6, 0.35, 0.05]), 0.23)
    feh += rng.normal(0, feh_err)
    feh, feh_err = feh[(feh > -3) & (feh < -0.6)], feh_err[(feh > -3) & (feh < -0.6)]
    model = FitSettings(model="deason", m_v=-17.9, window=(-3, -0.6))
    stars = condense(feh, feh_err, None).arrays("star")
    rules = choose_rule(SimpleNamespace(inputs=[stars], rng=rng), model, 0)
    states, walked = DeasonTarget(model, Nodes.of(rules, "rule")).anneal(rng, 30)
    direct = [mdf_by_hand.log_likelihood(model, state, feh, feh_err) for state in states[9::10]]
    assert walked[9::10] == pytest.approx(direct, abs=0.1)
