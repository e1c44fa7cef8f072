"""Name the columns from the rows above the data, which may hold titles, groups, units and metadata."""

from collections.abc import Sequence
from dataclasses import dataclass

from stresskit.data.reading.conventions import plain, says
from stresskit.data.reading.grid import Sheet, text_of
from stresskit.data.reading.statuses import is_status, status_of


@dataclass(frozen=True)
class Header:
    names: list[str]
    """One for each column of the grid; empty where it has none."""
    rows: list[int]
    statuses: list[str]
    """Each column's status, where a row of the header gives one."""


def find_header(grid: Sheet, above: Sequence[int], date_column: int, columns: Sequence[int]) -> Header:
    """The fewest rows of `above` that tell the `columns` of values apart."""
    texts = {row: [text_of(c) for c in grid.cells[row]] for row in above}
    usable = [
        row
        for row in above
        if any(texts[row][c] for c in columns)
        and not says(texts[row][date_column], "metadata", "last_actual", "coverage")
    ]
    scenarios = next((row for row in usable if _names_scenarios(texts[row], date_column, columns)), None)
    blank = [""] * len(grid.columns)
    statuses = blank
    if scenarios is not None:
        usable.remove(scenarios)
        statuses = [status_of(text) for text in texts[scenarios]]
        for column in range(1, len(statuses)):
            statuses[column] = statuses[column] or statuses[column - 1]
    if not usable:
        if scenarios is None:
            return Header(blank, [], blank)
        return Header(["value" if text else "" for text in texts[scenarios]], [scenarios], statuses)
    ranked = sorted(usable, key=lambda row: _rank(row, texts[row], date_column, columns), reverse=True)
    chosen = ranked[:1]
    for row in sorted(ranked[1:], key=lambda row: not says(texts[row][date_column], "version")):
        if _distinct(texts, [*chosen, row], columns) > _distinct(texts, chosen, columns):
            chosen.append(row)
    chosen.sort()
    return Header(_names([texts[row] for row in chosen]), chosen, statuses)


def _names_scenarios(texts: list[str], date_column: int, columns: Sequence[int]) -> bool:
    cells = {texts[column] for column in columns} - {""}
    return says(texts[date_column], "scenario") or (len(cells) > 1 and all(map(is_status, cells)))


def _rank(row: int, texts: list[str], date_column: int, columns: Sequence[int]) -> tuple[float, ...]:
    label, cells = texts[date_column], [texts[column] for column in columns]
    says_date, says_name = says(label, "date"), says(label, "series_name")
    words = [cell for cell in cells if any(map(str.isalpha, cell)) and not says(cell, "unit")]
    filled = sum(map(bool, cells)) > len(cells) / 2
    return (
        filled and says_date,
        filled and says_name and not label.endswith(":"),
        filled and len(words) > len(cells) / 2 and not says(label, "version"),
        not label.endswith(":"),
        not label,
        len(set(words)),
        row if says_date else -row,
    )


def _distinct(texts: dict[int, list[str]], rows: list[int], columns: Sequence[int]) -> int:
    names = _names([texts[row] for row in sorted(rows)])
    return len({names[column] for column in columns} - {""})


def _names(rows: list[list[str]]) -> list[str]:
    """Join the rows. A group's name, written once, extends over the named columns to its right."""
    names = rows[-1]
    for row in reversed(rows[:-1]):
        groups = list(row)
        for column in range(1, len(row)):
            groups[column] = groups[column] or (groups[column - 1] if names[column] else "")
        for column in reversed(range(1, len(row) - 1)):  # A centred name may start a column late.
            if not groups[column] and names[column] and names[column + 1]:
                groups[column] = groups[column + 1]
        names = [
            name if name and plain(group) == plain(name) else f"{group} {name}".strip()
            for group, name in zip(groups, names, strict=True)
        ]
    return names
