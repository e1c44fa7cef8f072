"""The scenario backtest, and what the validators make of a model that is known by its files."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.known_economy import VARIABLES, simulate
from benchmarks.subtle_flaws import Honest
from stresskit import make_generator
from tests.plugins.external.support import HISTORY, point_table, scenario_table, vendor_table
from tests.plugins.validators.support import context_of, findings, validate


def vendor(table, folder, history=HISTORY):
    table.to_parquet(folder / "paths.parquet")
    return context_of(make_generator("files", paths=folder / "paths.parquet", variables=VARIABLES), history)


def severe_tables(history, rise, growth):
    """From every second year: unemployment rises by `rise`, and output grows at `growth` for a year."""
    tables = []
    for row in range(79, len(history), 8):
        periods = pd.period_range(history.index[row] + 1, periods=12).astype(str)
        table = pd.DataFrame(
            {"vintage": str(history.index[row]), "scenario": "Severely adverse", "period": periods}
        )
        table["Unemployment"] = history["Unemployment"].iloc[row] + rise * np.minimum(np.arange(1, 13) / 6, 1)
        tables.append(table.assign(**{"Output growth": [growth] * 4 + [2.0] * 8}))
    return pd.concat(tables)


@pytest.mark.parametrize(("rise", "growth", "status"), [(5, -9, "pass"), (0.3, 0.5, "fail")])
def test_a_scenario_that_ordinary_years_breach_fails(tmp_path, rise, growth, status):
    result = validate("scenario_backtest", vendor(severe_tables(HISTORY, rise, growth), tmp_path))
    assert result.status == status
    assert ("too mild" in result.summary) == (status == "fail")


def test_a_crisis_beyond_the_scenario_is_named_by_variable_and_date():
    history = simulate(200, seed=0)
    history.loc["1990Q1":"1991Q4", "Investment growth"] -= 60
    history.loc["1990Q1":"1992Q4", "Unemployment"] += 3.5
    result = validate("scenario_backtest", context_of(Honest(variables=VARIABLES), history), origins=10)
    assert result.status == "warn"
    assert "Investment growth: from 1989Q4" in findings(result)
    rows = {row[0]: row[1:] for row in result.exhibits[0].rows}
    direction, *_, scenario, came, unit = rows["Investment growth"]
    assert (direction, unit) == ("fall", "%")
    assert came < -50 < scenario < 0


@pytest.mark.parametrize(
    ("table", "ran"),
    [
        (vendor_table, {"calibration", "tails", "correlation", "dynamics"}),
        (scenario_table, {"scenarios", "scenario_backtest"}),
        (point_table, set()),
    ],
)
def test_each_test_uses_what_a_file_offers_or_says_why_it_cannot(tmp_path, table, ran):
    context = vendor(table(rows=range(83, 240, 6)), tmp_path)
    names = ("calibration", "tails", "expansion", "correlation", "dynamics", "scenarios", "scenario_backtest")
    results = [validate(name, context) for name in names]
    assert {result.validator for result in results if result.status != "skipped"} == ran
    assert all(result.summary.startswith("The ") for result in results if result.status == "skipped")
    assert "fail" not in {result.status for result in results if result.validator != "scenario_backtest"}
