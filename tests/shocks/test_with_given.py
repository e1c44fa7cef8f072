"""What is given holds after the shocks, unless they are put on top of it."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stresskit
from stresskit import StresskitError
from stresskit.shocks.transmission import ShockNote
from tests.shocks.conftest import effect, fit
from tests.shocks.test_effects import BBB, GDP, LONG, OIL, RATE, U

YEAR = pd.period_range("2020Q1", periods=4, freq="Q")


def test_given_values_stay_and_the_rest_moves(generator):
    found = effect(generator, {"monetary": 1}, given=pd.DataFrame({GDP: 270.0, "Card arrears": 4.5}, YEAR))
    assert_array_equal(found[GDP][:, :4], 0)
    assert_array_equal(found["Card arrears"][:, :4], 0)
    assert_allclose(found[U][:, :4], 0, atol=0.02)
    assert_allclose(found[RATE][:, 0], 1)
    assert (found[GDP][:, 6] < 0).all()


def test_a_given_policy_rate_is_a_held_one(generator):
    given = pd.DataFrame({RATE: 6.0}, pd.period_range("2020Q1", periods=13, freq="Q"))
    assert_allclose(
        effect(generator, {"demand": -2}, given=given)[U], effect(generator, {"demand": -2}, "held")[U]
    )


def test_equalities_and_ranges_hold_after_the_shocks(generator):
    conditions = [f"mean({U}) in 2020 == 7", f"peak({U}) between 7 and 8.5"]
    paths = generator.sample(200, conditions=conditions, shocks="rate_shock")
    assert_allclose(paths.evaluate(f"mean({U}) in 2020"), 7)
    assert paths.columns[U].max() <= 8.5


def test_shocks_can_go_on_top(generator):
    request = {
        "given": pd.DataFrame({RATE: 6.0}, YEAR),
        "conditions": [f"mean({U}) in 2021 == 7", f"peak({U}) <= 8"],
    }
    on_top = effect(generator, stresskit.narrative({"monetary": 1}, moves_given=True), **request)
    for name, moved in effect(generator, {"monetary": 1}).items():
        assert_allclose(on_top[name], moved, atol=1e-6)


def test_a_variable_cannot_be_both_given_and_shocked(generator):
    with pytest.raises(StresskitError, match=r"given for 2020Q1.*moves_given"):
        generator.sample(8, given=pd.DataFrame({RATE: 6.0}, YEAR), shocks={"monetary": 1})


def test_a_derived_variables_bound_is_kept(history):
    generator = fit(history, variables={"Gap": {"formula": f"`{LONG}` - `{RATE}`", "lower": -1.0}})
    assert generator.sample(500, shocks={"monetary": 1}).columns["Gap"].min() >= -1
    with pytest.raises(StresskitError, match="break the bound"):
        generator.sample(500, shocks={"monetary": 10})


@pytest.mark.parametrize(
    ("names", "points"), [([RATE], True), ([OIL], True), ([RATE, U], False), ([BBB], False)]
)
def test_a_rate_or_oil_given_alone_points_to_shocks(generator, history, names, points):
    notes = generator.sample(8, given=pd.DataFrame(history[names].iloc[-1].to_dict(), YEAR)).notes
    assert any(isinstance(note, ShockNote) for note in notes) == points
