"""`stresskit inspect`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from stresskit.cli.console import say, show
from stresskit.cli.options import ReadFlags, stated

if TYPE_CHECKING:
    import pandas as pd

    from stresskit.data.labels import Labeller
    from stresskit.data.seasons import SeasonalFactors
    from stresskit.data.variables import Variable
    from stresskit.exhibits import Cell

_MOST_OUTLIERS = 15


def inspect(data: list[Path], /, *, reading: ReadFlags = None) -> None:
    """Show how a data file is understood: its variables, seasons, gaps, outliers and episodes of stress.

    Parameters
    ----------
    data
        The history, in one file or several. Or a suite, to see the effect of its overrides.
    """
    from stresskit.assumptions import leaves
    from stresskit.data.labels import Labeller, LabelRule
    from stresskit.expressions.derivation import understand
    from stresskit.files import read_toml
    from stresskit.generators.base import Generator
    from stresskit.generators.structure import Structure
    from stresskit.runs.inputs import read_inputs
    from stresskit.runs.suite import DataSettings, Sections

    suite = data[0] if len(data) == 1 and data[0].suffix.lower() == ".toml" else None
    tables = read_toml(suite) if suite else {"data": {"history": list(map(str, data))}}
    sections = Sections.parse(tables, str(suite))
    settings = DataSettings.parse(sections.data | stated(reading), "[data]")
    inputs = read_inputs(settings, suite.parent if suite else Path(), sections.variables)
    history, understood = inputs.history, understand(inputs.history, sections.variables)
    inference, modelled = understood.inference, understood.history
    host = Generator().read_assumptions().entries  # The rest belong to the suite's generators.
    overrides = {name: value for name, value in leaves(sections.assumptions) if name in host}
    assumptions = Generator(assumptions=overrides).read_assumptions()
    structure = Structure.fit(understood, assumptions)
    from_layers = [line for layer in structure.layers.values() for line in layer.notes]

    say(f"{inputs.source}: {history.shape[1]} series, {history.index[0]} to {history.index[-1]}")
    say("\n".join([*(f"- {line}" for line in (*inputs.notes, *inference.remarks, *from_layers)), ""]))
    _show_variables(inference.variables)
    identities: list[list[Cell]] = [
        [i.name, i.formula, float(f"{i.rounding:.2g}")] for i in understood.identities.members
    ]
    _show("Identities", ["Variable", "Equals", "Largest miss"], identities, "They hold in every path.")
    _show_seasons(structure.seasons, modelled.index)
    _show_quality(modelled, inference.variables)
    rule = LabelRule.of(LabelRule.parse(sections.labels, "[labels]"), assumptions)
    _show_episodes(modelled, Labeller.of(rule, inference.variables, modelled))


def _show(title: str, columns: list[str], rows: list[list[Cell]], note: str = "") -> None:
    from stresskit.exhibits import Table

    if rows:
        show(Table(title=title, columns=columns, rows=rows, note=note))
    else:
        say(f"{title}: none.\n")


def _show_variables(variables: tuple[Variable, ...]) -> None:
    rows: list[list[Cell]] = [[v.name, v.kind, v.transform, ", ".join(_details(v))] for v in variables]
    note = "To change any of this, write a suite with `stresskit init` and edit its [variables]."
    _show("Variables", ["Variable", "Kind", "Transform", "Also"], rows, note)


def _details(variable: Variable) -> list[str]:
    basis = "year on year" if variable.year_on_year else "annualised" if variable.annualised else "per period"
    details = [
        variable.role and f"role: {variable.role}",
        variable.category != variable.role and variable.category,
        variable.base and f"over {variable.base}",
        variable.min_spread is not None and f"spread from {variable.min_spread:g}",
        variable.lower is not None and f"from {variable.lower:g}",
        variable.upper is not None and f"up to {variable.upper:g}",
        variable.point != 1 and f"1 point = {variable.point:g}",
        variable.kind == "growth_rate" and basis,
        variable.seasonal and "seasonal",
        variable.formula and f"= {variable.formula}",
        variable.follows and f"follows {', '.join(variable.follows)}",
        variable.long_run is not None and f"long run {variable.long_run:g}",
    ]
    return [detail for detail in details if detail]


def _show_seasons(seasons: SeasonalFactors | None, periods: pd.Index) -> None:
    import numpy as np

    from stresskit.data.history import periods_per_year

    rows: list[list[Cell]] = []
    if seasons is not None:
        year = periods[-periods_per_year(periods) :]
        for variable, factors in zip(seasons.variables, seasons.at(year).T, strict=True):
            swing = f"{np.expm1(np.ptp(factors)):.1%}" if variable.logged else f"{np.ptp(factors):.2g}"
            high, low = (
                year[i].strftime("Q%q" if len(year) == 4 else "%B")
                for i in (factors.argmax(), factors.argmin())
            )
            rows.append([variable.name, swing, high, low])
    note = "As in the last year, which paths repeat. Outliers and episodes are read without them."
    _show("Seasons", ["Variable", "Swing", "Highest", "Lowest"], rows, note)


def _show_quality(history: pd.DataFrame, variables: tuple[Variable, ...]) -> None:
    from stresskit.data.quality import OUTLIER_SCORE, coverage, outliers
    from stresskit.prose import listed

    partial: list[list[Cell]] = [
        [
            c.variable,
            str(c.first),
            str(c.last),
            listed(str(a) if a == b else f"{a} to {b}" for a, b in c.gaps),
        ]
        for c in coverage(history)
        if c.observations < len(history)
    ]
    _show("Late starts, early ends and gaps", ["Variable", "First", "Last", "Missing between"], partial)
    found = outliers(history, variables)
    _show(
        f"Outliers (the largest {_MOST_OUTLIERS} of {len(found)})" if found[_MOST_OUTLIERS:] else "Outliers",
        ["Variable", "Period", "Value", "Score"],
        [[o.variable, str(o.period), o.value, round(o.score, 1)] for o in found[:_MOST_OUTLIERS]],
        f"Moves of {OUTLIER_SCORE:g} or more robust standard deviations. They are kept, so check for slips.",
    )


def _show_episodes(history: pd.DataFrame, labeller: Labeller) -> None:
    rows: list[list[Cell]] = [
        [each.label, str(each.start + 1), str(each.worst), round(each.severity, 2)]
        for each in labeller.episodes(history)
    ]
    say(f"{labeller.sources()}{f' {labeller.describe()}' if labeller.available else ''}\n")
    note = "Depth is a multiple of the severe threshold."
    _show("Episodes of stress", ["Label", "From", "Worst", "Depth"], rows, note)
