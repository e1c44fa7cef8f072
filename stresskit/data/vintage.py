"""Fit a table of future values to a history that may be of another vintage."""

from collections.abc import Sequence

import pandas as pd

from stresskit.data.history import as_history
from stresskit.data.library import Scenario
from stresskit.data.variables import Variable


def align(
    table: pd.DataFrame | Scenario, history: pd.DataFrame, variables: Sequence[Variable], horizon: int
) -> tuple[pd.DataFrame, list[str]]:
    """`table` as `horizon` rows by the history's columns, NaN where free, and notes on what changed."""
    path = as_history(table.path if isinstance(table, Scenario) else table)
    periods = pd.period_range(history.index[-1] + 1, periods=horizon, name="period")
    return path.reindex(index=periods, columns=history.columns), []
