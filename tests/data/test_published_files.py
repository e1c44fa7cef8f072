"""The reader on publishers' own files. Some are licensed, so no test holds their values."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from stresskit.data.inference import infer_variables
from stresskit.data.library.files import read_scenario, read_scenarios
from stresskit.data.reading import read_history
from stresskit.data.vintage import align
from stresskit.errors import StresskitError

BOE_2022 = "layouts/boe-2022-23-stress-test-scenarios.xlsx"
BOE_2025 = "layouts/boe-2025-bank-capital-stress-test-scenarios.xlsx"
SEVERE_2024 = "fed/2024/2024-Table_4A_Supervisory_Severely_Adverse_Domestic.csv"
PROPERTY = "Commercial Real Estate Price Index (Level)"


@pytest.mark.parametrize(
    ("name", "first", "last", "date_columns", "layout"),
    [
        ("fed/2026/2026_Final_Historic_Domestic.csv", "1976Q1", "2025Q4", 2, {}),
        ("fed/2015/base_macro.csv", "2001Q1", "2014Q3", 3, {"nrows": 55}),
        ("fred/2026-02-QD.csv", "1959Q1", "2025Q4", 1, {"skiprows": [1, 2]}),
        ("fred/2026-02-MD.csv", "1959-01", "2026-01", 1, {"skiprows": [1]}),
        ("fred/USRECQ.csv", "1854Q4", "2025Q3", 1, {}),
        ("fred/UNRATE.csv", "1948-01", "2026-05", 1, {}),
        ("layouts/awm19up18.csv", "1970Q1", "2017Q4", 1, {}),
        ("layouts/ecb_data_portal.csv", "1999Q1", "2025Q2", 2, {}),
        ("layouts/fredgraph_dot_missing.csv", "1947Q2", "2021Q4", 1, {"na_values": ".", "nrows": 299}),
        ("layouts/fredgraph_excel_preamble.csv", "1953-04", "2019-05", 1, {"skiprows": 11}),
    ],
)
def test_values_agree_with_pandas_told_the_layout(shared_data, name, first, last, date_columns, layout):
    history = read_history(shared_data / name)
    assert (str(history.index[0]), str(history.index[-1])) == (first, last)
    np.testing.assert_allclose(history, pd.read_csv(shared_data / name, **layout).iloc[:, date_columns:])


@pytest.mark.parametrize(
    ("name", "first", "last", "series", "first_name"),
    [
        ("abs_6202021.xlsx", "1984Q4", "2021Q3", 7, "Quarterly hours worked in all jobs"),
        ("statcan_1810000601.csv", "1992-01", "2026-06", 11, "All-items"),
        ("boj_fm08_shift_jis.csv", "1980-01", "2026-02", 6, "東京市場 ドル・円 スポット"),
        ("imf_weo_utf16.xls", "1980", "2022", 196, "AFG Gross domestic product"),
    ],
)
def test_ordinary_downloads(shared_data, name, first, last, series, first_name):
    history = read_history(shared_data / "layouts" / name)
    assert (str(history.index[0]), str(history.index[-1]), history.shape[1]) == (first, last, series)
    assert history.columns[0].startswith(first_name)


def test_ordinary_downloads_agree_with_pandas_told_the_layout(shared_data):
    folder = shared_data / "layouts"
    tables = {
        "abs_6202021.xlsx": lambda file: pd.read_excel(file, 1, skiprows=9, index_col=0, engine="openpyxl"),
        "statcan_1810000601.csv": lambda file: pd.read_csv(file, skiprows=10, nrows=11, index_col=0).T,
        "boj_fm08_shift_jis.csv": lambda file: pd.read_csv(file, encoding="cp932", skiprows=8, index_col=0),
    }
    for name, table in tables.items():
        np.testing.assert_allclose(read_history(folder / name), table(folder / name))


def test_daily_files_end_with_their_last_whole_quarter(shared_data):
    file = shared_data / "layouts/BBEX3.D.USD.EUR.BB.AC.000.csv"
    daily = pd.read_csv(
        file, sep=";", decimal=",", skiprows=range(1, 9), na_values=".", index_col=0, parse_dates=True
    )
    np.testing.assert_allclose(read_history(file).iloc[:, 0], daily.iloc[:, 0].resample("QE").mean()[:-1])
    assert read_history(shared_data / "layouts/VIXCLS_daily.csv").index[-1] == pd.Period("2024Q3")


@pytest.mark.parametrize(
    ("name", "last", "series", "labels"),
    [
        (BOE_2022, "2022Q2", 53, ["baseline", "severely_adverse"]),
        (BOE_2025, "2024Q4", 51, ["severely_adverse"]),
    ],
)
def test_the_bank_of_englands_workbooks(shared_data, name, last, series, labels):
    history, library = read_history(shared_data / name), read_scenarios(shared_data / name)
    assert (history.index[-1], history.shape[1]) == (pd.Period(last), series)
    assert [scenario.label for scenario in library] == labels
    for scenario in library:
        assert (scenario.jump_off, len(scenario.path)) == (pd.Period(last), 20)
        assert {"UK government bond yields 10", "SONIA swap rates 0.25"} < set(scenario.path)
        pd.testing.assert_frame_equal(scenario.named_as(history.columns).context[history.columns], history)


def test_the_feds_library_and_each_table_against_its_own_history(shared_data):
    library = read_scenarios(shared_data / "fed")
    assert Counter(s.label for s in library) == {
        "baseline": 14,
        "adverse": 7,
        "severely_adverse": 15,
        "stagflation": 2,
    }
    assert {len(scenario.path) for scenario in library} == {13}
    assert all("3-month Treasury rate" in scenario.path for scenario in library)
    anchored = [scenario for scenario in library if scenario.context is not None]
    assert {str(s.jump_off) for s in anchored} == {"2014Q3", "2018Q4", "2021Q4", "2023Q4", "2024Q4"}
    for scenario in anchored:
        table, notes = align(scenario.path, scenario.context, infer_variables(scenario.context).variables, 13)
        assert table.equals(scenario.path)
        assert notes == []


def test_the_2024_table_on_the_2026_history_is_rebased_or_refused(shared_data):
    history = read_history(shared_data / "fed/2026", end=2023)
    variables, scenario = infer_variables(history).variables, read_scenario(shared_data / SEVERE_2024)
    table, _ = align(scenario, history, variables, 13)
    own_step = scenario.path[PROPERTY].iloc[0] / scenario.context[PROPERTY].iloc[-1]
    assert table[PROPERTY].iloc[0] / history[PROPERTY].iloc[-1] == pytest.approx(own_step)
    for rows in range(1, 14):
        with pytest.raises(StresskitError, match=r"Commercial.*another vintage"):
            align(scenario.path[:rows], history, variables, 13)


def test_actual_outcomes_are_never_taken_for_another_vintage(shared_data):
    history = read_history(shared_data / "fed/2026")
    variables = infer_variables(history).variables
    for origin in pd.period_range("2004Q4", "2022Q3", freq="Q"):
        outcome = history[origin + 1 : origin + 13]
        assert align(outcome, history[:origin], variables, 13)[0].equals(outcome)
