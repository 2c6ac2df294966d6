"""Whole fits, through the function that users call."""

from functools import partial

import mdf_by_hand
import numpy as np
import pytest
from mdf_references import CASES

import hpcmdf
from hpcmdf.core.work import unpack_json
from hpcmdf.mdf.settings import FitSettings

DWARF = np.random.default_rng(0).normal(-1.9, 0.45, 150)
SLOW = pytest.mark.slow
fit_deason = partial(hpcmdf.fit_mdf, model="deason")


def figures(fit):
    return unpack_json(fit.data["verdict"])


@pytest.mark.parametrize(
    "name",
    [
        "fornax",
        "draco-with-errors",
        pytest.param("segue-k-giants", marks=SLOW),
        pytest.param("mock-halo-21813", marks=SLOW),
        pytest.param("mock-halo-1000000", marks=SLOW),
    ],
)
def test_default_fits_match_the_references(name, request):
    case = CASES[name]
    data = None if name == "mock-halo-21813" else request.getfixturevalue("public_data")
    feh, feh_err = case.stars(data)
    fit = fit_deason(feh, feh_err=feh_err, **case.settings)
    assert fit.converged
    assert case.distance(fit) < case.tolerance
    assert any("ceiling" in caution for caution in fit.cautions()) == (name == "segue-k-giants")


@pytest.mark.slow
def test_the_evidence_of_15_stars_matches_brute_force():
    rng = np.random.default_rng(3)
    feh, settings = rng.normal(-2.2, 0.5, 15), {"m_v": -5.5, "m_v_err": 0.3, "bins": (-1, -7)}
    model = FitSettings(model="deason", **settings)
    counts, main, weight = mdf_by_hand.prior_draws(model, rng, 4_000_000)
    kept = rng.random(len(weight)) < weight
    expected, error = mdf_by_hand.log_evidence(model, feh, counts[kept], main[kept], rng)
    assert error < 0.05
    fit = fit_deason(feh, **settings, sampler={"replicas": 20})
    assert abs(fit.log_evidence - expected) < 3 * np.hypot(fit.log_evidence_err, error) < 0.3


def test_a_starved_fit_says_that_it_has_not_converged():
    fit = fit_deason(DWARF, m_v=-9, sampler={"steps": 1, "max_rounds": 2})
    assert not fit.converged
    assert figures(fit)["rounds"] == 2
    assert "Not converged" in repr(fit)


@pytest.mark.slow
def test_a_fit_raises_its_own_effort():
    fit = fit_deason(DWARF, m_v=-9, sampler={"steps": 6, "max_rounds": 6})
    assert fit.converged
    assert figures(fit)["rounds"] > 1


def test_a_plateau_neither_stalls_the_sampler_nor_passes_in_silence():
    flat = {"intercept": -2, "slope": 0, "scatter": 0, "width": 0.4}
    fit = fit_deason(DWARF, m_v=-9, relation=flat, sampler={"max_rounds": 1})
    exact = np.sum(-0.5 * ((DWARF + 2) / 0.4) ** 2 - np.log(0.4 * np.sqrt(2 * np.pi)))
    assert fit.log_evidence == pytest.approx(exact, abs=0.1)
    assert not fit.converged
    assert "plateau" in fit.verdict


def test_the_order_of_the_stars_and_the_scale_of_their_weights_change_nothing():
    plain = fit_deason(DWARF, m_v=-9)
    other = fit_deason(DWARF[::-1], weights=np.full(len(DWARF), 7.0), m_v=-9)
    assert np.array_equal(plain.n_brighter_than(0), other.n_brighter_than(0))
    assert plain.log_evidence == other.log_evidence


def test_weights_imply_a_smaller_sample():
    weights = np.where(np.arange(len(DWARF)) < 50, 3.0, 1.0)
    fit = fit_deason(DWARF, weights=weights, m_v=-9)
    assert fit.data["n_effective"] == pytest.approx(250**2 / 550)
    assert fit.data["histogram"].sum() == pytest.approx(250**2 / 550)


def test_own_bins_a_fixed_luminosity_and_errors_inside_a_window():
    settings = {"m_v": -9, "m_v_err": 0.01, "bins": (-3, -11), "window": (-2.6, -1.3)}
    fit = fit_deason(DWARF, feh_err=np.linspace(0.05, 0.3, len(DWARF)), **settings)
    assert fit.converged
    assert fit.data["n_stars"] == np.sum((DWARF > -2.6) & (DWARF < -1.3))
    assert fit.data["counts"].shape[1] == 8
    m_v = 4.81 - 2.5 * np.log10(fit.total_luminosity)
    assert (m_v.mean(), m_v.std()) == pytest.approx((-9, 0.01), abs=0.003)
    assert fit.predictive_p > 0.01


def test_the_predictive_check_notices_stars_that_no_mixture_gives():
    fit = fit_deason(np.r_[DWARF, np.full(60, -2.33)], m_v=-9)
    assert fit.predictive_p < 0.01


@pytest.mark.slow
def test_the_evidence_picks_the_shape_that_made_the_stars():
    lone = {"mock": 1, "n_stars": 500, "galaxies": [{"m_v": -13.5}], "shape": "leaky-box"}
    gaussian, leaky = (fit_deason(lone, m_v=-13.5, shape=s) for s in ("gaussian", "leaky-box"))
    assert leaky.log_evidence > gaussian.log_evidence + 5
    assert np.median(leaky.n_brighter_than(-9)) < np.median(gaussian.n_brighter_than(-9))


@pytest.mark.slow
def test_a_default_fit_says_when_its_answer_rests_on_the_shape():
    lone_leaky_box = np.log10(np.random.default_rng(0).exponential(size=600)) - 1.05
    assert any(
        "shape: leaky-box" in text for text in fit_deason(lone_leaky_box, m_v=-13.4).cautions()
    )


@pytest.mark.slow
def test_a_fit_says_when_it_needs_a_great_outlier():
    feh = np.random.default_rng(0).normal(-2.05, 0.31, 2000)
    fit = fit_deason(feh, m_v=-13.4, sampler={"max_rounds": 2})
    assert fit.converged
    assert np.median(fit.n_brighter_than(-9)) == 1
    assert any("standard deviations below the relation" in text for text in fit.cautions())
    assert not any("the relation" in text for text in fit_deason(DWARF, m_v=-9).cautions())


@SLOW
def test_replicas_agree_on_stars_that_are_many_dwarfs_or_one_outlier(public_data):
    stars = {"file": public_data / "metallicities" / "segue_bhb.txt", "feh": "FeH"}
    fit = fit_deason(stars, m_v=-17.7, sampler={"max_rounds": 1, "replicas": 12})
    assert np.std(fit.array("replica_log_evidence")) < 4
    assert fit.log_evidence > -2135  # Runs that come upon the outlier late give about -2140.


def test_a_marginalised_relation_moves_to_the_stars():
    poor = {"mock": 1, "n_stars": 500, "galaxies": [{"m_v": -9}], "on_relation": True}
    poor["relation"] = {"intercept": -2.7, "slope": 0.29, "scatter": 0, "width": 0.4}
    fit = fit_deason(poor, m_v=-9, intercept_err=0.5)
    intercept, slope = fit.data["relation"].T
    assert fit.converged
    assert np.median(intercept) == pytest.approx(-2.6, abs=0.2)
    assert np.all(slope == 0.29)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"m_v": 13.4}, "negative"),
        ({"m_v": -9, "window": (-1, -3)}, "lower .Fe/H. first"),
        ({"m_v": -9, "window": (0, 1)}, "no stars to fit"),
        ({"m_v": -9, "bins": (0, -8)}, "leaves out m_v"),
        ({"m_v": -9, "relation": "dwarf"}, "Did you mean 'dwarfs'"),
        ({"m_v": -9, "method": "paper", "slope_err": 0.1}, "fixed relation"),
    ],
)
def test_bad_settings_name_their_cure(settings, message):
    with pytest.raises(hpcmdf.InputError, match=message):
        fit_deason(DWARF, **settings)


def test_a_star_that_no_galaxy_could_give_is_refused_at_once():
    with pytest.raises(hpcmdf.InputError, match=r"\[Fe/H\] = 2.00.*model: flexible"):
        fit_deason(np.append(DWARF, 2), m_v=-10, shape="leaky-box")
