"""How a column holds a deviation, whether it is a level, a logarithm, a rate or a growth rate.

A deviation is that of the level: in 100·log for an amount or the level behind a growth rate, else in points.
"""

from dataclasses import dataclass

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.variables import Variable

_LEAST_SHARE = 0.1
"""A spread that is modelled in logs keeps this share of its value, however far a shock would narrow it."""

_PRICES = ("equity", "property", "commodity", "exchange_rate", "volatility")
_LARGEST_LOGARITHM = 3000


def as_amount(variable: Variable, history: Floats) -> Variable:
    """A price or a quantity moves in percent, even if its generator does not model it in logs."""
    if variable.logged or variable.kind == "growth_rate" or variable.point != 1 or not np.nanmin(history) > 0:
        return variable
    is_too_large = variable.is_logarithm and np.nanmax(history) > _LARGEST_LOGARITHM
    if is_too_large or (variable.category in _PRICES and not variable.differenced):
        return variable.model_copy(update={"transform": "log"})
    return variable


def in_logs(percent: Floats) -> Floats:
    return 100 * np.log1p(percent / 100)


def in_percent(logs: Floats) -> Floats:
    return 100 * np.expm1(logs / 100)


def change(levels: Floats, span: int, before: float = 0.0) -> Floats:
    """Over `span` periods of the last axis, or the levels themselves if that is 0."""
    if not span:
        return levels
    earlier = np.full_like(levels, before)
    earlier[..., span:] = levels[..., :-span]
    return levels - earlier


@dataclass(frozen=True)
class Measure:
    """A growth rate is `gain` times the level's change over `span` periods. Any other column has no span."""

    variable: Variable
    span: int = 0
    gain: float = 1.0

    @classmethod
    def of(cls, variable: Variable, periods_per_year: int) -> "Measure":
        is_inflation = variable.category == "prices" and variable.transform == "none"
        if variable.kind != "growth_rate" and not is_inflation:
            return cls(variable)
        if variable.year_on_year:
            return cls(variable, periods_per_year)
        return cls(variable, 1, periods_per_year if variable.annualised else 1)

    @property
    def is_percent(self) -> bool:
        """Whether its response is told in percent of the level, and not in points of the column."""
        if self.span:
            return self.variable.category not in (None, "prices") or self.variable.base is not None
        return self.variable.is_amount or self.variable.is_logarithm

    @property
    def unit(self) -> str:
        if self.is_percent:
            return "% of the level" if self.span else "%"
        variable = self.variable
        return (
            "points"
            if self.span or variable.category or variable.kind == "interest_rate"
            else "its own units"
        )

    def levels(self, values: Floats) -> Floats:
        """Values `(..., T)` on the scale of deviations, from an arbitrary zero."""
        if not self.span:
            return 100 * np.log(values) if self.variable.is_amount else values / self.variable.point
        steps = values / self.variable.point
        steps = (in_logs(steps.clip(-99)) if self.is_percent else steps) / self.gain
        levels = np.empty_like(steps)
        for season in range(self.span):
            levels[..., season :: self.span] = np.nancumsum(steps[..., season :: self.span], axis=-1)
        return np.where(np.isnan(values), np.nan, levels)

    def moved(self, values: Floats, deviations: Floats) -> Floats:
        """Paths `(n, H)` after a deviation of their level."""
        variable, steps = self.variable, self.gain * change(deviations, self.span)
        if self.span and self.is_percent:
            return np.asarray(values + (100 * variable.point + values) * np.expm1(steps / 100))
        if variable.is_amount:
            return values * np.exp(steps / 100)
        moved = values + variable.point * steps
        return np.maximum(moved, _LEAST_SHARE * values) if variable.logged else moved

    def response(self, before: Floats, after: Floats) -> Floats:
        """How far paths `(n, H)` have moved, in `unit`."""
        if self.is_percent:
            return in_percent(self.levels(after) - self.levels(before))
        return (after - before) / self.variable.point
