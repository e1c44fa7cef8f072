"""The user's own evidence on a shock, from Python or a file: a table of elasticities, or a series."""

from pathlib import Path

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import periods_per_year
from stresskit.data.reading.dates import span
from stresskit.data.reading.grid import from_text, text_of
from stresskit.data.reading.numbers import Content, parse_numbers
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.tables import as_path, file_tables
from stresskit.data.reading.workbook import SourceWorkbook
from stresskit.errors import StresskitError, unknown_name
from stresskit.limits import MAX_PERIODS
from stresskit.prose import listed
from stresskit.shocks.narrative import Shock

_COUNTERS = ("", "period", "quarter", "month", "year", "step", "horizon")


def elasticities(shock: Shock) -> dict[str, Floats]:
    """By variable, from the first period, with NaN where none is stated."""
    stated = shock.elasticities
    table = _table(as_path(stated)) if isinstance(stated, str) else dict(stated or {})
    columns = {name: np.array(values, dtype=float) for name, values in table.items()}
    counters = [columns.pop(name) for name in list(columns) if name.strip().casefold() in _COUNTERS]
    if not (columns := {name: values for name, values in columns.items() if np.isfinite(values).any()}):
        raise StresskitError("The table of elasticities has no values. Give a column for each variable.")
    if not counters:
        return columns
    steps = counters[-1] + (counters[-1][0] == 0)
    if not ((np.diff(steps, prepend=0) > 0) & (steps % 1 == 0) & (steps <= MAX_PERIODS)).all() or any(
        len(values) != len(steps) for values in columns.values()
    ):
        raise StresskitError(
            "The rows of the elasticities count periods since the shock, as 1, 2, 4 and 8 do; got "
            f"{listed([f'{step:g}' for step in counters[-1]], 8)}."
        )
    return {
        name: _joined(steps[np.isfinite(each)], each[np.isfinite(each)]) for name, each in columns.items()
    }


def _joined(steps: Floats, values: Floats) -> Floats:
    """A straight line through the periods that are left out, from no effect before the first."""
    return np.asarray(np.interp(np.arange(1, steps[-1] + 1), np.append(0, steps), np.append(0, values)))


def _table(file: Path) -> dict[str, Floats]:
    if not file.is_file():
        raise StresskitError(f"{file} is not a file. Give a CSV or Excel table of elasticities.")
    if file.suffix.lower().startswith((".xls", ".ods")):
        book = SourceWorkbook(file)
        sheet = book.grid(book.visible[0])
    else:
        sheet = from_text(file, dated=False)
    numbers = parse_numbers(sheet.cells, ReadOptions(), sheet.delimiter)
    # Titles and units above the numbers, and columns of remarks beside them, are passed over.
    used, is_text = np.flatnonzero(numbers.numeric.any(axis=0)), numbers.content == Content.TEXT
    if not len(used) or not (first := int(numbers.numeric.any(axis=1).argmax())):
        raise StresskitError(
            f"{file} needs a row of variables' names, and then a row of numbers for each period."
        )
    header, last = is_text[:first, used].sum(axis=1).argmax(), np.flatnonzero(numbers.numeric.any(axis=1))[-1]
    wrong = is_text | (numbers.numeric & ~np.isfinite(numbers.values))
    if len(places := np.argwhere(wrong[first : last + 1, used])):
        row, column = first + places[0, 0], used[places[0, 1]]
        raise StresskitError(
            f"{sheet.at(row, column)}: write {sheet.cells[row, column]!r} as a plain number."
        )
    columns = {text_of(sheet.cells[header, i]): numbers.values[first : last + 1, i] for i in used}
    if len(columns) < len(used):
        raise StresskitError(f"{file} has two columns of one name. Keep one.")
    return columns


def series(shock: Shock, periods: pd.PeriodIndex) -> Floats:
    """The sum of the shocks in each of `periods`: 0 between its dates, and NaN outside them."""
    if isinstance(shock.series, str):
        dates, values = _dated(as_path(shock.series), shock.column)
    else:
        dates, values = (
            [span(date) for date in shock.series or ()],
            np.array([*(shock.series or {}).values()]),
        )
    if any(12 // periods_per_year(periods) < {"Y": 12, "Q": 3}.get(date.freqstr[0], 1) for date in dates):
        raise StresskitError(f"The shock series is dated like {dates[0]}, which is coarser than the history.")
    index = pd.PeriodIndex([date.asfreq(periods.freqstr, "start") for date in dates], freq=periods.freq)
    sums = pd.Series(values, index, dtype=float).dropna().groupby(level=0).sum()
    if sums.empty:
        raise StresskitError("The shock series has no values.")
    whole = sums.reindex(pd.period_range(sums.index[0], sums.index[-1]), fill_value=0)
    return whole.reindex(periods).to_numpy(float)


def _dated(file: Path, column: str | None) -> tuple[list[pd.Period], Floats]:
    found = {each.name: each for table in file_tables(file, ReadOptions()) for each in table.series}
    if column is None and len(found) > 1:
        raise StresskitError(f"{file} holds {listed(found, 10)}. Choose the shock with `column`.")
    if (column := column or next(iter(found))) not in found:
        raise unknown_name(f"column of {file}:", column, found)
    if (raw := found[column]).fault:
        raise StresskitError(raw.fault)
    return list(pd.PeriodIndex.from_ordinals(raw.days, freq="D").asfreq(raw.unit)), raw.values
