"""What shocks do to each variable, with bands and sources."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from stresskit.display import notebook_html
from stresskit.errors import unknown_name
from stresskit.exhibits import Band, Cell, Chart, Panel, Series, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BAND = 0.9
_MOST_PANELS = 16


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Deviations from the unshocked path.

    Attributes
    ----------
    median : pandas.DataFrame of shape (horizon, variables)
        By period from 1, with the central coefficients. It is what `sample` applies, and for a size of 1 it
        can be edited and handed back as a shock's `elasticities`.
    lower, upper : pandas.DataFrame of shape (horizon, variables)
        The 90% band over what is known of the coefficients.
    units : pandas.Series
        By variable: points, or percent of the level. A growth rate's is that of the level that it implies.
    source : pandas.Series
        By variable: `prior`, `data` or `user`.
    basis : pandas.Series
        By variable: how its response was found.
    title : str
    notes : list of str
    """

    median: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    units: pd.Series
    source: pd.Series
    basis: pd.Series
    title: str
    notes: list[str]
    key_variables: Sequence[str] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row for each variable and period: `median`, `lower`, `upper`, `unit` and `source`."""
        parts = {"median": self.median, "lower": self.lower, "upper": self.upper}
        frame = pd.DataFrame({name: part.T.stack() for name, part in parts.items()})
        frame = frame.rename_axis(["variable", "period"]).reset_index()
        return frame.assign(unit=frame["variable"].map(self.units), source=frame["variable"].map(self.source))

    def table(self) -> Table:
        """Each variable's largest response, with its band and source."""
        rows: list[list[Cell]] = []
        for name in self.median.columns:
            period = int(self.median[name].abs().to_numpy().argmax()) + 1
            figures = [
                round(float(part[name].loc[period]), 2) + 0.0
                for part in (self.median, self.lower, self.upper)
            ]
            rows.append([name, self.units[name], *figures, period, self.source[name], self.basis[name]])
        columns = ["Variable", "Unit", "Largest", "5%", "95%", "In period", "Source", "Basis"]
        return Table(title=self.title, columns=columns, rows=rows, note=" ".join(self.notes))

    def chart(self, variables: Sequence[str] | None = None) -> Chart:
        """A panel for each of `variables`: by default all of them, or the main ones of a wide table."""
        names = list(self.median.columns)
        if variables is None:
            variables = (
                names
                if len(names) <= _MOST_PANELS
                else [*dict.fromkeys([*self.key_variables, *names])][:_MOST_PANELS]
            )
        periods, panels = [float(period) for period in self.median.index], []
        for name in variables:
            if name not in names:
                raise unknown_name("variable", name, names)
            median, lower, upper = (part[name].tolist() for part in (self.median, self.lower, self.upper))
            panels.append(
                Panel(
                    title=name,
                    x_label="Period",
                    y_label=f"{self.units[name]} ({self.source[name]})",
                    series=[Series(name="Response", x=periods, y=median)],
                    bands=[Band(name=f"{BAND:.0%} band", x=periods, lower=lower, upper=upper)],
                    reference=0,
                )
            )
        return Chart(title=self.title, panels=panels, note="Deviations from the path without the shocks.")

    def plot(self, variables: Sequence[str] | None = None) -> Figure:
        """The chart, as a matplotlib figure."""
        from stresskit.charts import draw

        return draw(self.chart(variables))

    def __repr__(self) -> str:
        return f"<{self.title}: {self.median.shape[1]} variables, {len(self.median)} periods>"

    def _repr_html_(self) -> str:
        return notebook_html(self.chart(), self.table())
