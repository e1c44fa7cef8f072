"""Whether another table is in a history's units.

Excel stores a cell that shows 6% as 0.06, so tables are often a hundred times too small, or too large.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import periods_per_year
from stresskit.data.library import Library, Scenario
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.notes import UnitNote
from stresskit.prose import listed

_FACTORS = (100.0, 0.01, 10_000.0, 0.0001)
# Two vintages of a series differ by less than this share of its size.
_REVISION = 0.35
# In points. A rate is suspect if it stays below the first, or passes the second; as a fraction, the third.
_SMALL, _LARGE, _LARGE_FRACTION = 0.25, 150, 50
_RECENT_PERIODS = 40


@dataclass(frozen=True)
class _Reading:
    """What a column must be multiplied by."""

    factor: float
    is_certain: bool


@dataclass(frozen=True, eq=False)
class _Column:
    """One variable's known values in another table, and in the history."""

    variable: Variable
    values: Floats
    past: Floats

    @property
    def is_rate(self) -> bool:
        """Whether its values are so many percentage points."""
        is_share = self.variable.lower == 0 and self.variable.upper is not None
        return self._can_near_zero or is_share or self.variable.category == "credit_spread"

    @property
    def largest(self) -> float:
        return float(np.abs(self.values).max())

    @property
    def reach(self) -> float:
        """The most that a scenario would ask of it."""
        return float(3 * np.abs(self.past).max() + 5 * self.variable.point * self.is_rate)

    @cached_property
    def reading(self) -> _Reading | None:
        """None if the values can well be in the history's units."""
        if not self.values.any() or not self.past.any():
            return None
        plausible = (f for f in _FACTORS if self.reach / 300 < self.largest * f < self.reach)
        return next(
            filter(None, (self._too_small(f) if f > 1 else self._too_large(f) for f in plausible)), None
        )

    @property
    def _can_near_zero(self) -> bool:
        return self.variable.kind in ("growth_rate", "interest_rate")

    def _too_large(self, factor: float) -> _Reading | None:
        point = self.variable.point
        if not self.is_rate:
            is_apart = self.past.min() > 0 and self.values.min() > 10 * self.past.max()
            return _Reading(factor, True) if is_apart else None
        if self.largest > max(self.reach, point * (_LARGE_FRACTION if point < 1 else _LARGE)):
            return _Reading(factor, is_certain=point < 1 or self.variable.upper is not None)
        return None

    def _too_small(self, factor: float) -> _Reading | None:
        low = self.past[-_RECENT_PERIODS:].min()
        if not self._can_near_zero and 8 * self.largest < low < 3 * factor * self.values.min():
            return _Reading(factor, True)
        points, past = self.values / self.variable.point, self.past / self.variable.point
        largest = np.abs(points).max()
        # Nobody designs a path in hundredths of a point.
        is_round = np.isclose(points, points.round(1)) | np.isclose(np.abs(points), 0.125)
        if not self.is_rate or is_round.all() or largest >= min(_SMALL, np.abs(past).mean() / 8):
            return None
        if self.variable.kind == "growth_rate":
            return _Reading(factor, is_certain=len(points) >= _RECENT_PERIODS)
        # But a rate may fall to its floor, or stay there.
        first = points[points != 0][0]
        is_near = abs(factor * first - past[-1]) < abs(first - past[-1]) + 2 * past.std()
        return _Reading(factor, False) if is_near and np.abs(past[-4:]).min() > 4 * largest else None


def in_same_units(
    scenario: Scenario, history: pd.DataFrame, variables: Sequence[Variable]
) -> tuple[Scenario, list[str]]:
    """The scenario in the units of the `history` that it follows, and notes. A doubt is an error."""
    rates = [v for v in variables if not v.differenced and v.name in history and v.name in scenario.path]
    context, factors = scenario.context, {}
    if context is not None:
        ours = history
        if periods_per_year(context.index) < periods_per_year(history.index):
            ours = history.groupby(pd.PeriodIndex(history.index).asfreq(context.index[0].freq)).mean()
        shown = {v.name: _factor_shown(context[v.name], ours[v.name]) for v in rates if v.name in context}
        factors = {name: factor for name, factor in shown.items() if factor}
        context = _scaled(context, factors)
    if scenario.context_is_presumed:
        factors = {}
    factors |= _factors_from_values(scenario, history, [v for v in rates if v.name not in factors])
    notes: list[str] = [
        UnitNote(
            f"{listed(map(repr, names), 12)} in {scenario.name or 'the given table'} cannot be in the "
            f"history's units, so the values were {_changed(factor, past=True)}."
        )
        for factor in _FACTORS
        if (names := [name for name in factors if factors[name] == factor])
    ]
    return replace(scenario, path=_scaled(scenario.path, factors), context=context), notes


def library_in_same_units(
    library: Library, history: pd.DataFrame, variables: Sequence[Variable]
) -> tuple[Library, list[str]]:
    """The same for each table of a library, by the history up to its jump-off."""
    tables, notes = [], []
    for scenario in library:
        before = history[pd.PeriodIndex(history.index).start_time < scenario.path.index[0].start_time]
        table, more = in_same_units(scenario.named_as(history.columns), before, variables)
        tables.append(table)
        notes += more
    return Library(tuple(tables)), notes


def check_same_units(table: pd.DataFrame, fitted: pd.DataFrame, variables: Sequence[Variable]) -> None:
    """Refuse another history in other units. Its paths would be in neither table's."""
    shared = fitted.index.intersection(table.index)
    theirs, ours = table.loc[shared].to_numpy(), fitted.loc[shared].to_numpy()
    same = ((theirs == ours) & (ours != 0)).sum(axis=0) > len(shared) / 2
    for variable, is_same in zip(variables, same, strict=True):
        if variable.differenced or is_same:
            continue
        column, past = table[variable.name], fitted[variable.name]
        per_year = periods_per_year(table.index) if variable.kind == "growth_rate" else 1
        factor = _factor_shown(column, past, (per_year, 1 / per_year))
        if factor is None and (reading := _Column(variable, _known(column), _known(past)).reading):
            factor = reading.factor if reading.is_certain else None
        if factor not in (None, 1):
            raise StresskitError(
                f"{variable.name!r} is about {column.abs().median():.3g} in this history, and "
                f"{past.abs().median():.3g} in the one that was fitted, so their units differ. "
                f"{_changed(factor or 1).capitalize()}, or fit again."
            )


def _known(column: pd.Series) -> Floats:
    values = column.to_numpy(float)
    return np.asarray(values[~np.isnan(values)])


def _scaled(table: pd.DataFrame, factors: dict[str, float]) -> pd.DataFrame:
    # Rounded, so that 0.07 becomes 7 and not 7.000000000000001.
    changed = {name: (table[name] * factor).round(12) for name, factor in factors.items() if factor != 1}
    return table.assign(**changed) if changed else table


def _changed(factor: float, past: bool = False) -> str:
    verbs = ("multiplied", "divided") if past else ("multiply it", "divide it")
    return f"{verbs[factor < 1]} by {max(factor, 1 / factor):,.0f}"


def _factor_shown(theirs: pd.Series, ours: pd.Series, more: Sequence[float] = ()) -> float | None:
    """The factor that makes two series agree in the periods that they share, if there is one."""
    if theirs.index.dtype != ours.index.dtype:
        return None
    _, there, here = np.intersect1d(
        pd.PeriodIndex(theirs.index).asi8, pd.PeriodIndex(ours.index).asi8, True, return_indices=True
    )
    pairs = np.array([theirs.to_numpy(float)[there], ours.to_numpy(float)[here]])
    other, own = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if len(own) and np.array_equal(other, own):
        return 1.0
    # A factor of 4 shows only where the two move together.
    is_alike = (
        len(own) >= 8 and np.ptp(own) > 0 and np.ptp(other) > 0 and np.corrcoef(other, own)[0, 1] > 0.95
    )
    tried = (1.0, *_FACTORS, *(more if is_alike else ()))
    return next((f for f in tried if np.abs(other * f - own).sum() < _REVISION * np.abs(own).sum()), None)


def _factors_from_values(
    scenario: Scenario, history: pd.DataFrame, variables: Sequence[Variable]
) -> dict[str, float]:
    columns = [_Column(v, _known(scenario.path[v.name]), _known(history[v.name])) for v in variables]
    columns = [column for column in columns if column.values.any() and column.past.any()]
    rates = [column for column in columns if column.is_rate]
    factors = {c.variable.name: c.reading.factor for c in columns if c.reading and c.reading.is_certain}
    # One rate that is certainly in fractions speaks for the rest, unless another cannot be.
    points = {c.variable.point / factors[c.variable.name] for c in rates if c.variable.name in factors}
    if len(points) == 1:
        [point] = points
        implied = {c: round(c.variable.point / point, 9) for c in rates if c.variable.name not in factors}
        if all(c.largest * factor < c.reach for c, factor in implied.items()):
            factors |= {c.variable.name: factor for c, factor in implied.items()}
    has_plain = any(not c.reading and c.largest > _SMALL * c.variable.point for c in rates)
    for column in columns:
        name, point, reading = column.variable.name, column.variable.point, column.reading
        # One or two small values among ordinary ones are chance.
        if (
            reading
            and name not in factors
            and not (has_plain and len(column.values) < 3 and reading.factor > 1)
        ):
            value = column.values[np.abs(column.values).argmax()]
            raise StresskitError(
                f"Does {name!r} reach {value / point:.3g}% or {value * reading.factor / point:.3g}% in "
                f"{scenario.name or 'the given table'}? It says {value:g}, and the history's units have "
                f"point = {point:g}. For the second, {_changed(reading.factor)}. For the first, add a row "
                f"for {history.index[-1].asfreq(scenario.jump_off.freq)} with the history's value and "
                "'Actual' in a 'Scenario' column, or state it in `conditions`."
            )
    return factors
