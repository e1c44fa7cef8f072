"""Fit a table of future values to a history that may be of another vintage."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import as_history, periods_per_year
from stresskit.data.library import Scenario
from stresskit.data.library.files import frame_scenario
from stresskit.data.reading.dates import span
from stresskit.data.same_units import in_same_units
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError, unknown_name
from stresskit.notes import GivenNote
from stresskit.prose import listed

_WHOLE_TABLE_COLUMNS = 8
_YEAR = re.compile(r"[12]\d{3}")
# A first step may be this many times the next steps in its direction, as in a crash that then eases,
_FRONT_LOADING = 3.0
# plus this many of history's standard deviations, or of the table's own jitter if that is more.
_HISTORY_DEVIATIONS = 1.6
_TABLE_DEVIATIONS = 4.0
# Stress scenarios open with falls by design, so a fall gets more room than a rise.
_FALL_ALLOWANCE = 3.0
# Markets set these prices, so they may jump either way.
_JUMPY = ("commodity", "exchange_rate", "volatility")
# As in a lockdown, these may fall and at once come most of the way back.
_REBOUNDING = ("activity", None)
_LARGEST_JUMP = np.log(10)
# A year's average may move this much more than in any other year, in logs, before its base is doubted.
_SHARP_YEAR = 0.2


def align(
    table: pd.DataFrame | Scenario, history: pd.DataFrame, variables: Sequence[Variable], horizon: int
) -> tuple[pd.DataFrame, list[str]]:
    """`table` as `horizon` rows by the history's columns, NaN where free, and notes on what changed.

    Rates are brought to the history's units. Index levels are revised, so they are rebased where the table's
    own history is known. Where it is not, and the first step looks like a change of vintage, a published
    scenario is rebased by its second step and any other table is refused.
    """
    scenario = as_scenario(table, history).named_as(list(history.columns))
    is_whole = _is_whole(scenario)
    notes = _check_columns(list(scenario.path.columns), list(history.columns), is_whole)
    periods = pd.period_range(history.index[-1] + 1, periods=horizon, name="period")
    _check_periods(scenario.path[[name for name in scenario.path if name in history]], periods)
    scenario, conversions = in_same_units(scenario, history, variables)
    aligned = scenario.path.reindex(index=periods, columns=history.columns)
    given = [v for v in variables if v.name in scenario.path and v.name in history]
    for variable in given:
        _check_domain(aligned[variable.name], variable)
    rebased = {v.name: _bring_to_vintage(aligned, scenario, history[v.name], v) for v in _levels(given)}
    notes += [note for each in rebased.values() for note in each]
    if is_whole and scenario.context is None and (names := listed(n for n in rebased if not rebased[n])):
        notes.append(f"The table's own history is unknown, so these levels are taken as they stand: {names}.")
    return aligned, [*conversions, *map(GivenNote, notes)]


def checked_averages(
    scenario: Scenario, history: pd.DataFrame, variables: Sequence[Variable]
) -> tuple[pd.DataFrame, list[str]]:
    """The history's columns of a table whose rows each cover several of its periods, and notes."""
    notes = _check_columns(list(scenario.path.columns), list(history.columns), _is_whole(scenario))
    scenario, conversions = in_same_units(scenario, history, variables)
    given = [variable for variable in variables if variable.name in scenario.path]
    table, context = scenario.path[[variable.name for variable in given]].copy(), scenario.context
    for variable in given:
        _check_domain(table[variable.name], variable)
    for variable in _levels(given):
        ours = history[variable.name]
        groups = ours.groupby(pd.PeriodIndex(ours.index).asfreq(table.index[0].freq))
        averages = groups.mean().where(groups.count() == groups.size().max())
        is_coarse = context is not None and context.index.dtype == table.index.dtype
        is_vouched, more = _rebase_by_context(table, scenario, averages if is_coarse else ours, variable)
        notes += more
        if not is_vouched:
            _check_base(table[variable.name], averages, variable)
    return table, [*conversions, *map(GivenNote, notes)]


def _levels(variables: Sequence[Variable]) -> list[Variable]:
    return [v for v in variables if v.differenced and v.kind not in ("growth_rate", "interest_rate")]


def _check_base(future: pd.Series, past: pd.Series, variable: Variable) -> None:
    """Averages are too few to show a revision. They do show another unit, or an index restarted at 100."""
    future, past = future.dropna(), past.dropna()
    if not variable.logged or future.empty or past.empty:
        return
    first, last = future.iloc[0], past.iloc[-1]
    step = abs(np.log(first / last))
    sharpest = max(np.abs(np.diff(np.log(series))).max(initial=0) for series in (past, future))
    is_restarted = len(future) > 1 and abs(np.log(first / 100)) < step / 2
    allowed = min(_SHARP_YEAR + sharpest, _LARGEST_JUMP) if is_restarted else _LARGEST_JUMP
    if step > allowed * (future.index[0] - past.index[-1]).n:
        raise StresskitError(
            f"{variable.name!r} goes from an average of {last:g} in the history ({past.index[-1]}) to "
            f"{first:g} in the given table ({future.index[0]}), so the table seems to have another base or "
            f"unit. If it holds growth in percent, name the column 'growth({variable.name})'. "
            + _how_to_vouch(past.index[-1])
        )


def _is_whole(scenario: Scenario) -> bool:
    """Whether it is someone's whole table, which may hold more than the model does."""
    return bool(scenario.label or (scenario.name and scenario.path.shape[1] >= _WHOLE_TABLE_COLUMNS))


def by_frequency(cells: Mapping[str, Any]) -> Iterator[pd.DataFrame]:
    """Variable -> period -> value, as one table of its years, one of its quarters and so on."""
    tables: dict[str, dict[str, dict[pd.Period, Any]]] = {}
    for name, values in cells.items():
        if not isinstance(values, Mapping | pd.Series):
            raise StresskitError(f"Give {name!r} by period, as in {{'2026Q1': 5.0, '2027': 6.5}}.")
        for text, value in values.items():
            if value is not None and not isinstance(value, Real):
                raise StresskitError(f"The given {name!r} is {value!r} in {text}. It must be a number.")
            period = text if isinstance(text, pd.Period) else span(text)
            column = tables.setdefault(period.freqstr, {}).setdefault(name, {})
            if column.setdefault(period, value) is not value and column[period] != value:
                raise StresskitError(f"{name!r} is given twice for {period}. Keep one.")
    for columns in tables.values():
        yield pd.DataFrame(columns, dtype=float).sort_index()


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
    elif (
        not isinstance(table.index, pd.PeriodIndex)
        and len(table) == 1
        and _YEAR.fullmatch(str(table.index[0]))
    ):
        # The reader cannot tell one lone year from a number.
        table = table.set_axis(pd.PeriodIndex([span(table.index[0])]))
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


def _rebase_by_context(
    aligned: pd.DataFrame, scenario: Scenario, ours: pd.Series, variable: Variable
) -> tuple[bool, list[str]]:
    """Rebase one column in place by the table's own history. Say whether that vouches for it, and how."""
    name, notes = variable.name, []
    context = scenario.context
    theirs = context[name].reindex(ours.index) if context is not None and name in context else ours * np.nan
    if variable.logged:
        theirs = theirs.where(theirs > 0)
    shared: Any = (theirs + ours).last_valid_index()
    if shared is not None and not np.isclose(own := theirs[shared], level := ours[shared], rtol=1e-9, atol=0):
        notes.append(
            f"{name} was rebased: at {shared} it is {own:g} in the table's own history and {level:g} in the "
            f"model's, so the given values were {_rebase(aligned, variable, own, level)}."
        )
    return shared is not None and not scenario.context_is_presumed, notes


def _bring_to_vintage(
    aligned: pd.DataFrame, scenario: Scenario, ours: pd.Series, variable: Variable
) -> list[str]:
    """Rebase one column of `aligned` in place, and say so."""
    name = variable.name
    is_vouched, notes = _rebase_by_context(aligned, scenario, ours, variable)
    if is_vouched or not _jumps(aligned[name], ours, variable):
        return notes
    future, last = aligned[name].copy(), ours.dropna().index[-1]
    first, second = future.reindex(future.index[0] + np.arange(2))
    size = f"{first / ours[last] - 1:+.1%}" if variable.logged else f"{first - ours[last]:+g}"
    found = (
        f"{name!r} goes from {ours[last]:g} in the history ({last}) to {first:g} in the given table "
        f"({future.index[0]}). That step of {size} is unlike the rest of the path, so the table seems to be "
        "of another vintage, or in other units."
    )
    if not scenario.label or np.isnan(second):
        raise StresskitError(f"{found} {_how_to_vouch(last)}")
    own = first**2 / second if variable.logged else 2 * first - second
    return [
        *notes,
        f"{found} It was rebased so that its first step equals its second: the given values were "
        f"{_rebase(aligned, variable, own, ours[last])}. Put the table's own history beside it to be exact.",
    ]


def _how_to_vouch(last: pd.Period) -> str:
    return (
        "To have it rebased, put the history that was published with it beside its file and read it with "
        f"read_scenario, or add a row for {last} with the table's own level and 'Actual' in a 'Scenario' "
        "column. If the step is meant, give that row the history's level."
    )


def _rebase(aligned: pd.DataFrame, variable: Variable, own: float, level: float) -> str:
    """Move a column so that `own` becomes `level`, and say how."""
    column = aligned[variable.name]
    aligned[variable.name] = column * (level / own) if variable.logged else column + (level - own)
    return f"scaled by {level / own:.4f}" if variable.logged else f"shifted by {level - own:+g}"


def _jumps(future: pd.Series, past: pd.Series, variable: Variable) -> bool:
    """Whether the step from the history to the table is more than the series can have moved."""
    last: Any = past.last_valid_index()
    if last is None or np.isnan(future.iloc[0]):
        return False
    scale = np.log if variable.logged else np.asarray
    before, after = scale(past.loc[:last].to_numpy()), scale(future.to_numpy())
    step, waited = after[0] - before[-1], (future.index[0] - last).n
    natural = np.inf
    if variable.category not in _JUMPY:
        natural = _largest_natural_step(
            np.diff(before), np.diff(after), step, variable.category in _REBOUNDING
        )
    return bool(abs(step) > waited * min(natural, _LARGEST_JUMP if variable.logged else np.inf))


def _largest_natural_step(before: Floats, after: Floats, step: float, may_rebound: bool) -> float:
    """How far a level can move at once, in the direction of `step`, judging by its steps before and after."""
    before, after = before[~np.isnan(before)], after[~np.isnan(after)]
    if len(before) < 2 or (step <= 0 and not after.size):
        return np.inf
    sign = np.sign(step)
    trend = max(
        _FRONT_LOADING * np.max(sign * after[:4], initial=0), np.max(sign * before[-2:]), sign * before.mean()
    )
    if may_rebound:
        trend = max(trend, -before[-2:].sum() if step > 0 else _FRONT_LOADING * after[0])
    jitter = np.median(np.abs(np.diff(after))) if len(after) > 1 else before.std() / 2
    noise = max(_HISTORY_DEVIATIONS * before.std(), _TABLE_DEVIATIONS * jitter)
    return float(trend + noise * (_FALL_ALLOWANCE if step < 0 else 1))
