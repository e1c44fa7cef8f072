"""The first page: the verdicts, the gravest findings and the restrictions on use."""

from collections import Counter

from stresskit.evaluation.results import Status
from stresskit.generators.paths import FORECAST
from stresskit.prose import counted, listed, titled
from stresskit.runs.document import held_out, model
from stresskit.runs.document.assessment import SEVERITIES, USES, Assessment
from stresskit.runs.document.grids import SEVERITY
from stresskit.runs.document.outline import Outline
from stresskit.runs.document.paths import Fans, at_a_glance
from stresskit.runs.record import RunRecord

_MOST_FINDINGS = 5
_LONGEST_TEXT = 460
_LINE = 110
_LINES_ABOVE_A_CHART = 52
_TALLY: dict[Status, str] = {
    "pass": "passed",
    "warn": "gave a warning",
    "inconclusive": "could not decide",
    "fail": "failed",
    "error": "broke down",
    "skipped": "did not apply",
}
_OVERALL: dict[Status, str] = {
    "pass": "The {} passed every test that was run",
    "warn": "The {} failed no test, but there are reservations",
    "inconclusive": "The {} failed no test, but the evidence is too thin for it to pass them all",
    "fail": "The {} failed the validation",
    "error": "The validation of the {} is incomplete, because a test broke down",
    "skipped": "The {} was not tested",
}


def run_summary(page: Outline, assessment: Assessment, fans: Fans) -> None:
    untested = sum(verdict.status == "skipped" for verdict in assessment.verdicts.uses.values())
    _opening(
        page, assessment, "model", f" No test covered {untested} of its {len(USES)} uses." * bool(untested)
    )
    page.table(
        "Verdict for each use of the model",
        ["Use", "Verdict", "Basis"],
        ([titled(USES[use]), v.status, _short(v.reason)] for use, v in assessment.verdicts.uses.items()),
    )
    for result in assessment.comparisons()[:3]:
        page.text(_short(result.summary), f"{result.title}.")
    if not assessment.comparisons():
        page.text("The model was not compared with a challenger.", "Challengers.")
    _findings(page, assessment)
    page.bullets(map(_short, assessment.restrictions()), "Restrictions on use")
    page.text(_short(held_out.verdict(assessment.record)), "What came next.")
    page.text(_hindsight(assessment.record), "Hindsight.")
    design = assessment.record.design
    if overlays := [part.title for part in design.parts if part.overlay] if design else []:
        page.text(f"{'; '.join(overlays)}. Those paths are not the model's alone.", "Expert adjustments.")
    _not_run(page, assessment)
    if FORECAST in fans and len(fans) > 1 and sum(map(_lines, page.blocks)) <= _LINES_ABOVE_A_CHART:
        page.exhibit(at_a_glance(assessment.record, fans))


def check_summary(page: Outline, assessment: Assessment) -> None:
    _opening(page, assessment, "scenario")
    rows = ([result.title, result.status, _short(result.summary)] for result in assessment.results)
    page.table("Result of each test", ["Test", "Result", "Basis"], rows)
    _findings(page, assessment)
    page.text(
        "The tests read only this scenario, and say nothing of its probability or of the model that made it.",
        "Restriction on use.",
    )
    _not_run(page, assessment)


def _opening(page: Outline, assessment: Assessment, what: str, caveat: str = "") -> None:
    page.chapter("Summary", "summary")
    status = assessment.verdicts.overall.status
    counts = Counter(result.counts_as for result in assessment.results)
    tally = listed((f"{counts[key]} {word}" for key, word in _TALLY.items() if counts[key]), len(_TALLY))
    of_all = f" Of {counted(len(assessment.results), 'test')}, {tally}." if tally else ""
    page.callout(status, f"{_OVERALL[status].format(what)}.{of_all}{caveat}")
    if errors := assessment.record.errors:
        page.callout("error", _short(" ".join(errors)))


def _findings(page: Outline, assessment: Assessment) -> None:
    """The faults. A finding that only limits a use stands with the restrictions."""
    findings = [item for item in assessment.findings if not item.finding.restricts]
    if not findings:
        page.text("No fault was found.", "Findings.")
    counts = Counter(item.finding.severity for item in findings)
    tally = listed(f"{counts[severity]} {severity}" for severity in SEVERITIES if counts[severity])
    which = (
        f"The first {_MOST_FINDINGS} of {len(findings)} findings" if findings[_MOST_FINDINGS:] else "Findings"
    )
    page.table(
        f"{which} ({tally})",
        ["No.", SEVERITY, "Finding"],
        (
            [item.label, titled(item.finding.severity), _short(f"{item.source}. {item.finding.text}")]
            for item in findings[:_MOST_FINDINGS]
        ),
    )


def _hindsight(record: RunRecord) -> str:
    stated = record.subject.description.hindsight if record.subject.description else ""
    return f"Backtests use the data as since revised, not as first published. {stated}".strip()


def _not_run(page: Outline, assessment: Assessment) -> None:
    skipped = [result.title for result in assessment.results if result.status == "skipped"]
    if names := [*skipped, *map(titled, assessment.record.not_run)]:
        page.text(f"{'; '.join(names)}. A test that was not run gives no assurance.", "Tests not run.")


def _short(text: str) -> str:
    """The page has little room, and the body has the full text. Sentences stay whole if they can."""
    if len(text) <= _LONGEST_TEXT:
        return text
    sentences, stop, _ = text[:_LONGEST_TEXT].rpartition(". ")
    return f"{sentences}." if stop else f"{text[:_LONGEST_TEXT].rsplit(' ', 1)[0]} …"


def _lines(block: model.Block) -> int:
    """Roughly how many lines of the page a block takes."""
    match block:
        case model.NumberedTable():
            return 3 + sum(1 + len(str(row[-1])) // _LINE for row in block.exhibit.rows)
        case model.Bullets():
            return 2 + sum(1 + len(item) // _LINE for item in block.items)
        case model.Paragraph() | model.Callout():
            return 2 + len(block.text) // _LINE
    return 0
