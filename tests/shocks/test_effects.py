"""What shocks do to paths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stresskit
from stresskit import StresskitError
from tests.generators.test_table import Walk
from tests.shocks.conftest import effect, fit, simulated

GDP, U, RATE, LONG, BBB = (
    "Real GDP",
    "Unemployment rate",
    "Policy rate",
    "10-year yield",
    "BBB corporate yield",
)
EQUITY, HOUSES, OIL, FX = "Equity index", "House price index", "Oil price", "Exchange rate (per US dollar)"
OWN = {
    "monetary": RATE,
    "demand": GDP,
    "cost_push": "Inflation",
    "oil": OIL,
    "term_premium": LONG,
    "equity": EQUITY,
    "house_prices": HOUSES,
    "exchange_rate": FX,
}
ADVERSE = {"demand": -2, "credit_spread": 1, "term_premium": 1, "equity": -20, "house_prices": -10}


@pytest.mark.parametrize("shock", OWN)
def test_a_number_sets_the_first_period_and_a_list_each(generator, shock):
    assert_allclose(effect(generator, {shock: 2})[OWN[shock]][:, 0], 2)
    assert_allclose(effect(generator, {shock: [1, 3, -0.5]})[OWN[shock]][:, :3], [[1, 3, -0.5]] * 64)


def test_together_each_still_sets_its_own_variable(generator):
    found = effect(generator, dict.fromkeys([*OWN, "credit_spread"], (1, 2)))
    for moved in [*map(found.get, OWN.values()), found[BBB] - found[LONG]]:
        assert_allclose(moved[:, :2], [[1, 2]] * 64)


def test_an_added_shock_comes_on_top_of_the_others(generator):
    alone = [effect(generator, shock) for shock in ({"credit_spread": [1, 2]}, {"demand": [-1, -2]})]
    both = effect(generator, {"credit_spread": [1, 2], "demand": {"size": [-1, -2], "added": True}})
    assert_allclose(both[GDP][0, 1], alone[0][GDP][0, 1] - 2, atol=0.1)
    assert_allclose((both[BBB] - both[LONG])[0, :2], [1, 2])
    assert_allclose(effect(generator, {"demand": {"size": [-1, -2], "added": True}})[U], alone[1][U])


@pytest.mark.parametrize("make", [fit, lambda h: fit(h, "historical"), lambda h: Walk(random_state=0).fit(h)])
def test_a_hike_is_a_slowdown_for_any_generator(history, make):
    found = {name: np.median(each, axis=0) for name, each in effect(make(history), {"monetary": 1}).items()}
    assert -2 < found[GDP].min() < -0.2
    assert 4 <= found[GDP].argmin() + 1 <= 12
    assert all((found[name][:12] < 0).all() for name in (GDP, EQUITY, HOUSES, "Inflation"))
    assert (found[U] > 0).all()
    assert found[FX][0] < 0
    assert found["Card arrears"].max() == pytest.approx(0.6 * found[U].max(), rel=0.25)


@pytest.mark.parametrize("shock", ADVERSE)
def test_holding_policy_makes_it_worse(generator, shock):
    responds, held = (effect(generator, {shock: ADVERSE[shock]}, policy) for policy in ("responds", "held"))
    assert_allclose(held[RATE], 0, atol=1e-9)
    assert (responds[RATE][:, 4] < 0).all()
    assert (held[GDP][:, 3:] < responds[GDP][:, 3:]).all()
    assert (held[U][:, 3:] > responds[U][:, 3:]).all()


def test_under_held_policy_other_shocks_leave_a_hike_alone(generator):
    alone, both = (effect(generator, {"monetary": 1} | more, "held") for more in ({}, {"oil": 100}))
    assert_allclose(both[RATE], alone[RATE])


def test_the_floor_binds_path_by_path(us_history):
    generator, bill = fit(us_history.loc[:"2003Q4"]), "3-month Treasury rate"
    before = generator.sample(300).columns[bill]
    responds, held = (effect(generator, {"demand": [-1, -2]}, policy, 300) for policy in (None, "held"))
    after, rise = before + responds[bill], responds[U][:, -1]
    free = after.min(axis=1) > 1e-9
    assert after.min() >= 0
    assert 0.05 < free.mean() < 0.95
    assert_allclose(rise[free], rise[free][0])
    assert (rise[~free] >= rise[free][0]).all()
    assert rise[free][0] < rise.max() <= held[U][0, -1] + 1e-9


def test_a_growth_rate_moves_as_its_level_would(history):
    growth = 100 * ((history[GDP] / history[GDP].shift()) ** 4 - 1)
    generator = fit(history.drop(columns=GDP).assign(**{"Real GDP growth": growth}))
    before, after = (
        generator.sample(8, shocks=s).evaluate("level(Real GDP growth)") for s in ({}, {"demand": [-2, -5]})
    )
    assert_allclose((after / before)[:, :2], [[0.98, 0.95]] * 8)


def test_units_do_not_matter(history, generator):
    rates = {name: history[name] / 100 for name in (U, "Inflation", RATE, LONG, BBB)}
    fractions = fit(history.assign(**rates), variables={name: {"point": 0.01} for name in rates})
    ours, theirs = (effect(each, {"monetary": 1}) for each in (generator, fractions))
    assert_allclose(theirs[GDP], ours[GDP])
    assert_allclose(100 * theirs[U], ours[U])


def test_other_economies_feel_a_share_of_a_shock_at_home_and_all_of_oil(history):
    copies = {f"{place} house price index": HOUSES for place in ("Wales", "Kent", "Devon", "Canada Water")}
    copies |= {"Japan unemployment rate": U, "Japan arrears": U}
    rng = np.random.default_rng(1)
    table = history.assign(**{k: history[v] + rng.normal(0, 0.1, len(history)) for k, v in copies.items()})
    generator = fit(
        table.rename(columns={U: "UK unemployment rate", GDP: "UK real GDP"}),
        assumptions={"satellites.widest_whole_table": 11},
        variables={"Japan arrears": {"follows": ["Japan unemployment rate"]}},
    )

    def share(shocks, name, of="UK unemployment rate"):
        found = effect(generator, shocks)
        return found[name][:, 7].mean() / found[of][:, 7].mean()

    for name in ("Japan unemployment rate", "Japan arrears"):
        assert share({"monetary": 1}, name) == pytest.approx(0.3, abs=0.06)
        assert share({"oil": 50}, name) == pytest.approx(1, abs=0.15)
        assert share(stresskit.narrative({"monetary": 1}, worldwide=True), name) == pytest.approx(1, abs=0.15)
    assert share({"monetary": 1}, "Canada Water house price index", HOUSES) == pytest.approx(1, abs=0.15)


def test_a_price_that_is_not_modelled_in_logs_moves_in_percent(history):
    generator = fit(history, variables={OIL: {"kind": "level", "transform": "none"}})
    before, after = (generator.sample(8, shocks=s).columns[OIL] for s in (None, {"oil": 100}))
    assert_allclose(after[:, 0], 2 * before[:, 0])


@pytest.mark.parametrize("per_year", [1, 12])
def test_other_frequencies_tell_the_same_story(generator, per_year):
    other = fit(simulated(60 if per_year == 1 else 360, per_year))
    quarterly, found = effect(generator, "oil_spike"), effect(other, "oil_spike")
    assert found[GDP].min() == pytest.approx(quarterly[GDP].min(), rel=0.15)
    assert_allclose(effect(other, {"monetary": [1, 2]})[RATE][0, :2], [1, 2])


def test_an_absent_variable_still_moves_the_rest(history, generator):
    found = effect(fit(history.drop(columns=[OIL, RATE])), {"oil": 100})
    assert_allclose(found[GDP][0], effect(generator, {"oil": 100})[GDP][0])
    assert found["Inflation"][0, 0] > 1


def test_identities_follow_and_a_derived_variable_can_be_shocked(history):
    formulas = {"Real rate": f"`{RATE}` - Inflation", "BBB spread": f"`{BBB}` - `{LONG}`"}
    found = effect(
        fit(history, variables={k: {"formula": v} for k, v in formulas.items()}), {"credit_spread": [1, 2]}
    )
    assert_allclose(found["Real rate"], found[RATE] - found["Inflation"], atol=1e-9)
    assert_allclose(found["BBB spread"][0, :2], [1, 2], rtol=1e-6)


def test_a_scenario_a_model_file_and_batches_agree(generator, tmp_path):
    generator.save(tmp_path / "model")
    request = {"scenario": "adverse", "shocks": "housing_crash"}
    batches = stresskit.load(tmp_path / "model").sample_batches(6000, **request)
    assert_array_equal(np.concatenate([b.values for b in batches]), generator.sample(6000, **request).values)
    assert_allclose(effect(generator, {"equity": -30}, scenario="adverse")[EQUITY][:, 0], -30)


def test_effects_die_out(history):
    found = effect(fit(history, horizon=120), dict.fromkeys(ADVERSE, 1) | {"oil": 50}, "held", n=4)
    assert np.abs(found[GDP][:, -1]).max() < 0.1 * np.abs(found[GDP]).max()


def test_the_exchange_rate_is_read_as_it_is_quoted(history, generator):
    weaker = effect(generator, {"exchange_rate": 25})
    assert weaker[GDP][0, 4] > 0 < weaker["Inflation"][0, 4]
    assert_allclose(effect(generator, {"currency": -20})[FX], weaker[FX])
    index = fit(history.drop(columns=FX).assign(**{"Effective exchange rate": 1e4 / history[FX]}))
    assert_allclose(effect(index, {"exchange_rate": -20})[GDP], weaker[GDP])
    assert effect(fit(history, assumptions={"shocks.quote": 1}), {"exchange_rate": 25})[GDP][0, 4] < 0


def test_assumptions_change_the_model(history):
    exporter = fit(history, assumptions={"shocks.output.oil": 0.05, "shocks.unemployment.output": -1})
    found = effect(exporter, {"oil": 50})
    assert found[GDP][0, 6] > 0
    assert found[U].min() == pytest.approx(-found[GDP].max(), rel=0.1)


def test_the_user_may_choose_the_variable(history):
    generator = fit(history.assign(Offices=simulated(seed=1)[HOUSES]))
    found = effect(generator, {"house_prices": {"size": -30, "variable": "Offices"}})
    assert_allclose(found["Offices"][:, 0], -30)
    assert found[GDP][0, 6] < -1


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"shocks": {"monetry": 1}}, "Did you mean 'monetary'"),
        ({"shocks": "oil"}, "Give the shock a size"),
        ({"shocks": ["oil"]}, "sizes by name"),
        ({"shocks": {"oil": np.nan}}, "give a number"),
        ({"shocks": {"oil": "50"}}, "give a number"),
        ({"shocks": {"oil": []}}, "give a number"),
        ({"shocks": {"equity": -100}}, "above -100"),
        ({"shocks": {"monetary": [1] * 14}}, "the horizon 13"),
        ({"shocks": {"monetary": 1e4}}, "points or percent"),
        ({"shocks": {"currency": 1, "exchange_rate": 1}}, "one shock"),
        ({"shocks": {"oil": {"variable": "Oil"}}}, "Did you mean 'Oil price'"),
        ({"policy": "hold"}, "Did you mean 'held'"),
    ],
)
def test_a_mistake_is_named(generator, request_, message):
    with pytest.raises(StresskitError, match=message):
        generator.sample(8, **request_)


def test_a_table_with_nothing_to_move_is_refused(history):
    generator = fit(history[[U, "Card arrears"]].set_axis(["a", "b"], axis=1))
    with pytest.raises(StresskitError, match="nothing to move"):
        generator.sample(8, shocks={"monetary": 1})


def test_satellites_follow_and_one_can_be_shocked(history, generator):
    follows = {"Card arrears": {"follows": [U]}, OIL: {"follows": [GDP]}}
    found = effect(fit(history, variables=follows), {"oil": [50, 100]})
    assert_allclose(found[OIL][:, :2], [[50, 100]] * 64)
    assert_allclose(found[GDP][0], effect(generator, {"oil": [50, 100]})[GDP][0])
    assert np.median(found["Card arrears"][:, -1]) == pytest.approx(0.6 * found[U][0, -1], rel=0.35)


def test_seasons_and_long_run_values_leave_the_own_variable_exact(history):
    seasonal = history.assign(**{HOUSES: history[HOUSES] * np.resize([0.95, 1, 1.05, 1], len(history))})
    generator = fit(seasonal, horizon=24, variables={HOUSES: {"seasonal": True}, RATE: {"long_run": 3.0}})
    found = effect(generator, {"house_prices": [-5] * 24}, "held")
    assert_allclose(found[HOUSES], -5)
    assert_allclose(found[RATE], 0, atol=1e-9)
