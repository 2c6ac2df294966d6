import numpy as np
import pytest

from hpcmdf.core.scoring import PERCENTS, Scores, coverage_error, is_covered, rank_of_truth


def test_scores_by_mock_and_by_magnitude():
    true = np.array([[90, 16, 3, 0], [100, 50, 0, 0]])
    scores = Scores.of_percentiles(true, np.tile(np.array(PERCENTS)[:, None], (2, 1, 4)))
    assert list(scores.coverage(68)) == [0, 1, 0, 0]
    assert list(scores.coverage(90)) == [0.5, 1, 0, 0]
    assert scores.shares_inside(68) == pytest.approx([1 / 3, 1 / 2])
    assert scores.shares_inside(98) == pytest.approx([1, 1 / 2])
    assert scores.ratios()[1] == pytest.approx([0.5, 1, np.nan, np.nan], nan_ok=True)


def test_bias_is_that_of_the_median_mock():
    scores = Scores(np.array([[10], [10], [10]]), {50: np.array([[9], [12], [100]])})
    assert scores.bias() == pytest.approx([0.2])


def test_an_exact_fit_of_small_counts_covers_at_the_nominal_rate():
    rng = np.random.default_rng(0)
    ranks = rank_of_truth(rng.poisson(1, (500, 4000)), rng.poisson(1, 4000), rng)
    assert is_covered(ranks, 68).mean() == pytest.approx(0.68, abs=3 * coverage_error(68, 4000))
