import numpy as np
import pytest
from sklearn.base import clone

from stresskit.scenarios.design import run_design
from tests.scenarios.support import GROWTH, UNEMPLOYMENT, column

BILL = "3-month Treasury rate"


@pytest.fixture
def overlay(generator):
    def run(scenario="adverse", variable=UNEMPLOYMENT, tables=None, **changes):
        stated = {"scenario": scenario, "variable": variable, "reason": "-", "owner": "-", **changes}
        return run_design({"overlays": [stated], **(tables or {})}, generator, n=300, scenarios=["adverse"])

    return run


def effect(result, name="adverse"):
    return result.recipes[name].after.values - result.recipes[name].before.values


def test_an_overlay_of_zero_changes_nothing(overlay, generator):
    plain, zero = run_design({}, generator, n=300, scenarios=["adverse"]), overlay(shifts={"2008Q1": 0})
    assert (zero.scenarios["adverse"].values == plain.scenarios["adverse"].values).all()
    assert (zero.samples["adverse"].values == plain.all_samples["adverse"].values).all()
    assert zero.run_id == plain.run_id


def test_a_small_overlay_is_a_scaled_copy_of_a_larger_and_agrees_with_conditioning(overlay, generator):
    small, large = (effect(overlay(shifts={"2009Q1": size})) for size in (0.001, 0.1))
    np.testing.assert_allclose(100 * small, large, rtol=0.02, atol=1e-4)
    low, high = (generator.sample(4000, given={UNEMPLOYMENT: {"2009Q1": value}}) for value in (5, 6))
    expected = (column(high, GROWTH) - column(low, GROWTH)).mean(axis=0)
    np.testing.assert_allclose(10 * large[0, :, high.variables.index(GROWTH)], expected, atol=0.1)


def test_a_shift_keeps_the_samples_spread_and_a_value_is_held(overlay):
    assert column(overlay(shifts={"2009Q1": 0.5}).samples["adverse"])[:, 4].std() > 0.2
    assert (column(overlay(values={"2009Q1": 6.5}).samples["adverse"])[:, 4] == 6.5).all()


@pytest.mark.parametrize(
    ("variable", "period", "measure"),
    [
        (UNEMPLOYMENT, "2009", f"mean({UNEMPLOYMENT}) in 2009"),
        (UNEMPLOYMENT, "2008Q3:2009Q2", f"{UNEMPLOYMENT} in 2008Q3:2009Q2"),
        (GROWTH, "2009", f"growth({GROWTH}) in 2009"),
        (f"`{BILL}` - `CPI inflation rate`", "2008Q4", f"`{BILL}` - `CPI inflation rate` in 2008Q4"),
        (f"peak({UNEMPLOYMENT})", "2008:2009", f"peak({UNEMPLOYMENT})"),
    ],
)
def test_it_takes_years_ranges_and_expressions(overlay, variable, period, measure):
    recipe = overlay(variable=variable, shifts={period: 0.4}).recipes["adverse"]
    np.testing.assert_allclose(recipe.after.evaluate(measure) - recipe.before.evaluate(measure), 0.4, 1e-4)


def test_given_years_stay_unless_the_overlay_is_on_them(overlay):
    given = {UNEMPLOYMENT: {"2008": 6, "2009": 8}, GROWTH: {"2008": -1}}
    result = overlay("mine", shifts={"2009": 1}, tables={"scenarios": {"mine": {"given": given}}})
    years = result.scenarios["mine"].by_year()
    assert [*years[UNEMPLOYMENT], years[GROWTH][2008]] == pytest.approx([6, 9, -1])


def test_a_shift_stops_at_the_floor(overlay):
    assert column(overlay(variable=BILL, shifts={"2009Q1": -9}).scenarios["adverse"], BILL)[0, 4] == 0


def test_a_weighted_scenario_takes_an_overlay_alone(overlay):
    result = overlay("downside", shifts={"2009Q1": 0.5}, tables={"weighted": {}})
    assert effect(result, "downside").any()
    assert not effect(result, "central").any()


def test_an_overlay_that_undoes_the_scenario_is_a_finding(overlay):
    assert overlay(shifts={"2009Q1": 0.1}).findings == []
    [finding] = overlay(shifts={"2009Q1": 4}).findings
    assert "the rule for adverse" in finding.evidence


def test_an_overlay_on_a_satellite_leaves_the_economy_alone(generator):
    history = generator.history_.copy()
    history["Texas"] = history[UNEMPLOYMENT] + np.random.default_rng(0).normal(0, 0.3, len(history))
    model = clone(generator).set_params(variables={"Texas": {"follows": [UNEMPLOYMENT]}}).fit(history)

    def moved(*names):
        stated = {"scenario": "adverse", "shifts": {"2009": 0.5}, "reason": "-", "owner": "-"}
        overlays = [stated | {"variable": name} for name in names]
        return effect(run_design({"overlays": overlays}, model, n=300, scenarios=["adverse"]))[0]

    alone, both = moved("Texas"), moved("Texas", UNEMPLOYMENT)
    assert alone[4:, -1].mean() == pytest.approx(0.5) == both[4:, -1].mean()
    np.testing.assert_allclose(alone[:, :-1], 0, atol=1e-9)
    np.testing.assert_allclose(both[:, :-1], moved(UNEMPLOYMENT)[:, :-1], atol=1e-6)
