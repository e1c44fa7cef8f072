"""What a suite says of its variables and assumptions reaches every generator, and the manifest."""

import numpy as np
import pytest

import stresskit
from stresskit import StresskitError
from tests.runs.support import SMALL

RATE, PRICES, JOBLESS = "3-month Treasury rate", "CPI inflation rate", "Unemployment rate"


def test_formulas_long_run_values_and_assumptions_hold_and_are_recorded(tmp_path):
    variables = {
        "Real rate": {"formula": f"`{RATE}` - `{PRICES}`"},
        PRICES: {"long_run": 2.0},
        "Real investment growth": {"follows": ["Real GDP growth"]},
    }
    tables = {"variables": variables, "assumptions": {"labels": {"adverse_unemployment_rise": 1.7}}}
    run = stresskit.run(SMALL | tables | {"validators": {"backtest": {"challengers": ["var"]}}}, tmp_path)
    assert not run.errors
    for key in ("ar", "random_walk"):
        columns = run.paths(generator=key).columns
        np.testing.assert_allclose(columns["Real rate"], columns[RATE] - columns[PRICES])
        assert run.manifest.assumptions[key] == {"labels.adverse_unemployment_rise": 1.7}
        assert run.manifest.settings["generators"][key]["variables"] == variables
    assert run.record.subject.fitted.labeller_.rule.adverse_unemployment_rise == 1.7
    assert stresskit.verify(tmp_path, rerun=True).passed


@pytest.mark.parametrize(
    ("tables", "hint"),
    [
        ({"assumptions": {"labels.adverse_unemployment": 2}}, "labels.adverse_unemployment_rise"),
        ({"run": {"material": ["Unemployment"]}}, JOBLESS),
    ],
)
def test_a_misspelt_name_stops_the_run(tmp_path, tables, hint):
    with pytest.raises(StresskitError, match=f"Did you mean '{hint}'"):
        stresskit.run(SMALL | tables, tmp_path)


@pytest.mark.parametrize(
    "challenger",
    [
        {"plugin": "var", "lags": 12, "variables": {JOBLESS: {"transform": "difference"}}},
        {"plugin": "var", "variables": {"Real rate": {"formula": f"`{RATE}` - `{PRICES}`"}}},
    ],
)
def test_a_valid_override_on_a_challenger_never_stops_the_run(tmp_path, challenger):
    tables = {"data": {"start": "1990Q1"}, "generators": {"ar": {}, "other": challenger}}
    run = stresskit.run(SMALL | tables, tmp_path)
    assert not run.errors
    assert (run.record.generators["other"].error is None) == ("lags" not in challenger)
    assert run.results[0].metrics["crps_ratio_random_walk"] > 0


def test_a_design_takes_a_table_of_years_and_expressions_as_given(tmp_path):
    (tmp_path / "years.csv").write_text(f"Year,{JOBLESS},`{RATE}` - `{PRICES}`\n2008,6.5,-1\n2009,8.5,0\n")
    design = {"scenarios": {"annual": {"given": str(tmp_path / "years.csv")}}}
    tables = {"run": {"horizon": 8, "paths": 100}, "generators": {"bvar": {}}, "validators": {}}
    paths = stresskit.run(SMALL | tables | {"design": design}, tmp_path / "run").record.design.samples[
        "annual"
    ]
    np.testing.assert_allclose(paths.evaluate(f"mean({JOBLESS}) in 2009"), 8.5, atol=1e-6)
    np.testing.assert_allclose(paths.evaluate(f"mean(`{RATE}` - `{PRICES}`) in 2008"), -1, atol=1e-6)
