import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError

U, GDP, CPI, BILL = "Unemployment rate", "Real GDP growth", "CPI inflation rate", "3-month Treasury rate"


@pytest.mark.parametrize(
    ("quantity", "target"),
    [
        (f"mean({U}) in 2009", 8),
        (f"growth({GDP}) in 2009", -2.3),
        (f"yoy({CPI}) in 2008Q4", 7),
        (f"mean(`{BILL}` - `{CPI}`) in 2009:2010", -1),
        (f"peak({U})", 8),
        (f"drawdown({GDP})", 4),
        (f"deviation({GDP}) in 2009", -2.5),
    ],
)
def test_an_equality_holds_in_every_path(model, quantity, target):
    paths = model.sample(100, conditions=[f"{quantity} == {target}"])
    np.testing.assert_allclose(paths.evaluate(quantity), target, atol=1e-6)
    assert paths.values.std(axis=0).min() > 0


def test_an_equality_moves_the_rest_as_selection_would(model):
    free = model.sample(60_000)
    near = np.abs(free.evaluate(f"mean({U}) in 2009") - 7) < 0.1
    held = model.sample(2000, conditions=[f"mean({U}) in 2009 == 7"])
    growth = f"growth({GDP}) in 2008"
    assert held.evaluate(growth).mean() == pytest.approx(free.evaluate(growth)[near].mean(), abs=0.15)
    assert held.evaluate(growth).mean() < free.evaluate(growth).mean() - 0.5


def test_a_soft_target_is_weighed_against_the_forecast(model):
    quantity = f"mean({U}) in 2009"
    prior = model.sample(20_000).evaluate(quantity)
    weights = np.exp(-(((prior - 7) / 0.5) ** 2) / 2)
    found = model.sample(4000, conditions=[f"{quantity} == 7 +- 0.5"]).evaluate(quantity)
    assert found.mean() == pytest.approx(np.average(prior, weights=weights), abs=0.07)
    assert 0.3 < found.std() < 0.5


def test_a_range_on_a_year_holds_in_each_of_its_quarters(model):
    assert model.sample(200, conditions=[f"value({U}) in 2009 >= 7"]).columns[U][:, 4:8].min() >= 7


def test_a_percent_fall_of_a_growth_rate_is_of_its_level(model):
    growth = model.sample(200, conditions=[f"percent_fall({GDP}) >= 4"]).columns[GDP]
    assert ((1 + growth / 100) ** 0.25).cumprod(axis=1).min(axis=1).max() <= 0.96


def test_annual_figures_become_smooth_quarters_that_average_to_them(model):
    years = pd.period_range("2008", periods=3, freq="Y")
    table = pd.DataFrame({U: [6.0, 8.5, 9.5], GDP: [-1.0, -3.0, 0.5]}, years)
    paths = model.sample(500, given=table)
    np.testing.assert_allclose(paths.by_year()[[U, GDP]], table, atol=1e-6)
    assert np.ptp(paths.evaluate(f"mean({U}) in 2009")) < 1e-6
    assert np.abs(np.diff(np.median(paths.columns[U], axis=0), 2)).max() < 0.35


def test_rows_dated_by_a_year_s_last_day_are_averages(model):
    table = pd.DataFrame({U: [6.0, 9.0, 9.5]}, pd.date_range("2008", periods=3, freq="YE"))
    np.testing.assert_allclose(model.sample(50, given=table).columns[U][:, 4:8].mean(axis=1), 9)


@pytest.mark.parametrize("subject", [f"level({GDP})", CPI])
def test_five_yearly_differences_from_baseline_are_joined_up(history, subject):
    model = stresskit.make_generator("ar", horizon=52, random_state=0).fit(history)
    quantity, years = f"deviation({subject})", pd.period_range("2005", "2020", freq="Y")[::5]
    paths = model.sample(300, given=pd.DataFrame({quantity: [0, -1.5, -4, -6]}, years))
    for year, expected in {2008: -0.5, 2012: -2.5, 2015: -4}.items():
        np.testing.assert_allclose(paths.evaluate(f"{quantity} in {year}"), expected, atol=1e-6)
    assert np.abs(np.diff(np.median(paths.evaluate(quantity), axis=0))).max() < 0.7


def test_a_value_at_the_floor_means_at_or_below(model):
    free = model.sample(60_000)
    at_floor = free.columns[BILL][:, 7] == 0
    held = model.sample(3000, given={BILL: {"2009Q4": 0.0}})
    assert (held.columns[BILL][:, 7] == 0).all()
    assert held.columns[U][:, 7].mean() == pytest.approx(free.columns[U][at_floor, 7].mean(), abs=0.08)


def test_a_rise_is_from_the_estimated_jump_off(us_history):
    stale = us_history.loc[:"2008Q4"].copy()
    stale.loc["2008Q3":, U] = np.nan
    model = stresskit.make_generator("var", random_state=0).fit(stale)
    paths = model.sample(100, conditions=[f"rise({U}) between 1.95 and 2.05"])
    start = paths.jump_off[paths.variables.index(U)]
    assert start > stale[U].dropna().iloc[-1] + 0.5
    np.testing.assert_allclose(paths.columns[U].max(axis=1), start + 2, atol=0.05)


def test_equalities_that_contradict_each_other_are_refused(model):
    with pytest.raises(StresskitError, match="2009"):
        model.sample(
            10, given={U: {f"2009Q{q}": 5.0 for q in "1234"}}, conditions=[f"mean({U}) in 2009 == 9"]
        )


def test_an_expression_defines_a_label(history):
    labels = {"rules": {"negative_real_rate": [f"mean(`{BILL}` - `{CPI}`) <= -1"]}}
    model = stresskit.make_generator("var", labels=labels, random_state=0).fit(history)
    paths = model.sample(100, "negative_real_rate")
    assert (paths.columns[BILL] - paths.columns[CPI]).mean(axis=1).max() <= -1


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (f"peak({U}) >= {U} in 2008Q1 + 2", lambda c: c[U].max(axis=1) >= c[U][:, 0] + 2),
        (f"{U} > {BILL} + 1 in 2009", lambda c: (c[U] > c[BILL] + 1)[:, 4:8]),
        (f"7 <= peak({U}) <= 8", lambda c: np.abs(c[U].max(axis=1) - 7.5) <= 0.5),
        (f"trough({BILL}) == 0", lambda c: c[BILL].min(axis=1) == 0),
        (f"drawdown({GDP}) == 0", lambda c: c[GDP] >= 0),
    ],
)
def test_a_condition_means_what_it_says(model, condition, holds):
    assert holds(model.sample(300, conditions=[condition]).columns).all()


def test_percent_signs_and_points_hold_for_a_table_in_fractions(history):
    model, spread = stresskit.make_generator("var", random_state=0).fit(history / 100), f"{BILL} - {CPI}"
    asked = [f"peak({U}) <= 6%", f"{BILL} in 2008Q4 == 3%", f"growth({GDP}) in 2009 == 2%"]
    paths = model.sample(50, conditions=[*asked, f"deviation({spread}) in 2010 == 1"])
    assert paths.columns[U].max() <= 0.06
    np.testing.assert_allclose(paths.columns[BILL][:, 3], 0.03)
    np.testing.assert_allclose(paths.evaluate(f"growth({GDP}) in 2009"), 2)
    assert paths.evaluate(f"mean({spread}) in 2010").max() < 0.05


def test_a_spread_formatted_in_percent_is_converted_with_the_rest(model):
    paths = model.sample(10, given={U: {2008: 0.06}, f"{BILL} - {CPI}": {2008: -0.015}})
    np.testing.assert_allclose(paths.evaluate(f"mean({BILL} - {CPI}) in 2008"), -1.5)
