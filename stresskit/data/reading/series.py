"""The series that a table holds, wide or long."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stresskit.arrays import Floats, Integers
from stresskit.data.reading.conventions import SENTINELS, says
from stresskit.data.reading.dates import first_days, ordinals, unit_of
from stresskit.data.reading.grid import text_of
from stresskit.data.reading.layout import Layout
from stresskit.data.reading.numbers import Content
from stresskit.data.reading.projections import ACTUAL, PROJECTED, UNMARKED, last_actual_days, row_statuses
from stresskit.data.reading.spellings import spelling
from stresskit.errors import StresskitError

_FAULTS = {
    Content.TEXT: "is not a number. Correct it, empty the cell, or list it under the option `missing`.",
    Content.AMBIGUOUS: "may hold a decimal mark or a thousands mark. Set decimal to '.' or ','.",
    Content.INFINITE: "is infinite. Correct it or empty the cell.",
}


@dataclass(frozen=True, eq=False)
class Series:
    """One variable's values of one frequency and status, in order of date."""

    name: str
    place: str
    unit: str
    days: Integers
    values: Floats
    status: str = UNMARKED
    fault: str = ""
    """What is wrong with it. This matters only if the series is wanted."""

    @property
    def projected(self) -> bool:
        return self.status not in (UNMARKED, ACTUAL)

    def split(self, last_actual: int) -> list["Series"]:
        """The history up to a day, and the projection after it."""
        parts = (
            (self.days <= last_actual, ACTUAL),
            (self.days > last_actual, self.status if self.projected else PROJECTED),
        )
        return [
            replace(self, days=self.days[p], values=self.values[p], status=s) for p, s in parts if p.any()
        ]


def listed(names: Sequence[str], most: int = 6) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def extract(layout: Layout, default_name: str) -> tuple[list[Series], list[str]]:
    """The table's series, and notes on what was left out."""
    statuses, status_columns = row_statuses(layout)
    labels = [column for column in layout.labels if column not in status_columns]
    keys = _key_columns(layout, labels, statuses)
    unused = [] if keys else [column for column in labels if not says(layout.names[column], "metadata")]
    faults = _faults(layout, [*layout.values, *(c for c in unused if _is_spoilt_numbers(layout, c))])
    values, notes = _without_sentinels(layout)
    last_actual = last_actual_days(layout)
    is_named = any(says(layout.names[column], "series_name", "series_code") for column in keys)
    found: list[Series] = []
    for key, unit, status, rows in _groups(layout, keys, statuses):
        days = layout.axis.dates.days[rows]
        for column, fault in faults.items():
            name = layout.names[column]
            name = (
                key
                if key and len(faults) == 1 and (is_named or says(name, "value"))
                else f"{key} {name}".strip()
            )
            series = Series(name, layout.axis.grid.place, unit, days, values[rows, column], status, fault)
            found += series.split(last_actual[column]) if column in last_actual else [series]
    for what, columns in (("text", [c for c in unused if c not in faults]), ("no values", layout.empty)):
        if names := [layout.names[c] for c in columns if layout.names[c] and not keys]:
            notes.append(f"Left out columns with {what}: {listed(names)}.")
    return _unfolded(found, default_name), notes


def _key_columns(layout: Layout, labels: list[int], statuses: list[str]) -> list[int]:
    """The columns that say which series a row of a long table belongs to."""
    dates = layout.axis.dates
    rows = pd.DataFrame(
        {"day": dates.days[layout.body], "unit": dates.units[layout.body], "status": statuses}
    )
    usable = [c for c in labels if not says(layout.names[c], "metadata") or says(layout.names[c], "measure")]
    named = [
        c for meaning in ("series_name", "series_code") for c in usable if says(layout.names[c], meaning)
    ]
    is_long = len(layout.values) == 1 and says(layout.names[layout.values[0]], "value")
    repeats = int(rows.duplicated().sum())
    keys: list[int] = []
    for column in dict.fromkeys([*named, *usable]):
        names_series = not keys and column in named and is_long
        if not (repeats or names_series) or not all(texts := layout.texts(column)):
            continue
        widened = rows.assign(**{str(column): texts})
        left = int(widened.duplicated().sum())
        # A column that explains only a repeated date or two is a remark, and the dates are duplicates.
        if names_series or (left < repeats and (column in named or repeats - left > 2 or len(rows) < 10)):
            rows, repeats = widened, left
            keys.append(column)
    return sorted(_in_words(layout, column, usable) for column in keys)


def _in_words(layout: Layout, column: int, labels: list[int]) -> int:
    """SDMX follows a column of codes with one that says the same in words."""
    if column + 1 not in labels:
        return column
    pairs = set(zip(layout.texts(column), layout.texts(column + 1), strict=True))
    codes, words = (set(side) for side in zip(*pairs, strict=True))
    is_code = layout.names[column].isupper() and not layout.names[column + 1].isupper()
    return column + 1 if is_code and len(pairs) == len(codes) == len(words) and all(words) else column


def _groups(layout: Layout, keys: list[int], statuses: list[str]) -> Iterator[tuple[str, str, str, Integers]]:
    """The rows of each series, frequency and status, in order of date."""
    dates, status_of = layout.axis.dates, np.array(statuses, dtype=object)
    names = [" ".join(parts) for parts in zip(*map(layout.texts, keys), strict=True)] or ""
    table = pd.DataFrame({"name": names, "spelled": _spelled_units(layout)})
    for _, group in table.groupby(["name", "spelled"], sort=False):
        at = group.index.to_numpy()
        at = at[np.argsort(dates.days[layout.body[at]], kind="stable")]
        unit = unit_of(dates.days[layout.body[at]], group["spelled"].iloc[0])
        for status in dict.fromkeys(status_of[at]):
            rows = layout.body[at[status_of[at] == status]]
            _check_unique(layout, rows, unit)
            yield group["name"].iloc[0], unit, status, rows


def _spelled_units(layout: Layout) -> np.ndarray:
    """Years, quarters and months may be stacked in one column. A day among periods stands for its period."""
    units = layout.axis.dates.units[layout.body]
    days = layout.axis.dates.days[layout.body]
    spelled = set(units) - {"D"}
    if len(spelled) == 1 and "D" in units:
        [unit] = spelled
        if len(np.unique(ordinals(days, unit))) == len(days):
            return np.full_like(units, unit)
    return units


def _check_unique(layout: Layout, rows: Integers, unit: str) -> None:
    grid, column = layout.axis.grid, layout.axis.column
    periods = ordinals(layout.axis.dates.days[rows], unit)
    if (repeats := np.flatnonzero(np.diff(periods) == 0)).size:
        first, second = rows[repeats[0]], rows[repeats[0] + 1]
        period = pd.Period(ordinal=periods[repeats[0]], freq=unit)
        raise StresskitError(
            f"{grid.at(second, column)}: duplicate date {period}, also at {grid.address(first, column)}. "
            "Delete one, or add a column that names each row's series."
        )


def _is_spoilt_numbers(layout: Layout, column: int) -> bool:
    """Whether a column of text is meant as numbers, like "4.5 pct" or those with another decimal mark."""
    texts = [text for text in layout.texts(column) if text]
    numeric = {
        text for text in texts if re.fullmatch(r"\D{0,4}\d[\d., ]*\D{0,8}", text) and not spelling(text)
    }
    return len(numeric) > 2 and sum(text in numeric for text in texts) > len(texts) / 2


def _faults(layout: Layout, columns: list[int]) -> dict[int, str]:
    grid, body = layout.axis.grid, layout.body
    counts = Counter(layout.names[column] for column in columns)
    faults = dict.fromkeys(columns, "")
    for column in columns:
        name, content = layout.names[column], layout.numbers.content[body, column]
        if not name:
            row = body[(content >= Content.TEXT).argmax()]
            faults[column] = (
                f"{grid.at(row, column)}: {text_of(grid.cells[row, column])!r} is in a column with no name. "
                "Name the column or delete it; in a CSV file, quote numbers that hold a comma."
            )
        elif counts[name] > 1:
            faults[column] = (
                f"{grid.at(layout.header_end, column)}: duplicate column {name!r}. Rename or delete one."
            )
        elif not grid.delimiter and (row := _percent_among_fractions(layout, column)):
            faults[column] = (
                f"{grid.at(row, column)}: {grid.cells[row, column]!r} is text, and the numbers around it "
                "may be fractions shown as percentages. Enter it as they are entered."
            )
        elif (bad := np.flatnonzero(np.isin(content, list(_FAULTS)))).size:
            row = body[bad[0]]
            text, date = (text_of(cell) for cell in grid.cells[row, [column, layout.axis.column]])
            cell = f"{text[:40]!r} ({name}, {date})"
            faults[column] = f"{grid.at(row, column)}: {cell} {_FAULTS[Content(content[bad[0]])]}"
    return faults


def _percent_among_fractions(layout: Layout, column: int) -> int | None:
    if not (np.abs(layout.numbers.values[layout.body, column]) < 1).any():
        return None
    cells = layout.axis.grid.cells[layout.body, column]
    typed = [row for row, cell in enumerate(cells) if isinstance(cell, str) and cell.endswith("%")]
    return int(layout.body[typed[0]]) if typed and any(isinstance(cell, float) for cell in cells) else None


def _without_sentinels(layout: Layout) -> tuple[Floats, list[str]]:
    values, notes = layout.numbers.values.copy(), []
    marked = np.isin(values, SENTINELS)
    for column in np.intersect1d(np.flatnonzero(marked.any(axis=0)), layout.values):
        others = values[layout.body, column][~marked[layout.body, column]]
        sentinel = values[marked[:, column], column].max()
        if not (others < sentinel / 10).any():
            values[marked[:, column], column] = np.nan
            notes.append(f"Took {sentinel:g} in {layout.names[column]} as a missing value.")
    return values, notes


def _unfolded(found: list[Series], name: str) -> list[Series]:
    """A table with a row for each year and a column for each month or quarter is one series."""
    parts = [(s, part) for s in found if s.unit == "Y" and (part := spelling(s.name)) and not part.year]
    for unit, count in (("M", 12), ("Q", 4)):
        cells = [(s, part.number) for s, part in parts if part.form == unit]
        if count / 2 < len({number for _, number in cells}) == len(cells):
            days = np.concatenate([first_days(ordinals(s.days, unit) + n - 1, unit) for s, n in cells])
            values, order = np.concatenate([s.values for s, _ in cells]), np.argsort(days)
            fault = max(s.fault for s, _ in cells)
            return [
                replace(found[0], name=name, unit=unit, days=days[order], values=values[order], fault=fault)
            ]
    return found
