"""The one table that every model reads: float columns on a gap-free, sorted PeriodIndex."""

import numpy as np
import pandas as pd

from stresskit.errors import StresskitError

_PER_YEAR = {"Y": 1, "Q": 4, "M": 12}


def as_history(frame: pd.DataFrame) -> pd.DataFrame:
    """Check any DataFrame and return it as a history. A clean one comes back as it is."""
    if not isinstance(frame, pd.DataFrame):
        raise StresskitError(f"A history must be a DataFrame, not {type(frame).__name__}.")
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.to_period()
    if not isinstance(frame.index, pd.PeriodIndex):
        raise StresskitError("A history needs dates as its index.")
    if (np.diff(frame.index.asi8) == 1).all() and (frame.dtypes == np.float64).all():
        return frame
    frame = frame.sort_index().astype(float)
    return frame.reindex(pd.period_range(frame.index[0], frame.index[-1], name="period"))


def periods_per_year(index: pd.Index) -> int:
    """1, 4 or 12."""
    return _PER_YEAR[pd.PeriodIndex(index).freqstr[0]]


def as_period(text: object, freq: object) -> pd.Period:
    """The period of frequency `freq` that `text` names."""
    try:
        return pd.Period(str(text).replace(" ", ""), freq=freq)
    except ValueError:
        raise StresskitError(f"{text!r} is not a period. Write it like 2007Q4.") from None
