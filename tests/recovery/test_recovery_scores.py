import numpy as np
import pytest

from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.recovery.scores import PERCENTS, Scores, score

EDGES = -np.arange(7.0, 12.0)


def test_the_truth_is_every_progenitor_that_reaches_the_sample():
    halo = {
        "progenitor_m_v": np.array([-9.2, -8.1, -7.9, -7.5, -6.9]),
        "progenitor_inside": np.array([0.7, 0.001, 0, 0.5, 0.5]),
        "progenitor_lookback": np.array([9, 2, 9, np.nan, 9]),
    }
    counts = np.zeros((100, 4), int)
    counts[:, 0] = np.arange(100)
    found = score(Progenitors(EDGES, counts, np.full(100, -9.2)), halo, late=5)
    assert list(found["true_m_v"]) == [-9.2, -8.1, -7.5]
    assert list(found["score_true"]) == [3, 2, 1, 0]
    assert list(found["score_true_early"]) == [2, 1, 1, 0]
    assert list(found["score_percentiles"][:, 0]) == list(PERCENTS)


def test_shares_and_ratios_leave_out_bins_with_no_progenitor():
    true = np.array([[90, 16, 3, 0], [100, 50, 0, 0]])
    scores = Scores(EDGES[:-1], true, true, {p: np.full((2, 4), p) for p in PERCENTS})
    assert scores.shares_inside(68) == pytest.approx([1 / 3, 1 / 2])
    assert scores.shares_inside(90) == pytest.approx([2 / 3, 1 / 2])
    assert scores.shares_inside(98) == pytest.approx([1, 1 / 2])
    assert scores.ratios()[1] == pytest.approx([0.5, 1, np.nan, np.nan], nan_ok=True)
