"""Seasons: whether a series has them, and how large they are in each period.

Both are read from a series' changes, less their centred average over a year. The factors are a robust
regression of those on the calendar, local in time so that the pattern may move, as in X-11 and STL.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d
from scipy.special import chdtrc, fdtrc

from stresskit.arrays import Booleans, Floats
from stresskit.data.history import periods_per_year
from stresskit.data.variables import Variable

FEWEST_YEARS = 3
_SIGNIFICANCE = 1e-4
# The mean correlation between two years. Adjusted series keep traces that a long history makes significant.
_LEAST_LIKENESS = 0.2
# Seasons may have come only lately, as when sales entered a price index.
_SPANS_IN_YEARS = (12, 24, np.inf)
_BANDWIDTHS_IN_YEARS = (2, 4, 8, 16, 64)
_OUTLIER_DEVIATIONS = 3.0
# A path lacks seasons if taking them out makes its squared second differences this many times larger.
_ROUGHER = 3.0


@dataclass(frozen=True, eq=False)
class SeasonalFactors:
    """The seasons of a history's `seasonal` variables. Periods outside it repeat its nearest year.

    Attributes
    ----------
    variables : tuple of Variable
    first : int
        The ordinal of the history's first period.
    factors : ndarray of shape (periods, variables)
        What the season adds to a value, or to its natural logarithm if the variable is logged.
    """

    variables: tuple[Variable, ...]
    first: int
    factors: Floats

    @classmethod
    def fit(cls, history: pd.DataFrame, variables: Sequence[Variable]) -> Self:
        """Estimate them from `history` alone."""
        seasonal, per_year = tuple(v for v in variables if v.seasonal), periods_per_year(history.index)
        factors = np.zeros((len(history), len(seasonal)))
        for column, variable in zip(factors.T, seasonal, strict=True):
            values = history[variable.name].to_numpy(float)
            column[:] = seasonal_pattern(np.log(values) if variable.logged else values, per_year)
            if variable.kind == "growth_rate" and variable.category:
                # Rates that swing compound to less than their mean does.
                column += np.mean(column**2) / 2 / (100 * variable.point)
        return cls(seasonal, history.index[0].ordinal, factors)

    def at(self, periods: pd.Index) -> Floats:
        """The factors `(periods, variables)` of any periods of the history's frequency."""
        rows, per_year = pd.PeriodIndex(periods).asi8 - self.first, periods_per_year(periods)
        nearest_year = rows.clip(0, len(self.factors) - per_year)
        return np.asarray(self.factors[nearest_year + (rows - nearest_year) % per_year])

    def adjusted(self, values: Floats, periods: pd.Index, names: Sequence[str]) -> Floats:
        """Values `(..., periods, names)` without their seasons. Any that are `lacking` them stay."""
        lacking = self.lacking(values, periods, names)
        factors = self.at(periods) * [variable.name not in lacking for variable in self.variables]
        return self._shifted(values, -factors, names)

    def unadjusted(self, values: Floats, periods: pd.Index, names: Sequence[str]) -> Floats:
        """Adjusted values `(..., periods, names)` with their seasons."""
        return self._shifted(values, self.at(periods), names)

    def lacking(self, values: Floats, periods: pd.Index, names: Sequence[str]) -> list[str]:
        """The variables whose mean path plainly has no seasons, as a designed scenario seldom has."""
        found, places = [], {name: i for i, name in enumerate(names)}
        for variable, factor in zip(self.variables, self.at(periods).T, strict=True):
            if variable.name in places and values.size:
                path = values[..., places[variable.name]].reshape(-1, len(factor)).mean(axis=0)
                bends = np.diff(np.log(path.clip(1e-300)) if variable.logged else path, 2)
                adjusted = bends - np.diff(factor, 2)
                if np.isfinite(bends).sum() > 1 and _ROUGHER * np.nansum(bends**2) < np.nansum(adjusted**2):
                    found.append(variable.name)
        return found

    def adjusted_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """A dated table, past or future, without its seasons."""
        if not self.variables or table.empty:
            return table
        values = self.adjusted(table.to_numpy(float), table.index, list(table.columns))
        return pd.DataFrame(values, table.index, table.columns)

    def _shifted(self, values: Floats, factors: Floats, names: Sequence[str]) -> Floats:
        shifted, places = np.array(values, dtype=float), {name: i for i, name in enumerate(names)}
        for variable, factor in zip(self.variables, factors.T, strict=True):
            if variable.name in places:
                column = shifted[..., places[variable.name]]
                column[...] = column * np.exp(factor) if variable.logged else column + factor
        return shifted


def seasonally_adjusted(history: pd.DataFrame, variables: Sequence[Variable]) -> pd.DataFrame:
    """A history without the seasons of its `seasonal` variables.

    The seasons are estimated from the rows given, so cut the table at a forecast's origin first.

    Parameters
    ----------
    history : pandas.DataFrame of shape (periods, columns)
    variables : sequence of Variable

    Returns
    -------
    pandas.DataFrame of shape (periods, columns)
    """
    if not any(variable.seasonal for variable in variables):
        return history
    return SeasonalFactors.fit(history, variables).adjusted_table(history)


def has_seasons(series: Floats, per_year: int) -> Booleans:
    """Whether each column of `(T, D)` has a yearly pattern that is both significant and large."""
    if per_year == 1 or len(series) < FEWEST_YEARS * per_year:
        return np.zeros(series.shape[1], bool)
    years = np.nan_to_num(_by_year(_uneven_changes(series, per_year), per_year))
    sizes = np.linalg.norm(years, axis=1, keepdims=True)
    moved = sizes > 1e-9 * np.abs(np.nan_to_num(series)).max(axis=0)
    # Every year counts alike, so that no crisis makes or hides a pattern.
    shapes = np.divide(years, sizes, out=np.zeros_like(years), where=moved)
    age = moved[::-1].cumsum(axis=0)[::-1]
    found: Booleans = np.any([_repeats(shapes * (age <= span)) for span in _SPANS_IN_YEARS], axis=0)
    return found


def _repeats(shapes: Floats) -> Booleans:
    """An F test of each harmonic, whose null is a mean of 0 over the years, joined by Fisher's method."""
    count, per_year = shapes.any(axis=1).sum(axis=0), shapes.shape[1]
    harmonics, others = np.fft.rfft(shapes, axis=1)[:, 1:], (count - 1).clip(1)
    common = np.abs(harmonics.sum(axis=0)) ** 2 / count.clip(1)
    rest = ((np.abs(harmonics) ** 2).sum(axis=0) - common).clip(1e-12)
    freedom = np.append(np.full(per_year // 2 - 1, 2), 1)[:, None]
    p_values = fdtrc(freedom, freedom * others, others * common / rest)
    p_value = chdtrc(per_year, -2 * np.log(p_values.clip(1e-300)).sum(axis=0))
    likeness = ((shapes.sum(axis=0) ** 2).sum(axis=0) - count) / (count.clip(1) * others)
    repeats: Booleans = (count >= FEWEST_YEARS) & (p_value < _SIGNIFICANCE) & (likeness >= _LEAST_LIKENESS)
    return repeats


def seasonal_pattern(series: Floats, per_year: int) -> Floats:
    """What the season adds to each period of `series` `(T,)`, gaps included."""
    years = _by_year(_uneven_changes(series[:, None], per_year), per_year)[..., 0]
    seen = ~np.isnan(years)
    if not seen.any(axis=0).all():
        return np.zeros(len(series))
    steps, years = np.nanmedian(years, axis=0), np.nan_to_num(years)
    for _ in range(2):
        misses = np.abs(years - steps)
        usual = max(np.quantile(misses[seen], 0.68), 1e-12 * np.abs(years).max(), 1e-300)
        weights = seen / (1 + (misses / (_OUTLIER_DEVIATIONS * usual)) ** 2) ** 2
        fits = [_local_means(years, weights, bandwidth) for bandwidth in _BANDWIDTHS_IN_YEARS]
        steps, _ = min(fits, key=lambda fit: fit[1])
    levels = (steps - steps.mean(axis=1, keepdims=True)).cumsum(axis=1)
    pattern: Floats = (levels - levels.mean(axis=1, keepdims=True)).ravel()[-len(series) :]
    return pattern


def _local_means(years: Floats, weights: Floats, bandwidth: float) -> tuple[Floats, float]:
    """Each season's mean over the years nearby, and how badly those predict a year that is left out."""
    kernel = np.exp(-np.abs(np.arange(1 - len(years), len(years))) / bandwidth) + 1e-6
    total, weight = (convolve1d(each, kernel, axis=0, mode="constant") for each in (weights * years, weights))
    own = kernel.max() * weights
    left_out = (total - own * years) / (weight - own).clip(1e-300)
    return total / weight, float((weights * np.abs(years - left_out)).sum())


def _uneven_changes(series: Floats, per_year: int) -> Floats:
    """Changes `(T, D)` less their average over the year around them, or over the nearest whole year."""
    changes = np.diff(series, axis=0, prepend=np.nan)
    kernel = np.convolve(np.ones(per_year), [0.5, 0.5]) / per_year
    trend = pd.DataFrame(convolve1d(changes, kernel, axis=0, mode="constant", cval=np.nan))
    uneven: Floats = changes - trend.ffill().bfill().to_numpy()
    return uneven


def _by_year(values: Floats, per_year: int) -> Floats:
    """`(T, D)` as `(years, per_year, D)`, counted back from the last row."""
    padded = np.pad(values, ((-len(values) % per_year, 0), (0, 0)), constant_values=np.nan)
    return padded.reshape(-1, per_year, values.shape[1])
