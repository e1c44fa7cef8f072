import numpy as np
import pandas as pd
import pytest

from stresskit import read_history, read_scenarios
from stresskit.data.inference import infer_variables
from stresskit.data.library import Scenario
from stresskit.data.variables import Variable
from stresskit.data.vintage import align
from stresskit.errors import StresskitError

VARIABLES = [
    Variable(name="Prices", kind="trending_level", transform="log_difference"),
    Variable(name="Balance", kind="trending_level", transform="difference"),
    Variable(name="Unemployment", kind="level", transform="none", lower=0, upper=100),
    Variable(name="Rate", kind="interest_rate", transform="none", lower=0),
]
STEPS = np.tile([0.02, -0.02], 20)
HISTORY = pd.DataFrame(
    {
        "Prices": 200 * np.exp(STEPS.cumsum()),
        "Balance": 50 + 100 * STEPS.cumsum(),
        "Unemployment": 5.0,
        "Rate": 1.0,
    },
    pd.period_range(end="2023Q4", periods=40, freq="Q"),
)
CRASH = 200 * 0.97 ** np.arange(1, 7)
OLDER = HISTORY.assign(Prices=HISTORY["Prices"] * 1.125, Balance=HISTORY["Balance"] + 10)


def future(first="2024Q1", **columns):
    return pd.DataFrame(columns).pipe(lambda t: t.set_axis(pd.period_range(first, periods=len(t), freq="Q")))


def aligned(table, history=HISTORY):
    return align(table, history, VARIABLES, 8)


def test_given_cells_are_placed_and_the_rest_is_free():
    table, notes = aligned(future("2024Q3", unemployment=[9, np.nan, 7]))
    assert (table.shape, list(table), notes) == ((8, 4), list(HISTORY), [])
    assert table.stack().dropna().to_dict() == {
        (pd.Period("2024Q3"), "Unemployment"): 9,
        (pd.Period("2025Q1"), "Unemployment"): 7,
    }


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"Rate": [-0.5]}, pd.to_datetime(["2024-06-30"])),
        pd.DataFrame({"Rate": [-0.5]}, ["2024 Q2"]),
        pd.DataFrame({"Scenario Name": ["Adverse"], "Date": ["2024 Q2"], "Rate": [-0.5]}),
    ],
)
def test_any_dates_will_do_and_a_rate_may_lie_below_its_floor(table):
    assert aligned(table)[0]["Rate"].dropna().to_dict() == {pd.Period("2024Q2"): -0.5}


@pytest.mark.parametrize("table", [pd.DataFrame(), future(Rate=[np.nan] * 20)])
def test_an_empty_table_fixes_nothing(table):
    assert aligned(table)[0].isna().all(axis=None)


def test_another_vintage_is_rebased_and_the_note_gives_both_levels():
    path = future(Prices=CRASH * 1.125, Balance=[58.0] * 6, Unemployment=[6.0] * 6)
    table, notes = aligned(Scenario("old", "", path, OLDER.assign(Unemployment=4.0)))
    np.testing.assert_allclose(table.iloc[:6, :3], np.column_stack([CRASH, [48] * 6, [6] * 6]))
    assert "225 in the table's own history and 200 in the model's" in notes[0]
    assert path["Prices"].iloc[0] == CRASH[0] * 1.125


def test_a_ragged_history_is_compared_at_its_last_value():
    table, notes = aligned(
        Scenario("old", "", future(Prices=CRASH * 1.125), OLDER), HISTORY.mask(HISTORY.shift(-1).isna())
    )
    np.testing.assert_allclose(table["Prices"][:6], CRASH)
    assert "2023Q3" in notes[0]


@pytest.mark.parametrize("rows", [1, 2, 6])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda path: path,
        lambda path: Scenario("", "", path),
        lambda path: Scenario("", "", path, HISTORY, (), True),
    ],
    ids=["bare", "no context", "a history that only lay beside it"],
)
def test_a_crash_that_starts_with_a_rise_is_refused(wrap, rows):
    with pytest.raises(StresskitError, match=r"'Prices' goes from 200 .*\+9.1%.*another vintage"):
        aligned(wrap(future(Prices=CRASH[:rows] * 1.125)))


@pytest.mark.parametrize(("own_level", "first"), [(225, CRASH[0]), (200, CRASH[0] * 1.125)])
def test_the_refusals_way_out_works(own_level, first):
    table = future("2023Q4", Scenario=["Actual", *[""] * 6], Prices=[own_level, *(CRASH * 1.125)])
    table.loc["2024Q1":, "Scenario"] = "Mine"
    assert aligned(table)[0]["Prices"].iloc[0] == pytest.approx(first)


@pytest.mark.parametrize(
    "prices", [CRASH, [168, 155, 146, 140], [150], [np.nan, 300], [216, 203, 219, 204, 215]]
)
def test_sharp_or_noisy_paths_of_the_same_vintage_are_untouched(prices):
    table, notes = aligned(future(Prices=prices))
    np.testing.assert_array_equal(table["Prices"][: len(prices)], prices)
    assert notes == []


def test_a_published_table_may_have_more_variables_than_the_model():
    table, notes = aligned(Scenario("Fed", "adverse", future(Rate=[2], Yen=[150])))
    assert table["Rate"].iloc[0] == 2
    assert "Yen" in notes[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (future("2023Q4", Rate=[1, 2]), "outside the horizon.*jump off from 2023Q3"),
        (future(Rate=[1] * 9), "outside the horizon.*horizon of 9"),
        (future(Rate=[1]).set_axis([pd.Period("2024-01")]), "periods like 2024-01"),
        (future(Rate=[1], Price=[200]), "Did you mean 'Prices'"),
        (Scenario("", "adverse", future(Rate=[1], Unemploymnt=[5])), "Did you mean 'Unemployment'"),
        (Scenario("", "adverse", future(Yen=[1])), "Unknown variable"),
        (future(Prices=[0]), "must be positive"),
        (future(Unemployment=[5, 101]), "101 in 2024Q2.*at most 100"),
        (future(Unemployment=[-1]), "at least 0"),
        (future(Rate=[np.inf]), "infinite"),
        ({"Rate": [1]}, "not dict"),
    ],
)
def test_a_fault_is_named(table, message):
    with pytest.raises(StresskitError, match=message):
        aligned(table)


def test_a_published_table_of_an_unknown_vintage_is_rebased_by_its_second_step():
    table, notes = aligned(Scenario("Fed", "adverse", future(Prices=CRASH * 1.125)))
    np.testing.assert_allclose(table["Prices"][:6], CRASH)
    assert "rebased" in notes[0]


@pytest.mark.parametrize("known", [0, 1])
def test_a_lockdown_and_its_rebound_are_no_revision(known):
    lockdown = future(Prices=[160.0, 190, 192, 194, 196])
    table, notes = aligned(lockdown[known:], pd.concat([HISTORY, lockdown[:known]]))
    assert (table["Prices"].iloc[0], notes) == (lockdown["Prices"].iloc[known], [])


def test_a_level_in_other_units_is_refused():
    with pytest.raises(StresskitError, match="other units"):
        aligned(future(Prices=[0.2]))


def test_every_table_of_the_feds_is_accepted_on_the_latest_history(shared_data):
    history = read_history(shared_data / "fed/2026")
    variables = infer_variables(history).variables
    for scenario in read_scenarios(shared_data / "fed"):
        before = history[: scenario.jump_off]
        table, _ = align(scenario, before, variables, 13)
        assert table["Unemployment rate"].equals(scenario.path["Unemployment rate"])
        name = "Commercial Real Estate Price Index (Level)"
        assert table[name].iloc[0] < 1.09 * before[name].iloc[-1]
