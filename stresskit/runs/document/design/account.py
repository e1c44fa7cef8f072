"""A scenario in a few sentences, each written from its path."""

import re

import numpy as np
import pandas as pd

from stresskit.data.variables import Variable
from stresskit.generators.paths import FORECAST, Paths
from stresskit.prose import listed, spoken
from stresskit.scenarios.measures import course, key_variables, largest_move, moves_in_percent
from stresskit.scenarios.result import DesignResult

_MOST_SENTENCES = 7
_ORDER = {"output": 0, "unemployment": 1, "inflation": 2}
# Smaller moves are not worth a committee's time: in percent of a level, and in points of a rate.
_PERCENT, _POINTS = 0.25, 0.15


def account(result: DesignResult, name: str) -> str:
    """Over the model's horizon, after which every scenario only reverts."""
    path = result.within_horizon(name)
    variables = [
        path.origin.variable(each) for each in key_variables(path.origin.variables)[:_MOST_SENTENCES]
    ]
    variables.sort(key=lambda variable: _ORDER.get(variable.role or "", len(_ORDER)))
    sentences = [_sentence(path, variable) for variable in variables]
    case = result.recipes[name].case
    reference = "central" if result.weighted and name in result.weighted.scenarios else FORECAST
    reference = case.scenario if case.shocks and case.scenario in result.scenarios else reference
    if name != reference:
        sentences.append(_against(path, result.within_horizon(reference), variables))
    return " ".join(filter(None, sentences))


def _subject(variable: Variable) -> str:
    if variable.role == "output":
        return "Output"
    if variable.kind != "growth_rate":
        return variable.name
    level = variable.growth_of or re.sub(r"(?i)\s+growth( rate)?$", "", variable.name)
    return level if level != variable.name else f"The level behind {variable.name}"


def _sentence(path: Paths, variable: Variable) -> str:
    series, per_year = course(path, variable.name), path.origin.periods_per_year
    if not moves_in_percent(variable):
        return _rate(series, variable, "%" if path.units[variable.name] == "%" else "")
    pace = 100 * ((series.iloc[-1] / 100) ** (per_year / (len(series) - 1)) - 1)
    if variable.role == "inflation":
        yearly = 100 * series.pct_change(per_year).dropna()
        text = f"Inflation averages {_number(pace)}% a year"
        if len(yearly) and (gaps := (yearly - pace).abs()).max() >= 4 * _POINTS:
            text += f", and is {_number(yearly[gaps.idxmax()])}% in the year to {gaps.idxmax()}"
        return f"{text}."
    fall, start, end = largest_move(series.to_numpy(), -1, True)
    peak, trough = series.index[start], series.index[end]
    if fall < _PERCENT:
        return f"{_subject(variable)} " + (f"grows {_number(pace)}% a year." if pace >= 0.05 else "is flat.")
    text = f"{_subject(variable)} falls {_number(fall)}% from {peak} to {trough}"
    later = series[series.index > trough]
    if len(back := later.index[later >= series[peak]]):
        return f"{text}, and regains that level in {back[0]}."
    if later.empty:
        return f"{text}."
    left = 100 * (1 - later.iloc[-1] / series[peak])
    return f"{text}, and is still {_number(left)}% down in {later.index[-1]}."


def _rate(series: pd.Series, variable: Variable, unit: str) -> str:
    start, end = series.iloc[0], series.iloc[-1]
    least = (
        _POINTS * variable.point
        if unit or variable.point != 1
        else max(_POINTS * series.std(), 0.02 * abs(start))
    )

    def stated(value: float) -> str:
        return f"{_number(value) if unit or abs(value) >= 10 else format(value, '.3g')}{unit}"

    furthest = (series - start).abs().idxmax()
    if abs(series[furthest] - start) <= least:
        return f"{variable.name} stays near {stated(start)}."
    sign = 1 if series[furthest] > start else -1
    verbs, earlier = {1: "rises", -1: "falls"}, series[series.index < furthest]
    text = f"{variable.name} {verbs[sign]} from {stated(start)} to "
    if sign * (start - earlier[turn := (sign * earlier).idxmin()]) >= 2 * least:
        text = f"{variable.name} {verbs[-sign]} from {stated(start)} to {stated(earlier[turn])} in {turn}, "
        text += f"then {verbs[sign]} to "
    if abs(series[furthest] - end) < least:
        reached = series.index[((series - end).abs() < least / 3) & (series.index > turn)][0]
        return f"{text}{stated(end)} by {reached}."
    return f"{text}{stated(series[furthest])} in {furthest}, and is {stated(end)} in {series.index[-1]}."


def _against(path: Paths, reference: Paths, variables: list[Variable]) -> str:
    gaps = []
    for variable in variables:
        own, other = course(path, variable.name), course(reference, variable.name)
        if variable.role == "output":
            gap, unit = 100 * (own / other - 1), "%"
        elif variable.role == "unemployment":
            gap, unit = (own - other) / variable.point, " points"
        else:
            continue
        if abs(widest := max(gap, key=abs)) >= 0.05:
            side = "higher" if widest > 0 else "lower"
            gaps.append(f"{variable.role} is up to {_number(abs(widest))}{unit} {side}")
    name = "the forecast" if reference.scenario is None else f"the {spoken(reference.scenario)} scenario"
    return f"Against {name}, {listed(gaps)}." if gaps else ""


def _number(value: float) -> str:
    return f"{np.round(value, 1) + 0.0:,.1f}"
