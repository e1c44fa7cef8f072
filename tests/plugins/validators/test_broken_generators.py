"""The right validator catches each flaw, and the true process passes. The benchmark gives the rates."""

import pytest

from benchmarks.known_economy import FLAWS, true_process
from benchmarks.size_and_power import SETTINGS, one_history, print_tables
from stresskit import registry
from stresskit.evaluation.verdicts import verdicts
from tests.plugins.validators.support import context_of, findings, validate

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
    results = [validate(name, context, **SETTINGS.get(name, {})) for name in registry.built_in("validator")]
    assert {r.validator: r.status for r in results if r.status != "pass"} == {"fed_guides": "skipped"}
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


def test_the_benchmark_of_their_rates_runs(capsys):
    answers = one_history(quarters=40, seed=0)
    print_tables([answers])
    assert "error" not in answers.values()
    assert "| backtest | 0% | 0% | 100% | 0% | 0% |" in capsys.readouterr().out
