from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.known_economy import VARIABLES, TrueProcess, simulate
from stresskit import PluginError, StresskitError, make_generator
from stresskit.evaluation.context import Context
from stresskit.evaluation.intervals import Interval
from stresskit.evaluation.schedule import Schedule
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


class OffByThree(TrueProcess):
    def sample(self, *arguments, **options):
        paths = super().sample(*arguments, **options)
        paths.values[..., paths.variables.index("Policy rate")] += 3
        return paths


@dataclass(eq=False, repr=False, kw_only=True)
class Networked(TrueProcess):
    bias_without: float = 0.0

    def without_network(self):
        return {"bias": self.bias_without}


def rivals(history=None, schedule=SCHEDULE, **generators):
    return Context(simulate(640, 0) if history is None else history, generators, schedule=schedule)


def truth(**settings):
    return TrueProcess(variables=VARIABLES, **settings)


@pytest.mark.parametrize(
    ("ratio", "reading"),
    [
        ((0.90, 0.85, 0.95), "better"),
        ((1.01, 0.95, 1.07), "at least level"),
        ((1.04, 0.99, 1.09), "behind, within chance"),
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
def test_a_challenger_that_cannot_be_fitted_is_set_aside_while_another_remains(error):
    absent = Unreliable(variables=VARIABLES, error=error)
    result = validate("backtest", rivals(model=truth(), twin=truth(), absent=absent))
    assert result.status == "pass"
    assert "Set aside for giving no forecasts: absent" in result.summary
    assert "It needs more periods." in findings(result)
    alone = validate("backtest", rivals(schedule=QUICK, model=truth(), absent=absent))
    assert alone.status == "inconclusive"
    assert "No comparison with absent" in alone.summary


@pytest.mark.parametrize(
    ("in_run", "named", "settings", "expected"),
    [
        (["ar"], True, {}, ["ar"]),
        (["ar"], True, {"challengers": ["var"]}, ["ar", "var"]),
        (["ar"], False, {"challengers": ["var"]}, ["var"]),
        ([], True, {}, ["var", "bvar", "ar", "random_walk", "historical"]),
    ],
)
def test_a_suite_that_names_its_challengers_gets_those(in_run, named, settings, expected):
    generators = {"model": truth(horizon=2), **{name: make_generator(name, horizon=2) for name in in_run}}
    schedule = Schedule(max_origins=3, max_refits=1, paths=20)
    context = Context(simulate(80, 0), generators, schedule=schedule, challengers_named=named)
    assert [row[0] for row in validate("backtest", context, **settings).exhibits[0].rows] == expected


def test_only_material_variables_decide_and_bias_is_told_in_natural_units():
    generators = {"model": OffByThree(variables=VARIABLES, horizon=4), "truth": truth(horizon=4)}
    results = [
        validate("backtest", Context(simulate(640, 0), generators, schedule=SCHEDULE, material=material))
        for material in (None, ["Output growth", "Unemployment"])
    ]
    assert [result.status for result in results] == ["fail", "pass"]
    table = results[0].exhibits[-1]
    rows = {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows}
    assert rows["Policy rate"]["Bias, 1 ahead"] == pytest.approx(3, abs=0.2)
    assert rows["Policy rate"]["Mean absolute error, 4 ahead"] == pytest.approx(3, abs=0.3)
    assert (rows["Policy rate"]["Unit"], rows["Policy rate"]["Forecasts are"]) == (
        "points",
        "too high",
    )
    assert abs(rows["Unemployment"]["Bias, 1 ahead"]) < 0.1


@pytest.mark.parametrize(("with_it", "without", "answer"), [(0, 1, "network pays"), (1, 0, "does not pay")])
def test_the_model_is_run_without_its_network(with_it, without, answer):
    model = Networked(variables=VARIABLES, horizon=4, bias=with_it, bias_without=without)
    result = validate("backtest", rivals(model=model, twin=truth(horizon=4, bias=with_it)))
    assert answer in result.summary
    assert (result.metrics["crps_ratio_without_network"] < 1) == (with_it < without)
    assert result.status == "pass"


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
    assert validate("calibration", rivals(simulate(40, 0), model=truth())).status == "inconclusive"


def test_a_band_that_is_hardly_ever_breached_does_not_pass_for_lack_of_data():
    results = [
        validate("calibration", rivals(simulate(100, seed), model=truth(width=2))) for seed in range(5)
    ]
    statuses = {result.status for result in results if result.metrics["coverage_90"] > 0.98}
    assert statuses == {"fail", "warn"}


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


def test_drivers_that_say_nothing_of_the_rest_are_no_fault_of_the_model():
    history = simulate(200, 0)
    history[:] = np.random.default_rng(0).standard_normal(history.shape)
    context = context_of(make_generator("bvar", horizon=4), history.set_axis([*"abcde"], axis=1), QUICK)
    result = validate("expansion", context, origins=8)
    assert [f.restricts for f in result.findings if "Knowing the drivers" in f.text] == [True]
