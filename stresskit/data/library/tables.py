"""The scenarios in one folder's tables: their labels, their jump-offs and their own histories."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from stresskit.data.library import Scenario
from stresskit.data.reading.conventions import distinctive_words, known_label
from stresskit.data.reading.dates import span
from stresskit.data.reading.frequency import between, join
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.series import RawSeries
from stresskit.data.reading.statuses import ACTUAL, PROJECTED
from stresskit.data.reading.tables import RawTable
from stresskit.errors import StresskitError

_LONGEST_SCENARIO_YEARS = 15
_FEWEST_SHARED_ROWS = 8


@dataclass(frozen=True, eq=False)
class History:
    """A table of history that may be some scenario's own."""

    table: RawTable
    frame: pd.DataFrame


@dataclass(frozen=True, eq=False)
class TablePiece:
    """What one table holds of one scenario."""

    table: RawTable
    title: str
    label: str
    path: pd.DataFrame
    context: pd.DataFrame | None

    def cut_after(self, jump_off: pd.Period) -> "TablePiece":
        """Move the path's first rows into the context."""
        context = self.path.loc[:jump_off]
        if context.empty or len(context) == len(self.path):
            return self
        whole = context if self.context is None else pd.concat([self.context, context])
        return replace(self, path=self.path.loc[jump_off + 1 :], context=whole)


def is_history(table: RawTable) -> bool:
    if not table.unmarked:
        return not any(series.projected for series in table.series)
    days = np.concatenate([series.days for series in table.series])
    is_long = np.ptp(days) > 366 * _LONGEST_SCENARIO_YEARS
    return table.named_as == "history" or (is_long and not known_label(table.own_name, weak=True))


def as_candidate(table: RawTable) -> History:
    return History(table, join(table.series, ReadOptions())[0])


def scenarios_in(
    tables: Sequence[RawTable], histories: Sequence[History], options: ReadOptions
) -> list[Scenario]:
    """One scenario for each set of tables that share a name and a jump-off, and differ in their variables."""
    parts = [part for table in tables for part in _parts(table, tables, options)]
    groups: list[list[TablePiece]] = []
    for part in parts:
        anchored = _anchored(part, parts, histories, options)
        if group := next((group for group in reversed(groups) if _belongs(anchored, group)), None):
            group.append(anchored)
        else:
            groups.append([anchored])
    return [_scenario(group, histories, options) for group in groups]


def _parts(table: RawTable, neighbours: Sequence[RawTable], options: ReadOptions) -> Iterator[TablePiece]:
    projections = [series for series in table.series if series.projected]
    actuals = [series for series in table.series if series.status == ACTUAL and projections]
    context = _frame(actuals, options) if any(np.isfinite(s.values).any() for s in actuals) else None
    has_other_sheets = sum(other.file == table.file for other in neighbours) > 1
    for status in dict.fromkeys(series.status for series in projections or table.series[:1]):
        path = _frame([series for series in table.series if series.status == status], options)
        title, label = _identity(table, "" if status in (ACTUAL, PROJECTED) else status, has_other_sheets)
        yield _with_context(TablePiece(table, title, label, path, None), context)


def _with_context(part: TablePiece, context: pd.DataFrame | None) -> TablePiece:
    """The path starts where the table's actuals end, though it may repeat them or begin later."""
    path = part.path
    if context is None or context.index.dtype != path.index.dtype:
        return part
    repeated = min(_shared_rows(path, context), len(path) - 1)
    own = context.loc[: path.index[repeated] - 1]
    if own.empty:
        return part
    periods = pd.period_range(own.index[-1] + 1, path.index[-1], name="period")
    return replace(part, path=path.reindex(periods), context=own)


def _frame(series: list[RawSeries], options: ReadOptions) -> pd.DataFrame:
    """A lone date has no frequency of its own, and is taken for its quarter."""
    dated = [replace(s, unit="Q") if s.unit == "D" and len(s.days) == 1 else s for s in series]
    return join(dated, options.model_copy(update={"columns": None}))[0]


def _identity(table: RawTable, status: str, has_other_sheets: bool) -> tuple[str, str]:
    """The text that names the scenario, and its label: the user's own where it is none of the usual ones."""
    stem = table.file.stem if table.file else ""
    titles = [title for title in table.titles if len(title) < 120]
    guesses = [
        (status, known_label(status, weak=True) or _own_label(status)),
        (table.sheet, known_label(table.sheet, weak=True)),
        *((text, known_label(text)) for text in (stem, *titles)),
        (table.sheet, _own_label(table.sheet) if has_other_sheets else ""),
        (stem, known_label(stem, weak=True) or _own_label(stem)),
    ]
    return next(((text, label) for text, label in guesses if label), (status or stem, ""))


def _own_label(text: str) -> str:
    label = "_".join(distinctive_words(text))
    return label if any(map(str.isalpha, label)) else ""


def _anchored(
    part: TablePiece, others: Sequence[TablePiece], histories: Sequence[History], options: ReadOptions
) -> TablePiece:
    """Split off the history that a table begins with, if nothing in it has marked the projections."""
    index = pd.PeriodIndex(part.path.index)
    if options.start is not None:
        return part.cut_after(span(options.start).asfreq(index.freqstr, how="start") - 1)
    # A table with a row for every fifth year, as climate scenarios have, holds no history.
    if part.context is not None or part.path.isna().all(axis=1).mean() > 0.5:
        return part
    for history in histories:
        end = history.frame.index[-1]
        if history.frame.index.dtype == index.dtype and end in index[:-1]:
            rows = index.get_loc(end) + 1  # type: ignore[operator]
            if _shared_rows(part.path, history.frame) >= rows:
                return part.cut_after(end)
    shared = [_shared_rows(part.path, other.path) for other in others if other.label != part.label]
    if rows := min((n for n in shared if _FEWEST_SHARED_ROWS <= n < len(index)), default=0):
        return part.cut_after(index[rows - 1])
    # Differences from a baseline have no history, and a DataFrame is checked against the model's horizon.
    may_hold_history = part.table.file and not any(str(name).startswith("deviation(") for name in part.path)
    if may_hold_history and index[-1].year - index[0].year > _LONGEST_SCENARIO_YEARS:
        raise StresskitError(
            f"{part.table.place} runs from {index[0]} to {index[-1]}, and does not say where history ends. "
            "Add a row that says 'Projections' above the first projected period, or set `start` to it."
        )
    return part


def _shared_rows(path: pd.DataFrame, other: pd.DataFrame) -> int:
    """How many of the path's first rows the other table has too."""
    names = path.columns.intersection(other.columns)
    if names.empty or path.index.dtype != other.index.dtype or path.index[0] not in other.index:
        return 0
    same = np.isclose(path[names], other.reindex(index=path.index, columns=names), equal_nan=True).all(axis=1)
    return int(np.append(same, False).argmin())


def _belongs(part: TablePiece, group: list[TablePiece]) -> bool:
    first = group[0]
    return (
        (part.label, distinctive_words(part.title), str(part.path.index[0]))
        == (first.label, distinctive_words(first.title), str(first.path.index[0]))
    ) and all(part.path.columns.intersection(other.path.columns).empty for other in group)


def _scenario(group: list[TablePiece], histories: Sequence[History], options: ReadOptions) -> Scenario:
    path = between(pd.concat([part.path for part in group], axis=1), options)
    contexts = [part.context for part in group if part.context is not None]
    beside = [found for part in group if part.context is None for found in _own_histories(part, histories)]
    contexts += [history.frame for history in beside]
    context = None
    if contexts:
        context = pd.concat(contexts, axis=1).sort_index()
        context = context.loc[:, ~context.columns.duplicated()]
    files = [table.file for table in (*(p.table for p in group), *(h.table for h in beside)) if table.file]
    name = f"{group[0].title or 'the table'} from {path.index[0]}"
    return Scenario(name, group[0].label, path, context, tuple(dict.fromkeys(map(str, files))), bool(beside))


def _own_histories(part: TablePiece, histories: Sequence[History]) -> list[History]:
    """A history that goes on past the jump-off is a later vintage. Among rivals, the nearest in name wins."""
    jump_off = str(part.path.index[0] - 1)
    found = [history for history in histories if str(history.frame.index[-1]) == jump_off]
    found.sort(
        key=lambda h: SequenceMatcher(None, h.table.own_name, part.table.own_name).ratio(), reverse=True
    )
    wanted, chosen = set(part.path.columns), []
    for history in found:
        if not wanted.isdisjoint(history.frame.columns):
            wanted -= set(history.frame.columns)
            chosen.append(history)
    return chosen
