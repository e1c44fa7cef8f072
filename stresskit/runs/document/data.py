"""The chapter on the data: its source, its variables, and the stress that it holds."""

import pandas as pd

from stresskit.data.history import periods_per_year
from stresskit.data.unit_names import PERIOD_NAMES, unit_of
from stresskit.data.variables import Variable
from stresskit.exhibits import Cell
from stresskit.prose import counted, listed, spoken, titled
from stresskit.runs.document.assessment import Assessment
from stresskit.runs.document.outline import Outline
from stresskit.runs.document.results import tests_of
from stresskit.runs.record import RunRecord

_TRANSFORMS = {"none": "none", "log": "log", "difference": "change", "log_difference": "change in log"}


def span(periods: "pd.Index[pd.Period]") -> str:
    """Such as "2008Q1 to 2011Q1 (13 quarters)"."""
    return f"{periods[0]} to {periods[-1]} ({counted(len(periods), PERIOD_NAMES[periods_per_year(periods)])})"


def data_chapter(outline: Outline, assessment: Assessment) -> None:
    record = assessment.record
    outline.chapter("Data", "data")
    source(outline, record)
    outline.section("Variables")
    fitted = record.subject.fitted
    outline.text(
        f"The model has {counted(len(record.variables), 'variable')}, and gives results in their own units. "
        + (fitted.labeller_.sources() if fitted else "")
    )
    if fitted is not None and len(satellites := fitted.satellites_["satellite"].unique()):
        outline.text(
            f"{counted(len(satellites), 'satellite')}, listed in the annex, follow the {len(fitted.core_)} "
            "core variables and never feed back."
        )
    outline.bullets(map(str, fitted.identities_ if fitted else ()), "Identities that hold in every path")
    outline.bullets((f"{name}: {why}" for name, why in record.left_out.items()), "Columns left out")
    _episodes(outline, record)
    _library(outline, record)
    tests_of(outline, assessment, "data")


def source(outline: Outline, record: RunRecord) -> None:
    rows = [("Source", record.source or "Not recorded"), ("History", span(record.history.index))]
    if record.held_out is not None and len(record.held_out):
        rows.append(("Held out", f"{span(record.held_out.index)}, which no fit has seen"))
    vintage = (
        "As supplied, with every revision that it holds. Figures published at the time may have differed."
    )
    outline.facts([*rows, ("Vintage", vintage)])
    outline.bullets(record.data_notes, "How the data was understood")


def _variable_row(variable: Variable, values: "pd.Series[float]") -> list[Cell]:
    first = values.dropna().index[0]
    gaps = int(values.loc[first:].isna().sum())
    transform = f"spread over {variable.base}" if variable.base else _TRANSFORMS[variable.transform]
    unit = unit_of(variable, periods_per_year(values.index))
    return [variable.name, spoken(variable.kind), unit, transform, _bounds(variable), str(first), gaps]


def _bounds(variable: Variable) -> str | None:
    match variable.lower, variable.upper:
        case None, None:
            return "above 0" if variable.logged else None
        case lower, None:
            return f"from {lower:.4g}"
        case None, upper:
            return f"up to {upper:.4g}"
        case lower, upper:
            return f"{lower:.4g} to {upper:.4g}"


def _episodes(outline: Outline, record: RunRecord) -> None:
    fitted = record.subject.fitted
    if fitted is None or not fitted.labeller_.available:
        return
    episodes = fitted.labeller_.episodes(fitted.history_)
    prices = "inflation" in fitted.labeller_.roles
    outline.section("Episodes of stress")
    outline.text(
        f"The history holds {counted(len(episodes), 'distinct episode')} of stress. Overlapping windows "
        "repeat an episode many times, so this count, not the number of periods, measures the evidence on "
        "stress."
    )
    outline.table(
        "Episodes of stress in the history",
        ["Last period before", "Worst period", "Label", "Size", "Inflation, % a year"],
        (
            (
                str(e.start),
                str(e.worst),
                titled(e.label),
                round(e.severity, 2),
                round(e.inflation, 1) if prices else None,
            )
            for e in episodes
        ),
        "Size is a multiple of the threshold for severely adverse. Inflation is averaged up to the worst "
        "period.",
    )


def _library(outline: Outline, record: RunRecord) -> None:
    scenarios = record.library.scenarios
    if not scenarios:
        return
    outline.section("Scenario library")
    labels = listed(dict.fromkeys(spoken(scenario.label) for scenario in scenarios), limit=8)
    outline.text(
        f"The library holds {counted(len(scenarios), 'designed scenario')} ({labels}). They show what a "
        "label means, not how likely it is. No fit uses one that jumps off after its own data ends."
    )


def tables_section(outline: Outline, record: RunRecord) -> None:
    """For the annex: every variable, and every table of the library."""
    outline.section("Variables and the library" if record.library.scenarios else "Variables")
    outline.table(
        "Variables and how they are modelled",
        ["Variable", "Kind", "Unit", "Transform", "Bounds", "From", "Gaps"],
        (_variable_row(v, record.history[v.name]) for v in record.variables if v.name in record.history),
        "Gaps are the periods that are missing since a variable's first observation.",
    )
    outline.table(
        "Scenarios in the library",
        ["Scenario", "Label", "Jump-off", "Periods", "Variables"],
        (
            [s.name, titled(s.label), str(s.jump_off), len(s.path), int(s.path.notna().any().sum())]
            for s in record.library
        ),
    )
