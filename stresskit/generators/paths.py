"""A sample of future paths that knows its dates, names and origin."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.inference import infer_variables
from stresskit.data.seasons import SeasonalFactors
from stresskit.data.unit_names import unit_of
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError, unknown_name
from stresskit.expressions.conditions import Condition
from stresskit.expressions.expression import Expression
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import quoted
from stresskit.prose import spoken

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORECAST = "forecast"
PATH_COLUMNS = ("scenario", "path", "period")


@runtime_checkable
class PathCondition(Protocol):
    def shortfall(self, paths: Paths) -> Floats:
        """For each path, 0 if it meets the condition, and otherwise more the further off it is."""
        ...


@dataclass(frozen=True, eq=False)
class Making:
    """What a generator passes on with its paths, so that they can be measured and averaged without it."""

    origin: Origin
    reconcile: Callable[[Floats], Floats]
    seasons: SeasonalFactors | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """A sample of future paths.

    Attributes
    ----------
    values : ndarray of shape (n, horizon, variables)
        In the history's columns, order and units.
    periods : pandas.PeriodIndex
    variables : list of str
    scenario : str or None
        None is the forecast.
    history : pandas.DataFrame
        The table that the paths jump off from.
    diagnostics : dict of str to float
    notes : list of str
    conditions : tuple
        The ranges that every path was selected for, the scenario's rule included.
    prescribed : pandas.DataFrame of shape (horizon, series)
        Given series that have no usable history, such as a carbon price. They are the same in every path.
    request : mapping
        The arguments of `sample` that say which paths these are, so that they can be drawn again.
    """

    values: Floats
    periods: pd.PeriodIndex
    variables: list[str]
    scenario: str | None
    history: pd.DataFrame
    diagnostics: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    conditions: tuple[PathCondition, ...] = ()
    making: Making | None = None
    request: Mapping[str, Any] = field(default_factory=dict)
    prescribed: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def name(self) -> str:
        return self.scenario or FORECAST

    @cached_property
    def origin(self) -> Origin:
        if self.making is not None:
            return self.making.origin
        history = self.history[self.variables]
        known = {variable.name: variable for variable in infer_variables(history).variables}
        plain = (Variable(name=name, kind="level", transform="none") for name in self.variables)
        return Origin.after(history, [known.get(variable.name, variable) for variable in plain])

    @cached_property
    def columns(self) -> dict[str, Floats]:
        return self.origin.columns(self.values)

    @property
    def units(self) -> dict[str, str]:
        """Each variable's unit, in words."""
        return {v.name: unit_of(v, self.origin.periods_per_year) for v in self.origin.variables}

    @property
    def jump_off(self) -> Floats:
        """The values `(variables,)` that the paths start from, estimated where the history lacks them."""
        past: Floats = (
            self.making.origin.past if self.making else self.history[self.variables].ffill().to_numpy()
        )
        return np.array(past[-1])

    @cached_property
    def adjusted(self) -> Paths:
        """The same paths, history and jump-off without their seasons, as labels and tests read them."""
        if self.making is None or (seasons := self.making.seasons) is None:
            return self
        index, origin = pd.PeriodIndex(self.history.index), self.origin
        past = seasons.adjusted(origin.past, index[-len(origin.past) :], self.variables)
        history = seasons.adjusted(self.history.to_numpy(), index, self.variables)
        return replace(
            self,
            values=seasons.adjusted(self.values, self.periods, self.variables),
            history=pd.DataFrame(history, index, self.history.columns),
            making=Making(Origin(origin.variables, past, origin.first), np.asarray),
        )

    def evaluate(self, expression: str) -> Floats:
        """Measure each path.

        Parameters
        ----------
        expression : str
            Such as `growth(Real GDP) in 2026`.

        Returns
        -------
        ndarray of shape (n,), or (n, periods) if the expression has a value in several periods
        """
        found = np.array(Condition(Expression(expression)).measure(self))
        return found[:, 0] if found.shape[1] == 1 else found

    def table(self, expressions: Sequence[str], levels: Sequence[float] = (0.05, 0.5, 0.95)) -> pd.DataFrame:
        """Quantiles of expressions.

        Parameters
        ----------
        expressions : sequence of str
            Each must give one number for a path.
        levels : sequence of float

        Returns
        -------
        pandas.DataFrame of shape (expressions, levels)
        """
        found = {
            text: self.evaluate(text)
            for text in ([expressions] if isinstance(expressions, str) else expressions)
        }
        if series := [text for text, values in found.items() if values.ndim > 1]:
            raise StresskitError(f"{series[0]} has a value in several periods. Name one, or take its mean.")
        return pd.DataFrame(found).quantile(list(levels)).T

    def by_year(self, variables: Sequence[str] | None = None) -> pd.DataFrame:
        """Each year's median figure, as a supervisor states it: growth for a growth rate, else the mean.

        Parameters
        ----------
        variables : sequence of str, optional
            By default, all.

        Returns
        -------
        pandas.DataFrame of shape (years, variables)
            The years that end within the horizon. The first may begin in the history.
        """
        per_year = self.origin.periods_per_year
        years = [1970 + ordinal // per_year for ordinal in self.periods.asi8 if (ordinal + 1) % per_year == 0]

        names = list(self.variables if variables is None else variables)
        if unknown := [name for name in names if name not in self.origin.positions]:
            raise unknown_name("variable", unknown[0], self.variables)
        figures = [
            [
                np.median(Expression(f"{average_of(v)} in {year}").evaluate(self.origin, self.columns))
                for v in map(self.origin.variable, names)
            ]
            for year in years
        ]
        return pd.DataFrame(figures, pd.Index(years, name="year"), names, dtype=float)

    def reconciled(self, values: Floats) -> Paths:
        """Other paths like these, such as their average, made to keep the same identities and equalities.

        Parameters
        ----------
        values : ndarray of shape (any, horizon, variables)
        """
        return replace(self, values=self.making.reconcile(values.copy()) if self.making else values)

    def to_frame(self) -> pd.DataFrame:
        """One row for each path and period: `scenario`, `path`, `period`, then every series."""
        if taken := [name for name in self.variables if name in PATH_COLUMNS]:
            raise StresskitError(f"A path table has its own column {taken[0]!r}. Rename that variable.")
        n, horizon, width = self.values.shape
        frame = pd.DataFrame(self.values.reshape(-1, width), columns=self.variables)
        for name, series in self.prescribed.items():
            frame[name] = np.tile(series.reindex(self.periods), n)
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

        return draw(fan_chart(self.history, {self.name: self.quantiles()}, actual, units=self.units))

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


def average_of(variable: Variable) -> str:
    """The expression for a variable's figure over several periods."""
    if variable.kind != "growth_rate":
        return f"mean({quoted(variable.name)})"
    return f"growth({quoted(variable.name)})" + (f" * {variable.point:g}" if variable.point != 1 else "")
