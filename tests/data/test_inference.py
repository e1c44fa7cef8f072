import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stresskit
from stresskit import StresskitError
from stresskit.data.embedded import us_history
from stresskit.data.inference import infer_variables
from stresskit.data.presets import concepts, presets

US = us_history()
GROWTH, JOBLESS, INFLATION, BILL = (
    US[name]
    for name in ("Real GDP growth", "Unemployment rate", "CPI inflation rate", "3-month Treasury rate")
)
GDP, CPI = (100 * np.exp(rate.cumsum() / 400) for rate in (GROWTH, INFLATION))
PRICE = 50 * np.exp(pd.Series(np.random.default_rng(1).normal(0.005, 0.07, len(US)), US.index).cumsum())
NOISE = np.random.default_rng(0).uniform(0, 0.5, len(US))


def infer(columns, overrides=None):
    return {v.name: v for v in infer_variables(pd.DataFrame(columns), overrides).variables}


def shape(variable):
    return f"{variable.kind}/{variable.transform}"


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("GDP", GDP, ("trending_level/log_difference", "output", 1)),
        ("GDP", GROWTH, ("growth_rate/none", "output", 1)),
        ("GDP", np.log(GDP * 100), ("trending_level/difference", "output", 0.01)),
        ("ln_realGDP", 100 * np.log(GDP), ("trending_level/difference", "output", 1)),
        ("Nominal GDP", GDP * CPI, ("trending_level/log_difference", None, 1)),
        ("GDP per capita", GDP, ("trending_level/log_difference", None, 1)),
        ("Debt to GDP", JOBLESS * 10, ("level/none", None, 1)),
        ("HICP", CPI, ("trending_level/log_difference", "inflation", 1)),
        ("CPI", INFLATION["1966":"1981"] / 100, ("growth_rate/none", "inflation", 0.01)),
        ("unemp", JOBLESS / 100, ("level/none", "unemployment", 0.01)),
        ("Unemployment rate", JOBLESS * 100, ("level/none", "unemployment", 100)),
        ("Unemployment (millions)", JOBLESS, ("positive_level/log", None, 1)),
        ("Unemployment", JOBLESS * 300, ("level/none", None, 1)),
        ("Change in unemployment", JOBLESS.diff(), ("growth_rate/none", None, 1)),
        ("Bank Rate", BILL[:"1981"] * 100, ("interest_rate/none", None, 100)),
        ("Term spread", JOBLESS / 4, ("level/none", None, 1)),
        ("BBB spread", JOBLESS * 40, ("positive_level/log", None, 100)),
        ("Real exchange rate", PRICE, ("trending_level/log_difference", None, 1)),
        ("House price inflation", INFLATION, ("growth_rate/none", None, 1)),
        ("FTSE 100", PRICE.pct_change(), ("growth_rate/none", None, 0.01)),
    ],
)
def test_names_and_values_together(name, values, expected):
    variable = infer({name: values})[name]
    assert (shape(variable), variable.role, variable.point) == expected


@pytest.mark.parametrize("name", ["x", "d", "y10", "失業"])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (GDP, "trending_level/log_difference"),
        (np.log(GDP), "trending_level/difference"),
        (np.log(GDP / 200), "trending_level/difference"),
        (GROWTH, "growth_rate/none"),
        (INFLATION["1983":"2005"].abs(), "growth_rate/none"),
        (BILL / 400, "interest_rate/none"),
        (JOBLESS, "level/none"),
    ],
)
def test_values_alone(name, values, expected):
    variable = infer({name: values})[name]
    assert (shape(variable), variable.role) == (expected, None)


def test_an_unnamed_price_stays_positive_and_an_unnamed_rate_need_not():
    found = infer({"a": PRICE, "b": BILL})
    assert found["a"].logged or found["a"].lower == 0
    assert found["b"].lower < 0


def test_a_panel_in_logs_is_not_logged_again():
    panel = {"y": np.log(GDP), "Dp": INFLATION / 400, "eq": np.log(PRICE), "r": BILL / 400}
    found = infer(panel)
    assert [v.transform for v in found.values()] == ["difference", "none", "difference", "none"]
    assert (found["Dp"].role, found["Dp"].point, found["Dp"].annualised) == ("inflation", 0.01, False)


@given(
    st.permutations(range(9)),
    st.lists(st.sampled_from([0.01, 1, 100]), min_size=9, max_size=9),
    st.booleans(),
)
def test_units_and_order_change_only_points_and_bounds(order, scales, named):
    table = US.assign(**{"Oil price": PRICE, "Industrial production": GDP})
    table = table if named else table.set_axis([f"v{i}" for i in range(9)], axis=1)
    before, after = infer(table), infer((table * scales).iloc[:, list(order)])
    for (name, variable), scale in zip(before.items(), scales, strict=True):
        free = {"point", "lower", "upper"}
        assert after[name].model_dump(exclude=free) == variable.model_dump(exclude=free)
        if variable.role:
            assert after[name].point == scale


@given(
    st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 6)) | st.sampled_from([0, 1, np.nan]), min_size=8),
    st.sampled_from(["x", "GDP", "Unemployment rate", "VIX", "Bank Rate", "Oil price", "Profits", "Gap"]),
    st.sampled_from("YQM"),
)
@pytest.mark.filterwarnings("error")
def test_any_values_give_a_usable_variable_or_a_refusal(values, name, frequency):
    series = pd.Series(values, pd.period_range("1990", periods=len(values), freq=frequency), float)
    try:
        variable = infer({name: series})[name]
    except StresskitError as refusal:
        assert series.count() < 8 or "point = " in str(refusal)
    else:
        assert not variable.logged or series.min() > 0
        assert variable.lower is None or variable.lower <= series.min()
        assert variable.upper is None or variable.upper >= series.max()


def test_rate_floors_suit_the_economy():
    found = infer({"US policy rate": BILL, "ECB policy rate": BILL, "Swiss policy rate": BILL - 1})
    assert [v.lower for v in found.values()] == [0, -1, pytest.approx(BILL.min() - 1.5)]


def test_rivals_get_no_role_until_one_is_chosen():
    table = pd.DataFrame(
        {"Spain unemployment": JOBLESS, "Italy unemployment": JOBLESS, "Core CPI": CPI, "CPI": CPI}
    )
    inference = infer_variables(table)
    assert [v.role for v in inference.variables] == [None, None, None, "inflation"]
    assert "'Italy unemployment' and 'Spain unemployment' are rivals" in inference.notes[0]
    assert infer(table, {"Italy unemployment": {"role": "unemployment"}})["Italy unemployment"].role


def test_bases_need_the_same_economy_and_unit():
    found = infer(
        {
            "UK 10-year yield": BILL,
            "UK mortgage rate": BILL + 1 + NOISE,
            "UK corporate bond yield": (BILL + 1) * 100,
            "Japan mortgage rate": BILL + 1,
            "Real GDP growth": GROWTH,
            "Nominal GDP growth": GROWTH + INFLATION,
        }
    )
    bases = {name: v.base for name, v in found.items() if v.base}
    assert bases == {"UK mortgage rate": "UK 10-year yield", "Nominal GDP growth": "Real GDP growth"}
    assert 0 < found["UK mortgage rate"].min_spread < 1


def test_constants_are_kept_and_short_series_left_out():
    inference = infer_variables(pd.DataFrame({"Oil price": GDP * 0 + 3, "short": GDP[:7]}))
    assert ([v.name for v in inference.variables], list(inference.left_out)) == (["Oil price"], ["short"])


def test_what_is_not_overridden_follows_what_is():
    found = infer(
        {"a": PRICE, "b": BILL, "c": BILL, "d": BILL, "Bank Rate": BILL},
        {
            "a": {"category": "equity"},
            "b": {"kind": "positive_level"},
            "c": {"base": "d"},
            "d": {"base": "Bank Rate"},
            "Bank Rate": {"lower": "none"},
        },
    )
    assert (shape(found["a"]), shape(found["b"])) == ("trending_level/log_difference", "positive_level/log")
    assert (found["c"].base, found["d"].base, found["Bank Rate"].lower) == ("d", "Bank Rate", None)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"growht": {}}, "Did you mean 'growth'"),
        ({"growth": {"rol": "output"}}, "Did you mean 'role'"),
        ({"growth": "output"}, "table of settings"),
        ({"growth": {"transform": "log"}}, "in 1980Q2, so it has no logarithm"),
        ({"growth": {"lower": 2, "upper": 1}}, "below the upper"),
        ({"growth": {"base": "rate"}, "rate": {"base": "growth"}}, "cycle"),
        ({"rate": {"base": "rate"}}, "cycle"),
        ({"rate": {"base": "gdp"}}, "has the transform"),
        ({"rate": {"min_spread": 1}}, "no base"),
        ({"growth": {"role": "output"}, "gdp": {"role": "output"}}, "Give it to one"),
    ],
)
def test_bad_overrides_are_explained(overrides, message):
    with pytest.raises(StresskitError, match=message):
        infer({"growth": GROWTH, "rate": BILL, "gdp": GDP}, overrides)


def test_presets_name_only_known_concepts():
    assert {key for preset in presets() for key in preset.columns} <= set(concepts())


@pytest.mark.parametrize(
    ("pattern", "roles", "bases"),
    [
        ("fed/2026/*Historic*", {"Real GDP growth", "Unemployment rate", "CPI inflation rate"}, 6),
        ("layouts/boe-2025*", {"UK real GDP", "UK unemployment rate", "UK CPI"}, 0),
        ("layouts/awm*", {"YER", "URX", "HICP"}, 0),
        ("fred/*QD.csv", {"GDPC1", "UNRATE", "CPIAUCSL"}, 4),
        ("fred/*MD.csv", {"UNRATE", "CPIAUCSL"}, 3),
    ],
)
def test_publishers_files(shared_data, pattern, roles, bases):
    variables = infer_variables(stresskit.read_history(sorted(shared_data.glob(pattern)))).variables
    assert {v.name for v in variables if v.role} == roles
    assert sum(v.base is not None for v in variables) == bases
