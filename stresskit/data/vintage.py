"""Fit a table of future values to a history that may be of another vintage."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import as_history, periods_per_year
from stresskit.data.library import Scenario
from stresskit.data.library.files import frame_scenario
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError, unknown_name
from stresskit.notes import GivenNote
from stresskit.prose import listed

_WHOLE_TABLE_COLUMNS = 8
# A first step may be this many times the next steps in its direction, as in a crash that then eases,
_FRONT_LOADING = 3.0
# plus this many of history's standard deviations, or of the table's own jitter if that is more.
_HISTORY_DEVIATIONS = 1.6
_TABLE_DEVIATIONS = 4.0
# Stress scenarios open with falls by design, so a fall gets more room than a rise.
_FALL_ALLOWANCE = 3.0
# Markets set these prices, so they may jump either way.
_JUMPY = ("commodity", "exchange_rate", "volatility")


def align(
    table: pd.DataFrame | Scenario, history: pd.DataFrame, variables: Sequence[Variable], horizon: int
) -> tuple[pd.DataFrame, list[str]]:
    """`table` as `horizon` rows by the history's columns, NaN where free, and notes on what changed.

    Index levels are revised, so they are rebased where the table's own history is known. Where it is not,
    a first step that looks like a change of vintage is refused.
    """
    scenario = as_scenario(table, history).named_as(list(history.columns))
    is_whole = _is_whole(scenario)
    notes = _check_columns(list(scenario.path.columns), list(history.columns), is_whole)
    periods = pd.period_range(history.index[-1] + 1, periods=horizon, name="period")
    _check_periods(scenario.path[[name for name in scenario.path if name in history]], periods)
    aligned = scenario.path.reindex(index=periods, columns=history.columns)
    given = [v for v in variables if v.name in scenario.path and v.name in history]
    for variable in given:
        _check_domain(aligned[variable.name], variable)
    levels = [v for v in given if v.differenced and v.kind not in ("growth_rate", "interest_rate")]
    for variable in levels:
        notes += _bring_to_vintage(aligned, scenario, history[variable.name], variable)
    if levels and is_whole and scenario.context is None:
        names = listed([variable.name for variable in levels])
        notes.append(f"The table's own history is unknown, so these levels are taken as they stand: {names}.")
    return aligned, [GivenNote(note) for note in notes]


def checked_averages(
    scenario: Scenario, history: pd.DataFrame, variables: Sequence[Variable]
) -> tuple[pd.DataFrame, list[str]]:
    """The history's columns of a table whose rows each cover several of its periods, and notes."""
    notes = _check_columns(list(scenario.path.columns), list(history.columns), _is_whole(scenario))
    given = [variable for variable in variables if variable.name in scenario.path]
    for variable in given:
        _check_domain(scenario.path[variable.name], variable)
    return scenario.path[[variable.name for variable in given]], [GivenNote(note) for note in notes]


def _is_whole(scenario: Scenario) -> bool:
    """Whether it is someone's whole table, which may hold more than the model does."""
    return bool(scenario.label or (scenario.name and scenario.path.shape[1] >= _WHOLE_TABLE_COLUMNS))


def as_scenario(table: pd.DataFrame | Scenario, history: pd.DataFrame) -> Scenario:
    """Any table of future values, at the frequency that its dates mean."""
    if isinstance(table, Scenario):
        context = None if table.context is None else as_history(table.context)
        return replace(table, path=as_history(table.path) if table.path.size else table.path, context=context)
    if not isinstance(table, pd.DataFrame):
        raise StresskitError(
            f"The given values must be a DataFrame with dates, not {type(table).__name__}. "
            "Read a file with read_scenario."
        )
    if table.empty:
        return Scenario("", "", history.iloc[:0, :0])
    if isinstance(table.index, pd.DatetimeIndex):
        table = table.set_axis(_periods_meant(table.index.tz_localize(None), history))
    if isinstance(table.index, pd.PeriodIndex) and table.select_dtypes("number").shape == table.shape:
        return Scenario("", "", as_history(table))
    return frame_scenario(table)


def _periods_meant(dates: pd.DatetimeIndex, history: pd.DataFrame) -> pd.PeriodIndex:
    """Dates that all open or all close a year mean years, and likewise quarters. Others do not tell."""
    for unit, per_year in (("Y", 1), ("Q", 4)):
        periods, days = dates.to_period(unit), dates.normalize()
        at_edges = (days == periods.start_time).all() or (days == periods.end_time.normalize()).all()
        shows = len(dates) > 1 or (dates.freqstr or "").startswith(unit)
        if at_edges and shows and per_year < periods_per_year(history.index):
            return periods
    return dates.to_period(history.index[-1].freqstr)


def _check_columns(names: list[str], known: list[str], is_whole: bool) -> list[str]:
    """A published table may have more variables than the model; a misspelt name is still an error."""
    unknown = [name for name in names if name not in known]
    free = [name for name in known if name not in names]
    for name in unknown:
        near = get_close_matches(name, free, n=1, cutoff=0.9)
        is_typo = bool(near) and re.findall(r"\d+", name) == re.findall(r"\d+", near[0])
        if not is_whole or is_typo or len(unknown) == len(names):
            raise unknown_name("variable in the given table:", name, known)
    return (
        [f"The model lacks these given variables, so they are ignored: {listed(unknown)}."] if unknown else []
    )


def _check_periods(path: pd.DataFrame, periods: pd.PeriodIndex) -> None:
    if path.size and path.index.dtype != periods.dtype:
        raise StresskitError(
            f"The given table has periods like {path.index[0]}, and the model like {periods[0]}. "
            "Write its dates as the model's."
        )
    filled = path.index[path.notna().any(axis=1)]
    if len(filled) and (filled[0] < periods[0] or filled[-1] > periods[-1]):
        way_out = (
            f"jump off from {filled[0] - 1}, with a history that ends there"
            if filled[0] < periods[0]
            else f"fit with a horizon of {(filled[-1] - periods[0]).n + 1}"
        )
        raise StresskitError(
            f"The given table runs from {filled[0]} to {filled[-1]}, outside the horizon of {periods[0]} to "
            f"{periods[-1]}. Drop the other rows, or {way_out}."
        )


def _check_domain(values: pd.Series, variable: Variable) -> None:
    """An interest rate's floor is the model's assumption, which a scenario may overrule."""
    is_rate = variable.kind == "interest_rate"
    lower = -np.inf if variable.lower is None or is_rate else variable.lower
    upper = np.inf if variable.upper is None else variable.upper
    cells = values.to_numpy()
    for wrong, rule in (
        (variable.logged & (cells <= 0), "positive"),
        (cells < lower, f"at least {lower:g}"),
        (cells > upper, f"at most {upper:g}"),
    ):
        if wrong.any():
            raise StresskitError(
                f"The given {variable.name!r} is {cells[wrong][0]:g} in {values.index[wrong][0]}, but it "
                f"must be {rule}. Give it in the history's units, or change its bounds under [variables]."
            )


def _bring_to_vintage(
    aligned: pd.DataFrame, scenario: Scenario, ours: pd.Series, variable: Variable
) -> list[str]:
    """Rebase one column of `aligned` in place, and say so."""
    name, notes = variable.name, []
    context = scenario.context
    theirs = context[name].reindex(ours.index) if context is not None and name in context else ours * np.nan
    if variable.logged:
        theirs = theirs.where(theirs > 0)
    shared: Any = (theirs + ours).last_valid_index()
    if shared is not None and not np.isclose(own := theirs[shared], level := ours[shared], rtol=1e-9, atol=0):
        aligned[name] = aligned[name] * (level / own) if variable.logged else aligned[name] + (level - own)
        change = f"scaled by {level / own:.4f}" if variable.logged else f"shifted by {level - own:+g}"
        notes.append(
            f"{name} was rebased: at {shared} it is {own:g} in the table's own history and {level:g} in the "
            f"model's, so the given values were {change}."
        )
    if shared is None or scenario.context_is_presumed:
        _check_first_step(aligned[name], ours, variable)
    return notes


def _check_first_step(future: pd.Series, past: pd.Series, variable: Variable) -> None:
    last: Any = past.last_valid_index()
    if last is None or np.isnan(future.iloc[0]) or variable.category in _JUMPY:
        return
    scale = np.log if variable.logged else np.asarray
    before, after = scale(past.loc[:last].to_numpy()), scale(future.to_numpy())
    waited = (future.index[0] - last).n
    if abs(step := after[0] - before[-1]) <= waited * _largest_natural_step(
        np.diff(before), np.diff(after), step
    ):
        return
    size = f"{np.expm1(step):+.1%}" if variable.logged else f"{step:+g}"
    raise StresskitError(
        f"{variable.name!r} goes from {past[last]:g} in the history ({last}) to {future.iloc[0]:g} in the "
        f"given table ({future.index[0]}). That step of {size} is unlike the rest of the path, so the table "
        "seems to be of another vintage. To have it rebased, put the history that was published with it "
        f"beside its file and read it with read_scenario, or add a row for {last} with the table's own "
        "level and 'Actual' in a 'Scenario' column. If the step is meant, give that row the history's level."
    )


def _largest_natural_step(before: Floats, after: Floats, step: float) -> float:
    """How far a level can move at once, in the direction of `step`, judging by its steps before and after."""
    before, after = before[~np.isnan(before)], after[~np.isnan(after)]
    if len(before) < 2 or (step < 0 and not after.size):
        return np.inf
    sign = np.sign(step)
    trend = max(
        _FRONT_LOADING * np.max(sign * after[:4], initial=0), np.max(sign * before[-2:]), sign * before.mean()
    )
    jitter = np.median(np.abs(np.diff(after))) if len(after) > 1 else before.std() / 2
    noise = max(_HISTORY_DEVIATIONS * before.std(), _TABLE_DEVIATIONS * jitter)
    return float(trend + noise * (_FALL_ALLOWANCE if step < 0 else 1))
