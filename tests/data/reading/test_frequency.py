import numpy as np
import pandas as pd
import pytest

from stresskit.data.reading import ReadOptions, read, read_history
from stresskit.errors import StresskitError


def counting(name, start, end, freq):
    dates = pd.date_range(start, end, freq=freq)
    return pd.DataFrame({name: np.arange(len(dates), dtype=float) * 1.5}, index=dates)


@pytest.mark.parametrize("how", ["mean", "last", "max", "sum"])
@pytest.mark.parametrize("freq", ["D", "B", "W-FRI", "MS"])
def test_aggregation_agrees_with_pandas_and_drops_unfinished_ends(freq, how):
    data = np.sin(counting("a", "2018-02-01", "2020-05-20", freq))
    table = read_history(data, frequency="quarterly", aggregate=how)
    whole = data.groupby(data.index.to_period("Q")).agg(how)[
        "2018Q1" if how == "last" else "2018Q2" : "2020Q1"
    ]
    pd.testing.assert_frame_equal(table, whole.rename_axis("period"))


@pytest.mark.parametrize(
    ("end", "freq", "last"),
    [
        ("2023-09-29", "B", "2023Q3"),  # The quarter ends on a Saturday.
        ("2023-09-28", "B", "2023Q2"),
        ("2023-09-29", "D", "2023Q2"),
        ("2023-09-25", "W-MON", "2023Q3"),
        ("2023-09-22", "W-FRI", "2023Q2"),
    ],
)
def test_a_period_is_whole_only_when_no_observation_is_still_due(end, freq, last):
    assert read_history(counting("a", "2022-01-01", end, freq)).index[-1] == pd.Period(last)


def test_a_quarter_with_a_missing_month_is_a_gap_and_is_noted():
    data = counting("a", "2020-01-01", "2020-09-01", "MS").drop(pd.Timestamp("2020-04-01"))
    reading = read(data, ReadOptions(frequency="quarterly"))
    assert reading.history["a"].isna().tolist() == [False, True, False]
    assert any("2020Q2" in note for note in reading.notes)


def test_sources_join_at_the_coarsest_frequency_each_in_its_own_way():
    sources = [counting(freq, "2020-01-01", "2020-12-31", freq) for freq in ("D", "MS", "QE")]
    table = read_history(sources, aggregate={"D": "max"})
    assert table.loc["2020Q1"].to_dict() == {"D": 90 * 1.5, "MS": 1.5, "QE": 0}
    assert read_history(sources[:2]).index[0] == pd.Period("2020-01")


def test_a_quarterly_column_in_a_monthly_table_makes_it_quarterly():
    both = counting("m", "2018-01-01", "2020-12-31", "MS").join(
        counting("q", "2018-01-01", "2020-12-31", "QS")
    )
    assert read_history(both).loc["2018Q2"].to_dict() == {"m": 6, "q": 1.5}
    assert read_history(both, frequency="monthly")["q"].count() == 12


def test_coarse_data_is_never_interpolated_nor_left_to_coarsen_the_rest():
    sources = [counting("q", "2015", "2020", "QS"), counting("y", "2015", "2020", "YS")]
    with pytest.raises(StresskitError, match="'y' is annual and cannot be made quarterly"):
        read_history(sources)
    assert read_history(sources, frequency="annual").loc["2015"].to_dict() == {"q": 2.25, "y": 0}


def test_two_vintages_of_a_series_do_not_join():
    old = counting("a", "2015", "2020", "QS")
    assert len(read_history([old[:10], old[5:]])) == len(old)
    with pytest.raises(StresskitError, match=r"Duplicate column 'a': its 2015Q1 value is 0 .* and 1 "):
        read_history([old, old + 1])


def test_start_and_end_may_be_years():
    table = read_history(counting("a", "2015", "2020", "QS"), start=2016, end="2017")
    assert (str(table.index[0]), str(table.index[-1])) == ("2016Q1", "2017Q4")


def test_dates_in_the_future_are_noted():
    assert "future" in read(counting("a", "2015", "2200", "YS")).notes[0]
