"""The first page: the verdicts, the gravest findings and the restrictions on use."""

import textwrap
from collections import Counter

from stresskit.evaluation.results import Status
from stresskit.prose import counted, listed, titled
from stresskit.runs.document.assessment import SEVERITIES, USES, Assessment
from stresskit.runs.document.outline import Outline

TABLES = 1
"""How many numbered tables the page has, so that the body can be numbered first."""

_MOST_FINDINGS = 5
_LONGEST_LINE = 330
_OVERALL: dict[Status, str] = {
    "pass": "The {} passed every test that was run",
    "warn": "The {} failed no test, but there are reservations",
    "inconclusive": "The {} failed no test, but the evidence is too thin for it to pass them all",
    "fail": "The {} failed the validation",
    "error": "The validation of the {} is incomplete, because a test broke down",
    "skipped": "The {} was not tested",
}


def run_summary(assessment: Assessment, places: dict[str, str]) -> Outline:
    page = _opening(assessment, "model")
    page.table(
        "Verdict for each use of the model",
        ["Use", "Verdict", "Basis"],
        ([titled(USES[use]), v.status, _short(v.reason)] for use, v in assessment.verdicts.uses.items()),
    )
    comparisons = [result.summary for result in assessment.comparisons()]
    against = " ".join(map(_short, comparisons)) or "The model was not compared with a challenger."
    page.text(against, "Against challengers.")
    _findings(page, assessment, places)
    page.bullets(map(_short, assessment.restrictions()), "Restrictions on use")
    _not_run(page, assessment)
    return page


def check_summary(assessment: Assessment, places: dict[str, str]) -> Outline:
    page = _opening(assessment, "scenario")
    rows = ([result.title, result.status, _short(result.summary)] for result in assessment.results)
    page.table("Result of each test", ["Test", "Result", "Basis"], rows)
    _findings(page, assessment, places)
    page.text(
        "The tests read one path. They say nothing of the model that made it, or of its probability.",
        "Restriction on use.",
    )
    _not_run(page, assessment)
    return page


def _opening(assessment: Assessment, what: str) -> Outline:
    page = Outline()
    page.chapter("Summary", "summary")
    status = assessment.verdicts.overall.status
    counts = Counter(result.status for result in assessment.results)
    words: dict[Status, str] = {
        "pass": "passed",
        "warn": "gave a warning",
        "inconclusive": "could not decide",
        "fail": "failed",
        "error": "broke down",
        "skipped": "did not apply",
    }
    tally = listed((f"{counts[key]} {word}" for key, word in words.items() if counts[key]), limit=len(words))
    of_all = f" Of {counted(len(assessment.results), 'test')}, {tally}." if tally else ""
    page.callout(status, f"{_OVERALL[status].format(what)}.{of_all}")
    if errors := assessment.record.errors:
        page.callout("error", _short(" ".join(errors)))
    return page


def _findings(page: Outline, assessment: Assessment, places: dict[str, str]) -> None:
    findings = assessment.findings
    if not findings:
        page.text("None was raised.", "Findings.")
        return
    counts = Counter(item.finding.severity for item in findings)
    tally = listed(f"{counts[severity]} {severity}" for severity in SEVERITIES if counts[severity])
    shown = f"the first {_MOST_FINDINGS} are here, and all" if len(findings) > _MOST_FINDINGS else "details"
    page.bullets(
        (
            _short(f"{item.label} ({item.finding.severity}). {item.source}: {item.finding.text}")
            for item in findings[:_MOST_FINDINGS]
        ),
        f"Findings: {tally} ({shown} are in section {places['findings']})",
    )


def _not_run(page: Outline, assessment: Assessment) -> None:
    skipped = [result.title for result in assessment.results if result.status == "skipped"]
    if names := [*skipped, *assessment.record.not_run]:
        page.text(f"{'; '.join(names)}. These give no assurance.", "Tests not run.")


def _short(text: str) -> str:
    """The page has little room, and the body has the full text."""
    return textwrap.shorten(text, _LONGEST_LINE, placeholder=" …")
