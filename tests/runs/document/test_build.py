from dataclasses import astuple, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from stresskit.data.embedded import us_history
from stresskit.data.library import Library, Scenario
from stresskit.exhibits import Table
from stresskit.runs.document import model
from stresskit.runs.document.build import build_document
from stresskit.runs.document.design import Part
from stresskit.runs.document.notebook import summary_html
from stresskit.runs.record import GeneratorRecord, ModelRecord
from tests.runs.document.records import finding, record_of, result, us_record

FORECAST_TEST = {"section": "outcomes", "uses": ["forecast"]}


def words(blocks):
    return " ".join(str(astuple(block)) for block in blocks)


def chapter(document, title):
    starts = [i for i, block in enumerate(document.body) if getattr(block, "level", 0) == 1]
    start = next(i for i in starts if document.body[i].text.startswith(title))
    return document.body[start : min((i for i in starts if i > start), default=None)]


def rows(document, title):
    return next(table.exhibit.rows for table in document.tables if table.exhibit.title.startswith(title))


def test_chapters_tables_and_figures_are_numbered_in_order():
    document = build_document(us_record(result(**FORECAST_TEST)))
    chapters = [heading for heading in document.contents if heading.level == 1]
    assert [heading.number for heading in chapters] == [*map(str, range(1, 14)), "A", "B"]
    assert (chapters[0].text, chapters[10].text) == ("Summary", "Findings")
    for blocks in (document.tables, document.figures):
        assert [block.number for block in blocks] == list(range(1, len(blocks) + 1))


@pytest.mark.parametrize("status", ["warn", "fail", "inconclusive", "skipped", "error"])
def test_only_a_pass_reads_as_a_pass(status):
    document = build_document(us_record(result(status, **FORECAST_TEST)))
    assert [block.status for block in document.summary if isinstance(block, model.Callout)] == [status]
    assert "passed" not in words(document.summary)
    assert [row[1] for row in rows(document, "Verdict")] == [status, "skipped", "skipped"]
    restrictions = next(b for b in document.summary if getattr(b, "lead", "") == "Restrictions on use")
    assert any("forecasts" in item for item in restrictions.items)


def test_the_summary_names_what_was_not_run():
    record = us_record(result(**FORECAST_TEST), result("skipped", title="Latent"), not_run=["stability"])
    summary = words(build_document(record).summary)
    assert "Latent; Stability. A test that was not run gives no assurance." in summary
    assert "does not validate the model for named scenarios" in summary


def test_the_summary_says_when_a_challenger_wins_and_a_scenario_is_extrapolated():
    lost = result(
        "warn", summary="It lost to var.", compares=True, findings=[finding("low", "x")], **FORECAST_TEST
    )
    summary = words(build_document(us_record(result(**FORECAST_TEST), lost)).summary)
    assert "It lost to var." in summary
    assert "severely adverse scenario is extrapolated" in summary


def test_a_scenario_with_examples_is_not_called_extrapolated():
    document = build_document(record_of(us_history(), scenarios=["stagflation"]))
    assert "extrapolated" not in words(document.summary).lower()


def test_findings_are_the_subjects_own_and_the_gravest_come_first():
    record = us_record(
        result("warn", findings=[finding("low", "Slight."), finding("medium", "Notable.")]),
        result("fail", validator="bare", title="Bare", summary="Far off.", metrics={"mean_gap": 2.5}),
        result("fail", generator="var", findings=[finding("high", "The challenger's.")]),
    )
    found = rows(build_document(record), "Findings, the")
    assert [row[:3] for row in found] == [
        ["F1", "High", "Far off."],
        ["F2", "Medium", "Notable."],
        ["F3", "Low", "Slight."],
    ]
    assert "mean gap 2.5" in found[0][3] and "§7.2, Bare" in found[0][3]


def test_a_challenger_gets_a_line_and_its_exhibits_go_to_the_evidence():
    exhibit = Table(title="Detail", columns=["a"], rows=[[1]])
    record = us_record(result(), result("fail", generator="var", exhibits=[exhibit]))
    document = build_document(record)
    assert rows(document, "Tests and their results") == [["My test", "overall", "pass"]]
    assert rows(document, "The same tests") == [["var", "fail"]]
    assert document.evidence[0].rows[1][1:4] == ["var", "fail", "It gave fail."]
    assert "Detail" not in words(document.blocks)
    assert document.evidence[-1].title == "Challenger var: Detail"


def test_the_generator_supplies_its_own_method_and_limitations():
    record = us_record()
    document = build_document(record)
    assert record.subject.description.method in words(chapter(document, "Conceptual"))
    assert record.subject.description.limitations[0] in words(chapter(document, "Limitations"))


def test_the_design_goes_to_the_scenario_and_overlay_sections_and_its_findings_are_listed():
    table = Table(title="Weights", columns=["a"], rows=[[1]])
    parts = [
        Part("Losses", ["Large."], [table], findings=[finding("medium", "It misses 2009.")]),
        Part("Overlay on unemployment", ["Raised."], [], overlay=True),
    ]
    document = build_document(us_record(design=SimpleNamespace(parts=parts)))
    assert all(text in words(chapter(document, "Scenarios")) for text in ("Large.", "Weights"))
    assert "Raised." in words(chapter(document, "Limitations"))
    assert "No expert adjustment" not in words(document.body)
    assert all(text in words(document.summary) for text in ("It misses 2009.", "Expert adjustments"))


def test_a_crashed_generator_still_gets_a_report_that_says_so():
    crashed = GeneratorRecord("ar", "ar", {}, error="It diverged.", crashed=True)
    record = us_record(
        result("error"), generators={"ar": crashed}, errors=["The generator failed. It diverged."]
    )
    document = build_document(record)
    assert "It diverged." in words(document.summary) and "It diverged." in words(
        chapter(document, "Scenarios")
    )
    assert not document.figures


def test_the_share_of_actuals_inside_the_band_matches_the_quantiles():
    record = us_record()
    fan, actual = record.subject.paths["forecast"].quantiles()[:7], record.held_out
    inside = (fan.xs(0.05, axis=1, level=1) <= actual) & (actual <= fan.xs(0.95, axis=1, level=1))
    assert rows(build_document(record), "Actuals inside")[0][1] == f"{inside.to_numpy().mean():.0%}"


def test_severity_is_the_median_of_each_paths_worst_value():
    record = us_record()
    name = next(variable.name for variable in record.variables if variable.role == "unemployment")
    paths = record.generators["var"].paths["severely_adverse"]
    rise = paths.values[..., paths.variables.index(name)].max(axis=1) - record.history[name].iloc[-1]
    assert rows(build_document(record), "Severity")[1][3] == pytest.approx(np.median(rise), abs=0.05)


def test_each_scenario_is_given_by_year_and_by_period_with_units():
    record = us_record()
    document, paths = build_document(record), record.subject.paths["severely_adverse"]
    median = np.median(paths.evaluate("mean(Unemployment rate) in 2009"))
    by_year = {tuple(row[:2]): row[2:] for row in rows(document, "Each scenario by year")}
    assert by_year["Unemployment rate, %", "Severely adverse"][1] == round(median, 1)
    first = rows(document, "Severely adverse: the median")[0]
    assert first == ["2008Q1", *np.median(paths.values[:, 0], axis=0).round(1)]
    assert [panel.y_label for panel in document.figures[0].exhibit.panels] == ["% a year", "%", "% a year"]


def test_the_first_page_gives_restrictions_hindsight_and_what_came_next():
    limit = finding("medium", "The history is short.").model_copy(update={"restricts": True})
    record = us_record(result("warn", findings=[limit], **FORECAST_TEST))
    stated = replace(record.subject.description, hindsight="Tuned on 2008.")
    record = replace(record, generators={"ar": replace(record.subject, description=stated)})
    by_lead = {getattr(block, "lead", ""): words([block]) for block in build_document(record).summary}
    assert "The history is short." in by_lead["Restrictions on use"]
    assert "No fault" in by_lead["Findings."]
    assert "Tuned on 2008." in by_lead["Hindsight."]
    assert "Output fell 3.7%" in by_lead["What came next."]
    assert "Unemployment peaked at 9.6" in by_lead["What came next."]


def test_methods_and_marked_exhibits_go_to_the_annex():
    exhibits = [
        Table(title=title, columns=["a"], rows=[[1]], annex=title == "Fine") for title in ("Main", "Fine")
    ]
    document = build_document(us_record(result(exhibits=exhibits, method="By counting.")))
    body, annex = (words(chapter(document, title)) for title in ("Generator diagnostics", "Annex: methods"))
    assert "Main" in body and "Fine" not in body
    assert "Fine" in annex and "By counting." in annex and "Main" not in annex


def test_sixty_variables_are_all_charted_but_only_the_main_ones_for_each_scenario():
    table = us_history()
    noise = np.random.default_rng(0).normal(size=(len(table), 53))
    wide = pd.DataFrame(noise, index=table.index).add_prefix("x").join(table)
    document = build_document(record_of(wide))
    panels = {f.exhibit.title: [panel.title for panel in f.exhibit.panels] for f in document.figures}
    assert {name for names in panels.values() for name in names} == set(wide.columns)
    assert max(map(len, panels.values())) <= 20
    assert len(panels["Severely adverse paths"]) == 8
    assert any("nemployment" in name for name in panels["Severely adverse paths"])


def test_the_report_never_signs_itself_or_claims_compliance():
    document = build_document(us_record(result(**FORECAST_TEST), model=ModelRecord(owner="Treasury")))
    assert {value for _, value in chapter(document, "Audit trail")[-1].rows} == {""}
    assert "complian" not in words(document.blocks).lower()
    assert {("Owner", "Treasury"), ("Tier", "Not recorded")} <= set(chapter(document, "Model record")[1].rows)


def test_a_checked_scenario_gets_a_short_document():
    checked = result("fail", generator="vendor", section="scenarios", summary="Prices rise.")
    path = us_history().loc["2008Q1":].iloc[:, :2]
    library = Library((Scenario("vendor", "adverse", path),))
    document = build_document(replace(us_record(checked), generators={}, library=library))
    drawn = {series.name: series.y for series in document.figures[0].exhibit.panels[1].series}
    assert drawn["Scenario"] == [drawn["History"][-1], *path.iloc[:, 1]]
    assert document.title == "Scenario check: vendor"
    assert "The scenario failed" in words(document.summary) and "Prices rise." in words(document.summary)
    assert sum(heading.level == 1 for heading in document.contents) == 6


def test_a_notebook_shows_the_summary_with_names_as_text():
    shown = summary_html(us_record(result("fail", title="<i>Mine</i>")))
    assert "The model failed the validation" in shown and "&lt;i&gt;Mine" in shown and "<i>" not in shown
