"""Paths that another system wrote, gathered by the jump-off that they were made from."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats, Integers
from stresskit.data.history import as_period
from stresskit.data.path_tables import NoPathTable, PathTable, path_tables
from stresskit.data.reading.tables import files_in
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.limits import MAX_HORIZON
from stresskit.prose import listed, spoken

_KEYS = ["vintage", "scenario", "path", "period"]
_WEIGHTS_ROUNDING = 0.025


@dataclass(frozen=True, eq=False)
class Vintage:
    """The paths from one jump-off."""

    jump_off: pd.Period
    variables: list[str]
    values: Floats
    """(paths, steps, variables), NaN where a scenario has no value."""
    scenarios: Any
    """(paths,) each one's label, which is empty for the forecast."""
    weights: Floats | None
    """(paths,) summing to 1."""
    actuals: pd.DataFrame
    """Its own rows up to the jump-off, which are never taken for forecasts."""

    @property
    def labels(self) -> list[str]:
        return [label for label in dict.fromkeys(self.scenarios) if label]

    def rebased(self, values: Floats, history: pd.DataFrame, variables: Sequence[Variable]) -> Floats:
        """`values` with index levels on the history's base, where its own actuals show another."""
        values = values.copy()
        for variable in variables if len(self.actuals) else ():
            is_level = variable.differenced and variable.kind not in ("growth_rate", "interest_rate")
            if is_level and variable.name in self.variables:
                theirs, ours = self.actuals[variable.name], history[variable.name]
                if (shared := (theirs.where(theirs != 0) + ours).last_valid_index()) is not None:
                    column = values[..., self.variables.index(variable.name)]
                    if variable.logged:
                        column *= ours[shared] / theirs[shared]
                    else:
                        column += ours[shared] - theirs[shared]
        return values


@dataclass(frozen=True, eq=False)
class PathFiles:
    vintages: dict[pd.Period, Vintage]
    notes: list[str]
    sources: list[Path]


def read_path_files(
    paths: Sequence[Path], history: pd.DataFrame, jump_off: pd.Period | None = None
) -> PathFiles:
    """Read files and folders in the history's frequency and names. `jump_off` serves where none is stated."""
    names, notes = list(history.columns), []
    tables: dict[Path, list[PathTable]] = {}
    for path in paths:
        for file in files_in(path, recursive=True) if path.is_dir() else [path]:
            try:
                tables[file] = path_tables(file, names)
            except NoPathTable:
                if file == path:
                    raise
                notes.append(f"Left out {file.name}, which holds no table of paths.")
    filled = [table for found in tables.values() for table in found if len(table.values)]
    place = listed(map(str, paths))
    if not filled:
        raise StresskitError(
            f"{place} holds no paths. Give a CSV, Excel or Parquet file, or a folder of them."
        )
    if ignored := list(dict.fromkeys(name for table in filled for name in table.ignored)):
        notes.append(
            f"The history lacks these columns of the paths, so they are not tested: {listed(ignored)}."
        )
    keys = pd.concat([_keys(table, history, jump_off) for table in filled], ignore_index=True)
    values = pd.concat([table.values for table in filled], ignore_index=True)
    values = values[[name for name in names if name in values]]
    vintages = _vintages(keys, values, history.index[-1].freq, place)
    return PathFiles({vintage.jump_off: vintage for vintage in vintages}, notes, list(tables))


def _keys(table: PathTable, history: pd.DataFrame, jump_off: pd.Period | None) -> pd.DataFrame:
    like = history.index[-1]
    stated = jump_off or _titled(table.titles, like)
    if table.counts_steps():
        if not table.has("vintage") and stated is None:
            raise StresskitError(f"{table.place} counts steps, but not from when. Add a column `vintage`.")
        vintages = table.periods("vintage", like) if table.has("vintage") else stated.ordinal  # type: ignore[union-attr]
        steps = table.numbers("period" if table.has("period") else "step")
        if (steps % 1 != 0).any():
            raise StresskitError(
                f"{table.place}, row {table.values.index[np.argmax(steps % 1 != 0)]} has no step."
            )
        periods = vintages + steps.astype(int)
    else:
        periods = table.periods("period", like)
        if table.has("vintage"):
            vintages = table.periods("vintage", like)
        else:
            # A name that gives a period within the table marks the rows up to it as known.
            is_within = stated is not None and periods.min() <= stated.ordinal < periods.max()
            vintages = (
                stated.ordinal if stated and (jump_off or is_within) else _last_known(table, periods, history)
            )
    weights = table.numbers("weight") if table.has("weight") else np.nan
    found = dict(zip(_KEYS, (vintages, table.scenarios(), table.labels("path"), periods), strict=True))
    return pd.DataFrame({**found, "weight": weights}, table.values.index)


def _titled(titles: Sequence[str], like: pd.Period) -> pd.Period | None:
    """The quarter, month or day in the name of a sheet or a file."""
    for title in titles:
        if found := re.search(
            r"(?<!\d)(\d{4})[-_ ]?(Q[1-4]|M\d\d?|(?<=[-_])\d\d)(?!\d)", title, re.IGNORECASE
        ):
            with suppress(StresskitError):
                return as_period(("-" if found[2].isdigit() else "").join(found.groups()), like.freq)
    return None


def _last_known(table: PathTable, periods: Integers, history: pd.DataFrame) -> int:
    """The period before the first in which the table does more than repeat the history."""
    known = history.set_axis(pd.PeriodIndex(history.index).asi8).reindex(periods)[table.values.columns]
    repeats = np.isclose(table.values, known, rtol=1e-4) | table.values.isna().to_numpy()
    return int(periods[~repeats.all(axis=1)].min(initial=periods.max() + 1)) - 1


def _vintages(keys: pd.DataFrame, values: pd.DataFrame, freq: Any, place: str) -> Iterator[Vintage]:
    for ordinal, rows in keys.groupby("vintage").indices.items():
        jump_off = pd.Period(ordinal=int(ordinal), freq=freq)  # type: ignore[arg-type]
        own = values.iloc[rows].dropna(axis=1, how="all")
        yield _vintage(jump_off, keys.iloc[rows], own, f"{place}, vintage {jump_off}")


def _vintage(jump_off: pd.Period, keys: pd.DataFrame, cells: pd.DataFrame, place: str) -> Vintage:
    steps = keys["period"].to_numpy() - jump_off.ordinal - 1
    actuals = cells[steps < 0].groupby(keys["period"][steps < 0]).median()
    actuals.index = pd.PeriodIndex.from_ordinals(actuals.index.to_numpy(int), freq=jump_off.freq)
    ahead = (steps >= 0) & (steps < MAX_HORIZON)
    keys, cells, steps = keys[ahead], cells[ahead].dropna(axis=1, how="all"), steps[ahead]
    if len(absent := np.setdiff1d(np.arange(steps.max(initial=0) + 1), steps)):
        raise StresskitError(
            f"{place} has no row for {jump_off + 1 + int(absent[0])}. A vintage is the last period that was "
            "known, and its paths need every period from the next one on, at the history's frequency."
        )
    by_path = keys.groupby(["scenario", "path"], sort=False)
    paths, members = by_path.ngroup().to_numpy(), by_path["weight"].agg(["min", "max"])
    values = np.full((len(members), steps.max() + 1, cells.shape[1]), np.nan)
    for column, (name, series) in enumerate(cells.items()):
        filled = series.notna().to_numpy()
        places = pd.Index(paths[filled] * values.shape[1] + steps[filled])
        if not places.is_unique:
            period = jump_off + 1 + int(steps[filled][places.duplicated()][0])
            raise StresskitError(
                f"{place} gives {name!r} twice for {period}. "
                "Tell such rows apart with a column `path`, `scenario` or `vintage`."
            )
        values[paths[filled], steps[filled], column] = series.to_numpy()[filled]
    labels = members.index.get_level_values("scenario").to_numpy(object)
    for label in dict.fromkeys(labels):
        gaps = np.isnan(values) & (labels == label)[:, None, None]
        if (partial := gaps & ~gaps[labels == label].all(axis=0)).any():
            path, step, column = np.argwhere(partial)[0]
            raise StresskitError(
                f"{place}: path {members.index[path][1]} of the {spoken(label or None)} lacks "
                f"{cells.columns[column]!r} in {jump_off + 1 + int(step)}, which other paths have. "
                "The file may be cut short."
            )
    names = list(cells.columns)
    return Vintage(jump_off, names, values, labels, _weights(members, place), actuals[names])


def _weights(members: pd.DataFrame, place: str) -> Floats | None:
    """A weight is a path's own, or a scenario's that is repeated on each of its paths."""
    if members["max"].isna().all():
        return None
    weights = members["max"].fillna(0)
    if (members["min"] < members["max"]).any() or (weights < 0).any():
        raise StresskitError(
            f"{place}: each path needs one weight, the same in all its rows and not negative."
        )
    shared = weights / weights.groupby(level="scenario").transform("size")
    for reading in (weights, shared):
        if np.isclose(reading.sum(), [1, 100], rtol=_WEIGHTS_ROUNDING).any():
            return np.asarray(reading / reading.sum())
    if weights.nunique() == 1 and weights.iloc[0] > 0:
        return np.full(len(weights), 1 / len(weights))
    raise StresskitError(f"{place}: the weights add up to {shared.sum():g}. Make that 1, or 100.")
