"""What the sampled paths look like: fans, values by year and by period, and severity."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from stresskit.charts import fan_chart
from stresskit.data.history import periods_per_year
from stresskit.data.unit_names import unit_of
from stresskit.data.variables import Variable
from stresskit.exhibits import Cell, Chart
from stresskit.generators.paths import FORECAST, Paths
from stresskit.prose import counted, spoken, titled
from stresskit.runs.document.data import span
from stresskit.runs.document.outline import Outline
from stresskit.runs.record import RunRecord
from stresskit.scenarios.measures import key_variables

Fans = Mapping[str, pd.DataFrame]
"""The quantiles of the generator under validation, by scenario."""

_ALL_SHOWN = 12
_SHOWN_OF_MANY = 8
_IN_A_TABLE = 4
_MOST_IN_THE_ANNEX = 60
_MEASURES = {
    "unemployment": ("unemployment_rise", "Rise in unemployment, points"),
    "output": ("output_fall", "Fall in output, %"),
    "inflation": ("inflation", "Inflation to the worst period, % a year"),
}
_POINTWISE = "Medians and bands are taken period by period, so they are not themselves paths."


def scenario_sections(outline: Outline, record: RunRecord, fans: Fans) -> None:
    subject = record.subject
    if not fans:
        outline.text(
            f"The model produced no paths. {subject.error or subject.unavailable.get(FORECAST, '')}".strip()
        )
        return
    names = _shown(record, fans)
    others = len(_sampled(record, fans)) - len(names)
    outline.text(
        "Probabilities come from the forecast alone. A named scenario says what its label means, not how "
        "likely it is."
        + f" The charts show {len(names)} main variables, and the annex the other {others}."
        * bool(others)
    )
    outline.section("The scenarios side by side")
    outline.exhibit(_side_by_side(record, fans, names, "Median of each scenario"))
    _by_year(outline, record, key_variables(_sampled(record, fans))[:_IN_A_TABLE])
    outline.bullets(
        (f"{titled(name)}: {reason}" for name, reason in subject.unavailable.items()), "Not produced"
    )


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
            fan_chart(
                record.history,
                {"Scenario": path},
                record.held_out,
                "The scenario after its history",
                _units(record),
            )
        )


def annex(outline: Outline, record: RunRecord, fans: Fans) -> None:
    """Each scenario's fans and values by period, and the variables that the body leaves out."""
    names = _shown(record, fans)
    for name, paths in record.subject.paths.items():
        outline.section(titled(name))
        outline.text(_account(paths))
        own = [variable for variable in names if variable in paths.variables]
        chart = fan_chart(
            record.history, {name: fans[name][own]}, record.held_out, f"{titled(name)} paths", paths.units
        )
        outline.exhibit(chart.model_copy(update={"note": _POINTWISE}))
        medians = pd.DataFrame(fans[name].xs(0.5, axis=1, level=1)[own])
        outline.table(
            f"{titled(name)}: the median by period",
            ["Period", *(f"{variable}, {paths.units[variable]}" for variable in own)],
            ([str(period), *values] for period, *values in _rounded(medians, paths.history).itertuples()),
        )
    if len(record.generators) > 1 and len(fans) > 1:
        _severity(outline, record)
    others = [variable.name for variable in _sampled(record, fans) if variable.name not in names]
    if others:
        outline.section("The other variables")
        if len(others) > _MOST_IN_THE_ANNEX:
            outline.text(
                f"These are the first {_MOST_IN_THE_ANNEX} of {len(others):,}. The path files hold all."
            )
        outline.exhibit(_side_by_side(record, fans, others[:_MOST_IN_THE_ANNEX], "Median of each scenario"))


def _by_year(outline: Outline, record: RunRecord, names: list[str]) -> None:
    tables = {
        name: paths.by_year([v for v in names if v in paths.variables])
        for name, paths in record.subject.paths.items()
    }
    units, years = _units(record), next(iter(tables.values())).index
    years = years[years.isin([*years[:5], *years[9::10]])]
    rows = (
        [
            f"{variable}, {units[variable]}",
            titled(name),
            *_rounded(table[[variable]], record.subject.paths[name].history)[variable].reindex(years),
        ]
        for variable in names
        for name, table in tables.items()
        if variable in table and len(years)
    )
    outline.table(
        "Each scenario by year",
        ["Variable", "Scenario", *map(str, years)],
        rows,
        "The median of each path's annual average or, for a growth rate, of its growth on the year before. "
        "The annex has every period.",
    )


def _rounded(table: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """Each column to a tenth, or to three figures if the variable is small, as a fraction is."""
    sizes = history[table.columns].abs().max().clip(1e-9)
    return table.round({n: 1 if size >= 3 else 2 - math.floor(math.log10(size)) for n, size in sizes.items()})


def _units(record: RunRecord) -> dict[str, str]:
    return {v.name: unit_of(v, periods_per_year(record.history.index)) for v in record.variables}


def _shown(record: RunRecord, fans: Fans) -> list[str]:
    """All of a few variables, or the main ones of many."""
    variables = _sampled(record, fans)
    few = len(variables) <= _ALL_SHOWN
    return [variable.name for variable in variables] if few else key_variables(variables)[:_SHOWN_OF_MANY]


def _sampled(record: RunRecord, fans: Fans) -> list[Variable]:
    return [variable for variable in record.variables if all(variable.name in fan for fan in fans.values())]


def _side_by_side(record: RunRecord, fans: Fans, names: list[str], title: str) -> Chart:
    lines = {
        titled(name): fan.loc[
            :, [(v, level) for v in names for level in (0.05, 0.5, 0.95) if level == 0.5 or name == FORECAST]
        ]
        for name, fan in fans.items()
    }
    chart = fan_chart(record.history, lines, record.held_out, title, _units(record))
    shading = "The shading is the forecast's 90% band. " * (FORECAST in fans)
    return chart.model_copy(update={"note": shading + _POINTWISE})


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
    outline.section("Severity by generator")
    outline.table(
        "Severity of each scenario, by generator",
        ["Measure", "Scenario", *record.generators],
        _severity_rows(record),
        "The median over paths of each path's worst value, measured from the jump-off as the label rule "
        "does. A dash marks a scenario that a generator did not produce.",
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
            least = -math.inf if role == "inflation" else 0.0
            found = (measured.get((key, name)) for key in record.generators)
            medians = (
                round(max(least, float(np.median(getattr(m, field)))), 1) if m else None for m in found
            )
            yield [title, titled(name), *medians]
