"""Checks of what the user passes to a generator."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from stresskit import limits
from stresskit.data.history import as_history
from stresskit.data.library import Library
from stresskit.errors import BadSetting, StresskitError
from stresskit.statespace.preparation import label_array

FEWEST_PERIODS = 16
_DEFAULT_YEARS = 3.25


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        raise BadSetting(f"{name} must be a whole number from {least:,} to {most:,}; got {value!r}.")
    return int(value)


def horizon(value: Any, periods_per_year: int) -> int:
    if value is None:
        return int(np.ceil(_DEFAULT_YEARS * periods_per_year))
    return whole_number(value, "horizon", 1, limits.MAX_HORIZON)


def path_count(n: Any) -> int:
    return whole_number(n, "The number of paths", 1, limits.MAX_PATHS)


def paths_in_memory(n: Any, cells: int) -> None:
    if path_count(n) * cells > limits.MAX_CELLS_IN_MEMORY:
        raise StresskitError(
            f"{n:,} paths of {cells:,} values are more than the {limits.MAX_CELLS_IN_MEMORY:,} values held "
            "in memory. Use sample_batches, or `stresskit sample` to stream them to a file."
        )


def seed(random_state: Any) -> np.random.SeedSequence:
    """A fresh seed sequence. Only a generator object that the user passed is ever advanced."""
    if isinstance(random_state, np.random.SeedSequence):
        return np.random.SeedSequence(random_state.entropy, spawn_key=random_state.spawn_key)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return np.random.SeedSequence(int.from_bytes(random_state.bytes(16)))
    if random_state is not None and (not isinstance(random_state, Integral) or int(random_state) < 0):
        raise BadSetting(f"The seed must be a whole number, 0 or more; got {random_state!r}.")
    return np.random.SeedSequence(None if random_state is None else int(random_state))


def library(value: Any) -> None:
    if value is not None and not isinstance(value, Library):
        raise StresskitError(f"library must come from read_scenarios; got a {type(value).__name__}.")


def history(table: pd.DataFrame) -> pd.DataFrame:
    """The table from its first to its last observation, if it is of a size to fit."""
    for count, most, what in [
        (table.shape[1], limits.MAX_VARIABLES, "variables"),
        (len(table), limits.MAX_PERIODS, "periods"),
    ]:
        if count > most:
            raise StresskitError(f"The history has {count:,} {what}; the limit is {most:,}. Choose fewer.")
    rows = np.flatnonzero(table.notna().to_numpy().any(axis=1))
    if len(rows) < FEWEST_PERIODS:
        raise StresskitError(
            f"The history is too short: {len(rows)} periods have data, and a fit needs {FEWEST_PERIODS}."
        )
    return table.iloc[rows[0] : rows[-1] + 1]


def labels_by_period(y: Any, table: pd.DataFrame) -> pd.Series | None:
    """`y` follows the rows of the user's table, which reading may have sorted or filled out."""
    if y is None:
        return None
    if isinstance(y, pd.Series) and isinstance(y.index, pd.PeriodIndex) and y.index.is_unique:
        return y
    labels = label_array(y, len(table), "row")
    marker = "stresskit row"
    rows = as_history(table.assign(**{marker: np.arange(len(table), dtype=float)}))[marker].dropna()
    return pd.Series(labels[rows.to_numpy(dtype=int)], index=rows.index, dtype=object)
