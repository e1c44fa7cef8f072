"""Find the dates in a grid, whether they run down or across."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stresskit.data.reading.conventions import says
from stresskit.data.reading.dates import Dates, ordinals, parse_dates
from stresskit.data.reading.grid import Sheet, text_of
from stresskit.data.reading.spellings import spelling

_HEADER_ROWS = 60
_CALENDAR_GAPS = (0, 28, 29, 30, 31, 89, 90, 91, 92, 365, 366)


@dataclass(frozen=True, eq=False)
class Axis:
    """A grid turned so that its dates run down, and the columns that hold them."""

    grid: Sheet
    column: int
    dates: Dates
    header: int | None
    """The row in which the column is said to hold dates."""
    calendar: frozenset[int] = frozenset()
    """Every column that dates the rows, and so is no series."""

    @property
    def headed(self) -> bool:
        return self.header is not None

    @property
    def is_certain(self) -> bool:
        return self.headed or not self.dates.numeric

    @cached_property
    def count(self) -> int:
        return len(np.unique(self.dates.days[self.dates.found]))

    def columns_saying(self, *meanings: str) -> list[int]:
        """The columns whose header, in the row of this one's, is a word for one of `meanings`."""
        row = self.header if self.header is not None else max(int(self.dates.found.argmax()) - 1, 0)
        return [column for column, cell in enumerate(self.grid.cells[row]) if says(cell, *meanings)]


def find_axes(grid: Sheet, day_first: bool | None) -> list[Axis]:
    """One axis for each table that stands side by side in the grid; none if it has no dates."""
    found = _candidates(grid, day_first)
    if _longest(_candidates(grid.transposed().between(0, _HEADER_ROWS), day_first)) > _longest(found):
        found = _candidates(grid.transposed(), day_first)
    if not found:
        return []
    starts = _table_starts(found)
    if len(starts) < 2:
        return [_best(found)]
    edges = pairwise([0, *starts[1:], len(found[0].grid.columns)])
    blocks = (_candidates(found[0].grid.between(first, stop), day_first) for first, stop in edges)
    return [_best(axes) for axes in blocks if axes]


def _longest(axes: list[Axis]) -> int:
    return max((axis.count for axis in axes), default=0)


def _candidates(grid: Sheet, day_first: bool | None) -> list[Axis]:
    found: list[Axis] = []
    described: list[int] = []
    for column, cells in enumerate(grid.cells.T):
        if described and np.count_nonzero(cells[: described[-1] + 1] != "") > 1:
            cells = cells.copy()
            cells[described] = ""
        if not _may_hold_dates(cells) or not (dates := parse_dates(cells, day_first)).found.any():
            continue
        first = int(dates.found.argmax())
        if any(says(cell, "coverage") for cell in cells[:first][cells[:first] != ""][-1:]):
            continue
        top = enumerate(cells[: first + _HEADER_ROWS])
        axis = Axis(grid, column, dates, next((row for row, cell in top if _says_date(cell)), None))
        is_most = dates.found.sum() >= (cells[first:] != "").sum() / 3
        if (dates.units[dates.found] == "Y").all() and (finer := _with_parts(axis)):
            found.append(finer)
        elif axis.headed or (is_most and (not dates.numeric or _is_regular(dates))):
            found.append(axis)
        if len(found) == 1 and found[0].column == column:
            described = _describing_rows(found[0])
    return found


def _describing_rows(axis: Axis) -> list[int]:
    """Labelled rows above the dates, such as "Frequency": a "Quarter" or a date in one heads no column."""
    labels = axis.grid.cells[: int(axis.dates.found.argmax()), axis.column][:_HEADER_ROWS]
    return [row for row, label in enumerate(labels) if label != "" and not _says_date(label)]


def _says_date(cell: object) -> bool:
    return isinstance(cell, str) and cell[:1].isalpha() and says(cell, "date")


def _may_hold_dates(cells: NDArray[Any]) -> bool:
    """A quick look at a few cells, which spares parsing every column of values."""
    filled = cells[cells != ""]
    sample = [text_of(cell) for cell in filled[:: len(filled) // 12 + 1]]
    return sum(map(_may_be_date, sample)) >= max(len(sample) // 5, 1)


def _may_be_date(text: str) -> bool:
    try:
        number = float(text)
    except ValueError:
        return spelling(text) is not None
    return (
        1000 <= number < 3000
        or (1e4 <= number < 3e7 and number.is_integer())
        or text[-5:-2] in (".19", ".20")
    )


def _is_regular(dates: Dates) -> bool:
    days = dates.days[dates.found]
    gaps = np.abs(np.diff(days))
    if np.count_nonzero(gaps) < 2:
        return False
    years = ordinals(days, "Y")  # Climate scenarios come in steps of five or ten years.
    in_steps = (dates.units[dates.found] == "Y").all() and np.isin(np.diff(years), (1, 5, 10)).all()
    return bool(np.isin(gaps, _CALENDAR_GAPS).mean() >= 0.7 or (in_steps and years[-1] % 5 == 0))


def _table_starts(axes: list[Axis]) -> list[int]:
    """Date columns that each have values of their own to the right, as terminals export them."""
    starts = [axis for axis in axes if axis.is_certain and axis.count > 2 and _may_start_table(axis)]
    if len(starts) < 2:
        return []
    cells, calendar = axes[0].grid.cells, _calendar(axes)
    stops = [*(axis.column for axis in starts[1:]), cells.shape[1]]
    return [
        axis.column
        for axis, stop in zip(starts, stops, strict=True)
        if any(_has_digits(cells[axis.dates.found, c]) for c in set(range(axis.column, stop)) - calendar)
    ]


def _may_start_table(axis: Axis) -> bool:
    """A column such as "Released" holds dates that are not those of the values beside it."""
    return axis.headed or not any(axis.grid.cells[: int(axis.dates.found.argmax()), axis.column][-1:])


def _has_digits(cells: NDArray[Any]) -> bool:
    return any(text_of(cell).lstrip("-")[:1].isdigit() for cell in cells)


def _calendar(axes: list[Axis]) -> frozenset[int]:
    certain = [axis for axis in axes if axis.is_certain]
    return frozenset().union(*({a.column, *a.calendar, *a.columns_saying("date")} for a in certain))


def _best(axes: list[Axis]) -> Axis:
    """The column that says most: 1999Q1 before 1999-03-31, and either before a column of years."""
    longest = _longest(axes)
    best = max(
        axes,
        key=lambda axis: (
            axis.is_certain and axis.count >= max(longest / 20, min(longest, 3)),
            axis.headed and not (axis.dates.units[axis.dates.found] == "Y").all(),
            axis.count,
            not axis.dates.numeric,
            not (axis.dates.units == "D").any(),
        ),
    )
    return replace(best, calendar=_calendar(axes) | {best.column})


def _with_parts(years: Axis) -> Axis | None:
    """Dates from a column of years, which may name each year once, and one of quarters or months."""
    cells = years.grid.cells
    latest = np.maximum.accumulate(np.where(years.dates.found, np.arange(len(cells)), -1))
    headed = years.columns_saying("date", "quarter", "month")
    letters = {column: unit[0] for unit in ("quarter", "month") for column in years.columns_saying(unit)}
    readings = []
    for column in {years.column - 1, years.column + 1, *headed} & set(range(cells.shape[1])) - {years.column}:
        texts = [
            _whole(cell) if year >= 0 else "" for cell, year in zip(cells[:, column], latest, strict=True)
        ]
        guess = "q" if set(texts) <= {"", *"1234"} else "m"
        letter = letters.get(column, guess if column in headed else "")
        parts = [spelling(letter + text if text.isdigit() else text) for text in texts]
        spelled = [
            f"{text_of(cells[year, years.column])[:4]}{part.form}{part.number}"
            if part and not part.year
            else ""
            for part, year in zip(parts, latest, strict=True)
        ]
        dates = replace(parse_dates(spelled), projected=years.dates.projected[latest])
        if dates.found.sum() > sum(map(bool, texts)) / 2 and column not in years.columns_saying("day"):
            readings.append(
                Axis(years.grid, column, _with_days(dates, years), years.header, frozenset({years.column}))
            )
    return max(readings, key=lambda axis: axis.count, default=None)


def _with_days(months: Dates, years: Axis) -> Dates:
    for column in years.columns_saying("day"):
        texts = [_whole(cell) for cell in years.grid.cells[:, column]]
        days = np.array([int(text) if text.isdecimal() and len(text) < 3 else 0 for text in texts])
        units = np.where((months.units == "M") & (days > 0), "D", months.units)
        return replace(months, days=months.days + np.where(units == "D", days - 1, 0), units=units)
    return months


def _whole(cell: object) -> str:
    return text_of(cell).removesuffix(".0")
