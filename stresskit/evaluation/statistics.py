"""Statistics that skip gaps, and answer NaN where nothing is left."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from stresskit.arrays import Floats, Integers

MIN_PAIRED_ROWS = 8


def ratio(top: Any, bottom: Any) -> Floats:
    """`top / bottom`, or NaN unless `bottom` is positive."""
    quotient: Floats = top / np.where(np.asarray(bottom) > 0, bottom, np.nan)
    return quotient


def thinned(positions: Integers, most: int) -> Integers:
    """No more than `most` of them, evenly spread."""
    places: Integers = np.linspace(0, len(positions) - 1, min(len(positions), most)).round().astype(int)
    return positions[places]


def mean_of(values: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    """The mean of the values that are not NaN, and NaN without any."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0).sum(axis=axis, dtype=float), known.sum(axis=axis))


def percentile_of(value: Floats, sample: Floats) -> Floats:
    """Ties count half, so that a rate on its floor is not the forecast's most extreme."""
    share: Floats = 50 * ((sample < value).mean(axis=0) + (sample <= value).mean(axis=0))
    return share


def quantiles_of(values: Floats, levels: list[float]) -> Floats:
    """(levels, ..., columns) quantiles over the rows of (..., rows, columns), all columns at once."""
    ordered = np.sort(values, axis=-2)
    last = np.maximum((~np.isnan(values)).sum(axis=-2, keepdims=True) - 1, 0)
    found = []
    for level in levels:
        below = np.floor(level * last).astype(int)
        low, high = (np.take_along_axis(ordered, at, axis=-2) for at in (below, np.minimum(below + 1, last)))
        found.append((low + (level * last - below) * (high - low))[..., 0, :])
    return np.stack(found)


def ranks(values: Floats) -> Floats:
    """Each column of (..., rows, columns) as ranks between 0 and 1, so that no outlier counts for much."""
    gaps = np.isnan(values)
    order = rankdata(np.where(gaps, np.inf, values), axis=-2)
    return np.where(gaps, np.nan, ratio(order - 0.5, (~gaps).sum(axis=-2, keepdims=True)))


def correlate_columns(left: Floats, right: Floats) -> Floats:
    """The correlation over rows of each column of `left` with the same column of `right`."""
    both = ~np.isnan(left + right)
    left, right = (np.where(both, side, np.nan) for side in (left, right))
    left, right = (side - mean_of(side, axis=-2)[..., None, :] for side in (left, right))
    spread = np.sqrt(mean_of(left**2, axis=-2) * mean_of(right**2, axis=-2))
    enough = (both.sum(axis=-2) >= MIN_PAIRED_ROWS) & (spread > 1e-12)
    return ratio(mean_of(left * right, axis=-2), np.where(enough, spread, 0))


def correlation_matrix(values: Floats) -> Floats:
    """Between the columns of (rows, columns), each pair on the rows that it shares."""
    known = (~np.isnan(values)).astype(float)
    filled = np.nan_to_num(values)
    count = known.T @ known
    mean = ratio(filled.T @ known, count)
    variance = ratio((filled**2).T @ known, count) - mean**2
    spread = np.sqrt(np.where((variance > 1e-12) & (count >= MIN_PAIRED_ROWS), variance, 0))
    return ratio(ratio(filled.T @ filled, count) - mean * mean.T, spread * spread.T)
