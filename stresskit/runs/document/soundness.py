"""The chapters on the model's design and on its limitations, in each generator's own words."""

import json
import math
from collections.abc import Mapping
from typing import Any

from stresskit.exhibits import Cell, Table
from stresskit.prose import listed, titled
from stresskit.runs.document.assessment import Assessment
from stresskit.runs.document.outline import Outline
from stresskit.runs.document.results import tests_of
from stresskit.runs.record import GeneratorRecord, RunRecord


def soundness_chapter(outline: Outline, assessment: Assessment) -> None:
    record, subject = assessment.record, assessment.record.subject
    outline.chapter("Conceptual soundness", "soundness")
    outline.section("Design and assumptions")
    outline.text(_method(subject))
    if subject.description:
        outline.bullets(subject.description.assumptions, "Assumptions")
    if subject.fitted is not None:
        reported = {*record.data_notes}
        outline.bullets((note for note in subject.fitted.notes_ if note not in reported), "Notes on this fit")
    _labels(outline, subject)
    _complexity(outline, assessment)
    tests_of(outline, assessment, "soundness")


def limitations(outline: Outline, record: RunRecord) -> None:
    description = record.subject.description
    outline.section("Limitations")
    outline.text(
        "Any such model learns from the crises that its history holds, and cannot foresee a new kind."
    )
    if description and description.limitations:
        outline.bullets(description.limitations, "This model's own limitations")
    else:
        outline.text("The generator states no limitations of its own, which does not mean that it has none.")


def _method(generator: GeneratorRecord) -> str:
    failure = f"It gave no complete result in this run. {generator.error}" if generator.error else ""
    return f"{generator.description.method if generator.description else ''} {failure}".strip()


def _settings(outline: Outline, settings: Mapping[str, Any]) -> None:
    """Three to a row. Tables of settings, such as the variables', have their own sections."""
    cells = [
        f"{name} = {json.dumps(value, ensure_ascii=False, default=str)}"
        for name, value in settings.items()
        if not isinstance(value, Mapping | None)
    ]
    rows = math.ceil(len(cells) / 3)
    outline.table(
        "Settings of the generator",
        ["Setting", "", ""],
        ([*cells[row::rows], "", ""][:3] for row in range(rows)),
    )


def _labels(outline: Outline, subject: GeneratorRecord) -> None:
    if subject.fitted is None:
        return
    outline.section("Scenario labels")
    outline.text(subject.fitted.labeller_.describe())
    rows: list[list[Cell]] = [
        [
            titled(name),
            support.episodes,
            support.windows,
            support.published,
            support.elsewhere,
            "Extrapolated" if support.extrapolated else "Has examples",
        ]
        for name, support in subject.fitted.scenarios_.items()
    ]
    outline.table(
        "The evidence behind each scenario",
        ["Scenario", "Episodes", "Windows", "Library tables", "Episodes elsewhere", "Standing"],
        rows,
        "Windows overlap, and episodes do not. Those elsewhere are in the panel that the weights learned "
        "from. An extrapolated scenario has neither an episode in this history nor a table.",
    )


def _complexity(outline: Outline, assessment: Assessment) -> None:
    outline.section("Whether the complexity pays")
    comparisons = assessment.comparisons()
    outline.text(
        "A model earns its complexity only by doing better than simpler ones on data that it has not seen. "
        "One that is merely level with a challenger may pass its backtest, but has not earned it on accuracy."
    )
    if comparisons:
        outline.text(f"The next chapter has the evidence: {listed(r.title for r in comparisons)}.")
    else:
        outline.text("No such comparison was run, so this report does not show that the complexity pays.")


def generators_section(outline: Outline, record: RunRecord) -> None:
    """For the annex: the model's settings and satellites, and the challengers' methods."""
    outline.section("Generators")
    _settings(outline, record.subject.settings)
    if record.subject.fitted is not None and len(table := record.subject.fitted.satellites_):
        shown = table[["satellite", "driver", "coefficient", "spread", "reason"]].round(3)
        note = "A coefficient is the satellite's move after a year, for a lasting move of 1 in its driver."
        title, rows = "Satellites and their drivers", shown.to_numpy().tolist()
        outline.exhibit(
            Table(
                title=title, columns=list(map(titled, shown.columns)), rows=rows, note=note, rows_on_page=80
            )
        )
    challengers = list(record.generators.values())[1:]
    outline.table(
        "The challengers in this run",
        ["Generator", "Method"],
        ([g.key if g.key == g.plugin else f"{g.key} ({g.plugin})", _method(g)] for g in challengers),
    )
