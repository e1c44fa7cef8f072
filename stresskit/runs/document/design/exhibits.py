"""What the parts of a design's report share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

import pandas as pd

from stresskit.display import notebook_html
from stresskit.evaluation.results import Finding
from stresskit.exhibits import Cell, Chart, Exhibit, Panel, Series, Table
from stresskit.generators.paths import Paths
from stresskit.prose import titled


@dataclass(frozen=True)
class Part:
    """One section of the report."""

    title: str
    paragraphs: list[str]
    exhibits: list[Exhibit]
    overlay: bool = False
    findings: list[Finding] = field(default_factory=list)
    sheet: str = ""
    """Where the committee workbook repeats its text and tables, if anywhere."""

    def _repr_html_(self) -> str:
        return notebook_html(self.title, *self.paragraphs, *self.exhibits)


def table_of(title: str, frame: pd.DataFrame, note: str = "", annex: bool = False) -> Table:
    flat = frame.reset_index()
    for name in map(str, flat.columns):
        if name.endswith("percentile"):
            flat[name] = flat[name].round(1)
        elif name.endswith("error"):
            flat[name] = [float(f"{round(error, 12):.2g}") for error in flat[name]]
    rows = [[cell(value) for value in row] for row in flat.itertuples(index=False)]
    columns = [titled(re.sub(r"(?<!Carlo) error$", " (s.e.)", str(name))) for name in flat.columns]
    return Table(title=title, columns=columns, rows=rows, note=note, annex=annex)


def cell(value: object) -> Cell:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return None if value != value else float(value)
    return None if value is None or value is pd.NA or value is pd.NaT else str(value)


def line(name: str, values: pd.Series, observed: bool = False) -> Series:
    return Series(
        name=name,
        x=[str(period) for period in values.index],
        y=[None if pd.isna(value) else float(value) for value in values],
        style="observed" if observed else "line",
    )


def paths_chart(title: str, paths: Mapping[str, Paths], variables: Sequence[str]) -> Chart:
    """Single paths, joined on to history."""
    first = next(iter(paths.values()))
    past, units = (
        first.history.iloc[-min(len(first.periods), 5 * first.origin.periods_per_year) :],
        first.units,
    )
    panels = []
    for variable in variables:
        column, series = first.variables.index(variable), [line("History", past[variable], observed=True)]
        for name, path in paths.items():
            future = pd.Series(path.values[0, :, column], path.periods)
            series.append(line(titled(name), pd.concat([past[variable].iloc[-1:], future])))
        panels.append(Panel(title=variable, y_label=units[variable], series=series))
    left = len(first.variables) - len(variables)
    return Chart(
        title=title, panels=panels, note=f"The exported paths hold {left} more variables." if left else ""
    )


def odds(probability: float) -> str:
    return f"{probability:.0%}" if probability > 0.2 else f"1 in {float(f'{1 / probability:.2g}'):,.0f}"
