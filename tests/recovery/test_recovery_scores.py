import numpy as np

from hpcmdf.core.scoring import PERCENTS
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.recovery.result import score

EDGES = -np.arange(7.0, 12.0)


def test_the_truth_is_every_progenitor_that_reaches_the_sample():
    halo = {
        "progenitor_m_v": np.array([-9.2, -8.1, -7.9, -7.5, -6.9]),
        "progenitor_inside": np.array([0.7, 0.001, 0, 0.5, 0.5]),
        "progenitor_lookback": np.array([9, 2, 9, np.nan, 9]),
    }
    counts = np.zeros((100, 4), int)
    counts[:, 0] = np.arange(100)
    found = score(Progenitors(EDGES, counts, np.full((100, 1), -9.2)), halo, late=5)
    assert list(found["true_m_v"]) == [-9.2, -8.1, -7.5]
    assert list(found["score_true"]) == [3, 2, 1, 0]
    assert list(found["score_true_early"]) == [2, 1, 1, 0]
    assert list(found["score_percentiles"][:, 0]) == list(PERCENTS)
