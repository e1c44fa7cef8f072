"""The figures by which a committee knows a scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.growth import level_behind, log_change
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError, unknown_name
from stresskit.expressions.conditions import Condition
from stresskit.generators.paths import Paths

_MOST_KEY_VARIABLES = 8
_CATEGORIES = ("short_rate", "equity", "property", "credit_spread", "lending_rate", "long_rate", "volatility")


def key_variables(variables: Sequence[Variable], first: Sequence[str] = ()) -> list[str]:
    """As many as a chart can show: `first`, those with a role, one of each market, then the rest."""
    variables = sorted(variables, key=lambda v: (bool(v.follows), v.category == "long_rate" and bool(v.base)))
    markets = [next((v.name for v in variables if v.category == each), "") for each in _CATEGORIES]
    names = [*first, *(v.name for v in variables if v.role), *markets, *(v.name for v in variables)]
    return list(dict.fromkeys(filter(None, names)))[:_MOST_KEY_VARIABLES]


def first_periods(paths: Paths, count: int) -> Paths:
    return replace(paths, values=paths.values[:, :count], periods=paths.periods[:count])


def moves_in_percent(variable: Variable) -> bool:
    return variable.is_amount or variable.is_logarithm or variable.kind == "growth_rate"


def course(path: Paths, name: str) -> pd.Series:
    """One variable from the jump-off on, without seasons. What moves in percent is an index from 100."""
    return pd.Series(_course(path, name), _dates(path))


def _dates(path: Paths) -> pd.PeriodIndex:
    return pd.period_range(path.periods[0] - 1, path.periods[-1])


def _course(path: Paths, name: str) -> Floats:
    path, origin = path.adjusted, path.adjusted.origin
    variable = origin.variable(origin.variable(name).growth_of or name)
    column = origin.positions[variable.name]
    values = np.append(origin.past[:, column], path.values[0, :, column])
    if moves_in_percent(variable):
        values = _level(variable, values, origin.periods_per_year)
        values = 100 * values / values[len(origin.past) - 1]
    return values[len(origin.past) - 1 :]


def _level(variable: Variable, values: Floats, per_year: int) -> Floats:
    """The level `(T,)` that a growth rate, a logarithm or an amount stands for, up to a factor."""
    if variable.year_on_year:
        return np.exp(level_behind(variable, values, per_year)[per_year:] / 100)
    if variable.kind == "growth_rate" or variable.is_logarithm:
        change = log_change(variable, values, values[-1], per_year)
        return np.asarray(np.exp((change - change[-1]) / 100))
    return values


def largest_move(values: Floats, sign: int, in_percent: bool) -> tuple[float, int, int]:
    """The largest rise (`sign` 1) or fall (-1) from any earlier period: its size, its start and its end."""
    origins = sign * np.minimum.accumulate(sign * values)
    moves = sign * (100 * (values / origins - 1) if in_percent else values - origins)
    end = int(np.nan_to_num(moves).argmax())
    start = int(np.flatnonzero(values[: end + 1] == origins[end]).max(initial=0))
    return float(moves[end]) + 0.0, start, end


def peak_to_trough(path: Paths, names: Sequence[str] | None = None) -> pd.DataFrame:
    """By variable, the largest `fall` from an earlier peak and `rise` from an earlier low, with their dates.

    They are in percent for prices, amounts and the level behind a growth rate, and else in own units.
    """
    rows, dates = {}, list(_dates(path))
    for variable in map(path.origin.variable, names or path.variables):
        series, in_percent = _course(path, variable.name), moves_in_percent(variable)
        row: dict[str, object] = {"unit": "%" if in_percent else "points"}
        for word, sign in (("fall", -1), ("rise", 1)):
            size, start, end = largest_move(series, sign, in_percent)
            row |= {
                word: size,
                f"{word} from": dates[start] if size else None,
                f"{word} to": dates[end] if size else None,
            }
        rows[variable.name] = row
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("variable")


def expression_table(expressions: Sequence[str], paths: Mapping[str, Paths]) -> pd.DataFrame:
    """Each expression by scenario. One that has a value in several periods is refused."""
    return pd.DataFrame({name: path.table(expressions, [0.5])[0.5] for name, path in paths.items()})


def check_table(checks: Mapping[str, Sequence[str]], paths: Mapping[str, Paths]) -> pd.DataFrame:
    """For each `scenario` and `condition`: the path's `value` at its worst, and whether it is `met`."""
    rows = []
    for name, texts in checks.items():
        if name not in paths:
            raise unknown_name("scenario in [design.checks]:", name, paths)
        for text in texts:
            try:
                condition = Condition.parse_text(text).in_units_of(paths[name].origin)
                found: Floats = condition.measure(paths[name])[0]
            except StresskitError as error:
                raise StresskitError(f"In the checks of {name!r}: {error}") from None
            worst = np.maximum(condition.at_least - found, found - condition.at_most).argmax()
            rows.append((name, text, float(found[worst]), not condition.shortfall(paths[name]).any()))
    return pd.DataFrame(rows, columns=["scenario", "condition", "value", "met"])


def annual(path: Paths, years_back: int = 0) -> pd.DataFrame:
    """By whole year: each variable's average or, for a growth rate, the growth of its level's average."""
    origin, per_year = path.origin, path.origin.periods_per_year
    values = np.vstack([origin.past, path.values[0]])
    ordinals = origin.first.ordinal - len(origin.past) + np.arange(len(values))
    rates = [i for i, variable in enumerate(origin.variables) if variable.kind == "growth_rate"]
    for i in rates:
        source = origin.positions[origin.variables[i].growth_of or origin.names[i]]
        values[:, i] = _level(origin.variables[source], values[:, source], per_year)
    by_year = pd.DataFrame(values, columns=path.variables).groupby(1970 + ordinals // per_year)
    table = by_year.mean().where(by_year.count() == per_year)
    points = np.array([origin.variables[i].point for i in rates])
    table.iloc[:, rates] = 100 * points * (table.iloc[:, rates] / table.iloc[:, rates].shift() - 1)
    first = 1970 + origin.first.ordinal // per_year - years_back
    return table.loc[first:].dropna(how="all").rename_axis("year")
