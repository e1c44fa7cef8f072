"""From results to one verdict for each use of a model, and one overall."""

from collections.abc import Iterable, Sequence
from typing import get_args

from stresskit.evaluation.results import Result, Status, Use
from stresskit.exhibits import Data
from stresskit.prose import counted

WORST_FIRST: tuple[Status, ...] = ("fail", "error", "inconclusive", "warn", "pass", "skipped")
_PHRASES: dict[Status, str] = {
    "fail": "Failed",
    "error": "Could not be completed",
    "inconclusive": "The data cannot tell",
    "warn": "Passed with reservations",
    "skipped": "Not run",
}


class Verdict(Data):
    status: Status
    reason: str
    """Which tests decided it, in plain words."""


class Verdicts(Data):
    generator: str
    overall: Verdict
    uses: dict[Use, Verdict]


def worst(statuses: Iterable[Status]) -> Status:
    """The gravest status, or `skipped` when nothing was tested."""
    return min(statuses, key=WORST_FIRST.index, default="skipped")


def verdicts(results: Iterable[Result], generator: str) -> Verdicts:
    """The verdicts on one generator. Results on other generators are left out."""
    own = [result for result in results if result.generator == generator]
    uses = {use: _use_verdict([result for result in own if use in result.uses]) for use in get_args(Use)}
    return Verdicts(generator=generator, overall=_verdict(own), uses=uses)


def _use_verdict(results: Sequence[Result]) -> Verdict:
    """Diagnostics can fail a use, but only a direct test of its outcomes or scenarios can pass it."""
    verdict = _verdict(results)
    tested = any(r.section in ("outcomes", "scenarios") and r.status != "skipped" for r in results)
    if tested or verdict.status in ("fail", "error"):
        return verdict
    return Verdict(status="skipped", reason="No direct test of this use was run, so it is not validated.")


def _verdict(results: Sequence[Result]) -> Verdict:
    run = [result for result in results if result.counts_as != "skipped"]
    passed = sum(result.counts_as == "pass" for result in run)
    sentences = [f"Passed {passed} of {counted(len(run), 'test')} outright." if run else "No test was run."]
    for status, phrase in _PHRASES.items():
        if titles := [result.title for result in results if result.counts_as == status]:
            sentences.append(f"{phrase}: {'; '.join(titles)}.")
    return Verdict(status=worst(result.counts_as for result in run), reason=" ".join(sentences))
