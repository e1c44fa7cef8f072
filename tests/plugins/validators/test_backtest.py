from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.known_economy import VARIABLES, TrueProcess, simulate
from stresskit import PluginError, StresskitError, make_generator
from stresskit.evaluation.context import Context
from stresskit.evaluation.intervals import Interval
from stresskit.evaluation.validator import planned_checks
from tests.plugins.validators.support import QUICK, SCHEDULE, context_of, findings, validate, validator


@dataclass(eq=False, repr=False, kw_only=True)
class Unreliable(TrueProcess):
    error: type = StresskitError
    needs: int = 10_000

    def _fit(self, training):
        if len(training.states) < self.needs:
            raise self.error("It needs more periods.")


class Sloppy(TrueProcess):
    def sample(self, *arguments, **options):
        paths = super().sample(*arguments, **options)
        paths.values[:] = paths.values.round(1)
        return paths


def rivals(history=None, schedule=SCHEDULE, **generators):
    return Context(simulate(640, 0) if history is None else history, generators, schedule=schedule)


def truth(**settings):
    return TrueProcess(variables=VARIABLES, **settings)


@pytest.mark.parametrize(
    ("ratio", "reading"),
    [
        ((0.90, 0.85, 0.95), "better"),
        ((1.01, 0.95, 1.07), "at least level"),
        ((1.04, 0.99, 1.09), "worse"),
        ((1.08, 1.02, 1.14), "worse"),
        ((1.15, 1.05, 1.25), "much worse"),
        ((1.15, 0.90, 1.45), "undecided"),
        ((0.70, np.nan, np.nan), "undecided"),
    ],
)
def test_how_a_ratio_is_read(ratio, reading):
    assert validator("backtest").reading(Interval(*ratio)) == reading


def test_a_loss_is_told_first_and_the_confidence_set_drops_the_loser():
    context = rivals(model=truth(bias=0.5), worse=truth(bias=2.0), better=truth())
    result = validate("backtest", context, challengers=())
    assert result.status == "fail"
    assert result.summary.index("less accurate than better") < result.summary.index(
        "more accurate than worse"
    )
    assert result.metrics["crps_ratio_better_low"] > 1 > result.metrics["crps_ratio_worse_high"]
    assert result.metrics["in_confidence_set"] == 0
    assert "holds better, but not model" in result.exhibits[0].note


@pytest.mark.parametrize("error", [StresskitError, FloatingPointError])
def test_a_challenger_that_cannot_be_fitted_leaves_its_comparison_open(error):
    context = rivals(model=truth(), twin=truth(), absent=Unreliable(variables=VARIABLES, error=error))
    result = validate("backtest", context, challengers=())
    assert result.status == "inconclusive"
    assert "No comparison with absent" in result.summary
    assert "It needs more periods." in findings(result)
    assert result.metrics["crps_ratio_twin"] == 1


def test_a_comparison_uses_only_the_origins_that_both_have():
    result = validate(
        "backtest", rivals(model=truth(), late=Unreliable(variables=VARIABLES, needs=400)), challengers=()
    )
    (row,) = result.exhibits[0].rows
    assert row[1] == 1
    assert row[3] == result.metrics["origins"] / 2


def test_a_model_cannot_pass_by_declining_origins_or_by_having_no_challenger():
    choosy = rivals(model=Unreliable(variables=VARIABLES, needs=400), twin=truth())
    for context, complaint in (
        (choosy, "gave no forecast at 23 of 46"),
        (rivals(model=truth()), "by comparison"),
    ):
        result = validate("backtest", context, challengers=())
        assert result.status == "inconclusive"
        assert complaint in result.summary


def test_a_crash_of_the_model_ends_the_test():
    with pytest.raises(PluginError, match="FloatingPointError"):
        validate("backtest", rivals(model=Unreliable(variables=VARIABLES, error=FloatingPointError)))


def test_a_short_history_decides_nothing():
    context = rivals(simulate(40, 0), model=truth(width=0.6), other=truth())
    assert validate("backtest", context, challengers=()).status == "inconclusive"
    assert validate("calibration", context).status == "inconclusive"


def test_a_band_that_is_hardly_ever_breached_does_not_pass_for_lack_of_data():
    results = [
        validate("calibration", rivals(simulate(100, seed), model=truth(width=2))) for seed in range(5)
    ]
    statuses = {result.status for result in results if result.metrics["coverage_90"] > 0.98}
    assert statuses == {"fail", "inconclusive"}


def test_the_results_are_shown_in_crises_and_without_2020():
    history = simulate(300, 0)
    history.loc["2020Q2", "Output growth"] = -3000
    context = rivals(history, model=truth(width=2.0), other=truth())
    table = validate("backtest", context, challengers=()).exhibits[1]
    assert table.columns[-2:] == ["CRPS in crises", "CRPS without 2020"]
    whole = validate("backtest", context, challengers=(), leave_out_years=())
    assert "CRPS without 2020" not in whole.exhibits[1].columns
    assert float(table.rows[0][-1].split()[0]) > whole.metrics["crps_ratio_other"] + 0.02


def test_units_and_the_order_of_columns_do_not_change_the_ratios(us_history):
    def ratios(history):
        context = context_of(make_generator("random_walk", horizon=4), history, QUICK)
        metrics = validate("backtest", context, challengers=["historical"]).metrics
        return [metrics[f"{score}_ratio_historical"] for score in ("crps", "energy")]

    rescaled = us_history.assign(**{"Real investment growth": us_history["Real investment growth"] * 100})
    assert ratios(rescaled.iloc[:, ::-1]) == pytest.approx(ratios(us_history), abs=0.03)


def test_expansion_fails_a_model_that_moves_the_fixed_values():
    result = validate(
        "expansion", context_of(Sloppy(variables=VARIABLES), schedule=QUICK), challengers=["var"]
    )
    assert result.status == "fail"
    assert "did not come back exactly" in result.summary


def test_expansion_is_skipped_for_a_generator_that_cannot_condition(us_history):
    assert validate("expansion", context_of(make_generator("historical"), us_history)).status == "skipped"


@pytest.mark.parametrize(
    ("name", "settings", "hint"),
    [
        ("backtest", {"challengers": ["bvr"]}, "bvar"),
        ("correlation", {"benchmark": "varr"}, "var"),
        ("expansion", {"drivers": ["Unemployment"]}, "Unemployment rate"),
    ],
)
def test_a_misspelt_name_stops_the_run_before_any_test(us_history, name, settings, hint):
    with pytest.raises(StresskitError, match=f"Did you mean '{hint}'"):
        planned_checks({name: validator(name, **settings)}, context_of(make_generator("ar"), us_history))
