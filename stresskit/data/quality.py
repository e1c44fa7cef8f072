"""Gaps and outliers in a history."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.growth import link
from stresskit.data.seasons import seasonally_adjusted
from stresskit.data.variables import Variable

OUTLIER_SCORE = 6.0


@dataclass(frozen=True)
class Coverage:
    """Where one column has values."""

    variable: str
    first: pd.Period
    last: pd.Period
    observations: int
    gaps: list[tuple[pd.Period, pd.Period]]
    """The first and last period of each run of missing values between `first` and `last`."""


@dataclass(frozen=True)
class Outlier:
    """One period in which a variable moved far more than it usually does."""

    variable: str
    period: pd.Period
    value: float
    score: float
    """How far its move is from the typical one, in robust standard deviations."""


def coverage(history: pd.DataFrame) -> list[Coverage]:
    """One entry for each column that has any value."""
    periods, found = history.index, []
    for name, present in zip(history.columns, history.notna().to_numpy().T, strict=True):
        rows = np.flatnonzero(present)
        if rows.size:
            gaps = [
                (periods[rows[i] + 1], periods[rows[i + 1] - 1]) for i in np.flatnonzero(np.diff(rows) > 1)
            ]
            found.append(Coverage(name, periods[rows[0]], periods[rows[-1]], rows.size, gaps))
    return found


def moves(values: Floats, variables: Sequence[Variable]) -> Floats:
    """`(..., T, D)`: growth rates as they are, and the change of all else, in logs where it is logged."""
    levels = link(values, np.array([variable.logged for variable in variables]))
    is_growth = [variable.kind == "growth_rate" for variable in variables]
    return np.where(is_growth, levels, np.diff(levels, axis=-2, prepend=np.nan))


def robust_scores(series: Floats) -> Floats:
    """Distances from the median, in standard deviations that outliers do not inflate. 0 where missing."""
    if np.isnan(series).all():
        return np.zeros_like(series)
    distance = series - np.nanmedian(series)
    # The 90th percentile, as the median is 0 for a rate that rests on its floor or is rounded.
    scale = np.nanquantile(np.abs(distance), 0.9) / 1.645
    scores: Floats = np.nan_to_num(distance / scale) if scale > 0 else np.zeros_like(series)
    return scores


def outliers(
    history: pd.DataFrame, variables: Sequence[Variable], threshold: float = OUTLIER_SCORE
) -> list[Outlier]:
    """The moves, seasons aside, that score `threshold` or more in either direction, the largest first."""
    values = history[[variable.name for variable in variables]].to_numpy()
    adjusted = seasonally_adjusted(history, variables)[[variable.name for variable in variables]].to_numpy()
    scores = np.column_stack([robust_scores(series) for series in moves(adjusted, variables).T])
    found = [
        Outlier(
            variables[column].name, history.index[row], float(values[row, column]), float(scores[row, column])
        )
        for row, column in np.argwhere(np.abs(scores) >= threshold)
    ]
    return sorted(found, key=lambda outlier: -abs(outlier.score))
