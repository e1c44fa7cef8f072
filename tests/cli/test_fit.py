from pathlib import Path

import numpy as np
import pytest

import stresskit
from stresskit.cli import main

SUITE = """
[data]
history = "history.csv"
[run]
horizon = 8
[generators.bvar]
[variables."Real rate"]
formula = "`3-month Treasury rate` - `CPI inflation rate`"
[variables."Real investment growth"]
follows = ["Real GDP growth"]
[variables."CPI inflation rate"]
long_run = 1.0
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, us_history):
    monkeypatch.chdir(tmp_path)
    us_history.rename_axis("Date").to_csv("history.csv")


def test_a_suites_formulas_satellites_and_long_run_values_reach_the_model_file():
    Path("suite.toml").write_text(SUITE)
    assert main(["fit", "suite.toml", "--out", "model.safetensors"]) == 0
    model = stresskit.load("model.safetensors")
    paths = model.sample(400)
    of = dict(zip(paths.variables, np.moveaxis(paths.values, -1, 0), strict=True))
    np.testing.assert_allclose(
        of["Real rate"], of["3-month Treasury rate"] - of["CPI inflation rate"], atol=1e-9
    )
    assert {v.name: v.long_run for v in model.variables_}["CPI inflation rate"] == 1
    assert {v.name: v.follows for v in model.variables_}["Real investment growth"] == ("Real GDP growth",)


def test_only_a_model_file_is_replaced_unasked():
    command = ["fit", "history.csv", "--generator", "ar", "--out", "mine.xlsx"]
    Path("mine.xlsx").write_text("mine")
    assert (main(command), Path("mine.xlsx").read_text()) == (2, "mine")
    assert (main([*command, "--overwrite"]), main(command)) == (0, 0)
