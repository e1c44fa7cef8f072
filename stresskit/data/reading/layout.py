"""Sort a grid's rows into header, data and notes, and its columns into values and labels."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stresskit.arrays import Integers
from stresskit.data.reading.axis import Axis
from stresskit.data.reading.conventions import says
from stresskit.data.reading.grid import text_of
from stresskit.data.reading.header import find_header
from stresskit.data.reading.numbers import Content, Numbers, parse_numbers
from stresskit.data.reading.options import ReadOptions
from stresskit.errors import StresskitError

_HEADER_ROWS = 100


@dataclass(frozen=True, eq=False)
class Layout:
    axis: Axis
    numbers: Numbers
    body: Integers
    """The dated rows."""
    names: list[str]
    header_end: int
    values: list[int]
    labels: list[int]
    """Columns of text, such as series names, scenario names and flags."""
    empty: list[int]

    def texts(self, column: int) -> list[str]:
        codes, distinct = pd.factorize(self.axis.grid.cells[self.body, column])
        texts = [text_of(cell) for cell in distinct]
        return [texts[code] for code in codes.tolist()]

    @cached_property
    def undated(self) -> dict[int, list[str]]:
        """The filled cells of each title, marker and footer row."""
        rows = np.delete(np.arange(len(self.axis.grid.rows)), self.body)
        return {int(row): [text_of(c) for c in self.axis.grid.cells[row] if c != ""] for row in rows}


def find_layout(axis: Axis, options: ReadOptions) -> Layout | None:
    """None if the dates have no numbers beside them."""
    grid, dated = axis.grid, axis.dates.found
    cells = grid.cells.copy()
    cells[:, list(axis.calendar)] = ""
    numbers = parse_numbers(cells, options, grid.delimiter)
    with_numbers = np.flatnonzero(dated & numbers.numeric.any(axis=1))
    if not with_numbers.size:
        return None
    body = _extended(with_numbers, axis, numbers)
    others = [column for column in range(cells.shape[1]) if column not in axis.calendar]
    values = [column for column in others if _holds_numbers(numbers, body, column)]
    if not values:
        return None
    above = [row for row in range(max(body[0] - _HEADER_ROWS, 0), body[0]) if not dated[row]]
    header = find_header(grid, above, axis.column, values)
    if not header.rows:
        raise StresskitError(f"{grid.at(body[0], values[0])}: the series have no names. Add a header.")
    if value := [column for column in values if says(header.names[column], "value")]:
        values = value if _is_long(axis, body, header.names) else values
    values = [c for c in values if not _counts_rows(header.names[c], numbers, body, c)]
    values = [c for c in values if not _is_switch(header.names[c], numbers, body, c)]
    filled = numbers.content[body].max(axis=0) >= Content.TEXT
    layout = Layout(
        axis,
        numbers,
        body,
        header.names,
        header.rows[-1],
        values,
        labels=[
            c
            for c in others
            if filled[c] and c not in values and (header.names[c] or _is_text(numbers, body, c))
        ],
        empty=[c for c in others if not filled[c] and header.names[c]],
    )
    _check_headers(layout)
    _check_dates(layout)
    _check_widths(layout)
    return layout


def _extended(with_numbers: Integers, axis: Axis, numbers: Numbers) -> Integers:
    """The dated rows from the first number to the last, and those that adjoin them."""
    dated = axis.dates.found
    first, last = int(with_numbers[0]), int(with_numbers[-1])
    while first > 1 and dated[first - 1]:
        first -= 1
    while last + 1 < len(dated) and dated[last + 1] and axis.dates.units[last + 1] == axis.dates.units[last]:
        last += 1
    return first + np.flatnonzero(dated[first : last + 1])


def _holds_numbers(numbers: Numbers, body: Integers, column: int) -> bool:
    content = numbers.content[body, column]
    count, texts = (content >= Content.NUMBER).sum(), (content == Content.TEXT).sum()
    values = numbers.values[body, column]
    return bool(count and (count >= texts or len(np.unique(values[~np.isnan(values)])) >= 3))


def _is_text(numbers: Numbers, body: Integers, column: int) -> bool:
    return bool((numbers.content[body, column] == Content.TEXT).any())


def _is_long(axis: Axis, body: Integers, names: list[str]) -> bool:
    """Beside the value column of a long table, other numbers are codes and attributes."""
    repeats = len(np.unique(axis.dates.days[body])) <= 0.75 * len(body)
    return repeats or any(says(name, "series_name", "series_code", "metadata") for name in names)


def _counts_rows(name: str, numbers: Numbers, body: Integers, column: int) -> bool:
    """The row numbers that pandas and R write."""
    unnamed = re.fullmatch(r"|Unnamed: 0|#|index|No\.?", name) is not None
    return unnamed and len(body) > 1 and bool((np.diff(numbers.values[body, column]) == 1).all())


def _is_switch(name: str, numbers: Numbers, body: Integers, column: int) -> bool:
    values = np.nan_to_num(numbers.values[body, column])
    return says(name, "is_projected", "is_actual") and bool(np.isin(values, (0, 1)).all())


def _check_headers(layout: Layout) -> None:
    """A header may be repeated, as on each page, but a different one starts another table."""
    grid, axis = layout.axis.grid, layout.axis
    for row in layout.undated:
        if axis.header is not None and layout.body[0] < row < layout.body[-1]:
            is_header = says(grid.cells[row, axis.column], "date")
            if is_header and (grid.cells[row, layout.values] != grid.cells[axis.header, layout.values]).any():
                raise StresskitError(
                    f"{grid.at(row, axis.column)}: a second table starts here, under other names. "
                    "Give it a file or a sheet of its own."
                )


def _check_dates(layout: Layout) -> None:
    """No row of values is left out because its date is unreadable."""
    axis, body = layout.axis, layout.body
    grid = axis.grid
    if axis.dates.doubt is not None:
        raise StresskitError(
            f"{grid.at(axis.dates.doubt, axis.column)}: {grid.cells[axis.dates.doubt, axis.column]!r} could "
            "have the day or the month first. Set day_first to true or false, or write dates like 2024-01-31."
        )
    has_values = layout.numbers.numeric[:, layout.values].any(axis=1)
    for row in np.flatnonzero(has_values & ~axis.dates.found):
        label = text_of(grid.cells[row, axis.column])
        if row <= layout.header_end or any(says(c, "summary", "metadata") for c in grid.cells[row, :3]):
            continue
        adjoins = grid.rows[body[0]] - 1 <= grid.rows[row] <= grid.rows[body[-1]] + 1
        like_date = len(label) <= 24 and any(map(str.isdigit, label))
        if body[0] < row < body[-1] or like_date or (adjoins and not label):
            problem = f"{label!r} is not a date" if label else "these values have no date"
            raise StresskitError(
                f"{grid.at(row, axis.column)}: {problem}. "
                "Write one like 2024Q1, 2024-01 or 2024-01-31, or delete the row."
            )


def _check_widths(layout: Layout) -> None:
    """A line that is shorter or longer than both of its neighbours has its values in the wrong columns."""
    grid = layout.axis.grid
    if grid.widths is None:
        return
    widths = grid.widths[layout.body]
    odd = np.flatnonzero((widths[1:-1] != widths[:-2]) & (widths[:-2] == widths[2:])) + 1
    for i in odd:
        if min(widths[i], widths[i - 1]) <= max(layout.values, default=0):
            raise StresskitError(
                f"{grid.place}, row {grid.rows[layout.body[i]]} has {widths[i]} cells and the rows around it "
                f"have {widths[i - 1]}. Leave a missing value's cell empty, and quote any that holds "
                f"{grid.delimiter!r}."
            )
