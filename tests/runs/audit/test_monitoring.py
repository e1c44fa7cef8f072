import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.cli import main
from stresskit.runs.audit.triggers import Triggers
from stresskit.runs.record import Monitoring
from tests.runs.support import SMALL, write_history


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    tables = {"run": {"horizon": 8, "scenarios": ["adverse"]}, "generators": {"var": {}}, "validators": {}}
    return stresskit.run(SMALL | tables, tmp_path_factory.mktemp("run"))


def followed_by(paths, values):
    future = pd.DataFrame(values, index=paths.periods[: len(values)], columns=paths.variables)
    return pd.concat([paths.history, future])


def test_percentiles_are_those_of_the_stored_forecast(run):
    paths = run.paths()
    found = stresskit.monitor(run.folder, followed_by(paths, np.quantile(paths.values[:, :3], 0.7, axis=0)))
    assert len(found.actuals) == 3 * len(paths.variables)
    np.testing.assert_allclose(found.actuals["percentile"], 70, atol=0.1)
    assert found.breached == []


def test_the_crisis_breaches_a_var_fitted_before_it(run, us_history, tmp_path, capsys):
    newer = str(write_history(tmp_path / "newer.csv", us_history))
    assert main(["monitor", str(run.folder), newer]) == 0
    assert "Breached: " in capsys.readouterr().out
    assert main(["monitor", str(run.folder), newer, "--strict"]) == 1


def test_a_correct_model_breaches_at_about_the_stated_rate(run):
    paths, key = run.paths(), ["Real GDP growth", "Unemployment rate"]
    fresh = run.record.subject.fitted.sample(1000, random_state=5).values.reshape(1000, -1)
    triggers = Triggers(paths.values.reshape(2000, -1), pd.Index(paths.variables * 8), key, Monitoring())
    breached = triggers.statistics(fresh) > triggers.limits
    assert 0.03 < breached.any(axis=1).mean() < 0.07


@pytest.mark.parametrize("name", ["Unemployment rate", "Real investment growth"])
def test_one_variable_that_stays_out_is_named_though_the_whole_looks_ordinary(run, name):
    paths = run.paths()
    values = np.median(paths.values[:, :4], axis=0)
    column = paths.variables.index(name)
    values[:, column] = np.quantile(paths.values[:, :4, column], 0.998, axis=0)
    assert stresskit.monitor(run.folder, followed_by(paths, values)).breached == [name]


def test_2008_breaches_a_trigger_of_the_default_model(us_history, tmp_path):
    stresskit.run(
        {"run": {"scenarios": []}, "generators": {"cvae": {}}, "validators": {}, "reporters": {}}, tmp_path
    )
    assert set(stresskit.monitor(tmp_path, us_history.loc[:"2008Q4"]).breached) & set(us_history)


def test_gaps_and_absent_or_extra_columns_are_passed_over(run, us_history):
    newer = us_history.iloc[:, 1:].assign(other=1.0)
    newer.iloc[-1, 0] = np.nan
    found = stresskit.monitor(run.folder, newer)
    assert len(found.actuals) == 7 * (us_history.shape[1] - 1) - 1
    assert us_history.columns[0] in found.notes[-1]


def test_data_with_nothing_to_monitor_is_refused(run, us_history):
    for newer, message in [
        (us_history.loc[:"2007Q4"], "no value from 2008Q1"),
        (us_history.add_prefix("other "), "none of the run's variables"),
        (us_history.groupby(us_history.index.asfreq("Y")).mean(), "periods are like"),
    ]:
        with pytest.raises(StresskitError, match=message):
            stresskit.monitor(run.folder, newer)
