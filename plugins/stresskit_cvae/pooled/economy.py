"""Any table as the pooled network sees it: quarterly levels, in points or percent, each with a category."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stresskit.api import Booleans, Floats, Integers, Variable

PAST, WINDOW = 60, 13
"""The quarters that the network reads before a jump-off, and that it generates after one."""

# An exchange rate is not among them, since it may be quoted either way up.
CATEGORIES = ("activity", "unemployment", "prices", "short_rate", "long_rate", "equity", "property", "credit")
OUTPUT, UNEMPLOYMENT, PRICES, SHORT_RATE, LONG_RATE, EQUITY, PROPERTY, CREDIT = range(len(CATEGORIES))
OTHER_TREND, OTHER_LEVEL = len(CATEGORIES), len(CATEGORIES) + 1
LEVELS = (UNEMPLOYMENT, SHORT_RATE, LONG_RATE, OTHER_LEVEL)


@dataclass(frozen=True)
class Economy:
    """The variables of one table, whose stationary series have so many periods a year."""

    variables: Sequence[Variable]
    per_year: int

    @cached_property
    def is_level(self) -> Booleans:
        """The others are changes or growth rates, which add up to a level."""
        return np.array([not v.differenced and v.kind != "growth_rate" for v in self.variables])

    @cached_property
    def categories(self) -> Integers:
        return np.array([_category(v, level) for v, level in zip(self.variables, self.is_level, strict=True)])

    @cached_property
    def leads(self) -> dict[int, int]:
        """The variable that stands for each category: the one with a role, or else the first."""
        ranked = sorted(
            enumerate(self.variables), key=lambda each: (each[1].role is None, bool(each[1].base))
        )
        return {int(self.categories[k]): k for k, _ in ranked[::-1] if self.categories[k] < OTHER_TREND}

    @cached_property
    def is_lead(self) -> Booleans:
        return np.isin(np.arange(len(self.variables)), list(self.leads.values()))

    @cached_property
    def points(self) -> Floats:
        """What one unit of each stationary series is, in points of a level or percent a period."""
        yearly = [v.kind == "growth_rate" and v.annualised and not v.differenced for v in self.variables]
        points: Floats = np.array([1 if v.logged else 1 / v.point for v in self.variables]) / np.where(
            yearly, self.per_year, 1
        )
        return points

    def windows(self, series: Floats, rows: Integers, depth: Integers | None = None) -> Floats:
        """Quarterly levels `(n, K, PAST + 1 + WINDOW)` around `rows` of stationary `series` `(T, K)`.

        A level that is added up is 0 at the jump-off. What is unknown is NaN, as is all beyond a gap.
        """
        before, after = PAST * self.per_year // 4, -(-WINDOW * self.per_year // 4)
        padded = np.pad(series * self.points, ((before, after), (0, 0)), constant_values=np.nan)
        offsets = np.arange(before + 1 + after)
        around = padded[rows[:, None] + offsets].transpose(0, 2, 1)
        if depth is not None:
            around = np.where((before - offsets <= depth[rows, None])[:, None], around, np.nan)
        earlier = -around[..., before:0:-1].cumsum(axis=-1)[..., ::-1]
        summed = [earlier, 0 * around[..., before, None], around[..., before + 1 :].cumsum(axis=-1)]
        levels = np.where(self.is_level[:, None], around, np.concatenate(summed, axis=-1))
        return interpolated(levels, np.arange(PAST + 1 + WINDOW) * self.per_year / 4, -1)

    def by_period(self, moves: Floats, horizon: int) -> Floats:
        """Moves from the jump-off by quarter `(Q, ...)`, at the table's own periods `(horizon, ...)`."""
        if self.per_year == 4:
            return moves[:horizon]
        from_zero = np.concatenate([np.zeros_like(moves[:1]), moves])
        return interpolated(from_zero, (np.arange(1, horizon + 1) * 4 / self.per_year).clip(0, len(moves)), 0)

    def moves(self, series: Floats, last: Floats) -> Floats:
        """How far the levels move from the jump-off, on a path `(H, K)` of series that were at `last`."""
        moves: Floats = np.where(self.is_level, series - last, series.cumsum(axis=0)) * self.points
        return moves

    def series(self, moves: Floats, last: Floats) -> Floats:
        """The inverse of `moves`, for paths `(..., H, K)`."""
        moves = moves / self.points
        return np.where(self.is_level, moves + last, np.diff(moves, axis=-2, prepend=0))


def interpolated(values: Floats, positions: Floats, axis: int) -> Floats:
    """Linearly, at fractional positions along an axis."""
    below, above = (values.take(side(positions).astype(int), axis) for side in (np.floor, np.ceil))
    shape = np.where(np.arange(values.ndim) == axis % values.ndim, -1, 1)
    between: Floats = below + (above - below) * (positions % 1).reshape(shape).astype(values.dtype)
    return between


def _category(variable: Variable, is_level: bool) -> int:
    """A category counts only if the variable is measured as the panel's are."""
    other = OTHER_LEVEL if is_level else OTHER_TREND
    if variable.category not in CATEGORIES or variable.base is not None:
        return other
    category = CATEGORIES.index(variable.category)
    if category in LEVELS:
        return category if is_level and not variable.logged else other
    in_percent = variable.logged or variable.is_logarithm or variable.kind == "growth_rate"
    return category if in_percent and not is_level else other
