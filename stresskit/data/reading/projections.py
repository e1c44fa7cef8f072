"""Tell the rows that are projections from those that are history."""

import numpy as np

from stresskit.data.reading.conventions import plain, says
from stresskit.data.reading.dates import parse_dates
from stresskit.data.reading.layout import Layout, filled_down
from stresskit.data.reading.statuses import ACTUAL, PROJECTED, UNMARKED, combined, is_status, status_of
from stresskit.errors import StresskitError


def row_statuses(layout: Layout) -> tuple[list[str], list[int]]:
    """The status of each dated row, and the label columns that said so."""
    statuses = _from_markers(layout)
    columns = {column: found for column in layout.labels if (found := _from_column(layout, column))}
    suffixes = [PROJECTED if marked else UNMARKED for marked in layout.axis.dates.projected[layout.body]]
    for found in (*columns.values(), suffixes):
        statuses = [combined(old, new) for old, new in zip(statuses, found, strict=True)]
    if set(statuses) - {UNMARKED}:
        statuses = [status or ACTUAL for status in statuses]
    return statuses, list(columns)


def last_actual_days(layout: Layout) -> dict[int, int]:
    """For each column that states one, the start of its last observed period."""
    grid = layout.axis.grid
    for row in layout.undated:
        if says(grid.cells[row, layout.axis.column], "last_actual"):
            dates = {column: parse_dates([grid.cells[row, column]]) for column in layout.values}
            return {column: int(date.days[0]) for column, date in dates.items() if date.found[0]}
    return {}


def _from_markers(layout: Layout) -> list[str]:
    """A row that only says "Projections" governs the rows below it."""
    statuses = np.full(len(layout.body), UNMARKED, dtype=object)
    markers = {}
    for row, texts in layout.undated.items():
        text = texts[0].rstrip("0123456789¹²³*: ") if len(set(texts)) == 1 else ""
        inside = layout.body[0] < row < layout.body[-1]
        if is_status(text) or (inside and says(text.partition(" ")[0], "projected")):
            markers[row] = status_of(text) if is_status(text) else PROJECTED
    # Above the header such a word is a title, unless more blocks follow.
    if any(layout.header_end < row < layout.body[-1] for row in markers):
        for row, status in markers.items():
            if row > layout.header_end or status not in (ACTUAL, PROJECTED):
                statuses[layout.body > row] = status
    return list(statuses)


def _from_column(layout: Layout, column: int) -> list[str] | None:
    texts, name = layout.texts(column), layout.names[column]
    distinct = set(texts) - {""}
    if says(name, "is_projected", "is_actual") and all(says(text, "yes", "no") for text in distinct):
        marks = (PROJECTED, ACTUAL) if says(name, "is_projected") else (ACTUAL, PROJECTED)
        return [marks[says(text, "no")] for text in texts]
    if distinct & {"F", "f"} and (says(name, "flag") or distinct <= set("AEFHPaefhp")):
        return [PROJECTED if text in ("F", "f") else UNMARKED for text in texts]
    if says(name, "scenario") or (not says(name, "series_name") and all(map(is_status, distinct))):
        spelled = {plain(text): text for text in reversed(dict.fromkeys(texts))}
        status = {text: status_of(spelled[plain(text)]) for text in distinct}
    elif any(says(text, "projected") for text in distinct):
        status = {text: PROJECTED if says(text, "projected") else ACTUAL for text in distinct}
    else:
        return None
    later = layout.later
    statuses = filled_down([status.get(text, UNMARKED) for text in texts], later)
    for row in np.flatnonzero(later[1:-1] & later[2:]) + 1:
        if statuses[row - 1] == statuses[row + 1] != statuses[row]:
            raise StresskitError(
                f"{layout.axis.grid.at(layout.body[row], column)}: {texts[row]!r} stands alone among rows of "
                f"{statuses[row - 1]!r}. Make them agree."
            )
    return statuses
