"""The right validator catches each flaw, and the true process passes. The benchmark gives the rates."""

import pytest

from benchmarks.known_economy import FLAWS, VARIABLES, simulate, true_process
from benchmarks.size_and_power import STUDIES, table
from benchmarks.subtle_flaws import Honest, subtle_flaws
from stresskit import registry
from stresskit.evaluation.verdicts import verdicts
from tests.plugins.validators.support import context_of, findings, validate

SETTINGS = {
    "backtest": {"challengers": ["var"]},
    "expansion": {"challengers": ["var"]},
    "leakage": {"references": ["var"]},
    "scenario_backtest": {"origins": 10},
}
HISTORY = simulate(200, seed=0)
COMPLAINTS = {
    "collapsed latent": "collapsed",
    "latent ignored, KL high": "collapsed",
    "decorrelated": "move together",
    "decorrelated, in expansion": "did not improve",
    "too narrow (× 0.6)": "too narrow",
    "too wide (× 2)": "too wide",
    "biased (0.75 sd a step)": "biased",
    "biased, against a VAR": "clearly loses to var",
    "ignores the jump-off": "jump at their start",
    "memorises 1 path in 5": "replays its training data",
    "repeats its paths": "repeat each other",
    "deaf to the label": "often not severely adverse",
    "depends on its seed": "depend on the random seed",
}


def test_the_true_process_passes_every_test_and_every_use():
    context = context_of(true_process())
    results = [
        validate(name, context, **SETTINGS.get(name, {}))
        for name in registry.built_in("validator")
        if name != "assumptions"
    ]
    assert {r.validator: r.status for r in results if r.counts_as != "pass"} == {"fed_guides": "skipped"}
    assert {verdict.status for verdict in verdicts(results, "model").uses.values()} == {"pass"}
    assert all(r.purpose and r.method and r.thresholds for r in results)


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_fails_its_validator_for_the_right_reason(flaw):
    generator, name = FLAWS[flaw]
    result = validate(name, context_of(generator), **SETTINGS.get(name, {}))
    assert result.status == "fail"
    assert COMPLAINTS[flaw] in findings(result)


@pytest.mark.parametrize(
    ("flaw", "name"),
    [
        ("decorrelated", "memorisation"),
        ("too narrow (× 0.6)", "correlation"),
        ("too narrow (× 0.6)", "memorisation"),
        ("deaf to the label", "dynamics"),
    ],
)
def test_a_validator_is_not_set_off_by_another_s_flaw(flaw, name):
    assert validate(name, context_of(FLAWS[flaw][0])).status == "pass"


@pytest.mark.parametrize("flaw", subtle_flaws(HISTORY))
def test_a_flaw_of_modest_size_is_failed_and_named_on_fifty_years(flaw):
    generator, name, words = subtle_flaws(HISTORY)[flaw]
    result = validate(name, context_of(generator, HISTORY), **SETTINGS.get(name, {}))
    assert result.status == "fail"
    assert words in result.findings[0].text


def test_without_its_flaw_the_same_model_passes():
    context = context_of(Honest(variables=VARIABLES), HISTORY)
    assert {validate(name, context).status for name in ("calibration", "tails", "dynamics", "scenarios")} == {
        "pass"
    }


def test_lost_persistence_is_not_also_blamed_on_volatility():
    result = validate("dynamics", context_of(subtle_flaws(HISTORY)["no persistence"][0], HISTORY))
    assert len(result.findings) == 1


def test_the_benchmark_of_their_rates_runs():
    answers = STUDIES["true"](simulate(24, seed=0), seed=0)
    assert ["error"] not in answers.values()
    assert "| overall | 0 | 0 | 1 | 0 | 0 |" in table([answers])
