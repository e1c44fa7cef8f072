import numpy as np
import pandas as pd
import pytest

from stresskit.data.history import as_history, as_period, periods_per_year
from stresskit.errors import StresskitError

CLEAN = pd.DataFrame(
    {"a": [1.0, np.nan, 3.0, 4.0], "b": [5.0, np.nan, 7.0, 8.0]},
    pd.period_range("2019Q3", periods=4, freq="Q", name="period"),
)


def test_a_clean_table_comes_back_as_it_is():
    assert as_history(CLEAN) is CLEAN


@pytest.mark.parametrize(
    "table",
    [
        CLEAN.dropna()[::-1].astype(int),
        CLEAN.astype("Float32"),
        CLEAN.astype(object),
        CLEAN.to_timestamp(how="end").tz_localize("America/New_York"),
        CLEAN.set_axis(CLEAN.index.strftime("Q%q %Y")),
        CLEAN.reset_index().assign(**{"Scenario Name": "Actual"}),
    ],
)
def test_other_forms_become_the_clean_one(table):
    pd.testing.assert_frame_equal(as_history(table), CLEAN)


def test_years_may_be_plain_numbers():
    assert periods_per_year(as_history(CLEAN.set_axis([2017, 2018, 2019, 2020])).index) == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.to_numpy(), "not ndarray"),
        (CLEAN[:0], "empty"),
        (CLEAN.reset_index(drop=True), "no time series"),
        (CLEAN.iloc[[0, 0, 2]], "duplicate date 2019Q3"),
        (CLEAN[["a", "a"]], "duplicate column 'a'"),
        (CLEAN.replace(7, np.inf), "'b' is infinite in 2020Q1"),
        (CLEAN.astype(object).replace(7, "seven"), "'seven'"),
        (CLEAN.set_axis(pd.PeriodIndex(["2020Q1", None, "2020Q3", "2020Q4"], freq="Q")), "Row 2.*no date"),
        (CLEAN.set_axis(pd.date_range("2020", periods=4)), "frequency="),
        (CLEAN.set_axis(pd.period_range("2020", periods=4, freq="W")), "frequency="),
        (CLEAN.assign(Scenario=["Actual", "Actual", "Adverse", "Adverse"]), "projections"),
    ],
)
def test_a_fault_is_named(table, message):
    with pytest.raises(StresskitError, match=message):
        as_history(table)


@pytest.mark.parametrize(
    ("text", "freq", "period"),
    [
        ("Q4 2007", "Q", "2007Q4"),
        (2007, "Q", "2007Q4"),
        ("2007Q3", "M", "2007-09"),
        ("2007Q1", "Q-MAR", "2007Q1"),
    ],
)
def test_as_period(text, freq, period):
    assert as_period(text, freq) == pd.Period(period, freq)


@pytest.mark.parametrize("text", ["2007Q5", "now", "", "01/04/2007"])
def test_as_period_does_not_guess(text):
    with pytest.raises(StresskitError, match="not a period"):
        as_period(text, "Q")
