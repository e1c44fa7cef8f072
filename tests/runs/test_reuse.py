"""Work that a run does once, or on part of a table."""

import numpy as np
import pandas as pd

import stresskit
from stresskit.evaluation.context import Context
from stresskit.statespace import gaps
from stresskit_validators.backtest import RollingBacktest
from tests.runs.support import SMALL, write_history


def test_the_gap_model_is_fitted_once_for_all_generators(us_history, monkeypatch):
    fits, fit = [], gaps.fit_autoregression
    monkeypatch.setattr(gaps, "fit_autoregression", lambda *a, **k: fits.append(1) or fit(*a, **k))
    us_history.iloc[77, 2] = np.nan
    counts = []
    for name in ("ar", "var", "random_walk"):
        stresskit.make_generator(name).fit(us_history)
        counts.append(len(fits))
    assert counts[0] == counts[2] > 0


def test_a_result_is_reused_until_a_setting_changes_and_its_pieces_outlast_that(tmp_path, monkeypatch):
    first = stresskit.run(SMALL, tmp_path)
    checks, check = [], RollingBacktest.check
    monkeypatch.setattr(RollingBacktest, "check", lambda *a: checks.append(1) or check(*a))
    monkeypatch.setattr("stresskit.evaluation.context._do", None)
    monkeypatch.setattr("stresskit.evaluation.context._fit", None)
    assert stresskit.run(SMALL, tmp_path).results == first.results
    assert not checks
    stricter = stresskit.run(SMALL | {"validators": {"backtest": {"tolerance": 0.01}}}, tmp_path)
    assert checks
    assert stricter.results[0].metrics == first.results[0].metrics


def test_a_very_wide_table_is_tested_on_its_core_and_a_sample_of_satellites(
    us_history, tmp_path, monkeypatch
):
    rng, history = np.random.default_rng(0), us_history["1975Q1":]
    regions = history[["Unemployment rate"]].to_numpy() * np.exp(rng.normal(0, 0.03, (len(history), 120)))
    names = [f"Region {number} unemployment rate" for number in range(120)]
    wide = history.join(pd.DataFrame(regions, history.index, names))
    widths, backtest = [], Context.backtest
    monkeypatch.setattr(Context, "backtest", lambda c, *a: widths.append(list(c.history)) or backtest(c, *a))
    tables = {
        "data": {"history": str(write_history(tmp_path / "wide.csv", wide))},
        "run": SMALL["run"] | {"material": ["Unemployment rate", names[1]]},
        "backtest": {"max_origins": 2, "max_refits": 1, "paths": 20},
    }
    run = stresskit.run(SMALL | tables, tmp_path / "run")
    assert not run.errors
    assert run.paths().variables == list(wide)
    assert {*history, names[1]} < set(widths[0])
    assert len(widths[0]) == 48
    assert "use 48 of its 127 variables" in " ".join(run.record.data_notes)
