"""Whether another table is in a history's units.

Excel stores a cell that shows 6% as 0.06, so tables are often a hundred times too small, or too large.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
# In points. A rate that stays below the first is suspiciously small, and one above the second too large.
_SMALL, _LARGE = 0.25, 150


@dataclass(frozen=True)
class _Reading:
    """What a column must be multiplied by."""

    factor: float
    is_certain: bool


def in_same_units(
    scenario: Scenario, history: pd.DataFrame, variables: Sequence[Variable]
) -> tuple[Scenario, list[str]]:
    """The scenario in the units of the `history` that it follows, and notes. A doubt is an error."""
    rates = [v for v in variables if not v.differenced and v.name in history and v.name in scenario.path]
    context, factors = scenario.context, {}
    if context is not None:
        shown = {v.name: _factor_shown(context[v.name], history[v.name]) for v in rates if v.name in context}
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
        if factor is None and (reading := _reading(_known(column), _known(past), variable)):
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
    """One column that is certainly in fractions speaks for the rest, unless another is certainly not."""
    columns = {v.name: (_known(scenario.path[v.name]), _known(history[v.name])) for v in variables}
    readings = {v.name: found for v in variables if (found := _reading(*columns[v.name], v))}
    factors = {name: reading.factor for name, reading in readings.items() if reading.is_certain}
    rates = {v.name: v for v in variables if _is_rate(v) and columns[v.name][0].any()}
    # The unit of the table's rates: one percentage point in it.
    points = {rates[name].point / factor for name, factor in factors.items() if name in rates}
    if len(points) == 1:
        point = points.pop()
        largest = {name: np.abs(columns[name][0]).max() / point for name in rates if name not in factors}
        if all(_SMALL / 10 < size < _LARGE for size in largest.values()):
            factors |= {name: _roundest(rates[name].point / point) for name in largest}
    has_plain = any(
        np.abs(columns[n][0]).max() > _SMALL * v.point for n, v in rates.items() if n not in readings
    )
    for name, reading in readings.items():
        # One or two small values among ordinary ones are chance.
        if name not in factors and not (has_plain and len(columns[name][0]) < 3 and reading.factor > 1):
            values, point = columns[name][0], next(v.point for v in variables if v.name == name)
            value = values[np.abs(values).argmax()]
            raise StresskitError(
                f"Does {name!r} reach {value / point:.3g}% or {value * reading.factor / point:.3g}% in "
                f"{scenario.name or 'the given table'}? It says {value:g}, and the history's units have "
                f"point = {point:g}. For the second, {_changed(reading.factor)}. For the first, add a row "
                f"for {history.index[-1]} with the history's value and 'Actual' in a 'Scenario' column, or "
                "state it in `conditions`."
            )
    return factors


def _roundest(factor: float) -> float:
    return float(f"{factor:.6g}")


def _is_rate(variable: Variable) -> bool:
    """Whether its values are so many percentage points."""
    is_share = variable.lower == 0 and variable.upper is not None
    return (
        variable.kind in ("growth_rate", "interest_rate") or is_share or variable.category == "credit_spread"
    )


def _reading(values: Floats, past: Floats, variable: Variable) -> _Reading | None:
    """None if the values can well be in the history's units."""
    if not values.any() or not past.any():
        return None
    largest, low, high, point = np.abs(values).max(), past.min(), past.max(), variable.point
    reach = 3 * np.abs(past).max() + 5 * point * _is_rate(variable)
    can_fall_far = variable.kind in ("growth_rate", "interest_rate")
    for factor in _FACTORS:
        if not reach / 300 < largest * factor < reach:
            continue
        if factor < 1 and _is_rate(variable) and largest > max(reach, _LARGE * point * min(1, 33 * point)):
            return _Reading(factor, is_certain=point < 1 or variable.upper is not None)
        if factor < 1 and low > 0 and values.min() > 10 * high and not _is_rate(variable):
            return _Reading(factor, is_certain=True)
        if factor > 1 and not can_fall_far and 10 * largest < low < 3 * factor * values.min():
            return _Reading(factor, is_certain=True)
        if (
            factor > 1
            and _is_rate(variable)
            and _is_oddly_small(values / point, past / point, variable, factor)
        ):
            return _Reading(factor, is_certain=len(values) >= 40 and variable.kind == "growth_rate")
    return None


def _is_oddly_small(points: Floats, past: Floats, variable: Variable, factor: float) -> bool:
    """Nobody designs a path in hundredths of a point, but a rate near zero may stay there."""
    largest = np.abs(points).max()
    is_round = np.isclose(points, points.round(1)) | np.isclose(np.abs(points), 0.125)
    if largest >= min(_SMALL, np.abs(past).mean() / 8) or is_round.all():
        return False
    if variable.kind == "growth_rate":
        return True
    first = points[points != 0][0]
    is_within_reach = abs(factor * first - past[-1]) < abs(first - past[-1]) + 2 * past.std()
    return bool(is_within_reach and np.abs(past[-4:]).min() > 4 * largest)
