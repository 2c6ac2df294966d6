"""Population fits, as users make them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites.population.settings import PopulationSettings

RUBIN = ["lsst-ideal", "lsst-measured", "lsst-corrected"]
FLAT_PRIOR_REFERENCE = {
    "total": (213, 262, 325),
    "slope": (0.145, 0.164, 0.184),
    "core": (15.5, 21.8, 29.9),
    "log_size": (2.025, 2.070, 2.122),
    "size_slope": (-0.143, -0.128, -0.116),
    "size_scatter": (0.240, 0.276, 0.329),
}
"""From an independent Metropolis chain, with the tabulated selections and no errors."""


@pytest.fixture(scope="module")
def delve(public_data):
    return public_data / "satellites/delve_census_galaxies.csv"


@pytest.fixture(scope="module")
def today(delve):
    return hpcmdf.fit_population(delve, forecast=RUBIN)


@pytest.fixture(scope="module")
def of_2018():
    return hpcmdf.fit_population(forecast="lsst")


def stamps_on_figures(section):
    for chart in section.charts.values():
        chart.draw(figure := Figure())
        assert figure.axes[0].has_data()
        yield figure.axes[0].get_title(loc="right")


def test_the_delve_census_gives_its_authors_count(today):
    assert today.converged and not today.stamps()
    assert np.median(today.n_brighter_than(0)) == pytest.approx(265, rel=0.12)
    assert "fitted to 51 through" in today.answer()
    assert any("Drlica-Wagner" in text for text in today.citations())
    assert set(stamps_on_figures(today.section())) == {""}


def test_the_total_is_never_below_the_satellites_that_are_known(today, delve):
    known = pd.read_csv(delve).query("distance_gc < 300")["M_V"].round(6)
    limits = np.arange(-18, 0.1, 0.1).round(6)
    counts = today.n_brighter_than(limits)
    assert np.all(counts >= np.sum(known.to_numpy()[:, None] <= limits, axis=0))
    assert np.all(np.diff(counts) >= 0)


def test_rubin_would_detect_as_many_as_tsiane_et_al_expect(today):
    detectable = [today.n_detectable(name).mean() for name in RUBIN]
    assert detectable == pytest.approx([89, 83, 67], rel=0.15)


@pytest.mark.slow
def test_tabulated_selections_give_the_reference_and_the_built_in_count(public_data, delve, today):
    surveys = [
        {
            "name": name,
            "footprint": public_data / f"selection/footprint_{name}.fits.gz",
            "response": {"file": public_data / f"selection/{table}.csv"},
        }
        for name, table in [("des", "desy6"), ("delve", "delvedr3"), ("ps1", "ps1")]
    ]
    flat = hpcmdf.fit_population({"file": delve, "draw_errors": False}, surveys, priors="flat")
    for name, expected in FLAT_PRIOR_REFERENCE.items():
        found = np.percentile(flat.draws()[name], [16, 50, 84])
        assert found == pytest.approx(expected, abs=np.ptp(expected) / 5), name
    tabulated = hpcmdf.fit_population(delve, surveys)
    assert today.row()["n_median"] == pytest.approx(tabulated.row()["n_median"], rel=0.05)


@pytest.mark.slow
def test_candidates_lower_the_count_and_the_lmcs_satellites_count_once(today, delve):
    doubted = hpcmdf.fit_population({"file": delve, "candidates": 0.2})
    assert doubted.row()["n_median"] < 0.9 * today.row()["n_median"]
    table = pd.read_csv(delve)
    of_lmc = table["name"].isin(["Carina II", "Carina III", "Horologium I", "Phoenix II"])
    given, removed = map(hpcmdf.fit_population, [table.assign(p_lmc=1.0 * of_lmc), table[~of_lmc]])
    difference = given.n_brighter_than(0).mean() - removed.n_brighter_than(0).mean()
    assert difference == pytest.approx(4, abs=4)
    assert any("4 satellites are given to the LMC" in text for text in given.cautions())


@pytest.mark.slow
def test_a_wrong_selection_fails_the_check_and_says_so_on_every_figure(delve):
    blind = {"name": "delve-dr3", "response": {"apparent_limit": 8}}
    fit = hpcmdf.fit_population(delve, ["des-y6", blind, "ps1"], priors={"core": (60, 500)})
    assert "surveys" in fit.failed_checks and "core" in fit.pressing_on_prior
    assert not fit.answer().startswith("The Milky Way has")
    assert all("fails its check" in stamp for stamp in stamps_on_figures(fit.section()))


def test_with_no_table_the_fit_is_of_2018_and_says_so(of_2018):
    assert of_2018.converged and "known in 2018" in of_2018.answer()
    assert list(of_2018.draws()) == ["total", "slope", "core"]
    assert any("under five sizes" in text for text in of_2018.cautions())
    assert set(stamps_on_figures(of_2018.section())) == {"satellites of 2018"}


def test_an_empty_list_of_tables_is_no_table():
    assert [survey.name for survey in PopulationSettings(satellites=[]).surveys] == ["sdss", "des"]


def test_expected_counts_in_bins_add_up_to_the_total(of_2018):
    bins = {"m_v": [-20, -5, 0], "radius": [10, 50, 300], "size": [15, 40, 3000]}
    for quantity, edges in bins.items():
        in_bins = of_2018.expected_in_bins(quantity, edges)
        assert in_bins.sum(axis=1) == pytest.approx(of_2018.expected_total, rel=1e-4)
    with pytest.warns(UserWarning, match="ends at M_V = 0"):
        assert np.array_equal(of_2018.n_brighter_than(1), of_2018.n_brighter_than(0))


def test_a_survey_that_sees_everything_finds_all_that_were_missed():
    whole_sky = {"name": "all", "area": 41253, "ra": 0, "dec": 0, "response": {"a": 0.1, "b": -2}}
    fit = hpcmdf.fit_population(forecast=whole_sky, lmc=False, sampler={"replicas": 3})
    missed = fit.n_brighter_than(0) - fit.n_observed(0)
    assert fit.n_new().mean() == pytest.approx(missed.mean(), rel=0.02)


@pytest.mark.slow
def test_a_run_on_two_workers_gives_the_functions_numbers(of_2018, tmp_path):
    config = tmp_path / "fit.yaml"
    config.write_text("seed: 0\nanalyses: {a: {kind: population, forecast: lsst}}\n")

    def command(*words):
        words = [sys.executable, "-m", "hpcmdf", *words]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    plan = command("check", config)
    assert "42 satellites" in plan and "14,555 deg²" in plan
    command("run", config, "-o", tmp_path / "run", "--workers", "2")
    loaded = hpcmdf.load(tmp_path / "run")["a"]
    assert np.array_equal(loaded.draws(), of_2018.draws())
    assert np.array_equal(loaded.n_new(), of_2018.n_new())


TABLE = pd.DataFrame({"M_V": [-3.0] * 6, "distance": 50.0, "size": 40.0, "survey": "DES"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"satellites": TABLE[:3]}, "Only 3 satellites are left"),
        ({"satellites": TABLE.assign(survey=["SDSS", *["DES"] * 5])}, "Set `surveys`"),
        ({"faintest": -13}, "in rising order"),
        ({"size_range": [300, 15]}, "smallest, largest"),
        ({"priors": "uniform"}, "calibrated, flat"),
        ({"priors": {"core": [-1, 50]}}, "priors.core"),
    ],
)
def test_bad_input_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        hpcmdf.fit_population(**settings)


@pytest.mark.slow
def test_a_survey_column_that_disagrees_with_the_surveys_is_pointed_out(delve):
    table = pd.read_csv(delve)
    table.loc[table["name"].isin(["Sculptor", "Carina", "Draco"]), "Survey"] = ""
    table.loc[table["name"].isin(["Segue 1", "Leo IV", "Leo V"]), "Survey"] = "DES"
    cautions = " ".join(hpcmdf.fit_population(table).cautions())
    assert "surely have found Sculptor, Carina, Draco" in cautions
    assert "said to have found them: Leo I, Leo IV, Leo V, Segue 2, Segue 1" in cautions
