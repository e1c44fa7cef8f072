"""How a table reads on a page: rounded numbers, named statuses, and column widths."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rich.cells import cell_len

from stresskit.evaluation.results import Status
from stresskit.exhibits import Cell, Table

STATUS_LABELS: dict[Status, str] = {
    "pass": "Pass",
    "warn": "Warning",
    "fail": "Fail",
    "inconclusive": "Inconclusive",
    "skipped": "Not run",
    "error": "Error",
}
SEVERITY = "Severity"
MISSING = "–"
_LABELS: dict[str, str] = {str(status): label for status, label in STATUS_LABELS.items()}
_SEVERITY_TONES = {"High": "fail", "Medium": "warn", "Low": "skipped"}
_FIGURE = re.compile(r"[-+−×<>]?\d([-+−–×%\d.,()* ]|to|e)*")
"""A number that its author has formatted, such as `12.5%` or `0.9 to 1.1`."""
_WIDE = re.compile(r"[\dA-Zmw%]")
_PAGE = 126
"""Characters of table text across a page."""
_PADDING = 3
_LONGEST_WORD = 34


@dataclass(frozen=True)
class Entry:
    text: str
    tone: str = ""
    """The status whose colour the cell takes, if any."""


@dataclass(frozen=True)
class Column:
    title: str
    align: Literal["text", "number", "after"]
    """Numbers are set to the right, so text that comes `after` them needs an indent."""
    share: float
    """Of the page's width."""


@dataclass(frozen=True)
class Grid:
    """A table, or a part of one that fits a page, with its cells as text."""

    columns: list[Column]
    rows: list[list[Entry]]

    @property
    def share(self) -> float:
        return sum(column.share for column in self.columns)


def format_number(value: float, decimals: int | None = None) -> str:
    """With a true minus sign, and unless `decimals` are given, as it would read alone in a column."""
    if math.isnan(value):
        return MISSING
    if value and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.1e}".replace("inf", "∞").replace("-", "−")
    return f"{value:z,.{_decimals([value])[0] if decimals is None else decimals}f}".replace("-", "−")


def worded(text: str, column: str, first: bool) -> Entry:
    """A status or severity gets its label and colour. Names, in the first column, stay as they are."""
    if text in _LABELS and not first:
        return Entry(_LABELS[text], text)
    return Entry(text, _SEVERITY_TONES.get(text, "") if column == SEVERITY else "")


def grids(table: Table) -> list[Grid]:
    """One grid, or for a table too wide for a page several that each repeat the first column."""
    if not table.by_column():
        return []
    titles, cells = zip(*table.by_column(), strict=True)
    entries = [_entries(column, titles[i], first=i == 0) for i, column in enumerate(cells)]
    least, most = zip(*map(_widths, titles, entries), strict=True)
    numeric = [i > 0 and _numeric(column) for i, column in enumerate(cells)]
    result = []
    for part in _parts(least):
        shares = _shares([least[i] for i in part], [most[i] for i in part])
        columns = [
            Column(titles[i], "number" if numeric[i] else "after" if numeric[before] else "text", share)
            for before, i, share in zip([0, *part], part, shares, strict=False)
        ]
        result.append(Grid(columns, [list(row) for row in zip(*(entries[i] for i in part), strict=True)]))
    return result


def _numeric(cells: Sequence[Cell]) -> bool:
    filled = [cell for cell in cells if cell not in (None, "")]
    return 2 * sum(not isinstance(cell, str) or bool(_FIGURE.fullmatch(cell)) for cell in filled) > len(
        filled
    )


def _entries(cells: Sequence[Cell], title: str, first: bool) -> list[Entry]:
    decimals = iter(_decimals([cell for cell in cells if isinstance(cell, float)]))

    def entry(cell: Cell) -> Entry:
        if isinstance(cell, str):
            return worded(cell, title, first)
        if isinstance(cell, int):  # A year has no comma.
            return Entry(format_number(cell, 0).replace(",", "," if abs(cell) >= 10_000 else ""))
        return Entry(MISSING if cell is None else format_number(cell, next(decimals)))

    return [entry(cell) for cell in cells]


def _decimals(values: list[float]) -> list[int]:
    """For each number of a column. They line up where they can, but keep two to four significant figures."""
    sizes = [abs(value) for value in values if 0 < abs(value) < math.inf]
    for rounded_to in range(4 if max(sizes, default=0) < 1000 else 1):
        if all(round(size, rounded_to) == size for size in sizes):
            return [rounded_to] * len(values)
    shared = _places(statistics.median(sizes), 3)
    return [
        min(max(shared, _places(abs(value), 2)), _places(abs(value), 4))
        if 0 < abs(value) < math.inf
        else shared
        for value in values
    ]


def _places(size: float, figures: int) -> int:
    return max(0, figures - 1 - math.floor(math.log10(size)))


def _widths(title: str, entries: list[Entry]) -> tuple[float, float]:
    """A column's width with every line broken, and with none."""
    longest = max((_width(entry.text) + 2 * bool(entry.tone) for entry in entries), default=0)
    words = {word for text in (title, *(entry.text for entry in entries)) for word in text.split()}
    word = min(max(map(_width, words), default=1), _LONGEST_WORD)
    least = max(word, min(longest, 16), min(_width(title) / 3, 16))
    return least + _PADDING, max(least, longest, min(_width(title), 24)) + _PADDING


def _width(text: str) -> float:
    """In average letters."""
    return cell_len(text) + sum(0.15 if c.isdigit() else 0.4 for c in _WIDE.findall(text))


def _parts(widths: Sequence[float]) -> list[list[int]]:
    count = math.ceil(sum(widths[1:]) / (_PAGE - widths[0])) or 1
    size = math.ceil((len(widths) - 1) / count) or 1
    return [
        [0, *range(start, min(start + size, len(widths)))] for start in range(1, max(len(widths), 2), size)
    ]


def _shares(least: list[float], most: list[float]) -> list[float]:
    """Spare room goes first to columns whose text wraps, then evenly. A small table stays narrow."""
    if sum(most) > _PAGE:
        wants = [min(high - low, 90) for low, high in zip(least, most, strict=True)]
        spare = max(_PAGE - sum(least), 0) / max(sum(wants), 1)
        widths = [low + spare * want for low, want in zip(least, wants, strict=True)]
        return [width / sum(widths) for width in widths]
    room = _PAGE if len(most) > 3 or sum(most) > _PAGE / 2 else 0.6 * _PAGE
    return [(width + (room - sum(most)) / len(most)) / _PAGE for width in most]
