"""How far a level has moved, whether a column holds the level, its logarithm or its growth rate."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from stresskit.arrays import Booleans, Floats
from stresskit.data.seasons import seasonal_pattern
from stresskit.data.variables import Variable


def link(values: Floats, logged: Booleans) -> Floats:
    """Values `(..., D)` with the `logged` columns as 100·log."""
    levels = np.array(values, dtype=float)
    levels[..., logged] = 100 * np.log(levels[..., logged])
    return levels


def log_change(
    variable: Variable,
    path: Floats,
    start: Floats | float,
    periods_per_year: int,
    last_year: Floats | None = None,
) -> Floats:
    """How far a variable's level has moved since a jump-off, in 100·log.

    Parameters
    ----------
    variable : Variable
    path : ndarray of shape (..., periods)
        A growth rate's gaps are passed over.
    start : float, or ndarray of shape (..., 1)
        The value at the jump-off.
    periods_per_year : int
    last_year : ndarray of shape (..., periods_per_year), optional
        For a year-on-year rate, the level in the year up to the jump-off, measured as the result is.
        By default it grew evenly.

    Returns
    -------
    ndarray of shape (..., periods)
    """
    if variable.transform == "difference":
        return (path - start) / variable.point
    if variable.logged:
        return np.asarray(100 * np.log(path / start))
    growth = _log_growth(variable, path)
    if variable.year_on_year:
        if last_year is None:
            before = np.nan_to_num(_log_growth(variable, np.asarray(start)))
            last_year = before * np.arange(1 - periods_per_year, 1) / periods_per_year
        change = np.empty_like(growth)
        for i in range(periods_per_year):
            change[..., i::periods_per_year] = last_year[..., i, None] + np.nancumsum(
                growth[..., i::periods_per_year], axis=-1
            )
    else:
        change = np.nancumsum(growth / periods_per_year if variable.annualised else growth, axis=-1)
    return np.where(np.isnan(path), np.nan, change)


def level_behind(variable: Variable, rates: Floats, periods_per_year: int) -> Floats:
    """100·log of the level behind year-on-year rates `(T,)`, from a year before their first.

    Such rates fix a level only up to a seasonal pattern, so the level that has none is taken.
    """
    whole = pd.Series(rates).interpolate(limit_direction="both").fillna(0).to_numpy()
    whole = np.pad(whole, (periods_per_year, 0), mode="edge")
    level = log_change(variable, whole, whole[0], periods_per_year)
    return level - seasonal_pattern(level, periods_per_year)


def last_years(variable: Variable, rates: Floats, periods_per_year: int) -> Floats:
    """The `last_year` of `log_change` `(T, periods_per_year)` in each period of year-on-year rates `(T,)`."""
    years = sliding_window_view(level_behind(variable, rates, periods_per_year)[1:], periods_per_year)
    return np.asarray(years - years[:, -1:])


def yearly_growth(variable: Variable, values: Floats, periods_per_year: int) -> Floats:
    """The growth in percent of the level behind a history `(T,)`, over the year up to each period."""
    if variable.year_on_year:
        return values / variable.point
    if variable.differenced or variable.logged:
        steps = log_change(variable, values, np.append(np.nan, values[:-1]), periods_per_year)
    else:
        steps = log_change(variable, values[:, None], 0.0, periods_per_year)[:, 0]
    mean = pd.Series(steps).rolling(periods_per_year, min_periods=1).mean().to_numpy()
    return np.asarray(100 * np.expm1((mean * periods_per_year / 100).clip(None, 50)))


def _log_growth(variable: Variable, rates: Floats) -> Floats:
    return np.asarray(100 * np.log1p(np.clip(rates / variable.point / 100, -0.99, None)))
