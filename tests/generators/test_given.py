import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.data.embedded import us_history

U, GDP, HOUSES = "Unemployment rate", "Real GDP growth", "House prices"
YEARS = pd.period_range("2008", periods=3, freq="Y")


@pytest.fixture(scope="module")
def model():
    history = us_history().loc[:"2007Q4", [U, GDP]]
    steps = np.random.default_rng(0).normal(0.01, 0.01, len(history))
    houses = 180 * np.exp(steps.cumsum() - steps.sum())
    return stresskit.make_generator("var", random_state=0).fit(history.assign(**{HOUSES: houses}))


@pytest.mark.parametrize("values", [[98, 90, 88], [2, 1, 3]], ids=["restarted at 100", "growth"])
def test_annual_levels_on_another_base_are_refused(model, values):
    with pytest.raises(StresskitError, match=r"another base.*growth\(House prices\).*row for 2007 "):
        model.sample(10, given=pd.DataFrame({HOUSES: values}, YEARS))


def test_a_crash_in_annual_levels_is_taken_as_it_stands(model):
    paths = model.sample(10, given=pd.DataFrame({HOUSES: [140, 110, 100]}, YEARS))
    np.testing.assert_allclose(paths.by_year()[HOUSES], [140, 110, 100])


def test_an_actual_row_rebases_annual_levels(model):
    table = pd.DataFrame({"Scenario": ["Actual", "Mine", "Mine"], HOUSES: [100, 98, 90]}, [2007, 2008, 2009])
    base = model.history_[HOUSES].iloc[-4:].mean()
    found = model.sample(10, given=table).by_year()[HOUSES][:2]
    np.testing.assert_allclose(found, [0.98 * base, 0.9 * base])


def test_a_growth_column_formatted_in_percent_is_converted_with_the_rest(model):
    table = pd.DataFrame({U: [0.06, 0.08, 0.09], f"growth({HOUSES})": [-0.05, -0.1, -0.03]}, YEARS)
    np.testing.assert_allclose(model.sample(10, given=table).evaluate(f"growth({HOUSES}) in 2009"), -10)
    with pytest.raises(StresskitError, match=r"-0\.1% or -10%"):
        model.sample(10, given=table.drop(columns=U))


def test_a_mapping_is_read_as_the_same_table_is(model):
    table = pd.DataFrame({U: [0.06, 0.08, 0.09], GDP: [-0.02, -0.03, np.nan]}, YEARS)
    expected = model.sample(10, given=table).values
    for mapping in (table.to_dict(), dict(table), table.set_axis([2008, 2009, 2010]).to_dict()):
        np.testing.assert_allclose(model.sample(10, given=mapping).values, expected)


@pytest.mark.parametrize("year", [2009, "2009"])
def test_one_year_is_a_table(model, year):
    paths = model.sample(10, given=pd.DataFrame({U: [8.0]}, [year]))
    np.testing.assert_allclose(paths.columns[U][:, 4:8].mean(axis=1), 8)


def test_a_fiscal_year_is_the_quarters_that_it_covers(model):
    paths = model.sample(10, given=pd.DataFrame({U: [8.0]}, pd.PeriodIndex(["2009"], freq="Y-JUN")))
    np.testing.assert_allclose(paths.evaluate(f"mean({U}) in 2008Q3:2009Q2"), 8)


def test_a_table_past_the_horizon_is_told_the_horizon_that_it_needs(model):
    with pytest.raises(StresskitError, match="horizon of 52"):
        model.sample(10, given={f"deviation({HOUSES})": {2010: -1, 2015: -2, 2020: -3}})


def test_yearly_differences_for_decades_are_not_taken_for_history(model, tmp_path):
    long = stresskit.make_generator("ar", horizon=80, random_state=0).fit(model.history_[[U]])
    table = pd.DataFrame({f"deviation({U})": np.arange(20) / 10}, pd.RangeIndex(2008, 2028, name="Year"))
    table.to_csv(tmp_path / "climate.csv")
    for given in (table, stresskit.read_scenario(tmp_path / "climate.csv")):
        np.testing.assert_allclose(long.sample(5, given=given).evaluate(f"deviation({U}) in 2027"), 1.9)


def test_a_base_year_is_told_its_way_out(model):
    with pytest.raises(StresskitError, match=r"2007 is outside the horizon.*'Actual'"):
        model.sample(10, given={U: {2007: 4.6, 2008: 6}})


def test_deviations_that_may_be_fractions_are_asked_about(model):
    table = pd.DataFrame({f"deviation({HOUSES})": [-0.02, -0.05, -0.08]}, YEARS)
    with pytest.raises(StresskitError, match="/ 100"):
        model.sample(20, given=table)
    paths = model.sample(20, given=table.add_suffix(" / 100"))
    np.testing.assert_allclose(paths.evaluate(f"deviation({HOUSES}) in 2010"), -8)
