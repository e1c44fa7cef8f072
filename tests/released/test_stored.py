"""What a release stored opens whole. `write.py` made the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import stresskit
from stresskit.data.embedded import us_history

STORED = Path(__file__).parent / "v0.1.0"
QUANTILES = json.loads((STORED / "quantiles.json").read_text())


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "stored"))


@pytest.mark.parametrize("case", QUANTILES)
def test_a_model_draws_the_same_distribution(case):
    name, scenario = case.split()
    model = stresskit.load(STORED / f"{name}.safetensors")
    values = model.sample(5000, None if scenario == "forecast" else scenario, random_state=1).values
    for level, quantiles in zip((0.1, 0.5, 0.9), np.array(QUANTILES[case]), strict=True):
        assert (values[:, [0, -1]] < quantiles - 0.001).mean(axis=0).max() < level + 0.03
        assert (values[:, [0, -1]] < quantiles + 0.001).mean(axis=0).min() > level - 0.03


@pytest.mark.parametrize("name", ["cvae", "var"])
def test_a_model_can_be_saved_again(name, tmp_path):
    model = stresskit.load(STORED / f"{name}.safetensors")
    model.save(tmp_path / "again.safetensors")
    again = stresskit.load(tmp_path / "again.safetensors")
    np.testing.assert_array_equal(again.sample(20, "adverse").values, model.sample(20, "adverse").values)


def test_a_run_is_verified_and_a_change_to_it_is_found(stored):
    assert stresskit.verify(stored / "run").passed
    (stored / "run" / "design" / "weights.csv").write_text("changed")
    assert not stresskit.verify(stored / "run").passed


def test_a_run_is_monitored(stored):
    found = stresskit.monitor(stored / "run", us_history())
    assert found.breached
    assert len(found.actuals.loc["2009Q1"])


def test_a_suite_runs_and_is_compared_with_its_stored_run(stored):
    run = stresskit.run(stored / "suite.toml", out=stored / "again")
    assert not run.record.errors
    assert {"jobless", "downside"} <= set(run.record.design.scenarios)
    cells = [
        cell for t in stresskit.compare(stored / "run", stored / "again") for row in t.rows for cell in row
    ]
    assert any("0.1.0" in str(cell) for cell in cells)
