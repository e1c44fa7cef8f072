"""The one table that every model reads: float columns on a gap-free, sorted PeriodIndex."""

from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.reading.dates import ordinals, span, unit_of
from stresskit.data.reading.frequency import join
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.tables import frame_table
from stresskit.errors import StresskitError
from stresskit.limits import MAX_PERIODS

_PER_YEAR = {"YE": 1, "QE": 4, "ME": 12}


def as_history(frame: pd.DataFrame) -> pd.DataFrame:
    """Check any DataFrame and return it as a history. A clean one comes back as it is.

    Unlike `read_history`, this has no notes to give, so it never aggregates or drops a row.
    """
    if not isinstance(frame, pd.DataFrame):
        raise StresskitError(
            f"Expected a DataFrame with dates, not {type(frame).__name__}. Read a file with read_history."
        )
    if frame.empty:
        raise StresskitError(
            "The table is empty. It needs a row for each period and a column for each variable."
        )
    is_numeric = all(getattr(dtype, "kind", "O") in "fiub" for dtype in frame.dtypes)
    if (
        not is_numeric
        or not isinstance(frame.index, pd.PeriodIndex | pd.DatetimeIndex)
        or frame.columns.nlevels > 1
    ):
        return _parsed(frame)
    periods = _periods(frame.index)
    names = pd.Index([str(name) for name in frame.columns])
    values = frame.to_numpy(dtype=float, na_value=np.nan)
    _check_cells(values, periods, names)
    steps = np.diff(periods.asi8)
    if (
        periods is frame.index
        and (steps == 1).all()
        and names.equals(frame.columns)
        and set(frame.dtypes) == {values.dtype}
    ):
        return frame
    whole = pd.period_range(periods.min(), periods.max(), name="period")
    return pd.DataFrame(values, index=periods, columns=names).reindex(whole)


def periods_per_year(index: pd.Index) -> int:
    """1, 4 or 12."""
    freq = getattr(index, "freq", None)
    if freq is None or freq.n != 1 or freq.rule_code[:2] not in _PER_YEAR:
        raise _too_fine()
    return _PER_YEAR[freq.rule_code[:2]]


def last_values(history: pd.DataFrame) -> Floats:
    """The latest value of each column, as a ragged last row lacks some."""
    values = history.to_numpy()
    latest: Floats = values[-1 - np.isfinite(values[::-1]).argmax(axis=0), np.arange(values.shape[1])]
    return latest


def as_period(text: object, freq: Any) -> pd.Period:
    """The period of frequency `freq` that `text` names; for a longer span, its last."""
    period = text if isinstance(text, pd.Period) else span(text)
    # A fiscal quarter or year keeps its number.
    if not isinstance(text, pd.Period) and period.freqstr[0] == pd.PeriodDtype(freq).name[7]:
        return pd.Period(ordinal=period.ordinal, freq=freq)
    return period.asfreq(freq, how="end")


def _too_fine() -> StresskitError:
    return StresskitError(
        "Models are annual, quarterly or monthly. Convert the table with read_history(table, frequency=...)."
    )


def _periods(index: pd.PeriodIndex | pd.DatetimeIndex) -> pd.PeriodIndex:
    if index.hasnans:
        raise StresskitError(
            f"Row {index.isna().argmax() + 1} of the table has no date. Give it one, or drop it."
        )
    if isinstance(index, pd.DatetimeIndex):
        days = index.tz_localize(None).to_numpy().astype("datetime64[D]").astype(np.int64)
        unit = unit_of(days, "D")
        index = pd.PeriodIndex.from_ordinals(ordinals(days, unit), freq=unit)
    periods_per_year(index)
    if not index.is_unique:
        raise StresskitError(
            f"The table has the duplicate date {index[index.duplicated()][0]}. Keep one row of it."
        )
    if np.ptp(index.asi8) >= MAX_PERIODS:
        raise StresskitError(
            f"The table runs from {index.min()} to {index.max()}, past the limit of {MAX_PERIODS:,} periods. "
            "Check those dates, or pass fewer rows."
        )
    return index


def _check_cells(values: np.ndarray, periods: pd.PeriodIndex, names: pd.Index) -> None:
    if not names.is_unique:
        raise StresskitError(
            f"The table has the duplicate column {names[names.duplicated()][0]!r}. Rename one."
        )
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise StresskitError(f"{names[column]!r} is infinite in {periods[row]}. Correct it, or make it NaN.")


def _parsed(frame: pd.DataFrame) -> pd.DataFrame:
    """A table as `pandas.read_csv` leaves it, with its dates or numbers still text."""
    series = frame_table(frame, ReadOptions()).series
    if any(piece.projected for piece in series):
        raise StresskitError(
            "The table holds projections, which are not history. Pass it through read_history first."
        )
    units = {piece.unit for piece in series}
    if len(units) > 1 or "D" in units:
        raise _too_fine()
    frequency = {"M": "monthly", "Q": "quarterly", "Y": "annual"}[units.pop()]
    return as_history(join(series, ReadOptions.parse({"frequency": frequency}, "the table"))[0])
