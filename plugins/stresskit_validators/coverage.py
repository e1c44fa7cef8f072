"""How often outcomes fall inside a backtest's 90% band."""

from typing import Any

import numpy as np

from stresskit.api import Booleans, Floats
from stresskit.api.validators import Backtest, Interval, share_interval, threshold

BAND = 0.9
TAIL = (1 - BAND) / 2
HORIZONS = FIRST_STEP, ALL_STEPS = "one step ahead", "over all steps"
ByHorizon = dict[str, Interval]


def by_horizon(values: Floats, backtest: Backtest, confidence: float) -> ByHorizon:
    """The mean of (origins, steps, ...) values in [0, 1]. First steps never overlap, so are surer."""
    return {
        FIRST_STEP: share_interval(values[:, 0], 1.0, confidence),
        ALL_STEPS: share_interval(values, backtest.overlap, confidence),
    }


def pooled(backtest: Backtest, material: list[str]) -> Booleans:
    """The variables whose outcomes are counted together: the material ones, if any of them was scored."""
    scored = ~np.isnan(backtest.pit).all(axis=(0, 1))
    chosen = scored & np.isin(backtest.variables, material)
    return np.asarray(chosen if chosen.any() else scored)


def indicator(event: Booleans, pit: Floats) -> Floats:
    """1 or 0 for each cell, and NaN where there is no outcome."""
    return np.where(np.isnan(pit), np.nan, event)


def inside_band(pit: Floats) -> Floats:
    return indicator(np.abs(pit - 0.5) <= BAND / 2, pit)


def min_coverage() -> Any:
    reason = (
        "Below this the 90% band is breached twice as often as it claims. The model fails if its coverage is "
        "below this and clearly below 90%."
    )
    return threshold(0.80, reason, gt=0, lt=BAND)


def too_narrow(coverage: Interval, least: float) -> bool:
    return coverage.high < BAND and coverage.estimate < least
