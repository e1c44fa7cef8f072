"""How often outcomes fall inside a backtest's 90% band."""

from typing import Any

import numpy as np

from stresskit.api import Booleans, Floats
from stresskit.api.validators import Interval, threshold

BAND = 0.9
TAIL = (1 - BAND) / 2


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
