"""A sample of future paths that knows its dates, names and origin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.errors import StresskitError
from stresskit.prose import spoken

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stresskit.generators.conditions import PathCondition

FORECAST = "forecast"
PATH_COLUMNS = ("scenario", "path", "period")


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    values: Floats
    """`(n, horizon, variables)`, in the history's columns, order and units."""
    periods: pd.PeriodIndex
    variables: list[str]
    scenario: str | None
    history: pd.DataFrame
    """The table that the paths jump off from."""
    diagnostics: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    conditions: tuple[PathCondition, ...] = ()
    """What every path was made to meet, the scenario's rule included."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def name(self) -> str:
        return self.scenario or FORECAST

    def to_frame(self) -> pd.DataFrame:
        """One row for each path and period: `scenario`, `path`, `period`, then the variables."""
        if taken := [name for name in self.variables if name in PATH_COLUMNS]:
            raise StresskitError(f"A path table has its own column {taken[0]!r}. Rename that variable.")
        n, horizon, width = self.values.shape
        frame = pd.DataFrame(self.values.reshape(-1, width), columns=self.variables)
        frame.insert(0, "period", self.periods[np.tile(np.arange(horizon), n)])
        frame.insert(0, "path", np.repeat(np.arange(n), horizon))
        frame.insert(0, "scenario", pd.CategoricalIndex([self.name]).repeat(len(frame)))
        return frame

    def quantiles(self, levels: Sequence[float] = (0.05, 0.25, 0.5, 0.75, 0.95)) -> pd.DataFrame:
        """Pointwise quantiles, by period, with the columns `(variable, quantile)`. They are not a path."""
        levels = np.atleast_1d(levels).tolist()
        if not all(0 <= level <= 1 for level in levels):
            raise StresskitError(f"Quantiles lie between 0 and 1, as 0.05 does; got {levels}.")
        # Sorting first is several times quicker than NumPy's own partitioning.
        ordered = np.sort(self.values.reshape(len(self), -1).T.copy(), axis=1)
        table = np.quantile(ordered, levels, axis=1, overwrite_input=True).T.reshape(len(self.periods), -1)
        columns = pd.MultiIndex.from_product([self.variables, levels], names=["variable", "quantile"])
        return pd.DataFrame(table, index=self.periods, columns=columns)

    def plot(self, actual: pd.DataFrame | None = None) -> Figure:
        """A fan chart for each variable, joined on to history, with `actual` outcomes drawn over it."""
        from stresskit.charts import draw, fan_chart

        return draw(fan_chart(self.history, {self.name: self.quantiles()}, actual=actual))

    def __repr__(self) -> str:
        return (
            f"<Paths: {len(self):,} of {self.name}, {self.periods[0]} to {self.periods[-1]}, "
            f"{len(self.variables)} variables>"
        )

    def _repr_html_(self) -> str:
        median = pd.DataFrame(np.median(self.values, axis=0), index=self.periods, columns=self.variables)
        facts = [f"{spoken(name)}: {value:.4g}" for name, value in self.diagnostics.items()]
        lines = [f"{repr(self)[1:-1]}. The table shows the medians.", *facts, *self.notes]
        return "".join(f"<p>{escape(line)}</p>" for line in lines) + median.to_html(
            float_format="{:.4g}".format
        )
