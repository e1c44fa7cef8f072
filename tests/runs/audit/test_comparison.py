import pytest

import stresskit
from stresskit.cli import main
from tests.runs.support import faulty_plugins, write_history, write_suite  # noqa: F401


@pytest.fixture
def run(tmp_path, us_history):
    def run(name, history=us_history, **tables):
        write_history(tmp_path / "history.csv", history)
        suite = write_suite(tmp_path / "suite.toml", data={"history": "history.csv"}, **tables)
        return stresskit.run(suite, tmp_path / name).folder

    return run


def changes(before, after):
    tables = stresskit.compare(before, after)
    return {table.title.split()[0]: {row[0]: row[1:] for row in table.rows} for table in tables}


def test_equal_runs_have_no_differences(run, capsys):
    assert main(["compare", str(run("before")), str(run("after"))]) == 0
    assert "have the same" in capsys.readouterr().out


def test_new_and_revised_data_are_told_apart_and_move_the_numbers(run, us_history):
    name = us_history.columns[0]
    older = us_history.iloc[:-2].copy()
    older.loc["2005Q1", name] = 1.25
    found = changes(run("before", older), run("after"))
    assert found.keys() >= {"Data", "Scores", "Scenarios"}
    assert "Settings" not in found
    assert found["Data"]["jump-off"] == ["2009Q1", "2009Q3"]
    revised = found["Data"][f"{name}: 1 revised, most in 2005Q1"]
    assert revised == [1.25, pytest.approx(us_history.loc["2005Q1", name])]
    assert list(found["Scenarios"]) == ["forecast", "adverse"]


def test_a_setting_and_the_verdict_that_it_turns(run):
    found = changes(*(run(status, validators={"faulty": {"status": status}}) for status in ("pass", "fail")))
    assert found["Settings"] == {"validators.faulty.status": ["pass", "fail"]}
    assert found["Verdicts"]["overall"] == found["Verdicts"]["faulty"] == ["pass", "fail"]
    assert "Scenarios" not in found


def test_swapped_generators_are_paired(run):
    found = changes(run("before"), run("after", generators={"var": {}}))
    assert found["Settings"]["under validation"] == ["ar", "var"]
    assert any(None not in pair for pair in found["Scores"].values())


def test_altered_evidence_is_refused(run):
    before, after = run("before"), run("after")
    (after / "paths" / "ar.parquet").write_text("altered")
    with pytest.raises(stresskit.StresskitError, match=r"paths/ar\.parquet was changed"):
        stresskit.compare(before, after)
