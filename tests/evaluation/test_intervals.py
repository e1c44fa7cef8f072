import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from stresskit.evaluation.intervals import ratio_interval, share_interval

HORIZON = 13


def overlapping_errors(rng, origins=100):
    """The errors of random-walk forecasts, the most persistent that overlap alone can make."""
    return sliding_window_view(rng.standard_normal(origins + HORIZON - 1), HORIZON).sum(axis=1) / HORIZON**0.5


def test_false_alarms_stay_near_their_level_only_if_overlap_is_allowed_for():
    rng = np.random.default_rng(0)
    pairs = [[5 + overlapping_errors(rng)[:, None] for _ in range(2)] for _ in range(1000)]
    allowed, ignored = (
        np.mean([ratio_interval(*pair, overlap, 0.9).excludes(1) for pair in pairs])
        for overlap in (HORIZON, 1)
    )
    assert 0.07 < allowed < 0.14
    assert ignored > 1.5 * allowed


def test_a_real_gap_is_found():
    rng = np.random.default_rng(1)
    errors = np.abs(overlapping_errors(rng))[:, None] + rng.random((100, 8))
    interval = ratio_interval(1.3 * errors + 0.1 * rng.standard_normal(errors.shape), errors, HORIZON, 0.9)
    assert 1.2 < interval.low < 1.3 < interval.high < 1.4


def test_the_ratio_is_a_geometric_mean_over_the_cells_that_both_scored():
    own = np.tile([2.0, 800.0, 5.0], (30, 1))
    other = np.tile([4.0, 100.0, np.nan], (30, 1))
    own[:10], other[:10] = 1e6, np.nan
    assert ratio_interval(own, other, 1, 0.9).estimate == pytest.approx(2)


def test_too_few_windows_decide_nothing():
    interval = share_interval(np.tile([0.0, 0.0, 1.0], 7), HORIZON, 0.9)
    assert interval.estimate == pytest.approx(1 / 3)
    assert not interval.excludes(0.9)
    assert np.isnan(share_interval(np.empty(0), HORIZON, 0.9).estimate)


def test_a_run_without_a_breach_still_has_an_interval():
    few, many = (share_interval(np.ones((100, width)), HORIZON, 0.9) for width in (1, 50))
    assert few.low < 0.9 < many.low < many.high == pytest.approx(1)
