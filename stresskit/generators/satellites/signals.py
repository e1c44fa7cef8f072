"""A driver as a satellite reads it.

Everything is in points: percent for a logged variable, and percent a year for a growth rate. Each signal is
linear in the driver's path, so that a path's signal is the history's carried on, plus that of its deviations.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.signal import lfilter

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.data.variables import Variable

Shape = Literal["trending", "stationary", "growth"]
Form = Literal["level", "growth", "recent growth"]
PARTS = 3
"""A signal has a part that fades within a year, one that fades over several, and one that lasts."""


@dataclass(frozen=True)
class Pace:
    """How much is left after one period of what fades at each speed."""

    periods_per_year: int
    quick: float
    slow: float
    recent: float
    momentum: float
    drift: float

    @classmethod
    def of(cls, periods_per_year: int, assumptions: Assumptions) -> Self:
        names = ("quick_response", "slow_response", "recent_growth", "momentum", "drift")
        years = (assumptions[f"satellites.half_lives.{name}"] for name in names)
        return cls(periods_per_year, *(decay(each, periods_per_year) for each in years))


@dataclass(frozen=True)
class Signal:
    driver: str
    form: Form
    """`recent growth` is how far the level stands from its own trailing average."""

    def series(self, points: Floats, variable: Variable, pace: Pace) -> Floats:
        """From the driver's points `(T, ...)`, without gaps."""
        is_growth = variable.kind == "growth_rate"
        if self.form == "growth":
            return (
                points if is_growth else pace.periods_per_year * np.diff(points, axis=0, prepend=points[:1])
            )
        level = points.cumsum(axis=0) / pace.periods_per_year if is_growth else points
        return level if self.form == "level" else level - smoothed(level, pace.recent)


def parts(series: Floats, pace: Pace) -> Floats:
    """`(PARTS, T, ...)`, which add up to the series."""
    quick, slow = smoothed(series, pace.quick), smoothed(series, pace.slow)
    return np.stack([series - quick, quick - slow, slow])


def trend(recent: Floats, lasting: Floats, count: int, horizon: int, pace: Pace) -> Floats:
    """`(count + horizon, S)`. The drift is `recent` at the jump-off, and `lasting` long before and after."""
    half_lives = np.arange(1 - count, horizon + 1) * np.log2(pace.drift)
    left = 0.5 ** (half_lives**2)  # A bell, since the years around the jump-off are what `recent` measured.
    return np.asarray((lasting + np.outer(left, recent - lasting)).cumsum(axis=0))


def smoothed(series: Floats, left: float) -> Floats:
    """The exponential average along the first axis, of a series that had long stood at its first value."""
    return np.asarray(series[:1] + lfilter([1 - left], [1, -left], series - series[:1], axis=0))


def decay(half_life: float, periods_per_year: int) -> float:
    return float(0.5 ** (1 / max(1e-3, half_life * periods_per_year)))


def shape_of(variable: Variable) -> Shape:
    return (
        "growth" if variable.kind == "growth_rate" else "trending" if variable.differenced else "stationary"
    )


def forms_for(satellite: Variable, driver: Variable) -> tuple[Form, ...]:
    """Those under which both keep their shape however long the path, the most natural first."""
    own, other = shape_of(satellite), shape_of(driver)
    if own == "trending":
        return ("level",)
    if other == "stationary":
        return (
            ("level", "growth")
            if own == "stationary" or driver.kind == "interest_rate"
            else ("growth", "level")
        )
    return ("growth", "recent growth") if own == "growth" else ("recent growth", "growth")


def points_per_unit(variable: Variable, periods_per_year: int) -> float:
    """Of the variable, or of its logarithm."""
    if variable.logged:
        return 100.0
    return (
        periods_per_year if variable.kind == "growth_rate" and not variable.annualised else 1
    ) / variable.point


def in_points(values: Floats, variable: Variable, periods_per_year: int) -> Floats:
    return np.asarray(
        (np.log(values) if variable.logged else values) * points_per_unit(variable, periods_per_year)
    )


def from_points(points: Floats, variable: Variable, periods_per_year: int) -> Floats:
    values = points / points_per_unit(variable, periods_per_year)
    return np.exp(values.clip(-700, 700)) if variable.logged else values


def bridged(column: Floats) -> Floats:
    """With straight lines across its gaps, and flat beyond its ends."""
    known = np.flatnonzero(~np.isnan(column))
    return np.asarray(np.interp(np.arange(len(column)), known, column[known]))
