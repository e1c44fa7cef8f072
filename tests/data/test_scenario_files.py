import numpy as np
import pandas as pd
import pytest

from stresskit.data.library.files import read_scenario, read_scenarios
from stresskit.errors import StresskitError


def table(first, last, slope=1.0, column="index", **labels):
    periods = pd.period_range(first, last, freq="Q", name="Date")
    return pd.DataFrame({**labels, column: 100 + slope * (periods.asi8 - 200)}, periods)


@pytest.fixture
def write(tmp_path):
    def write(name, *tables):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        pd.concat(tables).to_csv(path)
        return path

    return write


@pytest.mark.parametrize(
    ("name", "column", "label"),
    [
        ("2025-Table_3A_Severely_Adverse.csv", None, "severely_adverse"),
        ("SeverelyAdverse2025.csv", None, "severely_adverse"),
        ("base_macro.csv", None, "baseline"),
        ("stress.csv", None, "severely_adverse"),
        ("downside.csv", None, "adverse"),
        ("2025 cyber attack scenario.csv", None, "cyber_attack"),
        ("baseline.csv", "Supervisory Adverse", "adverse"),
        ("table.csv", "Alternative Severe", "severely_adverse"),
        ("table.csv", "Exploratory B", "stagflation"),
        ("table.csv", "Base rate shock", "base_rate_shock"),
        ("table.csv", "Housing stress", "housing_stress"),
    ],
)
def test_the_label_comes_from_the_table_or_else_its_name(write, name, column, label):
    labels = {"Scenario": column} if column else {}
    [scenario] = read_scenarios(write(name, table("2020Q1", "2021Q4", **labels)))
    assert (scenario.label, scenario.jump_off) == (label, pd.Period("2019Q4"))


def test_capitals_do_not_split_a_scenario(write):
    [scenario] = read_scenarios(write("a.csv", table("2020Q1", "2020Q2", Scenario=["Flood", "FLOOD"])))
    assert (scenario.name, len(scenario.path)) == ("Flood from 2020Q1", 2)


def test_only_a_library_needs_a_label(write):
    file = write("scenario 2.csv", table("2020Q1", "2021Q4"))
    assert read_scenario(file).label == ""
    with pytest.raises(StresskitError, match="which scenario"):
        read_scenarios(file)


def test_tables_of_one_scenario_join_and_find_their_histories(write, tmp_path):
    for region, column in (("domestic", "index"), ("international", "yen")):
        write(f"2020/historic_{region}.csv", table("2010Q1", "2019Q4", column=column))
        write(f"2020/adverse_{region}.csv", table("2020Q1", "2021Q4", -1, column))
    write("2021/adverse_domestic.csv", table("2021Q1", "2022Q4"))
    joined, later = read_scenarios(tmp_path)
    assert list(joined.path) == list(joined.context) == ["index", "yen"]
    assert len(joined.sources) == 4
    assert later.context is None


@pytest.mark.parametrize(("end", "is_own"), [("2019Q3", False), ("2019Q4", True), ("2020Q4", False)])
def test_only_a_history_that_ends_at_the_jump_off_is_the_scenarios_own(write, end, is_own):
    write("history.csv", table("2010Q1", end))
    scenario = read_scenario(write("adverse.csv", table("2020Q1", "2021Q4", -1)))
    assert (scenario.context is not None, scenario.context_is_presumed) == (is_own, is_own)


def test_rival_editions_keep_their_own_histories(write, tmp_path):
    for edition, slope in (("final", 1), ("proposed", 2)):
        write(f"{edition}_historic.csv", table("2010Q1", "2019Q4", slope))
        write(f"{edition}_adverse.csv", table("2020Q1", "2021Q4", -slope, Scenario="Adverse"))
    final, proposed = read_scenarios(tmp_path)
    assert (final.context.iloc[-1, 0], proposed.context.iloc[-1, 0]) == (99, 98)
    assert final.name != proposed.name


def test_the_history_can_be_named(write):
    scenario = read_scenario(write("given.csv", table("2020Q1", "2021Q4")), history=table("2010Q1", "2022Q4"))
    assert (scenario.context.index[-1], scenario.context_is_presumed) == (scenario.jump_off, False)


def test_one_table_may_hold_history_and_several_scenarios(write):
    futures = (
        table("2020Q1", "2021Q4", slope, Scenario=name) for slope, name in ((2, "Base"), (-1, "Adverse"))
    )
    file = write("all.csv", table("2019Q4", "2019Q4", Scenario="Actual"), *futures)
    assert [(s.label, len(s.path), len(s.context)) for s in read_scenarios(file)] == [
        ("baseline", 8, 1),
        ("adverse", 8, 1),
    ]
    assert read_scenario(file, "adverse").path.iloc[-1, 0] == 93
    with pytest.raises(StresskitError, match="'baseline' and 'adverse'"):
        read_scenario(file)


def test_stacked_blocks_and_sheets_are_scenarios(tmp_path):
    (tmp_path / "blocks.csv").write_text(
        "Baseline\ndate,a\n2020Q1,1\n2020Q2,1\n\nAdverse\ndate,a\n2020Q1,2\n2020Q2,2"
    )
    assert [(s.label, s.path.iloc[0, 0]) for s in read_scenarios(tmp_path)] == [
        ("baseline", 1),
        ("adverse", 2),
    ]
    with pd.ExcelWriter(tmp_path / "stress test.xlsx") as book:
        for sheet, first, last in (("History", 2015, 2019), ("Central", 2020, 2021), ("Flood", 2020, 2021)):
            table(f"{first}Q1", f"{last}Q4").to_timestamp().to_excel(book, sheet_name=sheet)
    library = read_scenarios(tmp_path / "stress test.xlsx")
    assert [(s.label, len(s.context)) for s in library] == [("baseline", 20), ("flood", 20)]


@pytest.mark.parametrize(
    "text",
    [
        "Scenario,Variable,2020Q1,2020Q2\nBase,a,1,1\nBase,b,2,2\nAdverse,a,3,3\nAdverse,b,4,4",
        ",Base,,Adverse,\ndate,a,b,a,b\n2020Q1,1,2,3,4\n2020Q2,1,2,3,4",
    ],
)
def test_scenarios_may_stand_side_by_side(tmp_path, text):
    (tmp_path / "all.csv").write_text(text)
    found = {scenario.label: scenario.path.iloc[0].to_dict() for scenario in read_scenarios(tmp_path)}
    assert found == {"baseline": {"a": 1, "b": 2}, "adverse": {"a": 3, "b": 4}}


def test_a_file_of_one_variable_names_it(tmp_path):
    for name in ("GDP", "CPI"):
        (tmp_path / f"{name}.csv").write_text("date,Actual,Baseline,Adverse\n2019Q4,1,1,1\n2020Q1,,2,0")
    found = {scenario.label: scenario.path.to_dict("list") for scenario in read_scenarios(tmp_path)}
    assert found == {"baseline": {"CPI": [2], "GDP": [2]}, "adverse": {"CPI": [0], "GDP": [0]}}


def test_unmarked_history_is_what_the_scenarios_share(write, tmp_path):
    for name, slope in (("baseline", 2), ("adverse", -1)):
        write(f"{name}.csv", table("2000Q1", "2020Q1"), table("2020Q2", "2021Q4", slope))
    assert [str(scenario.jump_off) for scenario in read_scenarios(tmp_path)] == ["2020Q1"] * 2
    with pytest.raises(StresskitError, match="where history ends"):
        read_scenarios(tmp_path / "adverse.csv")
    cut = read_scenario(tmp_path / "adverse.csv", start="2020Q2", end=2020)
    assert (len(cut.path), len(cut.context)) == (3, 81)


def test_a_first_row_that_repeats_the_history_is_the_jump_off(write):
    write("history.csv", table("2010Q1", "2019Q4"))
    file = write("adverse.csv", table("2019Q4", "2019Q4"), table("2020Q1", "2021Q4", -1))
    assert read_scenario(file).jump_off == pd.Period("2019Q4")


def test_a_few_given_cells_and_actual_outcomes_can_be_read(write, tmp_path):
    (tmp_path / "given.csv").write_text("date,a,b\n2020Q2,1,\n2021Q1,,2")
    assert np.isfinite(read_scenario(tmp_path / "given.csv").path).sum(axis=1).tolist() == [1, 0, 0, 1]
    (tmp_path / "given.csv").write_text("date,a\n2020-06-30,1")
    assert read_scenario(tmp_path / "given.csv").jump_off == pd.Period("2020Q1")
    assert len(read_scenario(write("actuals.csv", table("2008Q1", "2010Q4", Scenario="Actual"))).path) == 12


def test_a_folder_without_scenarios_is_an_error(write):
    with pytest.raises(StresskitError, match="no scenario table"):
        read_scenarios(write("history.csv", table("2010Q1", "2019Q4")).parent)
