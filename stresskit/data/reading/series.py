"""The series that a table holds, wide or long."""

from dataclasses import dataclass, replace

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.data.reading.conventions import SENTINELS, says
from stresskit.data.reading.dates import first_days, ordinals
from stresskit.data.reading.faults import check_rows, column_faults
from stresskit.data.reading.groups import key_columns, row_groups
from stresskit.data.reading.layout import Layout
from stresskit.data.reading.projections import last_actual_days, row_statuses
from stresskit.data.reading.spellings import spelling
from stresskit.data.reading.statuses import ACTUAL, PROJECTED, UNMARKED, combined
from stresskit.prose import listed


@dataclass(frozen=True, eq=False)
class RawSeries:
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

    def split(self, last_actual: int) -> list["RawSeries"]:
        """The history up to a day, and the projection after it."""
        parts = (
            (self.days <= last_actual, ACTUAL),
            (self.days > last_actual, self.status if self.projected else PROJECTED),
        )
        return [
            replace(self, days=self.days[p], values=self.values[p], status=s) for p, s in parts if p.any()
        ]


def extract(layout: Layout, default_name: str) -> tuple[list[RawSeries], list[str]]:
    """The table's series, and notes on what was left out."""
    check_rows(layout)
    statuses, status_columns = row_statuses(layout)
    labels = [column for column in layout.labels if column not in status_columns]
    keys = key_columns(layout, labels, statuses)
    unused = [] if keys else [column for column in labels if not says(layout.names[column], "metadata")]
    faults = column_faults(layout, unused)
    names = _column_names(layout, list(faults), keys, default_name)
    values, notes = _without_sentinels(layout)
    last_actual = last_actual_days(layout)
    found: list[RawSeries] = []
    for key, unit, status, rows in row_groups(layout, keys, statuses):
        days = layout.axis.dates.days[rows]
        for column, fault in faults.items():
            name, own = f"{key} {names[column]}".strip(), combined(status, layout.statuses[column])
            series = RawSeries(name, layout.axis.grid.place, unit, days, values[rows, column], own, fault)
            found += series.split(last_actual[column]) if column in last_actual else [series]
    if not keys:
        notes += _left_out(layout, [column for column in unused if column not in faults])
    return _unfolded(found, default_name), notes


def _column_names(layout: Layout, columns: list[int], keys: list[int], default: str) -> dict[int, str]:
    """What each column adds to a series' name: nothing, if it only holds a long table's values."""
    names = {column: layout.names[column] for column in columns}
    if keys and len(columns) == 1:
        is_named = any(says(layout.names[key], "series_name", "series_code") for key in keys)
        return {column: "" if is_named or says(name, "value") else name for column, name in names.items()}
    return {c: default if name == "value" and layout.statuses[c] else name for c, name in names.items()}


def _left_out(layout: Layout, text_columns: list[int]) -> list[str]:
    names = {
        "columns of text": [layout.names[column] for column in text_columns if layout.names[column]],
        "empty columns": [layout.names[column] for column in layout.empty],
        "undated values": [
            row[0]
            for n, row in layout.undated.items()
            if n > layout.body[0] and layout.has_values[n] and not says(row[0], "last_actual")
        ],
    }
    return [f"Left out {what}: {listed(found)}." for what, found in names.items() if found]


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


def _unfolded(found: list[RawSeries], name: str) -> list[RawSeries]:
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
