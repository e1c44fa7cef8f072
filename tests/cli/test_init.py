import re
import tomllib
from pathlib import Path

import pytest

from stresskit.cli import main
from stresskit.data.inference import infer_variables
from stresskit.runs.inputs import read_inputs
from stresskit.runs.suite import parse_suite, read_suite


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch, us_history):
    monkeypatch.chdir(tmp_path)
    history = us_history.rename(columns={"Real consumption growth": 'Spending "[a].b" \\ 消費'})
    history.rename_axis("Date").to_csv("history.csv")
    return history


def test_columns_are_listed_after_one_flag():
    assert main(["init", "history.csv", "--columns", "Unemployment rate", "Real GDP growth"]) == 0
    suite = read_suite("suite.toml")
    assert list(read_inputs(suite.data, suite.folder).history) == ["Unemployment rate", "Real GDP growth"]


def test_the_suite_finds_its_data_from_another_folder_and_pins_nothing():
    assert (
        main(["init", "history.csv", "--out", "a/suite.toml", "--start", "1980Q1", "--as-of", "2005Q4"]) == 0
    )
    suite = read_suite("a/suite.toml")
    periods = read_inputs(suite.data, suite.folder).history.index
    assert (str(periods[0]), str(periods[-1])) == ("1980Q1", "2005Q4")
    assert "variables" not in suite.written


def test_switching_every_line_on_gives_what_was_inferred(data):
    assert main(["init", "history.csv"]) == 0
    tables = tomllib.loads(re.sub(r"(?m)^# ", "", Path("suite.toml").read_text(encoding="utf-8")))
    assert parse_suite(tables, Path()).design.weighted.count == 3
    assert list(tables["variables"]) == list(data)
    assert infer_variables(data, tables["variables"]).variables == infer_variables(data).variables


def test_it_overwrites_only_when_told_and_never_the_data():
    Path("suite.toml").write_text("mine")
    assert (main(["init", "history.csv"]), Path("suite.toml").read_text()) == (2, "mine")
    assert main(["init", "history.csv", "--overwrite"]) == 0
    assert main(["init", "history.csv", "--out", "history.csv", "--overwrite"]) == 2
    assert Path("history.csv").read_text(encoding="utf-8").startswith("Date")
