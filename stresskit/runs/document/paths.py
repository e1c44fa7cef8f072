"""What the sampled paths look like: fans, severity, and where the held-out actuals fell."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from stresskit.charts import fan_chart
from stresskit.data.variables import Variable
from stresskit.exhibits import Cell, Chart
from stresskit.generators.paths import FORECAST, Paths
from stresskit.prose import counted, spoken, titled
from stresskit.runs.document.data import span
from stresskit.runs.document.outline import Outline
from stresskit.runs.record import RunRecord
from stresskit.scenarios.drawing import key_variables

Fans = Mapping[str, pd.DataFrame]
"""The quantiles of the generator under validation, by scenario."""

_ALL_SHOWN = 12
_SHOWN_OF_MANY = 8
_MEASURES = {
    "unemployment": ("unemployment_rise", "Rise in unemployment, points"),
    "output": ("output_fall", "Fall in output, %"),
    "inflation": ("inflation", "Inflation to the worst period, % a year"),
}
_POINTWISE = "Medians and bands are taken period by period, so they are not themselves paths."


def scenario_sections(outline: Outline, record: RunRecord, fans: Fans) -> None:
    subject = record.subject
    if not fans:
        outline.text(f"The model produced no paths. {subject.error or ''}".strip())
        return
    names = _shown(record, fans)
    others = len(subject.paths[FORECAST].variables) - len(names)
    outline.text(
        "Probabilities come from the forecast alone. A named scenario says what its label means, not how "
        "likely it is."
        + f" The charts show {len(names)} main variables, and the annex the other {others}."
        * bool(others)
    )
    if len(fans) > 1:
        outline.section("The scenarios side by side")
        outline.exhibit(_side_by_side(record, fans, names, "Median of each scenario"))
        _severity(outline, record)
    for name, paths in subject.paths.items():
        outline.section(titled(name))
        outline.text(_account(paths))
        chart = fan_chart(record.history, {name: fans[name][names]}, record.held_out, f"{titled(name)} paths")
        outline.exhibit(chart.model_copy(update={"note": _POINTWISE}))
    for name, reason in subject.unavailable.items():
        outline.section(titled(name))
        outline.text(f"The model produced no paths of this scenario. {reason}")


def at_a_glance(record: RunRecord, fans: Fans) -> Chart:
    """One row of panels, for the summary."""
    names = key_variables(_sampled(record, fans))[:3]
    return _side_by_side(record, fans, names, "The scenarios at a glance")


def checked_scenario(outline: Outline, record: RunRecord) -> None:
    for scenario in record.library:
        outline.text(
            f"It is labelled {spoken(scenario.label)}, and runs from {span(scenario.path.index)}."
            if scenario.label
            else f"It has no label, and runs from {span(scenario.path.index)}."
        )
        path = pd.concat({0.5: scenario.path}, axis=1).swaplevel(axis=1)
        outline.exhibit(
            fan_chart(record.history, {"Scenario": path}, record.held_out, "The scenario after its history")
        )


def annex(outline: Outline, record: RunRecord, fans: Fans) -> None:
    if not fans:
        return
    shown = _shown(record, fans)
    others = [variable.name for variable in _sampled(record, fans) if variable.name not in shown]
    if others:
        outline.chapter("Annex: the other variables", "annex")
        outline.exhibit(_side_by_side(record, fans, others, "Median of each scenario"))


def held_out_section(outline: Outline, record: RunRecord) -> None:
    if record.held_out is None or FORECAST not in record.subject.paths:
        return
    periods = record.subject.paths[FORECAST].periods
    actual = record.held_out[record.held_out.index.isin(periods)].dropna(how="all")
    if actual.empty:
        return
    outline.section("What happened after the jump-off")
    outline.text(
        f"The data goes on from {span(actual.index)}, and the charts of the next chapters draw these actuals "
        "over the fans. They are a single stretch of history, so this is an illustration and not a test."
    )
    outline.table(
        "Actuals inside the 90% band",
        ["Paths", *record.generators],
        (
            [titled(name), *(_share_inside(g.paths.get(name), actual) for g in record.generators.values())]
            for name in record.subject.paths
        ),
        "The share of all variables and periods. Only the forecast's band is meant to hold 90% of outcomes.",
    )


def _shown(record: RunRecord, fans: Fans) -> list[str]:
    """All of a few variables, or the main ones of many."""
    variables = _sampled(record, fans)
    few = len(variables) <= _ALL_SHOWN
    return [variable.name for variable in variables] if few else key_variables(variables)[:_SHOWN_OF_MANY]


def _sampled(record: RunRecord, fans: Fans) -> list[Variable]:
    return [variable for variable in record.variables if variable.name in fans[FORECAST]]


def _side_by_side(record: RunRecord, fans: Fans, names: list[str], title: str) -> Chart:
    lines = {
        titled(name): fan.loc[
            :, [(v, level) for v in names for level in (0.05, 0.5, 0.95) if level == 0.5 or name == FORECAST]
        ]
        for name, fan in fans.items()
    }
    chart = fan_chart(record.history, lines, record.held_out, title)
    return chart.model_copy(update={"note": f"The shading is the forecast's 90% band. {_POINTWISE}"})


def _account(paths: Paths) -> str:
    drawn = f"{counted(len(paths), 'path')} over {span(paths.periods)}"
    if paths.scenario is None:
        sentences = [f"The forecast is the model's view of all that may happen. It has {drawn}."]
    else:
        sentences = [f"The {spoken(paths.scenario)} scenario has {drawn}."]
    if (share := paths.diagnostics.get("share_meeting_rule")) is not None:
        portion = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
        sentences.append(f"Before any selection, {portion} of the model's draws met the scenario's rule.")
    return " ".join([*sentences, *paths.notes])


def _severity(outline: Outline, record: RunRecord) -> None:
    outline.table(
        "Severity of each scenario, by generator",
        ["Measure", "Scenario", *record.generators],
        _severity_rows(record),
        "The median over paths of each path's worst value, measured from the jump-off as the label rule "
        "does. A negative fall in output is growth throughout. A dash marks a scenario that a generator "
        "did not produce.",
    )


def _severity_rows(record: RunRecord) -> Iterator[list[Cell]]:
    if record.subject.fitted is None:
        return
    measured = {
        (key, name): g.fitted.labeller_.measure(paths.adjusted.values, paths.adjusted.jump_off)
        for key, g in record.generators.items()
        for name, paths in g.paths.items()
        if g.fitted is not None
    }
    for role, (field, title) in _MEASURES.items():
        for name in record.subject.paths if role in record.subject.fitted.labeller_.roles else ():
            found = (measured.get((key, name)) for key in record.generators)
            medians = (round(float(np.median(getattr(m, field))), 1) if m else None for m in found)
            yield [title, titled(name), *medians]


def _share_inside(paths: Paths | None, actual: pd.DataFrame) -> str | None:
    """By counting the paths below each actual, which needs no sorting."""
    if paths is None:
        return None
    values = actual.reindex(index=paths.periods, columns=paths.variables).to_numpy()
    seen = ~np.isnan(values)
    inside = ((paths.values <= values).mean(axis=0) >= 0.05) & ((paths.values >= values).mean(axis=0) >= 0.05)
    return f"{inside[seen].mean():.0%}" if seen.any() else None
