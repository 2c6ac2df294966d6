"""Results and comparisons, on arrays whose answers are known."""

import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from hpcmdf.core.work import pack_json
from hpcmdf.mdf.views.fit import MdfFit

DRAWS, BINS = 400, 16
EDGES = np.arange(0.0, -BINS - 1, -1)
CELLS = np.linspace(-3, 0, 16)
BELL = 100 * np.exp(-0.5 * ((CELLS[:-1] + 1.6) / 0.4) ** 2)


def from_prior(rng, draws=DRAWS):
    counts = np.floor(10 ** rng.uniform(-1, 4, (draws, BINS))).astype(np.int16)
    counts[:, 11:] = 0
    return counts


def trial(gain, median):
    rival = {"shape": "leaky-box", "log_likelihood_gain": gain, "median": [median] * BINS}
    return pack_json([rival])


def make_fit(settings=(), mock=False, **arrays):
    data = {
        "bin_edges": EDGES,
        "counts": np.zeros((DRAWS, BINS), np.int16),
        "main_m_v": np.full(DRAWS, -13.4),
        "relation": np.tile([-1.68, 0.29], (DRAWS, 1)),
        "prior_counts": from_prior(np.random.default_rng(0)),
        "prior_main_m_v": np.full(DRAWS, -13.4),
        "log_evidence": [-100.0],
        "log_evidence_err": [0.2],
        "converged": [True],
        "verdict": pack_json({"text": "Replicas differ by 0.02."}),
        "histogram_edges": CELLS,
        "histogram": BELL,
        "histogram_model": np.tile(BELL, (20, 1)),
        "predictive_p": [0.4],
        "other_shapes": pack_json([]),
        "n_stars": [500],
        "n_effective": [500.0],
        "sample": pack_json({"source": "a.csv", "mock": mock, "rows": 507, "dropped": {"x": 7}}),
    } | arrays
    settings = {
        "m_v": -13.4,
        "shape": "gaussian",
        "intercept_err": 0,
        "m_v_err": 0.1,
        "stars": {},
    } | dict(settings)
    return MdfFit(settings, {name: np.asarray(array) for name, array in data.items()}, 0)


def counts_of(numbers):
    counts = np.zeros((DRAWS, BINS), np.int16)
    for centre, number in numbers.items():
        counts[:, int(-centre)] = number
    return counts


def stamps_drawn(chart):
    figure = Figure()
    chart.draw(figure)
    return " ".join(ax.get_title(loc="right") for ax in figure.axes)


@pytest.mark.filterwarnings("ignore:.*jumps")
def test_counts_are_right_at_any_magnitude():
    fit = make_fit(counts=counts_of({-7.5: 10, -2.5: 300}))
    expected = {-20: 0, -13.5: 0, -13.3: 1, -7.51: 1, -7.5: 11, -3: 11, -2.4: 311, 5: 311}
    for m_v, number in expected.items():
        assert fit.n_brighter_than(m_v).tolist() == [number] * DRAWS
    with pytest.raises(ValueError, match="NaN"):
        fit.n_brighter_than(np.nan)
    assert fit.n_brighter_than(list(expected))[0].tolist() == list(expected.values())


def test_a_count_between_the_bins_edges_says_that_it_jumps():
    with pytest.warns(UserWarning, match="jumps"):
        make_fit().n_brighter_than(-7.4)


@pytest.mark.filterwarnings("ignore:.*jumps")
def test_counts_match_a_plain_loop_and_do_not_overflow():
    rng = np.random.default_rng(1)
    counts = rng.integers(0, 10_000, (DRAWS, BINS)).astype(np.int16)
    main = rng.uniform(-16, 0, DRAWS)
    fit = make_fit(counts=counts, main_m_v=main)
    for m_v in rng.uniform(-17, 1, 5):
        plain = [
            sum(int(n) for k, n in enumerate(row) if -k - 0.5 < m_v) + int(own < m_v)
            for row, own in zip(counts, main, strict=True)
        ]
        assert fit.n_brighter_than(m_v).tolist() == plain
    assert (fit.posterior.differential().sum(axis=1) == fit.n_brighter_than(0)).all()


def test_scalars_are_plain_python():
    fit = make_fit()
    assert fit.converged is True
    assert type(fit.log_evidence) is float and type(fit.log_evidence_err) is float
    assert {type(value) for value in fit.row().values()} <= {int, float, bool}
    assert fit.cautions() == []


def test_the_answer_says_where_the_prior_takes_over():
    assert "fainter than -6.7 gives less than one star" in make_fit().answer()
    assert "prior" not in make_fit(n_effective=[1e6]).answer()
    assert "at M_V = -14.5;" in make_fit(counts=counts_of({-14.5: 1})).answer()


def test_the_main_progenitor_is_the_brightest_galaxy_wherever_it_is_kept():
    fit = make_fit(counts=counts_of({-12.5: 2}), main_m_v=np.full(DRAWS, -5.19))
    assert fit.main_luminosity[0] == pytest.approx(10**6.924)
    assert fit.total_luminosity[0] == pytest.approx(2 * 10**6.924 + 1e4)


def test_table_has_cumulative_and_differential_counts():
    table = make_fit(counts=counts_of({-7.5: 10})).table()
    row = table[table["m_v"] == -7][0]
    assert (row["median"], row["bin_median"], row["p01"], row["p99"]) == (11, 10, 11, 11)
    assert table[table["m_v"] == -13][0]["bin_median"] == 1


def test_faintest_bin_that_the_data_move():
    counts = from_prior(np.random.default_rng(2))
    assert make_fit(counts=counts).faintest_constrained_m_v is None
    counts[:, 5:] = 0
    assert make_fit(counts=counts, n_effective=[1e6]).faintest_constrained_m_v == -5.5
    assert make_fit(counts=counts).faintest_constrained_m_v == -7.5  # Fainter ones give no star.


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"predictive_p": [0.001]}, "does not describe"),
        ({"counts": counts_of({-4.5: 9000})}, "presses on the prior's ceiling"),
        ({"other_shapes": trial(gain=0, median=50)}, "as well with N(<0) about 50,"),
        (
            {"other_shapes": trial(gain=-40, median=9000)},
            "worse (by 40 in ln L) with N(<0) about 9,000",
        ),
        ({"other_shapes": trial(gain=20, median=1)}, "better (by 20 in ln L)."),
    ],
)
def test_cautions(arrays, words):
    (caution,) = make_fit(**arrays).cautions()
    assert words in caution


def test_mock_and_not_converged_are_marked_everywhere():
    fit = make_fit(mock=True, converged=[False], true_m_v=[-13.4], true_number=[1])
    section = fit.section()
    shown = [fit.answer(), repr(fit), fit.table().meta["caption"]]
    for text in shown + [stamps_drawn(chart) for chart in section.charts.values()]:
        assert "mock" in text and "not converged" in text
    assert fit.row()["converged"] is False and fit.row()["mock"] is True
    assert list(section.dropped["rows"]) == [507, 7, 500]


def test_results_load_no_heavy_library():
    code = "import sys, hpcmdf.mdf.views.fit; print({'numba', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_evidence_ranks_models_of_the_same_stars():
    gaussian = make_fit(counts=counts_of({-7.5: 40}))
    leaky = make_fit(log_evidence=[-90.0], converged=[False])
    section = MdfFit.compare([({"shape": "gaussian"}, gaussian), ({"shape": "leaky-box"}, leaky)])
    table = section.tables["evidence"]
    assert list(table["model"]) == ["shape = leaky-box", "shape = gaussian"]
    assert list(table["difference"]) == [0, -10]
    assert table["difference_err"][1] == pytest.approx(0.2 * 2**0.5)
    (finding,) = section.findings
    assert "strongly prefers shape = leaky-box" in finding and "depends on the model" in finding
    assert "not converged" in finding and "not converged" in stamps_drawn(*section.charts.values())


def test_evidence_within_its_error_prefers_nothing():
    fits = [make_fit(), make_fit(log_evidence=[-98.0], log_evidence_err=[1.5])]
    section = MdfFit.compare([({"relation": k}, fit) for k, fit in enumerate(fits)])
    assert "does not tell" in section.findings[0]


def test_evidence_never_compares_different_stars():
    cases = [({"shape": "a"}, make_fit()), ({"shape": "b"}, make_fit(histogram=BELL + 1))]
    assert not MdfFit.compare(cases).tables
    assert not MdfFit.compare([({"window": k}, make_fit()) for k in range(2)]).tables


def test_calibration_passes_an_exact_fit_and_fails_a_narrow_one():
    rng = np.random.default_rng(3)
    cases = []
    for number in range(150):
        truth = {"true_m_v": [-13.4, *(EDGES[:-1] - 0.5)], "true_number": [1, *from_prior(rng)[0]]}
        exact = from_prior(rng)
        for name, counts in (("exact", exact), ("narrow", np.tile(exact[0], (DRAWS, 1)))):
            fit = make_fit(mock=True, counts=counts, converged=[number > 2], **truth)
            cases.append(({"stars.mock": number, "sampler": name}, fit))
    section = MdfFit.compare(cases)
    assert "pass the test on 150" in section.findings[0] and "FAIL" in section.findings[1]
    table = section.tables["calibration"]
    assert table["converged"][0] == pytest.approx(0.98)
    assert table["err_90"][0] == pytest.approx((0.09 / 150) ** 0.5)
    assert "FAIL" in MdfFit.compare(cases[:40]).findings[0]  # 3 of these 20 did not converge.
    assert (table == MdfFit.compare(cases).tables["calibration"]).all()
    assert "mock" in stamps_drawn(section.charts["calibration"])


def test_forecast_finds_the_reach_and_the_sample_that_detects():
    posteriors = {
        (1, 500): {-5.5: 8},
        (1, 5000): {-3.5: 8},
        (2, 500): {-5.5: 8},
        (2, 5000): {-7.5: 12},
    }
    cases = []
    for (kinds, size), found in posteriors.items():
        stars = {"mock": 0, "n_stars": size, "galaxies": [{"m_v": -13.4}, {"m_v": -7.5}][:kinds]}
        truth = {"true_m_v": [-13.4, -7.5][:kinds], "true_number": [1, 10][:kinds]}
        fit = make_fit({"stars": stars}, mock=True, counts=counts_of(found), **truth)
        cases.append(({"stars": stars}, fit))
    section = MdfFit.compare(cases)
    assert list(section.tables["reach"]["reach"]) == [-6, -4]
    assert "prior's doing" in section.findings[0]  # These fits have too few stars to see -4.
    assert "probes down to M_V = -6" in MdfFit.compare(cases[::2]).findings[0]
    assert list(section.tables["detection"]["detected"]) == [0, 1]
    assert "detected from 5,000 stars up, and is counted from 5,000" in section.findings[1]
    assert "mock" in stamps_drawn(section.charts["forecast-1"])
    assert "cannot be called detected" in MdfFit.compare(cases[2:]).findings[0]
