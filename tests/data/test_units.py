import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.data import embedded
from stresskit.data.inference import infer_variables
from stresskit.data.library import Library, Scenario
from stresskit.data.same_units import library_in_same_units
from stresskit.notes import UnitNote

U, GDP, CPI, BILL = "Unemployment rate", "Real GDP growth", "CPI inflation rate", "3-month Treasury rate"
US = embedded.us_history().loc[:"2007Q4", [GDP, U, CPI, BILL]]
LEVELS = ((1 + US[[GDP, CPI]] / 100) ** 0.25).cumprod().set_axis(["GDP growth", "Inflation"], axis=1)
BASES = {
    "year on year": (100 * LEVELS.pct_change(4), True, True),
    "annualised": (100 * ((1 + LEVELS.pct_change()) ** 4 - 1), True, False),
    "per period": (100 * LEVELS.pct_change(), False, False),
}


def infer(table, overrides=None):
    return {v.name: v for v in infer_variables(table, overrides).variables}


def fit(table, **settings):
    return stresskit.make_generator("bvar", random_state=0, **settings).fit(table)


def future(**columns):
    table = pd.DataFrame(columns, dtype=float).rename(columns={"u": U, "gdp": GDP, "cpi": CPI, "bill": BILL})
    return table.set_axis(pd.period_range("2008Q1", periods=len(table), freq="Q"))


@pytest.fixture(scope="module")
def model():
    return fit(US)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("point", [1, 0.01])
@pytest.mark.parametrize("start", ["1960", "1985"])
def test_a_growth_rates_basis_and_unit_are_told_from_its_values(basis, point, start):
    rates, annualised, year_on_year = BASES[basis]
    found = infer(rates.assign(Unemployment=US[U], **{"Short rate": US[BILL]})[start:] * point)
    assert {v.point for v in found.values()} == {point}
    assert {(found[name].annualised, found[name].year_on_year) for name in rates} == {
        (annualised, year_on_year)
    }


def test_slow_growth_is_not_taken_for_a_quarters():
    slow = BASES["annualised"][0][["GDP growth"]] - 2.8
    assert infer(slow.assign(Unemployment=US[U]))["GDP growth"].annualised


def test_monthly_and_annual_rates():
    rng = np.random.default_rng(0)
    prices = pd.Series(
        np.exp(rng.normal(0.001, 0.002, 240).cumsum()), pd.period_range("2000", periods=240, freq="M")
    )
    for periods in (1, 12):
        [found] = infer(100 * prices.pct_change(periods).to_frame("Inflation")).values()
        assert (found.point, found.annualised, found.year_on_year) == (1, periods == 12, periods == 12)
    annual = 100 * LEVELS[LEVELS.index.quarter == 4].pct_change() - 2.5
    found = infer(annual.set_axis(annual.index.asfreq("Y"))).values()
    assert {(v.point, v.annualised, v.year_on_year) for v in found} == {(1, True, False)}


@pytest.mark.parametrize("more", [33, 150])
def test_high_inflation_and_its_interest_rate_are_in_percent(more):
    table = pd.DataFrame({"Inflation": US[CPI] + more, "Policy rate": US[BILL] + more, U: US[U]})
    assert {(v.point, v.annualised) for v in infer(table).values()} == {(1, True)}


@pytest.mark.parametrize(
    ("values", "point"),
    [(US[U] / 12, 1), ((US[U] / 30).round(1), 1), (US[U] / 100, 0.01), (US[U] / 30, 0.01)],
)
def test_low_unemployment_is_not_a_fraction(values, point):
    assert infer(values.to_frame())[U].point == point


@pytest.mark.parametrize(
    ("table", "name", "answer"),
    [
        (US[[BILL]].assign(**{U: US[U] / 30}), U, {"point": 1}),
        (BASES["annualised"][0][["GDP growth"]] * 0.45, "GDP growth", {"annualised": False}),
    ],
)
def test_a_real_doubt_is_a_question_that_its_setting_answers(table, name, answer):
    [(key, value)] = answer.items()
    with pytest.raises(StresskitError, match=rf"Is '{name}'.*\? .*{key} = {str(value).lower()}"):
        infer(table)
    assert getattr(infer(table, {name: answer})[name], key) == value


def test_year_on_year_rates_give_the_same_episodes_and_the_right_growth():
    yearly, annualised = (fit(BASES[basis][0].iloc[8:]) for basis in ("year on year", "annualised"))
    found, expected = (m.labeller_.episodes(m.history_) for m in (yearly, annualised))
    assert [(e.label, e.start, e.worst) for e in found] == [(e.label, e.start, e.worst) for e in expected]
    paths = yearly.sample(50, conditions=["growth(GDP growth) in 2009 == -2"])
    np.testing.assert_allclose(paths.values[:, 4:8, 0].mean(axis=1), -2, atol=0.05)
    np.testing.assert_allclose(paths.evaluate("yoy(GDP growth)"), paths.values[..., 0], atol=1e-9)


@pytest.mark.parametrize("scale", [0.01, 100])
def test_a_given_table_is_brought_to_the_fits_units(model, scale):
    wanted = future(gdp=[-4, -10, 0], u=[6, 7, 10], bill=[2, 0.1, 0.1])
    paths = model.sample(5, given=wanted * scale)
    np.testing.assert_allclose(paths.values[0, :3][:, [0, 1, 3]], wanted)
    assert any(isinstance(note, UnitNote) for note in paths.notes)


def test_only_the_column_in_fractions_is_converted_in_a_mixed_table(model):
    paths = model.sample(5, given=future(u=[0.06, 0.07], bill=[1, 0.1]))
    assert paths.values[0, :2][:, [1, 3]].tolist() == [[6, 1], [7, 0.1]]


def test_percent_given_to_a_fit_in_fractions_and_annual_rows(model):
    assert fit(US / 100).sample(5, given=future(bill=[2, 1])).values[0, :2, 3].tolist() == [0.02, 0.01]
    paths = model.sample(5, given={U: {"2009": 0.08}})
    np.testing.assert_allclose(paths.values[:, 4:8, 1].mean(axis=1), 8)


@pytest.mark.parametrize(
    "table", [future(bill=[0.1, 0.1]), future(bill=[0, 0.25]), future(gdp=[0, -0.1]), future(cpi=[40, 100])]
)
def test_extreme_but_natural_values_stand(model, table):
    assert model.sample(5, given=table).values[0, :2, list(US).index(table.columns[0])].tolist() == list(
        table.iloc[:, 0]
    )


@pytest.mark.parametrize(
    "table", [future(bill=[0.05, 0.06]), future(gdp=[-0.02, -0.04]), future(bill=[450, 500])]
)
def test_doubtful_values_are_a_question_that_an_actual_row_answers(model, table):
    with pytest.raises(StresskitError, match=r"Does .* reach .*% or .*'Actual'"):
        model.sample(5, given=table)
    marked = pd.concat([US[table.columns].iloc[-1:], table]).assign(Scenario=["Actual", "Mine", "Mine"])
    held = model.sample(5, given=marked).values[0, :2, list(US).index(table.columns[0])]
    np.testing.assert_array_equal(held, table.iloc[:, 0])


def test_a_library_table_and_its_own_history_are_converted(model):
    table = Scenario("house", "adverse", future(bill=[0.001, 0.001]), US.iloc[-8:] * 0.0101)
    library, notes = library_in_same_units(Library((table,)), US, model.variables_)
    assert (library.scenarios[0].path[BILL].tolist(), len(notes)) == ([0.1, 0.1], 1)


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (US / 100, "Multiply it by 100"),
        (US.assign(**{GDP: US[GDP] / 4}), "Multiply it by 4"),
        (US.set_axis(US.index + 400) * 100, "Divide it by 100"),
    ],
)
def test_another_history_in_other_units_is_refused(model, history, message):
    with pytest.raises(StresskitError, match=f"units differ. {message}"):
        model.sample(5, history=history)


def test_the_world_panels_growth_rates_are_right_or_asked_about(shared_data):
    panel, outcomes = pd.read_csv(shared_data / "world/panel.csv", index_col=[0, 1]), []
    for _, table in panel.groupby("economy"):
        table = table.set_axis(pd.PeriodIndex(table.index.get_level_values(1), freq="Q"))["1999":"2019"]
        for periods, scale in ((4, 100), (1, 400), (1, 100)):
            rates = scale * np.log(table["Real GDP index"]).diff(periods)
            try:
                found = infer(table[[U]].assign(**{GDP: rates}))[GDP]
                outcomes.append((found.point, found.annualised) == (1, periods * scale == 400))
            except StresskitError:
                outcomes.append(None)
    assert outcomes.count(False) <= 3
    assert outcomes.count(None) <= 15
