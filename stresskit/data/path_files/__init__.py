"""Paths that another system wrote, gathered by the jump-off that they were made from."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.history import as_period
from stresskit.data.library import Scenario
from stresskit.data.path_files.sources import Source, keys_among, sources_in
from stresskit.data.path_files.table import ACTUAL, PathTable
from stresskit.data.reading.conventions import mentions, plain
from stresskit.data.reading.tables import files_in
from stresskit.data.same_units import in_same_units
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

    def in_same_units(self, history: pd.DataFrame, variables: Sequence[Variable]) -> "PathFiles":
        """With percent for fractions and the like, if the last vintage in the history leaves no doubt."""
        if not (
            known := [v for v in self.vintages.values() if history.index[0] < v.jump_off <= history.index[-1]]
        ):
            return self
        last = known[-1]
        periods = pd.period_range(last.jump_off + 1, periods=last.values.shape[1], name="period")
        table = pd.DataFrame(np.median(last.values, axis=0), periods, last.variables).dropna(
            axis=1, how="all"
        )
        own = Scenario("the paths", "", table, last.actuals if len(last.actuals) else None)
        try:
            same, notes = in_same_units(own, history.loc[: last.jump_off], variables)
        except StresskitError:  # Paths that are merely strange are for the validators to judge.
            return self
        factors = (same.path / table).median().map(lambda factor: float(f"{factor:.6g}")).fillna(1)

        def scaled(vintage: Vintage) -> Vintage:
            by = factors.reindex(vintage.variables, fill_value=1).to_numpy()
            return replace(vintage, values=vintage.values * by, actuals=vintage.actuals * by)

        vintages = {at: scaled(vintage) for at, vintage in self.vintages.items()} if notes else self.vintages
        return PathFiles(vintages, [*self.notes, *notes], self.sources)


def read_path_files(
    paths: Sequence[Path], history: pd.DataFrame, jump_off: pd.Period | None = None
) -> PathFiles:
    """Read files and folders in the history's frequency and names. `jump_off` serves where none is stated."""
    names, notes = list(history.columns), []
    tables: dict[Path, list[PathTable]] = {}
    for path in paths:
        for file in files_in(path, recursive=True) if path.is_dir() else [path]:
            sources = [source for source in sources_in(file, names) if not _is_history(source)]
            if sources:
                tables[file] = [PathTable(source, names) for source in sources]
            elif file == path:
                raise StresskitError(
                    f"{file} holds no table of paths. It needs a header with `period` and the variables, "
                    "and with `vintage`, `path`, `scenario` and `weight` where they apply."
                )
            else:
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


def holds_many_paths(path: Path, names: Sequence[str]) -> bool:
    """Whether a file, or any in a folder, has a column `path` or `vintage`."""
    files = files_in(path, recursive=True) if path.is_dir() else [path]
    headers = (source.header for file in files for source in sources_in(file, names))
    return any("path" in keys_among(header) or "vintage" in map(plain, header) for header in headers)


def _is_history(source: Source) -> bool:
    """Actuals that were delivered beside the paths would make a perfect forecast."""
    is_keyed = keys_among(source.header).keys() & {"vintage", "path", "scenario"}
    return not is_keyed and mentions(source.titles[0], "history")


def _keys(table: PathTable, history: pd.DataFrame, jump_off: pd.Period | None) -> pd.DataFrame:
    like, scenarios = history.index[-1], table.scenarios()
    stated = jump_off or _titled(table.titles, like)
    vintages: Any = table.periods("vintage", like) if table.has("vintage") else stated and stated.ordinal
    if table.counts_steps():
        if vintages is None:
            raise StresskitError(f"{table.place} counts steps, but not from when. Add a column `vintage`.")
        steps = table.numbers("period" if table.has("period") else "step")
        if (wrong := steps % 1 != 0).any():
            raise StresskitError(f"{table.place}, row {table.values.index[wrong][0]} has no step.")
        periods = vintages + steps.astype(int)
    else:
        periods = table.periods("period", like)
        # A name that gives a period within the table marks the rows up to it as known.
        if not (table.has("vintage") or jump_off or (stated and periods.min() <= vintages < periods.max())):
            vintages = _last_known(table.values, periods, history, (scenarios == ACTUAL).to_numpy())
    weights = table.numbers("weight") if table.has("weight") else np.nan
    found = dict(zip(_KEYS, (vintages, scenarios, table.labels("path"), periods), strict=True))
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


def _last_known(values: pd.DataFrame, periods: Integers, history: pd.DataFrame, actual: Booleans) -> int:
    """The period before the first in which a table does more than repeat the history."""
    known = history.set_axis(pd.PeriodIndex(history.index).asi8).reindex(periods)[values.columns]
    repeats = (np.isclose(values, known, rtol=1e-4) | values.isna().to_numpy()).all(axis=1)
    return int(periods[~repeats & ~actual].min(initial=periods.max() + 1)) - 1


def _vintages(keys: pd.DataFrame, values: pd.DataFrame, freq: Any, place: str) -> Iterator[Vintage]:
    for rows in keys.groupby("vintage").indices.values():
        jump_off = pd.Period(ordinal=int(keys["vintage"].iloc[rows[0]]), freq=freq)
        own = values.iloc[rows].dropna(axis=1, how="all")
        yield _vintage(jump_off, keys.iloc[rows], own, f"{place}, vintage {jump_off}")


def _vintage(jump_off: pd.Period, keys: pd.DataFrame, cells: pd.DataFrame, place: str) -> Vintage:
    steps = keys["period"].to_numpy() - jump_off.ordinal - 1
    actuals = cells[steps < 0].groupby(keys["period"][steps < 0]).median()
    actuals.index = pd.PeriodIndex.from_ordinals(actuals.index.to_numpy(int), freq=jump_off.freq)
    ahead = (steps >= 0) & (steps < MAX_HORIZON) & (keys["scenario"] != ACTUAL).to_numpy()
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
    total = (shared if len(weights.index.unique("scenario")) > 1 else weights).sum()
    raise StresskitError(f"{place}: the weights add up to {total:g}. Make that 1, or 100.")
