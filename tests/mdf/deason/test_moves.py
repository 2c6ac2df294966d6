"""A walk from exact draws of a distribution must return exact draws of it."""

import numpy as np
import pytest

from hpcmdf.mdf.deason.kernel.walk import MOVE_ODDS
from hpcmdf.mdf.deason.target import DeasonTarget
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import Nodes, compress, condense

MOVES = list(MOVE_ODDS)
MODEL = FitSettings(
    model="deason", m_v=-8.8, m_v_err=0.3, bins=(-2, -12), intercept_err=0.1, slope_err=0.03
)


def features(states):
    counts, main, relation = states[:, :-2, 0], states[:, -2], states[:, -1, 1:3]
    offsets = states[:, :-2, 1:]
    filled = np.arange(1, 10) <= counts[:, :, None]
    return np.c_[
        np.log1p(counts),
        counts == 0,
        (offsets * filled).sum(axis=2),
        ((offsets**2 - 1) * filled).sum(axis=2),
        main[:, :2],
        main[:, 0] > 5,
        main[:, 1] ** 2,
        relation,
        relation**2,
    ]


def assert_unchanged(before, after):
    change = features(after) - features(before)
    assert np.any(change != 0, axis=1).mean() > 0.3
    z_scores = change.mean(axis=0) / (change.std(axis=0) + 1e-12) * np.sqrt(len(change))
    assert np.abs(z_scores).max() < 4.2


def target_of(n_stars, rng):
    return DeasonTarget(MODEL, compress(condense(rng.normal(-2.1, 0.5, n_stars), None, None), 7))


@pytest.mark.parametrize("refit_share", [0, 0.7], ids=["alone", "refitted"])
@pytest.mark.parametrize("move", MOVES)
def test_each_move_leaves_the_prior_unchanged(move, refit_share):
    rng = np.random.default_rng(MOVES.index(move))
    target = target_of(300, rng)
    target.use_moves([move])
    before = target.draw_prior(rng, 12_000)
    after = [
        target.walk(rng, state, 40, power=0, sharpness=0.3, refit_share=refit_share)[0][0]
        for state in before
    ]
    assert_unchanged(before, np.array(after))


def test_the_wide_prior_weighs_up_to_the_true_one():
    rng = np.random.default_rng(0)
    target = target_of(300, rng)
    (wide, tilts), true = target.draw_wide_prior(rng, 60_000), target.draw_prior(rng, 60_000)
    assert np.mean(np.abs(target.largest_offsets(wide)) > 5) > 0.05
    assert np.mean(np.exp(tilts)) == pytest.approx(1, abs=0.01)
    difference = features(wide) * np.exp(tilts)[:, None] - features(true)
    z_scores = difference.mean(axis=0) / (difference.std(axis=0) + 1e-12) * np.sqrt(len(true))
    assert np.abs(z_scores).max() < 4.2


@pytest.mark.parametrize("move", MOVES)
def test_each_move_leaves_the_wide_prior_unchanged(move):
    rng = np.random.default_rng(MOVES.index(move))
    target = target_of(300, rng)
    target.use_moves([move])
    before, _ = target.draw_wide_prior(rng, 8000)
    aim = {"power": 0, "floor": -1e300, "sharpness": 0.3, "refit_share": 0.3}
    assert_unchanged(
        before, np.array([target.walk(rng, state, 60, **aim)[0][0] for state in before])
    )


@pytest.mark.parametrize("where", ["posterior", "above a floor"])
def test_the_whole_walk_keeps_its_target(where):
    rng = np.random.default_rng(7)
    target = target_of(400, rng)
    if where == "posterior":
        prior = target.draw_prior(rng, 280_000)
        log_likes = target.evaluate(prior)[:, 0]
        before = prior[log_likes - log_likes.max() > -rng.standard_exponential(len(prior))]
        aim = {"power": 1}
    else:
        prior, tilts = target.draw_wide_prior(rng, 280_000)
        log_likes = target.evaluate(prior)[:, 0] + tilts
        floor = np.quantile(log_likes, 0.96)
        before, aim = prior[log_likes > floor], {"power": 0, "floor": floor, "sharpness": 1}
    assert len(before) > 2000
    after = [target.walk(rng, state, 200, refit_share=0.5, **aim)[0][0] for state in before]
    assert_unchanged(before, np.array(after))


@pytest.mark.parametrize("n_stars", [20_000, 1_000_000])
def test_refits_keep_a_sharp_posterior(n_stars):
    """A state from the prior is an exact draw from the posterior of the stars that it gives."""
    rng = np.random.default_rng(n_stars)
    feh = np.arange(-6.5, 1.5, 0.26)
    target = DeasonTarget(MODEL, Nodes(feh, 0 * feh, np.full(len(feh), n_stars / len(feh))))
    before, after = target.draw_prior(rng, 2500), []
    for state, density in zip(before, target.evaluate(before, densities=True)[:, 2:], strict=True):
        # Only the nodes' weights change, which saves tabulating the MDFs for each sample.
        stars = rng.multinomial(n_stars, density / density.sum())
        target._walker["weight"][: len(feh)] = stars
        target._walker["root_weight"][: len(feh)] = np.sqrt(stars)
        after.append(target.walk(rng, state, 100, refit_share=1)[0][0])
    assert_unchanged(before, np.array(after))
