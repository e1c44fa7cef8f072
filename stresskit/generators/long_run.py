"""Brings paths to their long-run values.

After the supportable period, each path's slow trend gives way to the long-run value, and its cycle around
that trend stays. So the paths keep their recessions and their co-movement, whatever the generator.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.data.history import periods_per_year
from stresskit.data.variables import Variable
from stresskit.errors import BadSetting
from stresskit.generators.layers import Layer
from stresskit.prose import listed
from stresskit.statespace.coordinates import Coordinates

_NOMINAL = ("equity", "property", "credit", "commodity")


def trends(variable: Variable) -> bool:
    """Whether it is the variable's growth that settles, and not its level."""
    is_rate = variable.kind in ("growth_rate", "interest_rate")
    return variable.differenced and not is_rate and variable.category not in ("unemployment", "credit_spread")


def settling(values: Floats, variables: Sequence[Variable]) -> Floats:
    """Values `(..., T, D)` as what settles `(..., T - 1, D)`: linked levels, or a trend's changes."""
    levels = Coordinates(variables).link(values)
    return np.where([trends(v) for v in variables], np.diff(levels, axis=-2), levels[..., 1:, :])


def settled(variable: Variable, per_year: int) -> float:
    """The variable's `long_run` in the terms of `settling`."""
    value = variable.long_run
    assert value is not None
    if trends(variable) and (variable.logged or variable.is_logarithm):
        if value > -100:
            return float(100 * np.log1p(value / 100) * _per_point(variable, per_year))
    elif trends(variable):
        return value / per_year
    elif np.clip(value, variable.lower, variable.upper) == value and (value > 0 or not variable.logged):
        return float(100 * np.log(value)) if variable.logged else value
    raise BadSetting(f"{variable.name!r} cannot settle on {value:g}, which is beyond its bounds.")


def unsettled(variable: Variable, value: float, per_year: int) -> float:
    """The inverse of `settled`."""
    if trends(variable) and (variable.logged or variable.is_logarithm):
        return float(100 * np.expm1(value / _per_point(variable, per_year) / 100))
    return value * per_year if trends(variable) else float(np.exp(value / 100)) if variable.logged else value


def _check_units(variable: Variable, history: Floats, per_year: int) -> None:
    """Refuse 2 for a column of fractions, 0.02 for one of percent, and a level in place of its growth."""
    value, point = variable.long_run, 1.0 if trends(variable) else variable.point
    steps = pd.Series(settling(history[:, None], [variable])[:, 0]).dropna()
    past = np.abs([unsettled(variable, step, per_year) for step in steps.rolling(per_year).mean().dropna()])
    if value is None or not len(past) or not past.any():
        return
    is_large = abs(value) > 3 * past.max() + 5 * point
    if is_large or (0 < abs(value) < min(point / 10, np.quantile(past, 0.1) / 4)):
        unit = "its growth in percent a year" if trends(variable) and variable.logged else "in its own units"
        raise BadSetting(
            f"{variable.name!r} cannot settle on {value:g}. Its `long_run` is {unit}, and the history's is "
            f"usually about {np.median(past):.2g}."
        )


def leaders(variables: Sequence[Variable], per_year: int) -> Floats:
    """`(variables with a long-run value, D)`: how far each column moves with each of those.

    A variable without a value keeps its usual gap to one of its family that has one: interest rates to the
    short rate, a region's unemployment to the nation's, and other growth or inflation to the main measure.
    What is nominal also moves with inflation.
    """
    anchored = [i for i, v in enumerate(variables) if v.long_run is not None]
    first: dict[str | None, int] = {}
    for i in sorted(anchored, key=lambda i: not (variables[i].role or variables[i].category == "short_rate")):
        first.setdefault(_family(variables[i]), i)
    moves, activity = (
        np.zeros((len(anchored), len(variables))),
        {v.name for v in variables if v.category == "activity"},
    )
    moves[range(len(anchored)), anchored] = 1
    for i, variable in enumerate(variables):
        family = _family(variable)
        if family is None and variable.base in activity:
            families = ["activity", "prices"]
        elif family in ("interest_rate", *_NOMINAL) and family not in first:
            families = ["prices"]
        else:
            families = [family] if family else []
        for leader in (first[each] for each in families if each in first and variable.long_run is None):
            scale = _per_point(variable, per_year) / _per_point(variables[leader], per_year)
            moves[anchored.index(leader), i] = scale
    return moves


def ramp(periods: int, start: Floats | float, length: float) -> Floats:
    """`(periods, ...)`: 0 for `start` periods, then a straight line that reaches 1 after `length` more."""
    return np.asarray((np.subtract.outer(np.arange(1, periods + 1), start) / max(length, 1)).clip(0, 1))


def _family(variable: Variable) -> str | None:
    if variable.kind == "growth_rate" or (trends(variable) and (variable.logged or variable.is_logarithm)):
        return variable.category if variable.category in ("activity", "prices", *_NOMINAL) else None
    if variable.logged or variable.category == "credit_spread":
        return None
    if variable.kind == "interest_rate":
        return "interest_rate"
    return "unemployment" if variable.category == "unemployment" else None


def _per_point(variable: Variable, per_year: int) -> float:
    """One percentage point, a year if it is growth, in the terms of `settling`."""
    is_per_period = trends(variable) or (variable.kind == "growth_rate" and not variable.annualised)
    return (1 if variable.logged else variable.point) / (per_year if is_per_period else 1)


@dataclass(frozen=True)
class _Timing:
    per_year: int
    supportable_years: float
    reversion_years: float
    trend_years: float


@dataclass(frozen=True, eq=False)
class LongRun(Layer):
    """The model sees the table as it is."""

    variables: tuple[Variable, ...]
    timing: _Timing

    @classmethod
    def fit(cls, table: pd.DataFrame, variables: Sequence[Variable], assumptions: Assumptions) -> Self | None:
        per_year = periods_per_year(table.index)
        if not (anchored := [variable for variable in variables if variable.long_run is not None]):
            return None
        for variable in anchored:
            settled(variable, per_year)
            _check_units(variable, table[variable.name].to_numpy(float), per_year)
        years = [assumptions[f"long_run.{name}_years"] for name in ("supportable", "reversion", "trend")]
        if min(years) < 0 or not years[-1]:
            raise BadSetting("The years of long_run cannot be negative, and trend_years cannot be 0.")
        return cls(tuple(variables), _Timing(per_year, *years))

    @property
    def notes(self) -> Sequence[str]:
        names = listed(variable.name for variable in self.variables if variable.long_run is not None)
        return [
            f"After {self.timing.supportable_years:g} years, the paths revert over "
            f"{self.timing.reversion_years:g} more to the long-run values of {names}."
        ]

    def inner_variables(self, variables: Sequence[Variable]) -> tuple[Variable, ...]:
        return tuple(variables)

    def inner(self, table: pd.DataFrame) -> pd.DataFrame:
        return table

    def filled(self, history: pd.DataFrame, inner_filled: pd.DataFrame) -> pd.DataFrame:
        return inner_filled

    def restorer(self, history: pd.DataFrame, inner_filled: pd.DataFrame, given: pd.DataFrame) -> "_Reverter":
        return _Reverter(self.variables, self.timing, inner_filled.to_numpy()[-1], given.to_numpy(float))

    def stored(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        return asdict(self.timing), {}

    @classmethod
    def restored(
        cls, record: Mapping[str, Any], arrays: Mapping[str, Floats], variables: Sequence[Variable]
    ) -> Self:
        return cls(tuple(variables), _Timing(**record))


class _Reverter:
    noise_size = 0

    def __init__(self, variables: Sequence[Variable], timing: _Timing, start: Floats, given: Floats) -> None:
        self.coordinates, self.start, self.given = Coordinates(variables), start, given
        per_year, steps = timing.per_year, np.arange(len(given))
        self.columns = [i for i, variable in enumerate(variables) if variable.long_run is not None]
        self.anchored = [variables[i] for i in self.columns]
        self.targets = np.array([settled(variable, per_year) for variable in self.anchored])
        self.moves = leaders(variables, per_year)
        self.trending = np.array([trends(variable) for variable in variables])
        supportable, length = timing.supportable_years * per_year, timing.reversion_years * per_year
        # A variable's reversion waits for its last given value, and a follower's for its leader's too.
        own = np.maximum(supportable, ((steps[:, None] + 1) * ~np.isnan(given)).max(axis=0))
        starts = np.maximum(own, ((self.moves != 0) * own[self.columns, None]).max(axis=0))
        self.weights = ramp(len(steps), starts, length)
        # The trend is read from the reverted periods, so that a stress before them is not taken for it.
        kernel = np.exp(-(((steps[:, None] - steps) / (timing.trend_years * per_year)) ** 2) / 2)
        kernel = kernel * self.weights[:, self.columns].T[:, None, :] ** 2
        self.smoothers = kernel / kernel.sum(axis=2, keepdims=True).clip(1e-300)

    def __call__(self, values: Floats, noise: Floats) -> Floats:
        if not self.weights.any():
            return values
        start = np.broadcast_to(self.start[self.columns], (len(values), 1, len(self.columns)))
        series = settling(np.concatenate([start, values[..., self.columns]], axis=1), self.anchored)
        trend = (series.transpose(2, 0, 1) @ self.smoothers.transpose(0, 2, 1)).transpose(1, 2, 0)
        shifts = self.weights * ((self.targets - trend) @ self.moves)
        shifts[..., self.trending] = shifts[..., self.trending].cumsum(axis=1)
        moved = self.coordinates.bounded_values(self.coordinates.link(values) + shifts, self.given)
        return np.where(self.weights.any(axis=1, keepdims=True), moved, values)
