import pytest

from stresskit.evaluation.results import Outcome, Result
from stresskit.evaluation.validator import Validator, run_validator, threshold
from stresskit.evaluation.verdicts import verdicts


def result(status, section="outcomes", uses=("forecast",), generator="model"):
    names = {"validator": status, "title": f"The {status} test", "generator": generator}
    return Result(status=status, summary="", section=section, uses=list(uses), **names)


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (["pass", "warn"], "warn"),
        (["warn", "inconclusive"], "inconclusive"),
        (["pass", "error"], "error"),
        (["error", "fail"], "fail"),
        (["skipped"], "skipped"),
        ([], "skipped"),
    ],
)
def test_the_gravest_status_decides(statuses, expected):
    assert verdicts(map(result, statuses), "model").overall.status == expected


def test_a_skipped_test_is_named_and_not_counted():
    reason = verdicts([result("pass"), result("skipped")], "model").overall.reason
    assert reason == "Passed 1 of 1 test outright. Not run: The skipped test."


def test_each_use_has_its_own_verdict_and_a_challenger_has_no_part_in_it():
    results = [result("pass"), result("fail", "scenarios", ["scenarios"]), result("fail", generator="var")]
    uses = {use: verdict.status for use, verdict in verdicts(results, "model").uses.items()}
    assert uses == {"forecast": "pass", "scenarios": "fail", "expansion": "skipped"}


@pytest.mark.parametrize(("diagnostic", "expected"), [("pass", "skipped"), ("fail", "fail")])
def test_a_diagnostic_can_fail_a_use_but_not_pass_it(diagnostic, expected):
    results = [result("skipped"), result(diagnostic, "diagnostics")]
    assert verdicts(results, "model").uses["forecast"].status == expected


class Example(Validator):
    limit: float = threshold(0.5, "A reason.")
    returns: str = "outcome"

    def check(self, context, generator):
        return {"outcome": Outcome(status="pass", summary="Fine."), "nothing": None}[self.returns]


@pytest.mark.parametrize(("returns", "cause"), [("nothing", "NoneType"), ("unknown", "KeyError")])
def test_a_broken_validator_is_an_error_with_a_finding(returns, cause):
    broken = run_validator("example", Example(returns=returns), None, "model")
    assert broken.status == "error"
    assert cause in broken.findings[0].evidence


def test_a_result_shows_that_a_threshold_was_moved():
    (usual,), (moved,) = (
        run_validator("example", v, None, "model").thresholds for v in (Example(), Example(limit=9))
    )
    assert (usual.name, usual.value, usual.reason) == ("limit", 0.5, "A reason.")
    assert moved.value == 9
    assert moved.reason.startswith("Changed from the default of 0.5")
