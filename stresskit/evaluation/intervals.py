"""Confidence intervals for averages over forecasts whose horizons overlap.

Successive origins forecast the same periods, so 100 origins of 13 steps hold about 8 independent windows. The
variance is therefore taken from a few slow cosine waves, and their number is the degrees of freedom of a
t distribution (Lazarus, Lewis, Stock and Watson, 2018). Few windows then mean a wide interval.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from stresskit.arrays import Floats
from stresskit.evaluation.statistics import mean_of, ratio

WINDOWS_PER_WAVE = 2
"""Faster waves are damped by the overlap itself, and would understate the variance. Set by simulation."""
ORIGINS_PER_WAVE = 4
"""Errors persist even without overlap, because volatility does and because a refit serves many origins."""
MAX_WAVES = 12


@dataclass(frozen=True)
class Interval:
    """An estimate with its limits. These are NaN on too little data, so no comparison with them holds."""

    estimate: float
    low: float
    high: float

    def excludes(self, value: float) -> bool:
        return self.low > value or self.high < value


def standard_error(influence: Floats, overlap: float, confidence: float) -> tuple[float, float]:
    """For the mean of a series with one value for each origin in order; and its multiple for an interval."""
    count = len(influence)
    waves = int(min(count / (WINDOWS_PER_WAVE * overlap), count / ORIGINS_PER_WAVE, MAX_WAVES))
    if not waves:
        return np.nan, np.nan
    cosines = np.cos(np.pi * np.outer(np.arange(1, waves + 1), np.arange(count) + 0.5) / count)
    # One or two waves can be flat by luck, but overlap never makes a mean surer than independence would.
    error = np.sqrt(max(2 * np.mean((cosines @ influence) ** 2), influence @ influence)) / count
    return float(error), float(stdtrit(waves, (1 + confidence) / 2))


def share_interval(values: Floats, overlap: float, confidence: float) -> Interval:
    """For the mean of (origins, ...) values in [0, 1]: Wilson's interval at the effective sample size."""
    cells = _by_origin(values)
    if not cells.size:
        return Interval(np.nan, np.nan, np.nan)
    share, count = float(mean_of(cells)), np.count_nonzero(~np.isnan(cells))
    error, multiple = standard_error(
        np.nansum(cells - share, axis=1) * len(cells) / count, overlap, confidence
    )
    # A run without variation shows nothing of its dependence, so each window then counts once.
    size = share * (1 - share) / error**2 if error > 1e-12 else count / overlap
    pull = multiple**2 / size
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return Interval(share, float(low), float(high))


def ratio_interval(own: Floats, other: Floats, overlap: float, confidence: float) -> Interval:
    """For the geometric mean, over cells, of the ratio of two mean scores, given as (origins, ...) each.

    Only what both have scored counts, so the two are compared on the same origins and variables.
    """
    shared = ~np.isnan(own + other)
    own, other = (_by_origin(np.where(shared, scores, np.nan)) for scores in (own, other))
    own_mean, other_mean = mean_of(own, axis=0), mean_of(other, axis=0)
    usable = (own_mean > 0) & (other_mean > 0)
    if not usable.any():
        is_flawless = (other_mean > 0).any()  # As when a file holds the outcomes themselves.
        return Interval(*[0.0 if is_flawless else np.nan] * 3)
    centre = np.log(own_mean[usable] / other_mean[usable]).mean()
    gaps = (ratio(own, own_mean) - ratio(other, other_mean))[:, usable]
    influence = (np.nan_to_num(gaps) / (~np.isnan(gaps)).mean(axis=0)).mean(axis=1)
    half = np.prod(standard_error(influence, overlap, confidence))
    return Interval(*np.exp([centre, centre - half, centre + half]).tolist())


def _by_origin(values: Floats) -> Floats:
    """(origins, cells), without the origins that hold nothing."""
    cells = values.reshape(len(values), math.prod(values.shape[1:])).astype(float)
    kept: Floats = cells[~np.isnan(cells).all(axis=1)]
    return kept
