"""What a run's results amount to: the verdicts, the numbered findings and the restrictions on use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from stresskit.evaluation.results import Finding, Result, Status, Use
from stresskit.evaluation.verdicts import Verdicts, verdicts
from stresskit.generators.paths import FORECAST
from stresskit.prose import listed, spoken
from stresskit.runs.record import RunRecord

USES: dict[Use, str] = {
    "forecast": "forecasts and their probabilities",
    "scenarios": "named scenarios",
    "expansion": "expanding a given scenario",
}
Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")

_SEVERITY_OF: dict[Status, Severity] = {
    "fail": "high",
    "error": "high",
    "warn": "medium",
    "inconclusive": "low",
}
_RESTRICTIONS: dict[Status, str] = {
    "fail": "Do not use the model for {} until the failures are resolved.",
    "error": "Do not use the model for {} until the tests that broke down have been run.",
    "skipped": "This report does not validate the model for {}.",
    "inconclusive": "For {}, use the model only beside an independent view: the evidence is not conclusive.",
    "warn": "For {}, use the model only with the findings in mind.",
}


@dataclass(frozen=True)
class NumberedFinding:
    label: str
    source: str
    """The title of the test, or of the part of the scenario design, that raised it."""
    finding: Finding


@dataclass(frozen=True, eq=False)
class Assessment:
    record: RunRecord
    subject: str
    """The key of the generator under validation, or the name of the scenario being checked."""
    results: list[Result]
    """The subject's own."""
    verdicts: Verdicts
    findings: list[NumberedFinding]
    """The gravest first."""

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        subject = next(iter([*record.generators, *(result.generator for result in record.results)]), "")
        own = [result for result in record.results if result.generator == subject]
        raised = sorted(
            _findings(record, own), key=lambda pair: (SEVERITIES.index(pair[1].severity), pair[1].restricts)
        )
        findings = [NumberedFinding(f"F{n}", *pair) for n, pair in enumerate(raised, start=1)]
        return cls(record, subject, own, verdicts(own, subject), findings)

    def comparisons(self) -> list[Result]:
        """The tests that set the model against challengers."""
        return [r for r in self.results if r.compares and r.status != "skipped"]

    def extrapolated(self) -> list[str]:
        """The scenarios drawn of which neither the history nor the library has an example."""
        generator = self.record.subject
        support = generator.fitted.scenarios_ if generator.fitted is not None else {}
        return [name for name in generator.paths if name in support and support[name].extrapolated]

    def restrictions(self) -> Iterator[str]:
        general = [r.title for r in self.results if not r.uses and r.status in ("fail", "error")]
        if general:
            yield f"Do not rely on the model for any use until it passes: {'; '.join(general)}."
        for status, wording in _RESTRICTIONS.items():
            if uses := [USES[use] for use, verdict in self.verdicts.uses.items() if verdict.status == status]:
                yield wording.format(", or for ".join(uses))
        limits = [item for item in self.findings if item.finding.restricts]
        yield from (f"{item.finding.text} {item.finding.action} ({item.label})" for item in limits)
        # The test of the scenarios says this itself, in a finding.
        is_told = any(r.validator == "scenarios" and r.status != "error" for r in self.results)
        if not is_told and (names := self.extrapolated()):
            yield (
                f"The {listed(map(spoken, names))} {'scenario is' if len(names) == 1 else 'scenarios are'} "
                "extrapolated: neither the history nor a library has an example. Have an expert review the "
                "paths."
            )
        if reason := self.record.subject.unavailable.get(FORECAST):
            yield reason
        elif names := list(self.record.subject.unavailable):
            yield f"The model could not produce: {listed(map(spoken, names))}."


def _findings(record: RunRecord, results: list[Result]) -> Iterator[tuple[str, Finding]]:
    for error in record.errors:
        text, action = "Part of the run could not be completed.", "Remove the cause and run again."
        yield "The run", Finding(severity="high", text=text, evidence=error, action=action)
    for result in results:
        yield from ((result.title, finding) for finding in result.findings or _implied(result))
    for part in record.design.parts if record.design else ():
        yield from ((part.title, finding) for finding in part.findings)


def _implied(result: Result) -> list[Finding]:
    """A test that did not pass is a finding, even if its validator wrote none."""
    if result.status not in _SEVERITY_OF:
        return []
    evidence = "; ".join(f"{spoken(k)} {v:.3g}" for k, v in list(result.metrics.items())[:6] if v is not None)
    action = "Find the cause, then correct the model or record why the result is acceptable."
    severity = _SEVERITY_OF[result.status]
    return [
        Finding(severity=severity, text=result.summary, evidence=evidence or "See the test.", action=action)
    ]
