import numpy as np
import pytest
from scipy.stats import kstest, norm

from benchmarks.known_economy import MEAN, VARIABLES, TrueProcess, simulate
from benchmarks.subtle_flaws import Honest, NoPersistence
from stresskit.evaluation.scales import Scales
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.summaries import largest_moves, summarise
from tests.plugins.validators.support import QUICK, context_of, findings, validate

HISTORY = simulate(200, seed=0)
EVERY_ORIGIN = Schedule(max_refits=1, paths=100)


def tails(generator, history=HISTORY, **options):
    return validate("tails", context_of(generator, history, EVERY_ORIGIN, **options))


def test_largest_moves_are_those_of_a_path_worked_by_hand():
    path = np.array([2.0, 5, np.nan, -1, 3])[None, :, None]
    sizes = {name: size.item() for name, size in largest_moves(path).items()}
    assert sizes == {"rise": 5, "fall": 1, "drawdown": 6, "runup": 5}


def test_a_summary_has_the_normal_shortfall_and_uniform_ranks():
    scales, rng = Scales(HISTORY, VARIABLES, 4), np.random.default_rng(0)
    draws = MEAN + rng.standard_normal((200, 201, 4, 5))
    kept = [summarise(each[1:], each[0], MEAN, scales, rng) for each in draws]
    shortfall = norm.pdf(norm.ppf(0.025)) / 0.025
    assert np.mean([each["lower_shortfall"] for each in kept]) == pytest.approx(shortfall, rel=0.02)
    for name in ("drawdown_rank", "fall_rank"):
        assert kstest(np.ravel([each[name] for each in kept]), "uniform").pvalue > 0.01


def test_narrow_tails_understate_the_shortfall_and_the_swings():
    result = tails(TrueProcess(variables=VARIABLES, width=0.6))
    assert result.status == "fail"
    assert result.metrics["expected_shortfall_ratio"] > 1.05
    assert "peak-to-trough moves are too small" in findings(result)
    assert "cut off" not in findings(result)


def test_paths_that_zigzag_swing_too_far():
    assert "peak-to-trough moves are too large" in findings(tails(NoPersistence(variables=VARIABLES)))


class NeverVeryHigh(Honest):
    def errors(self, n, rng):
        return np.minimum(super().errors(n, rng), self.spread() * [9, 1.2, 9, 9, 9])


def test_one_tail_of_one_variable_is_named_and_weighed_by_materiality():
    result = tails(NeverVeryHigh(variables=VARIABLES))
    assert (result.status, result.findings[0].text) == ("fail", "The tails are cut off for Unemployment.")
    result = tails(NeverVeryHigh(variables=VARIABLES), material=["Inflation", "Output growth"])
    assert (result.status, result.findings[0].restricts) == ("pass", True)


def test_a_floor_that_outcomes_keep_is_not_a_tail_cut_off():
    class Floored(Honest):
        def simulate(self, n, history, scenario, rng):
            return super().simulate(n, history, scenario, rng).clip([-99, 0, 2.5, -99, -99])

    assert "cut off" not in findings(
        tails(Floored(variables=VARIABLES), HISTORY.clip([-99, 0, 2.5, -99, -99]))
    )


def test_a_few_origins_cannot_pass_a_tail():
    result = validate("tails", context_of(Honest(variables=VARIABLES), HISTORY, QUICK))
    assert result.status == "inconclusive"
    assert "too few to show a 1% tail" in findings(result)
