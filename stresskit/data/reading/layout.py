"""Sort a grid's rows into header, data and notes, and its columns into values and labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats, Integers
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
    statuses: list[str]
    header_end: int
    values: list[int]
    labels: list[int]
    """Columns of text, such as series names, scenario names and flags."""
    empty: list[int]

    def texts(self, column: int) -> list[str]:
        codes, distinct = pd.factorize(self.axis.grid.cells[self.body, column])
        texts = [text_of(cell) for cell in distinct]
        return [texts[code] for code in codes.tolist()]

    def keys(self, column: int) -> list[str]:
        """As `texts`, where one that is written once, as in a merged cell, holds while the dates rise."""
        return filled_down(self.texts(column), self.later)

    @cached_property
    def later(self) -> Booleans:
        """For each dated row, whether its date is later than the one above."""
        days = self.axis.dates.days[self.body]
        return np.diff(days, prepend=days[0]) > 0

    @cached_property
    def has_values(self) -> Booleans:
        """For each row of the grid, whether it has a number in a column of values."""
        return np.asarray(self.numbers.numeric[:, self.values].any(axis=1))

    @cached_property
    def undated(self) -> dict[int, list[str]]:
        """The filled cells of each title, marker and footer row."""
        rows = np.delete(np.arange(len(self.axis.grid.rows)), self.body)
        return {int(row): [text_of(c) for c in self.axis.grid.cells[row] if c != ""] for row in rows}


def filled_down(texts: list[str], later: Booleans) -> list[str]:
    for row in range(1, len(texts)):
        if not texts[row] and later[row]:
            texts[row] = texts[row - 1]
    return texts


def find_layout(axis: Axis, options: ReadOptions) -> Layout | None:
    """None if the dates have no numbers beside them."""
    grid, dated = axis.grid, axis.dates.found
    cells = grid.cells.copy()
    cells[:, list(axis.calendar)] = ""
    lines, numbered = (cells.T, grid.columns) if grid.across else (cells, grid.rows)
    lines[np.isin(numbered, grid.misquoted)] = ""  # A footnote's commas may have set a number apart.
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
    values = _series_columns(values, header.names, axis, numbers, body)
    filled = numbers.content[body].max(axis=0) >= Content.TEXT
    labels = [c for c in others if filled[c] and c not in values]
    labels = [c for c in labels if header.names[c] or _is_text(numbers, body, c)]
    empty = [c for c in others if not filled[c] and header.names[c]]
    if grid.across:
        kept = _without_titles_and_footnotes(numbers.content[body[1:]] != Content.EMPTY, values)
        labels, empty = [c for c in labels if kept[c]], [c for c in empty if kept[c]]
    return Layout(axis, numbers, body, header.names, header.statuses, header.rows[-1], values, labels, empty)


def _without_titles_and_footnotes(filled: Booleans, values: list[int]) -> Booleans:
    """Where dates run across, the lines around the table are columns, with text beside the first dates."""
    place = np.arange(filled.shape[1])
    above, below = place < min(values, default=0), place > max(values, default=0)
    return np.where(above, filled.any(axis=0), ~below | filled.all(axis=0))


def _series_columns(
    numeric: list[int], names: list[str], axis: Axis, numbers: Numbers, body: Integers
) -> list[int]:
    """The columns of numbers that are data, and not codes, row numbers or switches."""
    if (value := [c for c in numeric if says(names[c], "value")]) and _is_long(axis, body, names):
        return value
    cells = {c: numbers.values[body, c] for c in numeric}
    return [c for c in numeric if not _counts_rows(names[c], cells[c]) and not _is_switch(names[c], cells[c])]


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


def _counts_rows(name: str, values: Floats) -> bool:
    """The row numbers that pandas and R write, or the number of the one path in a file of ours."""
    if name == "path":
        return bool((values == 0).all())
    unnamed = name in ("", "Unnamed: 0") or (name in ("#", "index", "No", "No.") and values[0] in (0, 1))
    return unnamed and len(values) > 1 and bool((np.diff(values) == 1).all())


def _is_switch(name: str, values: Floats) -> bool:
    return says(name, "is_projected", "is_actual") and bool(np.isin(np.nan_to_num(values), (0, 1)).all())
