"""How a table reads on a page: rounded numbers, named statuses, and column widths."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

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
_PAGE = 116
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
    numeric: bool
    share: float
    """Of the page's width."""


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[list[Entry]]


def format_number(value: float, decimals: int | None = None) -> str:
    """Three significant figures unless `decimals` are given, and a true minus sign."""
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value and not 1e-4 <= abs(value) < 1e15 and (decimals is None or decimals > 5 or abs(value) > 1):
        text = f"{value:.1e}"
    elif decimals is None:
        text = f"{value:z,.{_decimals(abs(value))}f}"
        text = text.rstrip("0").rstrip(".") if "." in text else text
    else:
        text = f"{value:z,.{decimals}f}"
    return text.replace("-", "−")


def worded(text: str, column: str, first: bool) -> Entry:
    """A status or severity gets its label and colour. The first column holds names, which stay as they are."""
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
    result = []
    for part in _parts(least):
        shares = _shares([least[i] for i in part], [most[i] for i in part])
        columns = [
            Column(titles[i], i > 0 and _numeric(cells[i]), s) for i, s in zip(part, shares, strict=True)
        ]
        result.append(Grid(columns, [list(row) for row in zip(*(entries[i] for i in part), strict=True)]))
    return result


def _numeric(cells: Sequence[Cell]) -> bool:
    filled = [cell for cell in cells if cell not in (None, "")]
    return 2 * sum(not isinstance(cell, str) or _is_figure(cell) for cell in filled) > len(filled)


def _is_figure(text: str) -> bool:
    """Whether a number was formatted by its author, as in `12.5%`."""
    return text.strip("+-−%").replace(",", "").replace(".", "", 1).isdigit()


def _entries(cells: Sequence[Cell], title: str, first: bool) -> list[Entry]:
    sizes = [abs(cell) for cell in cells if isinstance(cell, float) and cell and math.isfinite(cell)]
    whole = all(size.is_integer() for size in sizes)
    shared = 0 if whole else _decimals(statistics.median(sizes))
    # Rows in different units, such as a rate above an index, cannot share their decimals.
    mixed = not whole and max(sizes) >= 100 > 10 * min(sizes)
    entries = []
    for cell in cells:
        if cell is None:
            entries.append(Entry(MISSING))
        elif isinstance(cell, int):
            entries.append(Entry(str(cell) if abs(cell) < 10_000 else format_number(cell, 0)))
        elif isinstance(cell, float):
            own = min(_decimals(abs(cell)), max(shared, 2)) if mixed and math.isfinite(cell) else shared
            entries.append(Entry(format_number(cell, own)))
        else:
            entries.append(worded(cell, title, first))
    return entries


def _decimals(size: float) -> int:
    """Enough for three significant figures, or two below 0.1."""
    if not size:
        return 0
    return max(0, (2 if size >= 0.1 else 1) - math.floor(math.log10(size)))


def _widths(title: str, entries: list[Entry]) -> tuple[int, int]:
    """A column's width with every line broken, and with none."""
    longest = max((cell_len(entry.text) + 2 * bool(entry.tone) for entry in entries), default=0)
    words = [word for text in (title, *(entry.text for entry in entries)) for word in text.split()]
    word = min(max(map(cell_len, words), default=1), _LONGEST_WORD)
    least = max(word, min(longest, 16), min(cell_len(title) // 3, 16))
    return least + _PADDING, max(least, longest, min(cell_len(title), 20)) + _PADDING


def _parts(widths: Sequence[int]) -> list[list[int]]:
    count = math.ceil(sum(widths[1:]) / (_PAGE - widths[0])) or 1
    size = math.ceil((len(widths) - 1) / count) or 1
    return [
        [0, *range(start, min(start + size, len(widths)))] for start in range(1, max(len(widths), 2), size)
    ]


def _shares(least: list[int], most: list[int]) -> list[float]:
    """Each column gets its least width, and the spare room goes to those with more to say."""
    widths: Sequence[float] = most
    if sum(most) > _PAGE:
        wants = [min(high - low, 90) for low, high in zip(least, most, strict=True)]
        spare = max(_PAGE - sum(least), 0) / max(sum(wants), 1)
        widths = [low + spare * want for low, want in zip(least, wants, strict=True)]
    return [round(width / sum(widths), 4) for width in widths]
