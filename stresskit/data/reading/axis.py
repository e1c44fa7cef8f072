"""Find the dates in a grid, whether they run down or across."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stresskit.data.reading.conventions import says
from stresskit.data.reading.dates import Dates, parse_dates
from stresskit.data.reading.grid import Grid, text_of
from stresskit.data.reading.spellings import spelling

_HEADER_ROWS = 60
_CALENDAR_GAPS = (0, 28, 29, 30, 31, 89, 90, 91, 92, 365, 366)


@dataclass(frozen=True, eq=False)
class Axis:
    """A grid turned so that its dates run down, and the columns that hold them."""

    grid: Grid
    column: int
    dates: Dates
    headed: bool
    """Whether the column's header says that it holds dates."""
    calendar: frozenset[int] = frozenset()
    """Every column that dates the rows, and so is no series."""

    @property
    def count(self) -> int:
        return len(np.unique(self.dates.days[self.dates.found]))


def find_axes(grid: Grid, day_first: bool | None) -> list[Axis]:
    """One axis for each table that stands side by side in the grid; none if it has no dates."""
    down = _candidates(grid, len(grid.columns), day_first)
    across = _candidates(grid.transposed(), _HEADER_ROWS, day_first)
    found = max(down, across, key=lambda axes: max((axis.count for axis in axes), default=0))
    if not found:
        return []
    starts = _table_starts(found)
    if len(starts) < 2:
        return [_best(found, day_first)]
    edges = pairwise([0, *starts[1:], len(found[0].grid.columns)])
    blocks = (found[0].grid.between(first, stop) for first, stop in edges)
    return [_best(_candidates(block, len(block.columns), day_first), day_first) for block in blocks]


def _candidates(grid: Grid, columns: int, day_first: bool | None) -> list[Axis]:
    found = []
    for column, cells in enumerate(grid.cells.T[:columns]):
        if not _may_hold_dates(cells):
            continue
        dates = parse_dates(cells, day_first)
        if not dates.found.any():
            continue
        first = int(dates.found.argmax())
        headed = any(says(cell, "date") for cell in cells[: first + _HEADER_ROWS] if isinstance(cell, str))
        is_most = dates.found.sum() >= (cells[first:] != "").sum() / 3
        if headed or (is_most and (not dates.numeric or _is_regular(dates))):
            found.append(Axis(grid, column, dates, headed))
    return found


def _may_hold_dates(cells: NDArray[Any]) -> bool:
    """A quick look at a few cells, which spares parsing every column of values."""
    filled = cells[cells != ""]
    sample = [text_of(cell) for cell in filled[:: len(filled) // 12 + 1]]
    return any(_may_be_date(text) for text in sample[1:] or sample)


def _may_be_date(text: str) -> bool:
    try:
        number = float(text)
    except ValueError:
        return spelling(text) is not None
    return 1000 <= number < 3e7 and (number < 3000 or number.is_integer())


def _is_regular(dates: Dates) -> bool:
    gaps = np.abs(np.diff(dates.days[dates.found]))
    return np.count_nonzero(gaps) >= 2 and bool(np.isin(gaps, _CALENDAR_GAPS).mean() >= 0.7)


def _table_starts(axes: list[Axis]) -> list[int]:
    """Date columns that each have values of their own to the right, as terminals export them."""
    columns = [axis.column for axis in axes if axis.headed or not axis.dates.numeric]
    titles = [axis for axis in axes if axis.column in columns and _is_table_date(axis)]
    cells = axes[0].grid.cells
    edges = [*(axis.column for axis in titles), cells.shape[1]]
    return [
        axis.column
        for axis, stop in zip(titles, edges[1:], strict=True)
        if any(
            _holds_values(cells[:, c], axis.dates) for c in range(axis.column + 1, stop) if c not in columns
        )
    ]


def _is_table_date(axis: Axis) -> bool:
    above = axis.grid.cells[: int(axis.dates.found.argmax()), axis.column]
    return axis.count > 2 and (axis.headed or not any(above[-1:]))


def _holds_values(cells: NDArray[Any], dates: Dates) -> bool:
    header = cells[: int(dates.found.argmax())]
    if any(says(cell, "date", "quarter", "month") for cell in header):
        return False
    return any(text_of(cell).lstrip("-")[:1].isdigit() for cell in cells[dates.found])


def _best(axes: list[Axis], day_first: bool | None) -> Axis:
    """The column that says most: 1999Q1 before 1999-03-31, and either before a column of years."""
    longest = max(axis.count for axis in axes)
    best = max(
        axes,
        key=lambda axis: (
            axis.headed and axis.count >= longest / 20,
            axis.count,
            not axis.dates.numeric,
            not (axis.dates.units == "D").any(),
        ),
    )
    first = int(best.dates.found.argmax())
    headers = best.grid.cells[max(first - 3, 0) : first].T
    calendar = {axis.column for axis in axes if axis.headed or not axis.dates.numeric} | {best.column}
    calendar |= {c for c, cells in enumerate(headers) if any(says(cell, "date") for cell in cells)}
    if (best.dates.units[best.dates.found] == "Y").all():
        for column in _nearby(best, calendar):
            if dates := _with_parts(best, column, day_first):
                return replace(best, column=column, dates=dates, calendar=frozenset({*calendar, column}))
    return replace(best, calendar=frozenset(calendar))


def _nearby(years: Axis, calendar: set[int]) -> list[int]:
    columns = sorted({years.column - 1, years.column + 1, *calendar} - {years.column})
    return [column for column in columns if 0 <= column < len(years.grid.columns)]


def _with_parts(years: Axis, column: int, day_first: bool | None) -> Dates | None:
    """Dates from a column of years, which may name each year once, and one of quarters or months."""
    cells = [text_of(cell) for cell in years.grid.cells[:, column]]
    first = int(years.dates.found.argmax())
    header, body = cells[max(first - 3, 0) : first], [cell for cell in cells[first:] if cell]
    letter = next((unit[0] for unit in ("quarter", "month") if any(says(c, unit) for c in header)), "")
    if not letter and any(says(cell, "date") for cell in header):
        letter = "q" if set(body) <= set("1234") else "m"
    parts = [spelling(letter + cell if cell.isdigit() else cell) for cell in cells]
    texts, year = [], ""
    for row, part in enumerate(parts):
        year = text_of(years.grid.cells[row, years.column])[:4] if years.dates.found[row] else year
        texts.append(f"{year}{part.form}{part.number}" if part and not part.year and year else "")
    dates = parse_dates(texts, day_first)
    if dates.found.sum() <= len(body) / 2:
        return None
    latest = np.maximum.accumulate(np.where(years.dates.found, np.arange(len(cells)), 0))
    return replace(dates, projected=years.dates.projected[latest])
