"""Bring series to one frequency and join them on their dates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.reading.dates import MONTHS_IN, first_days, ordinals, span, unit_of
from stresskit.data.reading.options import Aggregate, ReadOptions
from stresskit.data.reading.series import RawSeries
from stresskit.errors import StresskitError, unknown_name
from stresskit.prose import listed

UNITS = {"monthly": "M", "quarterly": "Q", "annual": "Y"}
_WORDS = {"D": "daily or weekly", "M": "monthly", "Q": "quarterly", "Y": "annual"}
_FINENESS = "DMQY".index
_LONGEST_HOLIDAY = 10
_ENOUGH_TO_TELL = 8


def join(series: Sequence[RawSeries], options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """One gap-free table of the wanted series, and notes on how they were aggregated."""
    wanted = _wanted(series, options)
    target = UNITS[options.frequency] if options.frequency else _default_unit(wanted)
    converted: dict[str, list[RawSeries]] = {}
    changes: dict[str, list[str]] = defaultdict(list)
    for name, pieces in wanted.items():
        how = options.aggregate if isinstance(options.aggregate, str) else options.aggregate.get(name, "mean")
        converted[name] = []
        nearest = _nearest(pieces, target)
        if len(nearest) < len(pieces):
            changes[f"Of several frequencies, used only the {_WORDS[nearest[0].unit]} rows"].append(name)
        for piece in nearest:
            if piece.unit != target:
                changes[f"Made {_WORDS[piece.unit]} data {_WORDS[target]} by its {how}"].append(name)
                piece, partial = _aggregated(piece, target, how)
                if partial:
                    changes[f"No value for {listed(partial)}, which the data covers only in part"].append(
                        name
                    )
            converted[name].append(piece)
    return _frame(converted, target), [f"{change}: {listed(names)}." for change, names in changes.items()]


def between(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """The rows from `start` to `end`."""
    periods = pd.PeriodIndex(table.index)
    kept = np.ones(len(periods), dtype=bool)
    if options.start is not None:
        kept &= periods >= span(options.start).asfreq(periods.freqstr, how="start")
    if options.end is not None:
        kept &= periods <= span(options.end).asfreq(periods.freqstr, how="end")
    if not kept.any():
        raise StresskitError(
            f"The data runs from {periods[0]} to {periods[-1]}. Set start and end within that."
        )
    return table[kept]


def _wanted(series: Sequence[RawSeries], options: ReadOptions) -> dict[str, list[RawSeries]]:
    by_name: dict[str, list[RawSeries]] = defaultdict(list)
    for piece in series:
        by_name[piece.name].append(piece)
    for name in (
        *(options.columns or ()),
        *(() if isinstance(options.aggregate, str) else options.aggregate),
    ):
        if name not in by_name:
            raise unknown_name("column", name, filter(None, by_name))
    wanted = {name: by_name[name] for name in options.columns or by_name}
    if fault := next((piece.fault for pieces in wanted.values() for piece in pieces if piece.fault), None):
        raise StresskitError(fault)
    observed = {name: [p for p in pieces if not np.isnan(p.values).all()] for name, pieces in wanted.items()}
    return {name: pieces for name, pieces in observed.items() if pieces}


def _at_own_unit(series: RawSeries) -> RawSeries:
    """A quarterly series in a monthly or daily table has a value only in every third month."""
    seen = ~np.isnan(series.values)
    if series.unit in "QY" or seen.all() or seen.sum() < _ENOUGH_TO_TELL:
        return series
    unit = min(unit_of(series.days[seen], series.unit), "Q", key=_FINENESS)
    if unit == series.unit or (np.diff(ordinals(series.days[seen], unit)) == 0).any():
        return series
    return replace(series, unit=unit, days=series.days[seen], values=series.values[seen])


def _default_unit(wanted: dict[str, list[RawSeries]]) -> str:
    """The coarsest frequency, except that annual series do not drag finer ones down with them."""
    units = {min((_at_own_unit(p).unit for p in pieces), key=_FINENESS) for pieces in wanted.values()}
    if units == {"Y"}:
        return "Y"
    return "M" if "M" in units and "Q" not in units else "Q"


def _nearest(pieces: list[RawSeries], target: str) -> list[RawSeries]:
    """Where a publisher gives several frequencies, the one nearest to the target."""
    pieces = [own if _FINENESS((own := _at_own_unit(p)).unit) <= _FINENESS(target) else p for p in pieces]
    units = [piece.unit for piece in pieces if _FINENESS(piece.unit) <= _FINENESS(target)]
    if not units:
        have = _WORDS[min((piece.unit for piece in pieces), key=_FINENESS)]
        raise StresskitError(
            f"{pieces[0].place}: {pieces[0].name!r} is {have} and cannot be made {_WORDS[target]}. "
            f"Set frequency to {have!r}, or leave it out with `columns`."
        )
    unit = max(units, key=_FINENESS)
    return [piece for piece in pieces if piece.unit == unit]


def _aggregated(series: RawSeries, target: str, how: Aggregate) -> tuple[RawSeries, list[str]]:
    """The series at the target frequency, and the periods that it covers only in part."""
    seen = ~np.isnan(series.values)
    days, values = series.days[seen], series.values[seen]
    periods, starts, counts = np.unique(ordinals(days, target), return_index=True, return_counts=True)
    ends = starts + counts - 1
    if how == "last":
        result = values[ends]
    else:
        result = (np.maximum if how == "max" else np.add).reduceat(values, starts)
    following = first_days(periods + 1, target)
    if series.unit == "D":
        whole = _covered_by_days(series, days, starts, first_days(periods, target), following, how)
    elif how == "last":
        whole = ordinals(days[ends], series.unit) + 1 == ordinals(following, series.unit)
    else:
        whole = counts == MONTHS_IN[target] // MONTHS_IN[series.unit]
    result = np.where(whole, result / counts if how == "mean" else result, np.nan)
    partial = [str(pd.Period(ordinal=period, freq=target)) for period in periods[~whole]]
    return replace(series, unit=target, days=first_days(periods, target), values=result), partial


def _covered_by_days(
    series: RawSeries,
    days: Integers,
    starts: Integers,
    opening: Integers,
    following: Integers,
    how: Aggregate,
) -> Booleans:
    """Whether each period lacks nothing but weekends and holidays."""
    step = int(np.median(np.diff(days))) if len(days) > 1 else 1
    slack = max(_LONGEST_HOLIDAY, 2 * step)
    ends = np.append(starts[1:], len(days)) - 1
    whole: Booleans = following - days[ends] <= slack
    if how != "last":
        waits = np.diff(days, prepend=days[0])
        waits[starts] = days[starts] - opening
        whole &= np.maximum.reduceat(waits, starts) <= slack
        whole[0] &= waits[0] < max(step, 5)
    # Where the data stops, a holiday cannot be told from a day still to come, unless the file lists it.
    due = np.datetime64(int(series.days[-1] + step), "D")
    trades_daily = not np.is_busday(days.astype("datetime64[D]")).all()
    whole[-1] &= (due if trades_daily else np.busday_offset(due, 0, "forward")).astype(int) >= following[-1]
    return whole


def _frame(converted: dict[str, list[RawSeries]], unit: str) -> pd.DataFrame:
    dated = [ordinals(p.days[~np.isnan(p.values)], unit) for pieces in converted.values() for p in pieces]
    if not (periods := np.concatenate([np.empty(0, int), *dated])).size:
        raise StresskitError(f"The data does not cover one whole {_WORDS[unit]} period. Give more of it.")
    first = pd.Period(ordinal=periods.min(), freq=unit)
    index = pd.period_range(first, periods=int(np.ptp(periods)) + 1, name="period")
    columns = [_merged(pieces, index) for pieces in converted.values()]
    return pd.DataFrame(np.column_stack(columns), index=index, columns=list(converted))


def _merged(pieces: list[RawSeries], index: pd.PeriodIndex) -> Floats:
    """Pieces of one series must agree where they overlap."""
    column = np.full(len(index), np.nan)
    for piece in pieces:
        seen = ~np.isnan(piece.values)
        rows, values = ordinals(piece.days[seen], piece.unit) - index[0].ordinal, piece.values[seen]
        if (clash := np.flatnonzero(np.abs(column[rows] - values) > 1e-9 * np.abs(values))).size:
            row = rows[clash[0]]
            raise StresskitError(
                f"Duplicate column {piece.name!r}: its {index[row]} value is {column[row]:g} in "
                f"{pieces[0].place} and {values[clash[0]]:g} in {piece.place}. "
                "Read one vintage at a time, or rename one."
            )
        column[rows] = values
    return column
