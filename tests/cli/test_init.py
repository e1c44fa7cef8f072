import os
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


def test_the_horizon_is_that_of_a_scenario_in_the_same_workbook(data):
    table = data.rename(index=str).rename_axis("Date").reset_index()
    table.insert(0, "Scenario", ["Actual"] * (len(table) - 20) + ["Stress"] * 20)
    table.to_excel("book.xlsx", index=False)
    for arguments, horizon in ((["book.xlsx"], 20), (["book.xlsx", "--as-of", "2000Q4"], 13)):
        assert main(["init", *arguments, "--overwrite"]) == 0
        assert read_suite("suite.toml").run.horizon == horizon


def test_data_on_another_drive_gets_its_full_path(monkeypatch):
    def relpath(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", relpath)
        assert main(["init", "history.csv", "--out", "a/suite.toml"]) == 0
    assert read_suite("a/suite.toml").data.history == (Path("history.csv").resolve().as_posix(),)
