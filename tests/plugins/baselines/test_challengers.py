import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.api import VAR

import stresskit


def simulated(rows, second_lag=0.0, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 3))
    for t in range(2, rows):
        values[t] += values[t - 1] @ [[0.4, 0.2, 0], [0, 0.3, 0], [0, 0, 0.2]] + second_lag * values[t - 2]
    return pd.DataFrame(values, pd.period_range("1900Q1", periods=rows, freq="Q"), list("abc"))


def fitted(name, table, kind="growth_rate", **settings):
    variables = {column: {"kind": kind, "transform": "none"} for column in table}
    return stresskit.make_generator(name, variables=variables, random_state=0, **settings).fit(table)


@pytest.mark.parametrize(("second_lag", "order"), [(0, 1), (0.4, 2)])
def test_var_chooses_its_lag_and_forecasts_as_statsmodels_does(second_lag, order):
    table = simulated(400, second_lag)
    generator, reference = fitted("var", table), VAR(table.to_numpy()).fit(order)
    assert f"order {order}" in generator.describe().method
    paths = generator.sample(40_000).values
    np.testing.assert_allclose(paths.mean(axis=0), reference.forecast(table.to_numpy(), 13), atol=0.03)
    np.testing.assert_allclose(np.cov(paths[:, 3].T), reference.forecast_cov(4)[3], atol=0.05)


def test_bvar_shrugs_off_an_outlier_that_var_does_not():
    table = simulated(200)
    spiked = table.copy()
    spiked.iloc[100] -= 30
    widening = {
        name: fitted(name, spiked).sample(4000).values.std() / fitted(name, table).sample(4000).values.std()
        for name in ("var", "bvar")
    }
    assert widening["bvar"] < 1.1 < 1.8 < widening["var"]


def test_bvar_is_less_sure_of_its_coefficients_with_less_data():
    spreads = [fitted("bvar", simulated(rows)).coefficients_.std(axis=0).mean() for rows in (40, 640)]
    assert spreads[0] > 2 * spreads[1] > 0


def test_ar_ignores_the_other_variables_past():
    table = simulated(300)
    moved = table.copy()
    moved.iloc[-1, 0] += 5
    generator = fitted("ar", table)
    change = (generator.sample(10, history=moved).values - generator.sample(10).values)[0, 0]
    assert change[0] > 1
    np.testing.assert_allclose(change[1:], 0, atol=1e-6)


def test_a_random_walk_stays_put_and_spreads_with_the_root_of_time():
    table = simulated(300).cumsum()
    paths = fitted("random_walk", table, "level", horizon=9).sample(20_000).values
    np.testing.assert_allclose(paths[:, -1].mean(axis=0), table.iloc[-1], atol=0.1)
    np.testing.assert_allclose(paths[:, -1].std(axis=0) / paths[:, 0].std(axis=0), 3, rtol=0.03)


def test_historical_replays_whole_rows_in_blocks():
    table = simulated(100)
    paths = fitted("historical", table, block=5).sample(500).values
    distance = np.abs(paths[:, :, None] - table.to_numpy()).max(axis=-1)
    assert distance.min(axis=-1).max() < 1e-9
    assert (np.diff(distance.argmin(axis=-1)) == 1).mean() == pytest.approx(0.8, abs=0.03)
