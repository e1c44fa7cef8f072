"""How far a level has moved, whether a column holds the level, its logarithm or its growth rate."""

import numpy as np

from stresskit.arrays import Booleans, Floats
from stresskit.data.variables import Variable


def link(values: Floats, logged: Booleans) -> Floats:
    """Values `(..., D)` with the `logged` columns as 100·log."""
    levels = np.array(values, dtype=float)
    levels[..., logged] = 100 * np.log(levels[..., logged])
    return levels


def log_change(variable: Variable, path: Floats, start: Floats | float, periods_per_year: int) -> Floats:
    """In 100·log, from `start` to each period of `path` `(..., T)`. A growth rate's gaps are passed over."""
    if variable.transform == "difference":
        return (path - start) / variable.point
    if variable.logged:
        return np.asarray(100 * np.log(path / start))
    growth = 100 * np.log1p((path / variable.point / 100).clip(-0.99, None))
    per_period = growth / periods_per_year if variable.annualised else growth
    return np.where(np.isnan(path), np.nan, np.nancumsum(per_period, axis=-1))
