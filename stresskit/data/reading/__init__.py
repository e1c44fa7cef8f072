"""Files as users have them, read into one history.

The steps are grid (cells), axis (dates), layout (header and data), series, and frequency (one table).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stresskit.data.reading.conventions import mentions, says
from stresskit.data.reading.frequency import between, join
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.series import RawSeries
from stresskit.data.reading.tables import RawTable, as_path, file_tables, files_in, frame_table
from stresskit.errors import StresskitError
from stresskit.limits import MAX_PERIODS, MAX_VARIABLES
from stresskit.prose import listed

__all__ = ["ReadOptions", "Reading", "read", "read_history"]

Source = str | PathLike[str] | pd.DataFrame
_FEWEST_TO_RIVAL = 8  # A sheet with fewer dates is a change log or a summary.


@dataclass(frozen=True, eq=False)
class Reading:
    """A history, how it was understood, and the files that it came from."""

    history: pd.DataFrame
    notes: tuple[str, ...]
    sources: tuple[Path, ...]


def read_history(source: Source | Iterable[Source], **options: Any) -> pd.DataFrame:
    """Read a file, a folder, a DataFrame or a list of them into one table of history.

    The result has a gap-free PeriodIndex, the source's names and units, and NaN for gaps. Projections are
    left out. `options` are the fields of `ReadOptions`.
    """
    return read(source, ReadOptions.parse(options, "read_history")).history


def read(source: Source | Iterable[Source], options: ReadOptions | None = None) -> Reading:
    """As `read_history`, with notes on every choice that was made."""
    options = options or ReadOptions()
    several = isinstance(source, Iterable) and not isinstance(source, str | pd.DataFrame | pd.Series)
    tables = [table for item in (source if several else [source]) for table in _tables(item, options)]  # type: ignore[union-attr]
    if not tables:
        raise StresskitError("No file was given. Name at least one.")
    if options.sheet is not None and not any(table.sheet for table in tables):
        raise StresskitError(f"{tables[0].place} is not a workbook. Remove the option `sheet`.")
    place = listed([table.place for table in tables])
    series = [series for table in tables for series in _observed(table, len(tables) > 1)]
    _check_variables(options.columns or list(dict.fromkeys(s.name for s in series)), place)
    history, notes = join(series, options)
    history = between(history, options)
    _check_periods(history.index, place)
    if history.index[-1] >= pd.Period.now(history.index[-1].freq) + 1:
        notes.append(
            f"The history runs into the future, to {history.index[-1]}. Set `end` to its last actual."
        )
    read_notes = [
        f"{table.own_name}: {note}" if len(tables) > 1 and table.own_name else note
        for table in tables
        for note in (*table.notes, *_projection_notes(table))
    ]
    files = dict.fromkeys(table.file for table in tables if table.file)
    return Reading(history, (*read_notes, *notes), tuple(files))


def _tables(source: object, options: ReadOptions) -> list[RawTable]:
    if isinstance(source, pd.DataFrame | pd.Series):
        tables, in_folder = [frame_table(pd.DataFrame(source), options)], False
    else:
        path = as_path(source)
        in_folder = path.is_dir()
        files = files_in(path) if in_folder else [path]
        tables = [table for file in files for table in _chosen(file_tables(file, options), options)]
    histories = [
        table for table in tables if _holds_history(table, options.end is not None and not in_folder)
    ]
    if in_folder and not histories:
        raise StresskitError(f"{source} holds no table of history. Name a file, or a folder that holds one.")
    if not in_folder and (refused := [table for table in tables if table not in histories]):
        way_out = ", or set `end` to the last period of history in it" if refused[0].unmarked else ""
        raise StresskitError(
            f"{refused[0].place} holds a scenario's projections, which are not history. "
            f"Read it with read_scenarios or give it as a library{way_out}."
        )
    return histories


def _holds_history(table: RawTable, end_is_given: bool) -> bool:
    if table.unmarked:
        return end_is_given or table.named_as != "scenario"
    return not all(series.projected for series in table.series)


def _chosen(sheets: list[RawTable], options: ReadOptions) -> list[RawTable]:
    """The one sheet of a workbook that holds its history."""
    if options.sheet is not None or len(sheets) == 1:
        return sheets
    if _is_one_table(sheets):
        return sheets
    candidates = [table for table in sheets if _holds_history(table, False)] or sheets
    candidates = [table for table in candidates if _length(table) >= _FEWEST_TO_RIVAL] or candidates
    main = [table for table in candidates if mentions(table.sheet, "main_sheet")] or candidates
    if not all(_same_history(main[0], other) for other in main[1:]):
        names = listed([repr(table.sheet) for table in candidates], 20)
        raise StresskitError(f"{main[0].file} has time series in the sheets {names}. Choose with `sheet`.")
    others = listed([repr(table.sheet) for table in sheets if table is not main[0]])
    note = f"Read the sheet {main[0].sheet!r}. There are time series in {others} too; choose with `sheet`."
    return [replace(main[0], notes=[note, *main[0].notes])]


def _is_one_table(sheets: list[RawTable]) -> bool:
    """Data1, Data2 and so on, each with series of its own."""
    names = [name for table in sheets for name in {series.name for series in table.series}]
    return len(set(names)) == len(names) and all(says(table.sheet, "continued") for table in sheets)


def _length(table: RawTable) -> int:
    return max(len(series.days) for series in table.series)


def _same_history(first: RawTable, second: RawTable) -> bool:
    ours, theirs = _observed(first, False), _observed(second, False)
    return len(ours) == len(theirs) and all(
        a.name.casefold() == b.name.casefold()
        and np.array_equal(a.days, b.days)
        and np.array_equal(a.values, b.values, equal_nan=True)
        for a, b in zip(ours, theirs, strict=True)
    )


def _observed(table: RawTable, among_others: bool) -> list[RawSeries]:
    """Among several files, a series called "value" takes its file's name."""
    return [
        replace(series, name=table.own_name or series.name)
        if among_others and says(series.name, "value")
        else series
        for series in table.series
        if not series.projected
    ]


def _projection_notes(table: RawTable) -> list[str]:
    starts = [(series.days[0], series.unit) for series in table.series if series.projected]
    if not starts:
        return []
    day, unit = min(starts)
    return [f"Left out the projections, which begin in {pd.Period(ordinal=day, freq='D').asfreq(unit)}."]


def _check_variables(names: Sequence[str], place: str) -> None:
    if len(names) > MAX_VARIABLES:
        raise StresskitError(
            f"{place} holds {len(names):,} series, and the limit is {MAX_VARIABLES}. Choose some with "
            f"`columns`, such as {listed([repr(name) for name in names[:3]])}."
        )


def _check_periods(periods: pd.Index, place: str) -> None:
    if len(periods) < 2:
        raise StresskitError(f"{place}: one period, {periods[0]}, is too short a history. Give more rows.")
    if len(periods) > MAX_PERIODS:
        raise StresskitError(
            f"{place} runs from {periods[0]} to {periods[-1]}, past the limit of {MAX_PERIODS:,} periods. "
            "Check those dates, or set `start`."
        )
