"""Puts the chapters of a report in order."""

from stresskit.prose import counted, listed
from stresskit.runs.document import (
    attribution,
    data,
    governance,
    held_out,
    paths,
    results,
    soundness,
    summary,
)
from stresskit.runs.document.assessment import Assessment
from stresskit.runs.document.evidence import evidence
from stresskit.runs.document.model import Document
from stresskit.runs.document.outline import Outline
from stresskit.runs.record import RunRecord


def build_document(record: RunRecord) -> Document:
    """A model's validation report or, for a record without generators, the check of one scenario."""
    assessment = Assessment.of(record)
    outline = Outline()
    fans: paths.Fans = {}
    if record.generators:
        fans = {name: sample.quantiles() for name, sample in record.subject.paths.items()}
        title = f"Model validation report: {record.model.name or assessment.subject}"
        summary.run_summary(outline, assessment, fans)
        first_page = len(outline.blocks)
        _validation(outline, assessment, fans)
    else:
        title = f"Scenario check: {assessment.subject}"
        summary.check_summary(outline, assessment)
        first_page = len(outline.blocks)
        _check(outline, assessment)
    facts = [
        f"Generator {assessment.subject}" if record.generators else "",
        counted(len(record.variables), "variable"),
        f"history {record.history.index[0]} to {record.history.index[-1]}",
        f"run on {record.provenance.created[:10]}",
    ]
    return Document(
        title=title,
        subtitle=" · ".join(filter(None, facts)),
        created=record.provenance.created,
        summary=outline.blocks[:first_page],
        body=outline.blocks[first_page:],
        evidence=list(evidence(assessment, fans)),
    )


def _validation(body: Outline, assessment: Assessment, fans: paths.Fans) -> None:
    record = assessment.record
    governance.model_record(body, record)
    _scope(body, assessment)
    data.data_chapter(body, assessment)
    soundness.soundness_chapter(body, assessment)

    body.chapter("Outcomes analysis and benchmarks", "outcomes")
    results.tests_of(body, assessment, "outcomes", "No test compared the model's forecasts with outcomes.")
    held_out.section(body, record)

    body.chapter("Generator diagnostics", "diagnostics")
    results.tests_of(body, assessment, "diagnostics", "No diagnostic test was run.")

    body.chapter("Scenarios", "scenarios")
    paths.scenario_sections(body, record, fans)
    attribution.section(body, record)
    results.tests_of(body, assessment, "scenarios", "No test of the scenarios was run.")
    _design(body, record, overlays=False)

    body.chapter("Sensitivity and stability", "stability")
    results.tests_of(body, assessment, "stability", "No test of sensitivity or stability was run.")

    body.chapter("Limitations and overlays", "limitations")
    soundness.limitations(body, record)
    if not _design(body, record, overlays=True):
        body.section("Overlays")
        body.text("No expert adjustment was applied to the paths in this report.")

    results.findings(body, assessment)
    governance.monitoring_plan(body, record)

    body.chapter("Audit trail and sign-off", "audit")
    governance.audit_trail(body, record)
    governance.software_section(body, record)
    governance.framework_map(body, record.framework)
    governance.sign_off(body)

    if fans:
        body.annex("The scenarios in full", "annex")
        paths.annex(body, record, fans)
        attribution.annex(body, record)
    body.annex("Methods and further evidence", "methods")
    data.tables_section(body, record)
    soundness.generators_section(body, record)
    results.challengers(body, assessment)
    results.test_details(body, assessment)
    for part in record.design.parts if record.design else ():
        if details := [exhibit for exhibit in part.exhibits if exhibit.annex]:
            body.section(part.title)
            for exhibit in details:
                body.exhibit(exhibit)


def _scope(body: Outline, assessment: Assessment) -> None:
    body.chapter("Scope", "scope")
    challengers = listed(list(assessment.record.generators)[1:], limit=12)
    body.text(
        f"This report validates the generator {assessment.subject}"
        + (f", with {challengers} run beside it. " if challengers else ". ")
        + "It judges three uses: the forecast, with its probabilities; named scenarios; and expansion, which "
        "fills in the rest of a scenario that is given in part. It does not cover the models that take the "
        "scenarios as input, or the firm's governance."
    )
    results.scope(body, assessment)


def _design(body: Outline, record: RunRecord, overlays: bool) -> bool:
    """Add the design's overlays, or its other parts, and tell whether there were any."""
    parts = [part for part in (record.design.parts if record.design else ()) if part.overlay == overlays]
    for part in parts:
        body.section(part.title)
        body.text("\n\n".join(part.paragraphs))
        for exhibit in part.exhibits:
            if not exhibit.annex:
                body.exhibit(exhibit)
    return bool(parts)


def _check(body: Outline, assessment: Assessment) -> None:
    record = assessment.record
    body.chapter("Scope and data", "scope")
    body.text(
        f"This report checks the scenario {assessment.subject}, which was made elsewhere, against history."
    )
    data.source(body, record)
    results.omissions(body, assessment)

    body.chapter("The scenario", "scenarios")
    paths.checked_scenario(body, record)
    for result in assessment.results:
        results.test(body, assessment, result)
    results.findings(body, assessment)

    body.chapter("Audit trail and sign-off", "audit")
    governance.audit_trail(body, record)
    governance.software_section(body, record)
    governance.sign_off(body)

    body.annex("Methods and further evidence", "methods")
    results.test_details(body, assessment)
