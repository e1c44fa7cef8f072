import json

import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit.cli import main
from stresskit.runs.check import check
from tests.runs.support import write_history


@pytest.fixture
def files(tmp_path, us_history):
    """The recession of 2008 as a vendor's table, and a history that runs past its jump-off."""
    table = write_history(tmp_path / "vendor_severely_adverse.csv", us_history.loc["2008Q1":])
    (tmp_path / "data").mkdir()
    return table, write_history(tmp_path / "data" / "us.csv")


def test_a_table_is_checked_from_its_own_jump_off(files):
    checked = check(*files)
    scenarios, guides = checked.results
    assert str(checked.record.history.index[-1]) == "2007Q4"
    assert scenarios.metrics["unemployment_rise"] == pytest.approx(4.8)
    assert scenarios.status == "pass"
    assert guides.metrics["guides"] == 1
    assert checked.run is None


def test_strict_decides_the_exit_status_of_a_failed_table(files, capsys):
    command = ["check", str(files[0]), "--history", str(files[1])]
    assert main([*command, "--strict"]) == 0
    assert main([*command, "--label", "baseline"]) == 0
    assert main([*command, "--label", "baseline", "--strict"]) == 1
    assert "labelled baseline, but the rule makes it severely adverse" in capsys.readouterr().out
    assert main([*command, "--label", "severe"]) == 2


def test_a_suite_sets_the_rule_and_the_reports_and_the_folder_verifies(files, tmp_path):
    suite = {
        "labels": {"severe_unemployment_rise": 6, "severe_output_fall": 9},
        "reporters": {"markdown": {}},
    }
    checked = check(*files, tmp_path / "out", suite=suite)
    assert "markdown" in [plugin.name for plugin in checked.run.manifest.plugins]
    assert checked.verdict.status == "warn"
    assert "the rule makes it adverse" in (tmp_path / "out" / "report.md").read_text(encoding="utf-8")
    stored = json.loads((tmp_path / "out" / "results.json").read_text(encoding="utf-8"))
    assert [result["validator"] for result in stored["results"]] == ["scenarios", "fed_guides"]
    assert main(["verify", str(tmp_path / "out")]) == 0


def test_a_history_that_ends_too_early_is_refused(files, us_history):
    with pytest.raises(stresskit.StresskitError, match="reaches 2007Q4"):
        check(files[0], us_history.loc[:"2006Q4"])


def test_a_table_without_unemployment_or_output_is_inconclusive(files, us_history):
    write_history(files[0], us_history.loc["2008Q1":, ["CPI inflation rate"]])
    assert check(*files).verdict.status == "inconclusive"


def test_another_vintage_is_rebased_and_gives_the_same_result(shared_data):
    fed = shared_data / "fed"
    table = fed / "2024" / "2024-Table_4A_Supervisory_Severely_Adverse_Domestic.csv"
    own = check(table, fed / "2024" / "2024-Table_2A_Historic_Domestic.csv")
    later = check(table, fed / "2026" / "2026_Final_Historic_Domestic.csv")
    falls = [{row[0]: row[1] for row in c.results[1].exhibits[0].rows} for c in (own, later)]
    assert falls[0]["Commercial property prices"] == falls[1]["Commercial property prices"] == "-40%"
    assert any("Commercial Real Estate Price Index (Level) was rebased" in note for note in later.notes)


def test_the_feds_own_tables_do_not_fail(shared_data):
    history = stresskit.read_history(shared_data / "fed" / "2026" / "2026_Final_Historic_Domestic.csv")
    # Without its own year's history, a table's revised property index is refused, so that is left out.
    unrevised = history.drop(columns="Commercial Real Estate Price Index (Level)")
    files = [
        f for f in (shared_data / "fed").glob("*/*.csv") if "istoric" not in f.name and "Intern" not in f.name
    ]
    statuses = {}
    for file in files:
        has_own = any(file.parent.glob("*istoric*"))
        statuses[file.name] = check(file, history if has_own else unrevised).verdict.status
    assert len(statuses) > 30
    assert {name: status for name, status in statuses.items() if status not in ("pass", "warn")} == {}


@pytest.fixture
def many(tmp_path, us_history):
    """Twenty noisy copies of the recession, and of a calm spell, from two vintages."""
    rng, tables = np.random.default_rng(0), []
    for vintage, scenario, first in [
        ("2007Q4", "Severely adverse", "2008Q1"),
        ("2007Q4", "Baseline", "2006Q1"),
        ("2004Q4", "Baseline", "2005Q1"),
    ]:
        periods = pd.period_range(pd.Period(vintage) + 1, periods=7)
        for path in range(20):
            values = us_history.loc[first:].iloc[:7] + rng.normal(0, 0.02, (7, us_history.shape[1]))
            tables.append(values.assign(vintage=vintage, scenario=scenario, path=path, period=periods))
    pd.concat(tables).to_csv(tmp_path / "many.csv", index=False)
    return tmp_path / "many.csv"


def test_a_file_of_many_paths_is_checked_by_vintage_and_scenario(many, us_history, tmp_path):
    with pytest.raises(stresskit.StresskitError, match="gives 2 scenarios"):
        check(many, us_history)
    checked = check(
        many, us_history, tmp_path / "out", scenario="severely adverse", suite={"reporters": {"markdown": {}}}
    )
    assert checked.results[0].status == "pass"
    assert "20 paths of the vintage 2007Q4" in checked.notes[0]
    assert not checked.run.errors
    assert check(many, us_history, vintage="2004Q4", label="severely_adverse").verdict.status == "fail"


def test_conditions_are_judged_path_by_path_and_expressions_measured(many, files, us_history):
    def judged(*conditions):
        return check(many, us_history, scenario="severely_adverse", conditions=conditions).results[-1]

    met = judged("peak(Unemployment rate) >= 9", "mean(Unemployment rate) in 2008")
    assert met.status == "pass"
    assert met.exhibits[0].rows[1][2] == pytest.approx(
        us_history.loc["2008", "Unemployment rate"].mean(), abs=0.02
    )
    assert judged("peak(Unemployment rate) >= 9.585").status == "warn"
    command = ["check", str(files[0]), "--history", str(files[1]), "--strict", "--condition"]
    assert main([*command, "peak(Unemployment rate) >= 10"]) == 1
    assert main([*command, "peak(Joblessness) >= 10"]) == 2
