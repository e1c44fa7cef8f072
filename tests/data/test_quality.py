import numpy as np

from stresskit.data.inference import infer_variables
from stresskit.data.quality import coverage, outliers


def test_coverage_tells_late_starts_from_gaps(us_history):
    history = us_history.iloc[:8, :2].copy()
    history.iloc[[0, 2, 3, 5, 7], 0] = np.nan
    history.iloc[:, 1] = np.nan
    [found], periods = coverage(history), history.index
    assert (found.first, found.last, found.observations) == (periods[1], periods[6], 3)
    assert found.gaps == [(periods[2], periods[3]), (periods[5], periods[5])]


def test_a_slip_in_a_trending_level_is_found_and_a_constant_has_none(us_history):
    history = (
        np.exp(us_history[["Real GDP growth"]].cumsum() / 400).set_axis(["Real GDP"], axis=1).assign(flat=1.0)
    )
    assert outliers(history, infer_variables(history).variables) == []
    history.loc["1970Q1", "Real GDP"] *= 1.2
    found = outliers(history, infer_variables(history).variables)
    assert {(str(each.period), each.score > 0) for each in found} == {("1970Q1", True), ("1970Q2", False)}
