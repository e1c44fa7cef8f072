"""Mistakes in a table, each named by its cell."""

import re
from collections import Counter

import numpy as np

from stresskit.data.reading.conventions import says
from stresskit.data.reading.grid import text_of
from stresskit.data.reading.layout import Layout
from stresskit.data.reading.numbers import Content
from stresskit.data.reading.spellings import spelling
from stresskit.errors import StresskitError

_FEWEST_TO_STRAY = 8
_FAULTS = {
    Content.TEXT: "is not a number. Correct it, empty the cell, or list it under the option `missing`.",
    Content.AMBIGUOUS: "may hold a decimal mark or a thousands mark. Set decimal to '.' or ','.",
    Content.INFINITE: "is infinite. Correct it or empty the cell.",
}


def check_rows(layout: Layout) -> None:
    """Refuse a table in which a value could end up under the wrong date or name."""
    _check_quotes(layout)
    _check_headers(layout)
    _check_dates(layout)
    _check_ends(layout)
    _check_widths(layout)


def column_faults(layout: Layout, labels: list[int]) -> dict[int, str]:
    """What is wrong, if anything, with each column of values and each of `labels` that is meant as one."""
    columns = [*layout.values, *(column for column in labels if _is_spoilt_numbers(layout, column))]
    counts = Counter((layout.names[column], layout.statuses[column]) for column in columns)
    return {c: _fault(layout, c, counts[layout.names[c], layout.statuses[c]] > 1) for c in columns}


def _fault(layout: Layout, column: int, is_duplicate: bool) -> str:
    grid, body = layout.axis.grid, layout.body
    name, content = layout.names[column], layout.numbers.content[body, column]
    if not name:
        row = body[(content >= Content.TEXT).argmax()]
        return (
            f"{grid.at(row, column)}: {text_of(grid.cells[row, column])!r} is in a column with no name. "
            "Name the column or delete it; in a CSV file, quote numbers that hold a comma."
        )
    if is_duplicate:
        return f"{grid.at(layout.header_end, column)}: duplicate column {name!r}. Rename or delete one."
    if not grid.delimiter and (row := _percent_among_fractions(layout, column)):
        return (
            f"{grid.at(row, column)}: {grid.cells[row, column]!r} is text, and the numbers around it "
            "may be fractions shown as percentages. Enter it as they are entered."
        )
    if (bad := np.flatnonzero((content >= Content.TEXT) & (content != Content.NUMBER))).size:
        row = body[bad[0]]
        text, date = (text_of(cell) for cell in grid.cells[row, [column, layout.axis.column]])
        return f"{grid.at(row, column)}: {text[:40]!r} ({name}, {date}) {_FAULTS[Content(content[bad[0]])]}"
    return ""


def _is_spoilt_numbers(layout: Layout, column: int) -> bool:
    """Whether a column of text is meant as numbers, like "4.5 pct" or those with another decimal mark."""
    texts = [text for text in layout.texts(column) if text]
    numeric = {
        text for text in texts if re.fullmatch(r"\D{0,4}\d[\d., ]*\D{0,8}", text) and not spelling(text)
    }
    return len(numeric) > 2 and sum(text in numeric for text in texts) > len(texts) / 2


def _percent_among_fractions(layout: Layout, column: int) -> int | None:
    if not (np.abs(layout.numbers.values[layout.body, column]) < 1).any():
        return None
    cells = layout.axis.grid.cells[layout.body, column]
    typed = [row for row, cell in enumerate(cells) if isinstance(cell, str) and cell.endswith("%")]
    return int(layout.body[typed[0]]) if typed and any(isinstance(cell, float) for cell in cells) else None


def _check_quotes(layout: Layout) -> None:
    """A stray quotation mark is harmless in a title or a footnote, but not in the table or next to it."""
    grid = layout.axis.grid
    if grid.across:
        lines = grid.columns[[layout.axis.column, *layout.values]]
    else:
        lines = grid.rows[[layout.header_end, layout.body[-1]]]
    if inside := [line for line in grid.misquoted if lines.min() <= line <= lines.max() + 1]:
        raise StresskitError(f"{grid.place}, row {inside[0]}: the quotation marks do not pair. Correct them.")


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
    for row in np.flatnonzero(layout.has_values & ~axis.dates.found):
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


def _check_ends(layout: Layout) -> None:
    """One date far from all the others is a slip, and at the end it would become the jump-off."""
    axis = layout.axis
    days = np.unique(axis.dates.days[layout.body])
    gaps = np.diff(days)
    if len(gaps) < _FEWEST_TO_STRAY:
        return
    usual = np.median(gaps)
    ends = [(days[-1], gaps[-1])]
    if usual < 365:  # Long annual series often begin sparsely.
        ends.append((days[0], gaps[0]))
    for day, gap in ends:
        if gap > max(5 * 366, 12 * usual):
            row = layout.body[(axis.dates.days[layout.body] == day).argmax()]
            raise StresskitError(
                f"{axis.grid.at(row, axis.column)}: {text_of(axis.grid.cells[row, axis.column])!r} is "
                f"{gap // 365} years from every other date. Correct it, or delete the row."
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
