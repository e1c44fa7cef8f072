from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.data.library import Library, Scenario
from stresskit.scenarios.ranking import Depth
from stresskit.scenarios.severity import extremes, one_in, severity
from tests.scenarios.support import GROWTH, UNEMPLOYMENT, column


@pytest.fixture
def path(forecast):
    values = forecast.values.mean(axis=0, keepdims=True)
    values[0, :, forecast.variables.index(UNEMPLOYMENT)] = [5, 6, 7.8, 7, 6, 5, 4.5, 5]
    return replace(forecast, values=values, scenario="mine")


def test_extremes_give_size_timing_and_percentile(path, forecast):
    row = extremes(path, forecast).loc[UNEMPLOYMENT]
    assert (row["peak"], str(row["peak period"])) == (7.8, "2008Q3")
    assert (row["trough"], str(row["trough period"])) == (4.5, "2009Q3")
    assert row["peak percentile"] == pytest.approx(100 * (column(forecast).max(axis=1) < 7.8).mean())


def test_each_row_is_measured_from_its_own_jump_off(generator, path, forecast):
    table = pd.DataFrame({UNEMPLOYMENT: [8.0, 10.0]}, index=pd.period_range("2001Q1", periods=2, freq="Q"))
    context = pd.DataFrame({UNEMPLOYMENT: [4.0]}, index=table.index[:1] - 1)
    library = Library((Scenario("theirs", "adverse", table, context), Scenario("calm", "baseline", table)))
    found = severity(generator, path, library, forecast)
    assert found.loc[["mine", "theirs"], "unemployment rise"].tolist() == pytest.approx([3, 6])
    assert found.loc["mine", "periods to worst"] == 3
    assert np.isnan(found.loc["theirs", "output fall"])
    assert "calm" not in found.index
    assert any("1982" in name for name in found.index[found["source"] == "history"])
    assert found.sort_values("depth")["percentile"].is_monotonic_increasing


def test_one_in_a_hundred_holds_on_other_paths(generator, forecast):
    depth = Depth(generator.labeller_)
    rare = generator.sample(300, conditions=[one_in(generator, 100)])
    assert 0.007 < (depth(forecast) > np.median(depth(rare))).mean() < 0.013


def test_a_lower_trough_is_worse(generator, forecast):
    rare = generator.sample(100, conditions=[one_in(generator, 20, by=f"trough({GROWTH})")])
    troughs = [column(each, GROWTH).min(axis=1) for each in (forecast, rare)]
    assert 0.04 < (troughs[0] < np.median(troughs[1])).mean() < 0.06


def test_refusals(generator, forecast, us_history):
    with pytest.raises(StresskitError, match="1 in 10,000"):
        one_in(generator, 1e6)
    with pytest.raises(StresskitError, match="tie"):
        one_in(generator, 10, by=lambda paths: np.zeros(len(paths)))
    with pytest.raises(StresskitError, match="one path"):
        extremes(forecast, forecast)
    nameless = stresskit.make_generator("ar").fit(us_history.set_axis(list("abcdefg"), axis=1))
    with pytest.raises(StresskitError, match="rank by"):
        one_in(nameless, 100)
