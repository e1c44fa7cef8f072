import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.expressions.derivation import understand

U, GDP, CPI, BILL = "Unemployment rate", "Real GDP growth", "CPI inflation rate", "3-month Treasury rate"
PARTS = ["Real consumption", "Real investment", "Real government spending"]


def fit(table, **settings):
    return stresskit.make_generator("var", random_state=0, **settings).fit(table)


@pytest.fixture(scope="module")
def accounts(history):
    steps = 0.006 + np.random.default_rng(0).normal(size=(len(history), 3)) * [0.006, 0.025, 0.01]
    parts = pd.DataFrame([600, 200, 200] * np.exp(steps.cumsum(axis=0)), history.index, PARTS)
    return parts.assign(**{"Real GDP": parts.sum(axis=1), U: history[U]}).round(1)


@pytest.fixture(scope="module")
def prices(history):
    index = 100 * np.exp(np.cumsum(history[CPI] / 400))
    return history[[U]].assign(CPI=index, **{"CPI inflation yoy": 100 * index.pct_change(4)})


def test_a_difference_holds_after_a_floor(history):
    columns = fit(history.assign(Gap=history[BILL] - history[CPI])).sample(500, "adverse").columns
    assert (columns[BILL] == 0).any()
    np.testing.assert_allclose(columns["Gap"], columns[BILL] - columns[CPI], atol=1e-9)


def test_rounded_parts_add_up_to_their_total(accounts):
    columns = fit(accounts).sample(200, "adverse").columns
    np.testing.assert_allclose(sum(columns[name] for name in PARTS), columns["Real GDP"])


@pytest.mark.parametrize("side", ["Real GDP", "Real investment"])
def test_either_side_of_a_sum_can_be_given(accounts, side):
    target = 0.95 * accounts[side].iloc[-1]
    columns = fit(accounts).sample(100, given={side: {"2008Q4": target}}).columns
    np.testing.assert_allclose(columns[side][:, 3], target)
    np.testing.assert_allclose(sum(columns[name] for name in PARTS), columns["Real GDP"])


def test_a_ratio_is_found_and_kept(accounts):
    table = accounts[["Real GDP", "Real investment", U]]
    table = table.assign(Share=(100 * table["Real investment"] / table["Real GDP"]).round(2))
    columns = fit(table).sample(50).columns
    np.testing.assert_allclose(columns["Share"], 100 * columns["Real investment"] / columns["Real GDP"])


def test_given_inflation_moves_its_index(prices):
    paths = fit(prices).sample(100, given={"CPI inflation yoy": {"2008Q4": 8.0}})
    np.testing.assert_allclose(paths.columns["CPI"][:, 3], 1.08 * prices["CPI"].iloc[-1])


def test_a_given_index_settles_its_inflation(prices):
    paths = fit(prices).sample(100, given={"CPI": {"2008Q4": 1.05 * prices["CPI"].iloc[-1]}})
    np.testing.assert_allclose(paths.columns["CPI inflation yoy"][:, 3], 5)


def test_a_formula_needs_no_column_and_survives_a_model_file(history, tmp_path):
    model = fit(history, variables={"Real rate": {"formula": f"`{BILL}` - `{CPI}`"}})
    model.save(tmp_path / "model.safetensors")
    columns = (
        stresskit.load(tmp_path / "model.safetensors").sample(50, given={"Real rate": {2009: -2}}).columns
    )
    np.testing.assert_allclose((columns[BILL] - columns[CPI])[:, 4:8].mean(axis=1), -2, atol=1e-6)


def test_an_average_of_paths_is_brought_back_to_the_identities(prices):
    paths = fit(prices).sample(200)
    mean = paths.reconciled(paths.values.mean(axis=0, keepdims=True))
    np.testing.assert_allclose(mean.evaluate("yoy(CPI)"), mean.columns["CPI inflation yoy"])


def test_series_that_are_only_alike_are_no_identity(history, economy):
    noise = np.random.default_rng(0).normal(0, 0.1, len(history))
    assert not understand(history.assign(Gap=history[BILL] - history[CPI] + noise)).identities.members
    assert not understand(economy[0].round(2)).identities.members


@pytest.mark.parametrize(
    ("formulas", "cause"),
    [
        ({"A": "B + 1", "B": "A - 1"}, "circle"),
        ({"A": f"peak({U})"}, "every period"),
        ({"A": "Unemployment * 2"}, "formula of 'A'.*Unemployment rate"),
        ({BILL: f"{U} * 2"}, "Correct the formula"),
    ],
)
def test_a_wrong_formula_is_refused(history, formulas, cause):
    with pytest.raises(StresskitError, match=cause):
        fit(history, variables={name: {"formula": text} for name, text in formulas.items()})


def test_an_identity_may_build_on_another(history, prices):
    table = prices.assign(**{BILL: history[BILL], "Real rate": history[BILL] - prices["CPI inflation yoy"]})
    paths = fit(table.round(2)).sample(50, given={"Real rate": {"2009": -1.0}})
    np.testing.assert_allclose(paths.evaluate(f"mean({BILL} - yoy(CPI)) in 2009"), -1)


@pytest.mark.parametrize("years", [10, 40])
def test_a_rounded_unemployment_rate_settles_the_head_count(history, years):
    force = 4000 * np.exp(np.random.default_rng(0).normal(0.003, 0.003, len(history)).cumsum())
    jobless = force * history[U] / 100
    table = history[[U]].assign(**{"Labour force": force, "Unemployed": jobless, "Employed": force - jobless})
    assert understand(table.iloc[-4 * years :].round(1)).identities.derived == {"Unemployed", "Employed"}


def test_a_years_figure_for_a_derived_spread_is_its_mean(history):
    paths = fit(history.assign(X=history[BILL] - history[CPI] + 1)).sample(20, given={"X": {2010: 3.0}})
    np.testing.assert_allclose(paths.evaluate("mean(X) in 2010"), 3)
