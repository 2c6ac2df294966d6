import numpy as np

from hpcmdf.core.scoring import PERCENTS
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.recovery.calibration import is_used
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


def test_a_progenitor_on_an_edge_counts_in_the_truth_as_it_does_in_the_fit():
    m_v = np.array([-9.0, -7.0])
    halo = {
        "progenitor_m_v": m_v,
        "progenitor_inside": np.ones(2),
        "progenitor_lookback": np.full(2, 9),
        "progenitor_particles": np.full(2, 100),
    }
    exact = Progenitors(EDGES, np.zeros((1, 4), int), m_v[None])
    found = score(exact, halo, late=5)
    assert list(found["score_true"]) == list(exact.cumulative()[0]) == [2, 1, 1, 0]
    assert is_used(halo, faintest=-7, late=5).all()
