"""Group a table's rows by the series, frequency and status that they belong to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stresskit.arrays import Integers
from stresskit.data.reading.conventions import says
from stresskit.data.reading.dates import ordinals, unit_of
from stresskit.data.reading.layout import Layout
from stresskit.data.reading.statuses import ACTUAL
from stresskit.errors import StresskitError


def key_columns(layout: Layout, labels: list[int], statuses: list[str]) -> list[int]:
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
        if not (repeats or names_series) or not all(texts := layout.keys(column)):
            continue
        widened = rows.assign(**{str(column): texts})
        left = int(widened.duplicated().sum())
        # A column that explains only a repeated date or two is a remark, and the dates are duplicates.
        if names_series or (left < repeats and (column in named or repeats - left > 2 or len(rows) < 10)):
            rows, repeats = widened, left
            keys.append(column)
    return sorted(_in_words(layout, column, usable) for column in keys)


def row_groups(
    layout: Layout, keys: list[int], statuses: list[str]
) -> Iterator[tuple[str, str, str, Integers]]:
    """The rows of each series, frequency and status, in order of date."""
    dates, status_of = layout.axis.dates, np.array(statuses, dtype=object)
    names = [" ".join(parts) for parts in zip(*map(layout.keys, keys), strict=True)] or ""
    table = pd.DataFrame({"name": names, "spelled": _spelled_units(layout)})
    several_scenarios = len(set(statuses) - {ACTUAL}) > 1
    for _, group in table.groupby(["name", "spelled"], sort=False):
        at = group.index.to_numpy()
        at = at[np.argsort(dates.days[layout.body[at]], kind="stable")]
        unit = unit_of(dates.days[layout.body[at]], group["spelled"].iloc[0])
        for status in dict.fromkeys(status_of[at]):
            rows = layout.body[at[status_of[at] == status]]
            if status == ACTUAL and several_scenarios:
                rows = _without_repeats(layout, rows)
            _check_unique(layout, rows, unit)
            yield group["name"].iloc[0], unit, status, rows


def _in_words(layout: Layout, column: int, labels: list[int]) -> int:
    """SDMX follows a column of codes with one that says the same in words."""
    if column + 1 not in labels:
        return column
    pairs = set(zip(layout.texts(column), layout.texts(column + 1), strict=True))
    codes, words = (set(side) for side in zip(*pairs, strict=True))
    is_code = layout.names[column].isupper() and not layout.names[column + 1].isupper()
    return column + 1 if is_code and len(pairs) == len(codes) == len(words) and all(words) else column


def _spelled_units(layout: Layout) -> np.ndarray:
    """Years, quarters and months may be stacked in one column. A few finer dates stand for their periods."""
    units = layout.axis.dates.units[layout.body]
    days = layout.axis.dates.days[layout.body]
    coarsest = max(np.unique(units), key="DMQY".index)
    if len(np.unique(ordinals(days, coarsest))) == len(days):
        return np.full_like(units, coarsest)
    return units


def _without_repeats(layout: Layout, rows: Integers) -> Integers:
    """Stacked scenarios may each repeat the same history."""
    cells = np.column_stack([layout.axis.dates.days[rows], layout.numbers.values[rows][:, layout.values]])
    return rows[np.flatnonzero(~pd.DataFrame(cells).duplicated())]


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
