"""Why this number: what each ingredient adds to each scenario's path."""

from collections.abc import Iterator

import numpy as np

from stresskit.exhibits import Cell, Chart
from stresskit.generators import attribution
from stresskit.generators.attribution import JUMP_OFF, ORDER_NOTE, PATH, Attribution
from stresskit.prose import titled
from stresskit.runs.document.outline import Outline
from stresskit.runs.record import RunRecord
from stresskit.scenarios.measures import key_variables

_SHOWN = 3
_MEANINGS = {
    JUMP_OFF: "the last value of the history",
    attribution.DYNAMICS: "what the model learns from this history alone",
    attribution.PRETRAINED: "what it learned from other economies",
    attribution.LIBRARY: "what published scenarios add",
    attribution.LONG_RUN: "the pull to the suite's long-run values",
    attribution.GIVEN: "the values and equalities that are held",
    attribution.SELECTION: "keeping only the paths that meet a rule, or choosing one path",
    attribution.SHOCKS: "the effect of the named shocks",
    attribution.OVERLAYS: "expert adjustments",
}


def section(outline: Outline, record: RunRecord) -> None:
    if not record.attributions:
        return
    parts = [part for part in _MEANINGS if any(part in each.parts for each in record.attributions.values())]
    outline.section("Why these numbers")
    meanings = "; ".join(f"{part.lower()}, {_MEANINGS[part]}" for part in parts)
    outline.text(f"Each path is the sum of these parts: {meanings}.")
    outline.table(
        "What makes each path, where it is furthest from the jump-off",
        ["Variable", "Scenario", "Period", *parts, PATH],
        _rows(record, parts),
        f"In each variable's own units. {ORDER_NOTE} The workbook has every period.",
    )
    outline.exhibit(_chart(record, _leading(record)))


def annex(outline: Outline, record: RunRecord) -> None:
    """The scenarios that a person shaped, whose charts show how far."""
    shaped = {attribution.GIVEN, attribution.SHOCKS, attribution.OVERLAYS}
    others = [e for e in record.attributions.values() if e is not _leading(record) and shaped & set(e.parts)]
    if others:
        outline.section("What makes the other paths")
    for each in others:
        outline.exhibit(_chart(record, each))


def _leading(record: RunRecord) -> Attribution:
    return record.attributions.get("severely_adverse") or list(record.attributions.values())[-1]


def _names(record: RunRecord) -> list[str]:
    return key_variables(record.variables)[:_SHOWN]


def _chart(record: RunRecord, found: Attribution) -> Chart:
    return found.chart(_names(record))


def _rows(record: RunRecord, parts: list[str]) -> Iterator[list[Cell]]:
    for variable in _names(record):
        for name, found in record.attributions.items():
            frame = found.to_frame([variable]).xs(variable)
            furthest = int(np.argmax(np.abs(frame[PATH] - frame[JUMP_OFF])))
            row, digits = frame.iloc[furthest].to_dict(), 2 if frame[PATH].abs().max() >= 1 else 4
            values = (round(row[part], digits) if part in row else None for part in [*parts, PATH])
            yield [variable, titled(name), str(frame.index[furthest]), *values]
