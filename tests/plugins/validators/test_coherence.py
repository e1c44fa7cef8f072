"""Identities, curves, seasons and runaway paths, in a forecast and in a table."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.known_economy import VARIABLES, simulate
from benchmarks.subtle_flaws import Honest
from stresskit import make_generator
from stresskit.data.labels import Labeller, LabelRule
from stresskit.evaluation.cases import ScenarioCase
from stresskit.expressions.derivation import understand
from tests.plugins.validators.support import QUICK, context_of, findings, validate, validator

BILL, CPI, JOBLESS = "3-month Treasury rate", "CPI inflation rate", "Unemployment rate"


def check(whole, change=lambda table: table, decimals=8):
    """The last 13 quarters of a history, changed, as a table that follows the rest."""
    understood = understand(whole.iloc[:-13])
    labeller = Labeller.of(LabelRule(), understood.inference.variables, understood.history)
    values = change(whole.iloc[-13:]).round(decimals).to_numpy()[None]
    case = ScenarioCase("", values, understood.history, labeller, identities=understood.identities)
    return validator("scenarios").check_scenario(case)


@pytest.fixture
def calm(us_history):
    return us_history.loc[:"1998Q4"]


def with_seasons(history):
    return history.assign(
        **{JOBLESS: history[JOBLESS] + np.array([1.2, 0, -1.2, 0])[history.index.quarter - 1]}
    )


@pytest.mark.parametrize(
    ("slip", "decimals", "status"), [(0, 1, "pass"), (0, 0, "pass"), (0.5, 8, "warn"), (4, 1, "fail")]
)
def test_an_identity_must_hold_up_to_rounding(calm, slip, decimals, status):
    history = calm.assign(Gap=calm[BILL] - calm[CPI])
    outcome = check(history, lambda table: table.assign(Gap=table["Gap"] + slip), decimals)
    assert outcome.status == status
    assert ("is missed by up to" in findings(outcome)) == (status != "pass")


def test_a_kink_in_the_curve_and_ratings_out_of_order_are_named(calm):
    wobble = 0.1 * np.random.default_rng(0).standard_normal((4, len(calm)))
    names = {
        "5-year Treasury yield": 1,
        "10-year Treasury yield": 1.5,
        "AAA corporate yield": 2.5,
        "BBB corporate yield": 3.5,
    }
    history = calm.assign(
        **{name: calm[BILL] + gap + own for (name, gap), own in zip(names.items(), wobble, strict=True)}
    )
    assert check(history).status == "pass"
    kinked = check(history, lambda t: t.assign(**{"5-year Treasury yield": t[BILL] + 4}))
    assert "yield curve takes a shape unlike any in history, at 5-year" in kinked.summary
    swapped = check(history, lambda t: t.assign(**{"AAA corporate yield": t[BILL] + 4}))
    assert "BBB corporate yield: it falls below AAA corporate yield" in findings(swapped)


def test_a_table_must_have_the_history_s_seasons(calm):
    history = with_seasons(calm)
    assert check(history).status == "pass"
    smooth = calm[JOBLESS].iloc[-13:]
    for wrong in (smooth, 2 * smooth - history[JOBLESS].iloc[-13:]):
        assert (
            f"seasons are unlike history's for {JOBLESS}"
            in check(history, lambda t, w=wrong: t.assign(**{JOBLESS: w})).summary
        )


def test_seasons_change_no_reading_of_a_model_that_has_them(calm):
    plain, seasonal = (context_of(make_generator("var"), h, QUICK) for h in (calm, with_seasons(calm)))
    assert validate("data_quality", seasonal).metrics == validate("data_quality", plain).metrics
    before, after = (validate("correlation", context) for context in (plain, seasonal))
    assert after.metrics["uncorrelated_typical_in_sample"] == pytest.approx(
        before.metrics["uncorrelated_typical_in_sample"], abs=0.015
    )
    assert "seasons" not in findings(validate("dynamics", seasonal))


@pytest.mark.parametrize(
    ("change", "status", "complaint"),
    [
        (lambda steps: 1.5**steps, "fail", "values explode, for Inflation"),
        (lambda steps: 3 * (-1) ** steps, "warn", "seasons are unlike history's for Inflation"),
    ],
)
def test_a_forecast_that_explodes_or_invents_seasons_is_named(change, status, complaint):
    context = context_of(Honest(variables=VARIABLES), simulate(200, seed=0))
    paths = context.paths("model")
    context.designed["forecast"] = replace(
        paths, values=paths.values + np.outer(change(np.arange(13)), [0, 0, 1, 0, 0])
    )
    result = validate("dynamics", context)
    assert result.status == status
    assert complaint in result.summary
