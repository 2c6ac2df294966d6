"""Whole fits under the default model, on real stars and on mocks that it did not make."""

import dynesty
import numpy as np
import pytest
from one_zone_mocks import ERROR, contaminate, observe, random_groups

import hpcmdf
from hpcmdf.inference import verdict

SLOW = pytest.mark.slow
QUICK = {"sampler": {"replicas": 2, "max_rounds": 1}}
DWARF = observe(np.random.default_rng(1), -10, 200).feh
HALO_M_V = np.array([-17.5, -16, -14.5, -13.5, -11, -10, -9])


def kirby(data, name):
    columns = {"feh": "[Fe/H]", "feh_err": "e_[Fe/H]", "where": {"dSph": name}}
    return {"file": data / "metallicities" / "kirby2010.mrt", **columns}


def holds(draws, truth):
    low, high = np.percentile(draws, [5, 95])
    return low <= truth <= high


@pytest.fixture(scope="module")
def dwarf():
    return hpcmdf.fit_mdf(DWARF, m_v=-10, feh_err=ERROR)


@pytest.mark.parametrize(("name", "m_v"), [("For", -13.4), ("LeoI", -12.0)])
def test_a_real_dwarf_is_one_galaxy(public_data, name, m_v):
    fit = hpcmdf.fit_mdf(kirby(public_data, name), m_v=m_v)
    assert fit.converged
    assert fit.predictive_p > 0.01
    assert np.median(fit.n_brighter_than(m_v + 4)) == 1
    assert "upper limit" in fit.answer()
    assert "M_V = 0" not in fit.answer()


@SLOW
def test_the_k_giants_are_tens_of_galaxies(public_data):
    file = public_data / "metallicities" / "Xue2014KGiant14.txt"
    fit = hpcmdf.fit_mdf({"file": file, "feh": "FeH", "feh_err": "e_FeH"}, m_v=-17.7, m_v_err=0.5)
    assert fit.converged
    assert fit.predictive_p > 0.01
    assert 10 < np.median(fit.n_brighter_than(-7)) < 2000


@SLOW
def test_three_tables_of_sculptor_give_one_fit(public_data):
    folder = public_data / "metallicities"
    stars = {
        "kirby10": kirby(public_data, "Scl"),
        "hill19": {
            "file": folder / "hill19_sculptor.fits",
            "feh": "__Fe_H_",
            "feh_err": "e__Fe_H_",
        },
        "kirby18": {
            "file": folder / "kirby18.txt",
            "feh": "FeH",
            "feh_err": "e_FeH",
            "where": {"System": "Sculptor"},
        },
    }
    fit = hpcmdf.fit_mdf(samples={name: {"stars": each} for name, each in stars.items()}, m_v=-11.1)
    assert fit.converged
    assert fit.predictive_p > 0.01
    assert set(fit.star_origins()["sample"]) == set(stars)


def test_users_can_say_whether_their_stars_are_a_galaxy_or_a_halo():
    feh = observe(np.random.default_rng(6), -18, 500).feh
    guessed, galaxy = (
        hpcmdf.fit_mdf(feh, m_v=-18, halo_chance=chance, **QUICK) for chance in (None, 0)
    )
    assert "set `halo_chance: 0`" in guessed.answer()
    assert "halo_chance" not in galaxy.answer()
    assert np.median(galaxy.n_brighter_than(-10)) == 1
    faint_halo = hpcmdf.fit_mdf(DWARF[:3], m_v=-10, halo_chance=1, **QUICK)
    assert np.median(faint_halo.array("amplitude")) == pytest.approx(2.3, rel=0.25)


def test_a_group_has_room_for_all_its_known_progenitors():
    known = {f"clump {number}": {"m_v": -12, "group": 0} for number in range(12)}
    model = hpcmdf.mdf_model(DWARF, m_v=-17, groups=np.arange(200) % 10, known=known)
    assert "0_galaxy_13_log_l" in model.parameter_names


def test_a_known_progenitor_is_listed_however_faint():
    fit = hpcmdf.fit_mdf(DWARF[:5], m_v=-10, known={"faint": {"m_v": -6}}, **QUICK)
    assert "faint" in fit.progenitor_table()["progenitor"]


@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_weighted_histograms_bars_follow_the_weights(names):
    stars = {"feh": DWARF, "weights": np.where(np.median(DWARF) > DWARF, 3.0, 1.0)}
    fit = hpcmdf.fit_mdf(samples={name: {"stars": stars} for name in names}, m_v=-10, **QUICK)
    (bars,) = fit.plot_mdf().containers[0].lines[2]
    heights = np.array([bar[:, 1] for bar in bars.get_segments()])
    star_weight = (np.diff(heights)[:, 0] / 2) ** 2 / heights.mean(axis=1)
    assert star_weight[0] / star_weight[-1] == pytest.approx(3)


def test_one_star_gives_the_prior_and_says_so():
    assert "are the prior's" in hpcmdf.fit_mdf([-2.0], m_v=-7.1, **QUICK).answer()


@pytest.mark.parametrize("outlier", [2.0, pytest.param(-5.5, marks=SLOW)])
def test_one_outlier_moves_no_count(dwarf, outlier):
    fit = hpcmdf.fit_mdf(np.append(DWARF, outlier), m_v=-10, feh_err=ERROR)
    for m_v in (-7, -4, 0):
        median = np.median(dwarf.n_brighter_than(m_v))
        below = [np.mean(each.n_brighter_than(m_v) <= median) for each in (dwarf, fit)]
        assert below[0] == pytest.approx(below[1], abs=0.08)
    assert fit.star_origins()["outlier"][-1] > 0.9


@pytest.mark.slow
def test_the_check_notices_stars_that_no_galaxies_give():
    spike = np.r_[np.tile(DWARF, 5), np.full(600, -3.1)]
    fit = hpcmdf.fit_mdf(spike, m_v=-10, feh_err=ERROR, **QUICK)
    assert "fails its check" in fit.stamps()


def test_a_fit_gives_its_light_when_that_strays():
    assert "fitted total light" in hpcmdf.fit_mdf(DWARF + 1, m_v=-10, m_v_err=2, **QUICK).answer()


def test_a_result_describes_itself_and_survives_saving(dwarf, tmp_path):
    main = dwarf.progenitor_table()[0]
    assert main["feh_p16"] - 0.05 < DWARF.mean() < main["feh_p84"] + 0.05
    assert dwarf.merger_chance(0.3) < dwarf.merger_chance(0.01) < 1
    assert dwarf.array("histogram_origins").sum() == pytest.approx(200, rel=0.03)
    assert np.all(np.diff(dwarf.n_brighter_than(np.arange(-12, 0, 0.25))) >= 0)
    assert "brightest" in dwarf.plot_mdf().get_legend_handles_labels()[1]
    assert np.array(dwarf.draws()).shape[1] == len(dwarf.draws().columns)
    dwarf.save(tmp_path / "fit.h5")
    assert repr(hpcmdf.load(tmp_path / "fit.h5")["mdf"]) == repr(dwarf)


@SLOW
def test_stock_dynesty_agrees_on_the_public_model():
    model = hpcmdf.mdf_model(DWARF[:25], m_v=-10)
    sampler = dynesty.NestedSampler(
        model.log_likelihood,
        model.prior_transform,
        model.ndim,
        nlive=300,
        bound="single",
        sample="rwalk",
        walks=80,
        rstate=np.random.default_rng(0),
    )
    sampler.run_nested(print_progress=False)
    theirs, ours = sampler.results, hpcmdf.fit_mdf(DWARF[:25], m_v=-10, sampler={"replicas": 12})
    error = np.hypot(theirs.logzerr[-1], ours.log_evidence_err)
    assert abs(theirs.logz[-1] - ours.log_evidence) < 3 * error < 0.6
    counts = model.n_brighter_than(theirs.samples_equal(np.random.default_rng(0)), -4)
    for most in (1, 3, 10):
        expected = np.mean(ours.n_brighter_than(-4) <= most)
        assert np.mean(counts <= most) == pytest.approx(expected, abs=0.1)


def test_groups_count_the_bright_galaxies_and_place_their_stars():
    mock = observe(np.random.default_rng(2), HALO_M_V, 5000)
    labels = np.array(["a", "b", "c1", "", "a", "b", ""])[mock.galaxy].astype("U2")
    labels[(labels == "c1") & (np.arange(5000) % 2 == 0)] = "c2"
    fit = hpcmdf.fit_mdf(
        mock.feh,
        m_v=mock.host_m_v,
        groups=labels,
        id=[f"star {number}" for number in range(5000)],
        same_galaxy={"c": ["c1", "c2"]},
        known={"second": {"m_v": -16, "m_v_err": 0.2, "group": "b"}},
        **QUICK,
    )
    assert fit.groups == ["", "a", "b", "c"]
    assert holds(fit.n_brighter_than(-13), 4)
    assert fit.group_table()["total_m_v"][3] == pytest.approx(-14.5, abs=0.5)
    whole = sum(fit.n_brighter_than(-8, group) for group in fit.groups)
    assert np.array_equal(whole, fit.n_brighter_than(-8))
    origins = fit.star_origins()
    assert origins["id"][7] == "star 7"
    assert origins["second"][mock.galaxy == 1].mean() > 0.8
    assert origins["second"][mock.galaxy == 0].max() == 0
    assert set(fit.section().tables) == {"counts", "progenitors", "groups"}


@SLOW
def test_wrong_labels_make_no_galaxies_when_the_fit_is_told():
    rng = np.random.default_rng(3)
    mock = observe(rng, [-17.5, -15], 20_000)
    settings = {"groups": random_groups(rng, mock, 4, wrong=0.1), "m_v": mock.host_m_v, **QUICK}
    assert holds(hpcmdf.fit_mdf(mock.feh, wrong_labels=0.1, **settings).n_brighter_than(-12), 2)


def test_contaminants_are_told_from_members():
    rng = np.random.default_rng(4)
    mock, membership = contaminate(rng, observe(rng, -11, 1000), 0.2)
    fit = hpcmdf.fit_mdf(mock.feh, m_v=-11, feh_err=ERROR, membership=membership, **QUICK)
    assert holds(fit.n_brighter_than(-7), 1)
    assert np.abs(fit.star_origins()["contaminant"] - (mock.galaxy < 0)).mean() < 0.03


def test_a_second_samples_zero_point_is_found_through_its_window_and_selection():
    rng = np.random.default_rng(5)
    feh = observe(rng, -12, 6000).feh
    selection = {"feh": [-2.5, -0.5], "chance": [1, 0.1]}
    chosen = rng.random(4000) < np.interp(feh[2000:], *selection.values())
    second = {"stars": {"feh": feh[2000:][chosen] + 0.2}, "selection": selection, "window": (-2, 0)}
    samples = {"first": {"stars": {"feh": feh[:2000]}}, "second": second}
    fit = hpcmdf.fit_mdf(samples=samples, m_v=-12, **QUICK)
    assert holds(fit.zero_points["second"], 0.2)
    assert fit.zero_points["second"].std() < 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": [1, 2] * 100, "model": "deason"}, "`groups` needs `model: flexible`"),
        ({"model": "flexible", "shape": "leaky-box"}, "belongs to `model: deason`"),
        ({"groups": ["gse", "sgr"] * 100, "known": {"a": {"feh": -1, "group": "GSE"}}}, "'gse'"),
        ({"halo_chance": 0, "model": "deason"}, "`halo_chance` needs `model: flexible`"),
        ({"known": {"a": {}}}, "needs its `m_v`"),
        ({"wrong_labels": 0.1}, "two different labels"),
        ({"groups": ["GSE", "gse."] * 100}, "both the labels 'GSE' and 'gse.'"),
        ({"groups": range(200)}, "limit is 40"),
        ({"samples": {"a": {"stars": {"feh": [-1]}}}}, "not both"),
    ],
)
def test_bad_settings_name_their_cure(settings, message):
    with pytest.raises(hpcmdf.InputError, match=message):
        hpcmdf.fit_mdf(DWARF, m_v=-10, **settings)


def test_a_relation_may_be_given_in_part():
    relation = hpcmdf.mdf_model(DWARF, m_v=-10, relation={"width": 0.3}).settings.relation
    assert (relation.intercept, relation.width, relation.width_slope) == (-1.68, 0.3, 0)


@pytest.mark.parametrize("recipe", [{}, {"shape": "one-zone"}, {"galaxies": [{"m_v": -13}]}])
def test_mocks_come_from_the_prior_or_from_chemical_evolution(recipe):
    stars = {"mock": 1, "n_stars": 300, "feh_err": 0.1, **recipe}
    fit = hpcmdf.fit_mdf(stars, m_v=-13, window=(-3, -0.5), **QUICK)
    assert (fit.n_stars, fit.is_mock) == (300, True)
    assert fit.true_n_brighter_than(-9) >= 1
    assert fit.predictive_p > 0.01


def test_chains_that_disagree_are_lengthened_once_before_the_nested_runs_are_repeated(monkeypatch):
    monkeypatch.setattr(verdict, "MOST_PROBABILITY_ERR", 0.0)
    monkeypatch.setattr(verdict, "MOST_SCATTER_RATIO", np.inf)
    first, second, third = (
        hpcmdf.fit_mdf(DWARF[:10], m_v=-10, sampler={"replicas": 2, "max_rounds": rounds}).data
        for rounds in (1, 2, 3)
    )
    assert first["log_evidence"] == second["log_evidence"] != third["log_evidence"]
    assert not np.array_equal(first["slope"], second["slope"])
