"""Each function, against the same figure worked out with pandas."""

import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError

U, GDP, CPI, BILL = "Unemployment rate", "Real GDP growth", "CPI inflation rate", "3-month Treasury rate"


@pytest.fixture(scope="module")
def paths(model):
    return model.sample(5)


@pytest.fixture(scope="module")
def whole(paths):
    """The history, joined to the first path, with the level that output growth implies."""
    table = pd.concat([paths.history, pd.DataFrame(paths.values[0], paths.periods, paths.variables)])
    return table.assign(output=((1 + table[GDP] / 100) ** 0.25).cumprod())


def percent(value, base):
    return 100 * (value / base - 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"mean({U}) in 2009", lambda t: t.loc["2009", U].mean()),
        (f"mean({U}) in 2008Q2:2009Q3", lambda t: t.loc["2008Q2":"2009Q3", U].mean()),
        (f"value({U}) in 2009", lambda t: t.loc["2009", U]),
        (f"{U} in 2009Q2", lambda t: t.loc["2009Q2", U]),
        (f"growth({GDP}) in 2008", lambda t: percent(t.output["2008"].mean(), t.output["2007"].mean())),
        (f"yoy({GDP}) in 2008Q2", lambda t: percent(t.output["2008Q2"], t.output["2007Q2"])),
        (f"percent_fall({GDP})", lambda t: -percent(t.output["2008":].min(), t.output["2007Q4"])),
        (f"drawdown({GDP})", lambda t: -percent(t.output["2007Q4":], t.output["2007Q4":].cummax()).min()),
        (f"rise({U})", lambda t: t.loc["2008":, U].max() - t.loc["2007Q4", U]),
        (f"peak(`{BILL}` - `{CPI}`)", lambda t: (t[BILL] - t[CPI])["2008":].max()),
        (f"peak({BILL} - {CPI}) in 2009", lambda t: (t[BILL] - t[CPI])["2009"].max()),
        (f"change({U}) in 2008Q1", lambda t: t[U].diff()["2008Q1"]),
        (f"lag({U}, 4) in 2008Q3", lambda t: t.loc["2007Q3", U]),
        (f"mean({U}) in 2009 - mean({U}) in 2008", lambda t: t[U]["2009"].mean() - t[U]["2008"].mean()),
        (f"mean({U}) in 2009 / mean({U}) in 2007", lambda t: t[U]["2009"].mean() / t[U]["2007"].mean()),
        (f"peak({U}) - (peak({U}) in 1982)", lambda t: t[U]["2008":].max() - t[U]["1982"].max()),
        (f"{U} in 2009Q1 - {U} in 2007Q3", lambda t: t[U]["2009Q1"] - t[U]["2007Q3"]),
    ],
)
def test_a_quantity_is_what_its_name_says(paths, whole, text, expected):
    np.testing.assert_allclose(paths.evaluate(text)[0], expected(whole), rtol=1e-9, atol=1e-9)


def test_a_sum_of_growth_rates_implies_a_level(paths, whole):
    nominal = ((1 + (whole[GDP] + whole[CPI])["2000":] / 100) ** 0.25).cumprod()
    expected = percent(nominal["2009"].mean(), nominal["2008"].mean())
    assert paths.evaluate(f"growth({GDP} + {CPI}) in 2009")[0] == pytest.approx(expected)


def test_a_year_that_has_begun_counts_its_past_quarters(history):
    paths = stresskit.make_generator("ar", random_state=0).fit(history.loc[:"2007Q2"]).sample(3)
    expected = (history.loc["2007Q1":"2007Q2", U].sum() + paths.columns[U][:, :2].sum(axis=1)) / 4
    np.testing.assert_allclose(paths.evaluate(f"mean({U}) in 2007"), expected)


def test_the_annual_table_holds_means_and_annual_growth(paths):
    table = paths.by_year()
    assert list(table.index) == [2008, 2009, 2010]
    assert table.loc[2009, U] == pytest.approx(np.median(paths.evaluate(f"mean({U}) in 2009")))
    assert table.loc[2009, GDP] == pytest.approx(np.median(paths.evaluate(f"growth({GDP}) in 2009")))


def test_bare_names_may_hold_hyphens_and_brackets(history):
    renamed = history.rename(columns={BILL: "Bill (3-month)", CPI: "Bill"})
    paths = stresskit.make_generator("ar", random_state=0).fit(renamed).sample(3)
    spread = paths.columns["Bill (3-month)"] - paths.columns["Bill"]
    np.testing.assert_allclose(paths.evaluate("peak(Bill (3-month) - Bill)"), spread.max(axis=1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("peak(Unemployment)", "Did you mean 'Unemployment rate'"),
        (f"avrage({U})", "Unknown statistic"),
        (f"mean({U}) in 2011", "outside the horizon.*horizon of 16"),
        (f"mean({U}) in 2007", "outside the horizon"),
        (f"mean({U}) in 2010:2009", "ends before it starts"),
        (f"mean({U}", "Cannot read"),
        (f"len({U})", "Unknown statistic"),
        (f"peak(mean({U}))", "needs a series"),
        ("1 + 2", "names no variable"),
    ],
)
def test_a_mistake_is_named(paths, text, cause):
    with pytest.raises(StresskitError, match=cause):
        paths.evaluate(text)
