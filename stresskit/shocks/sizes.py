"""A shock's size in the model's periods, and the scale that makes it 1 in N."""

import numpy as np
from scipy.special import ndtri

from stresskit.arrays import Floats

_FEWEST_IN_THE_TAIL = 20


def in_periods(path: Floats, written: int, wanted: int) -> Floats:
    """A path of `written` periods a year, as `wanted` periods: averaged, or joined up from zero."""
    if written >= wanted:
        each = written // wanted
        return np.array([path[first : first + each].mean() for first in range(0, len(path), each)])
    middles = (np.arange(len(path) * wanted // written) + 0.5) / wanted
    stated = np.append(0, np.arange(len(path)) + 0.5) / written
    return np.asarray(np.interp(middles, stated, np.append(0, path)))


def one_in(odds: float, outcomes: Floats) -> float:
    """How far above their median one in `odds` of `outcomes` lie. Past their reach, the tail is normal."""
    share = min(0.25, _FEWEST_IN_THE_TAIL / len(outcomes))
    share = max(1 / odds, share)
    return float((np.quantile(outcomes, 1 - share) - np.median(outcomes)) * ndtri(1 / odds) / ndtri(share))


def normal_one_in(odds: float, spread: float) -> float:
    return float(-ndtri(1 / odds) * spread)
