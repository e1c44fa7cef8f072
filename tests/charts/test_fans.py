import numpy as np
import pandas as pd
import pytest

from stresskit.charts import fan_chart
from stresskit.generators.paths import Paths

PERIODS = pd.period_range("2000Q1", periods=30, freq="Q")
TABLE = pd.DataFrame({"a": np.arange(30.0), "b": -np.arange(30.0)}, index=PERIODS)


def fan(history, shift=0.0):
    values = shift + np.linspace(0, 100, 101)[:, None, None] * np.ones((101, 4, 2))
    return Paths(values, PERIODS[20:24], ["a", "b"], None, history).quantiles()


def by_name(marks):
    return {mark.name: mark for mark in marks}


def test_a_fan_opens_from_the_last_observation():
    panel = fan_chart(TABLE[:20], {"forecast": fan(TABLE[:20])}).panels[0]
    series, bands = by_name(panel.series), by_name(panel.bands)
    assert (series["History"].x[-1], series["History"].y[-1]) == ("2004Q4", 19)
    assert (series["Median"].x[0], series["Median"].y) == ("2004Q4", [19, 50, 50, 50, 50])
    assert bands["90% band"].lower == pytest.approx([19, 5, 5, 5, 5])
    assert bands["50% band"].upper == pytest.approx([19, 75, 75, 75, 75])


def test_a_missing_last_observation_leaves_a_gap():
    history = TABLE[:20].copy()
    history.iloc[-1, 0] = np.nan
    panel = fan_chart(history, {"forecast": fan(history)}).panels[0]
    assert by_name(panel.series)["Median"].y[:2] == [None, 50]


def test_actuals_are_drawn_only_over_the_fan_and_only_where_they_exist():
    first, second = fan_chart(TABLE[:20], {"forecast": fan(TABLE[:20])}, TABLE[["a"]]).panels
    assert by_name(first.series)["Actual"].y == [20, 21, 22, 23]
    assert "Actual" not in by_name(second.series)


def test_several_fans_show_their_medians_and_outer_bands_by_name():
    panel = fan_chart(TABLE[:20], {"low": fan(TABLE[:20]), "high": fan(TABLE[:20], 10)}).panels[0]
    assert by_name(panel.series)["high"].y[-1] == 60
    assert {band.name: band.upper[-1] for band in panel.bands} == pytest.approx({"low": 95, "high": 105})
