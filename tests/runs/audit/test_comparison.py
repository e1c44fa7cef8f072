from pathlib import Path

import pandas as pd
import pytest

import stresskit
from stresskit.cli import main
from stresskit.data import embedded
from tests.runs.support import faulty_plugins, write_history, write_suite  # noqa: F401
from tests.scenarios.support import LOSS_FILE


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


U = "Unemployment rate"
CAUSES = ["Revisions", "New data", "Refit", "House view", "Other settings", "Noise"]


@pytest.fixture(scope="module")
def rounds(tmp_path_factory):
    """An IFRS 9 round, and a way to make another that differs from it."""
    folder, history = tmp_path_factory.mktemp("rounds"), embedded.us_history().loc[:"2008Q4"]
    (folder / "losses.py").write_text(LOSS_FILE)

    def run(name, history=history[:-1], house=6.5, seed=0, **weighted):
        write_history(folder / "history.csv", history)
        (folder / "house.csv").write_text(
            f"Date,{U}\n2008Q4,6.3\n2009Q2,{house}\n".replace(f"{history.index[-1]},6.3\n", "")
        )
        design = {"weighted": {"house_baseline": "house.csv", **weighted}, "export": []}
        design["loss"] = {"function": "losses.py:loss", "units": "$m"}
        settings = {"horizon": 4, "paths": 200, "scenarios": [], "workers": 1, "seed": seed}
        tables = {"generators": {"var": {}}, "validators": {}, "run": settings, "design": design}
        return stresskit.run(
            write_suite(folder / "s.toml", data={"history": "history.csv"}, **tables), folder / name
        ).folder

    first = run("first")

    def causes(name, **changes):
        second = run(name, **changes)
        (folder / "losses.py").write_text("raise SystemExit")
        tables = stresskit.compare(first, second)
        (folder / "losses.py").write_text(LOSS_FILE)
        frames = {
            t.title.split(":")[0]: pd.DataFrame(t.rows, columns=t.columns)
            for t in tables
            if "cause" in t.title
        }
        for frame in frames.values():
            parts = frame.loc[:, "Revisions":].astype(float).sum(axis=1)
            assert parts.tolist() == pytest.approx((frame["After"] - frame["Before"]).tolist(), abs=1e-6)
        scenarios = frames["Designed scenarios"].set_index(["Scenario", "Variable"])
        return (
            scenarios,
            frames["Weights"].set_index(["Scenario", "Kind"]),
            frames["Losses"].set_index("Scenario"),
        )

    return causes, history


def moved(row):
    change = abs(row["After"] - row["Before"])
    return [cause for cause in CAUSES if abs(row[cause]) > 0.1 * change]


def test_a_new_house_view_is_the_one_cause(rounds):
    scenarios, weights, losses = rounds[0]("house", house=7.5)
    assert moved(scenarios.loc["Downside", U]) == moved(losses.loc["Weighted"]) == ["House view"]
    assert losses["House view"]["Weighted"] > 0 > weights["House view"]["Downside", "unmoved weight"]


def test_another_seed_is_noise(rounds):
    scenarios, _, losses = rounds[0]("seed", seed=1)
    assert moved(scenarios.loc["Forecast", U]) == moved(losses.loc["Weighted"]) == ["Noise"]


def test_a_new_quarter_is_told_from_revisions_and_from_the_committees_weights(rounds):
    causes, history = rounds
    revised = history.copy()
    revised.loc["2008Q3", U] += 0.2
    scenarios, weights, losses = causes("quarter", history=revised, committee=[10, 40, 50])
    forecast = scenarios.loc["Forecast", U]
    assert 0.1 < forecast["Revisions"] < 0.5 < forecast["New data"]
    assert forecast["Refit"] != 0
    assert scenarios["House view"].abs().max() == 0
    assert weights["After"]["Downside", "committee"] == 50
    assert losses["Weights"]["Weighted"] > 0


def test_a_design_of_the_first_release_is_named(run):
    earlier = Path(__file__).parents[2] / "released/v0.1.0/run"
    last = stresskit.compare(earlier, run("later", design={"export": []}))[-1]
    assert "0.1.0" in last.rows[0][0]
