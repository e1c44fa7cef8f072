import shlex

import pandas as pd
import pytest

import stresskit
from stresskit.cli import main
from tests.scenarios.support import LOSS_FILE, UNEMPLOYMENT


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, us_history):
    monkeypatch.chdir(tmp_path)
    stresskit.make_generator("var", horizon=6).fit(us_history[:"2007Q4"]).save("model")
    (tmp_path / "losses.py").write_text(LOSS_FILE)
    (tmp_path / "table.csv").write_text(f"Date,{UNEMPLOYMENT}\n2008 Q1,5.2\n2008 Q2,5.9\n")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/suite.toml").write_text("[run]\nscenarios = []\npaths = 200\n[design]\nexport = 'csv'\n")


def design(options):
    return main(["design", "model", "sub/suite.toml", *shlex.split(options)])


def test_options_add_to_a_suite_in_another_folder(capsys):
    options = "--given table.csv --name mine --weighted 3 --committee 20 50 30 --house-baseline table.csv"
    assert design(f"{options} --loss losses.py:loss --units USD --threshold 30 --out out") == 0
    paths = pd.read_csv("out/scenarios.csv").set_index(["period", "scenario"])[UNEMPLOYMENT]["2008Q2"]
    assert {"forecast", "upside", "downside", "reverse_1"} < set(paths.index)
    assert paths["mine"] == paths["central"] == 5.9
    assert pd.read_csv("out/weights.csv")["committee"].tolist() == [0.2, 0.5, 0.3]
    assert "reaches 30 (USD)" in capsys.readouterr().out


def test_it_overwrites_only_when_told(tmp_path):
    (file := tmp_path / "scenarios.csv").write_text("mine")
    assert (design("--out ."), file.read_text()) == (2, "mine")
    assert design("--out . --overwrite") == 0
    assert "forecast" in file.read_text()
    file.write_text(table := (tmp_path / "table.csv").read_text())
    assert (design("--given scenarios.csv --out . --overwrite"), file.read_text()) == (2, table)


@pytest.mark.parametrize(
    ("options", "message"),
    [("--by loss", "goes with"), ("--threshold 3", "need a loss"), ("--loss losses.py:loss", "units")],
)
def test_options_that_need_another(options, message, capsys):
    assert design(options) == 2
    assert message in capsys.readouterr().err


def test_options_for_shocks_percentiles_the_long_run_and_the_feed(capsys):
    options = (
        f"--shock oil=50 --policy held --check 'peak({UNEMPLOYMENT}) >= 20' --table 'rise({UNEMPLOYMENT})'"
    )
    assert design(f"{options} --percentiles 10 50 90 --years 5 --feed monthly --out out") == 0
    feed = pd.read_csv("out/feed.csv").groupby("scenario", sort=False).last()
    assert feed["weight"].fillna(0).to_dict() == {
        "forecast": 0,
        "designed": 0,
        "upside": 0.3,
        "central": 0.4,
        "downside": 0.3,
    }
    assert set(feed["period"]) == {"2012-12"}
    assert "fails 1 check" in capsys.readouterr().out
