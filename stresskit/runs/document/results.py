"""The validators' results: which tests were run, each test in full, and the findings."""

from stresskit.evaluation.results import Result, Section
from stresskit.exhibits import Cell, Exhibit, Table
from stresskit.prose import listed, spoken, titled
from stresskit.runs.document.assessment import USES, Assessment
from stresskit.runs.document.grids import SEVERITY, format_number
from stresskit.runs.document.outline import Outline

_STATUSES = (
    "Warning: a reservation that does not rule out use. Inconclusive: the data cannot tell. Error: the test "
    "broke down. Neither of the last two counts as a pass, and nor does a test that was not run."
)


def scope(outline: Outline, assessment: Assessment) -> None:
    rows: list[list[Cell]] = [[own.title, _bearing(own), own.status] for own in assessment.results]
    outline.table("Tests and their results", ["Test", "Bears on", "Result"], rows, _STATUSES)
    omissions(outline, assessment)


def challengers(outline: Outline, assessment: Assessment) -> None:
    tested = [
        r for r in assessment.record.results if r.generator != assessment.subject and r.status != "skipped"
    ]
    statuses, titles = (
        {(r.generator, r.title): r.status for r in tested},
        list(dict.fromkeys(r.title for r in tested)),
    )
    outline.table(
        "The same tests of each challenger",
        ["Generator", *titles],
        (
            [key, *(statuses.get((key, title)) for title in titles)]
            for key in dict.fromkeys(r.generator for r in tested)
        ),
        "The workbook has their evidence.",
    )


def omissions(outline: Outline, assessment: Assessment) -> None:
    record = assessment.record
    omitted = [
        *(f"{r.title}: {r.summary}" for r in assessment.results if r.status in ("skipped", "error")),
        *([f"Left out of the suite: {', '.join(record.not_run)}."] if record.not_run else []),
        *record.provenance.plugin_problems,
    ]
    outline.bullets(omitted, "Tests not run, or not completed")
    if not omitted:
        outline.text("Every test that applies was run to the end.")


def _bearing(result: Result) -> str:
    return "every use" if len(result.uses) == len(USES) else ", ".join(result.uses) or "overall"


def tests_of(outline: Outline, assessment: Assessment, section: Section, if_none: str = "") -> None:
    results = [result for result in assessment.results if result.section == section]
    for result in results:
        test(outline, assessment, result)
    if not results:
        outline.text(if_none)


def test(outline: Outline, assessment: Assessment, result: Result) -> None:
    outline.section(result.title)
    outline.text(result.purpose, "Purpose.")
    labels = [item.label for item in assessment.findings if item.source == result.title]
    see = f" See finding{'s' * (len(labels) > 1)} {listed(labels, limit=12)}." if labels else ""
    outline.callout(result.status, result.summary + see)
    for exhibit in result.exhibits:
        if not exhibit.annex:
            outline.exhibit(exhibit)


def test_details(outline: Outline, assessment: Assessment) -> None:
    """For the annex: each test's method, thresholds and further evidence."""
    for result in (result for result in assessment.results if result.status != "skipped"):
        outline.section(result.title)
        outline.text(result.method, "Method.")
        outline.facts(
            (
                (f"{titled(t.name)}: {t.value:g}", t.reason or "No reason is given.")
                for t in result.thresholds
            ),
            "Thresholds",
        )
        if not any(isinstance(exhibit, Table) for exhibit in result.exhibits):
            rows = ([spoken(name), value and format_number(value)] for name, value in result.metrics.items())
            outline.table(f"{result.title}: measurements", ["Measure", "Value"], rows)
        for exhibit in result.exhibits:
            if exhibit.annex and is_printed(exhibit, result):
                outline.exhibit(exhibit)


def is_printed(exhibit: Exhibit, result: Result) -> bool:
    """The further charts of a test that passed are left to the workbook."""
    return not exhibit.annex or isinstance(exhibit, Table) or result.status != "pass"


def findings(outline: Outline, assessment: Assessment) -> None:
    outline.chapter("Findings", "findings")
    if not assessment.findings:
        outline.text("The tests that were run raised no finding.")
    rows = []
    for item in assessment.findings:
        place = outline.numbers.get(item.source)
        source = f" See §{place}, {item.source}." if place else ""
        finding = item.finding
        rows.append(
            [
                item.label,
                titled(finding.severity),
                finding.text,
                finding.evidence + source,
                finding.action,
            ]
        )
    outline.table(
        "Findings, the gravest first",
        ["No.", SEVERITY, "Finding", "Evidence", "Recommended action"],
        rows,
        "High: resolve before use. Medium: resolve, or accept with a recorded reason. Low: keep under "
        "review.",
    )
