"""Fan charts that join on to history."""

import math
from collections.abc import Iterable, Mapping

import pandas as pd

from stresskit.exhibits import Band, Chart, Numbers, Panel, Series

HISTORY = "History"
ACTUAL = "Actual"
_LEAST_HISTORY = 12


def fan_chart(
    history: pd.DataFrame,
    fans: Mapping[str, pd.DataFrame],
    actual: pd.DataFrame | None = None,
    title: str = "",
    units: Mapping[str, str] | None = None,
) -> Chart:
    """One panel for each variable in `fans`, whose tables are as `Paths.quantiles()` gives them.

    A single fan shows all its bands; several show their medians and outermost bands.
    `actual` holds periods after the history, and is drawn over the fans. `units` label the axes, by variable.
    """
    first = next(iter(fans.values()))
    past = history.iloc[-max(_LEAST_HISTORY, len(first) + 3) :]
    panels = []
    for variable in first.columns.unique(0):
        series = [Series(name=HISTORY, x=_labels(past.index), y=_numbers(past[variable]), style="observed")]
        bands = []
        for name, table in fans.items():
            fan = _joined(past[variable], pd.DataFrame(table[variable]))
            x = _labels(fan.index)
            levels = sorted(float(level) for level in fan.columns)
            pairs = list(zip(levels, reversed(levels), strict=True))[: len(levels) // 2]
            for low, high in pairs if len(fans) == 1 else pairs[:1]:
                label = f"{high - low:.0%} band" if len(fans) == 1 else name
                bands.append(Band(name=label, x=x, lower=_numbers(fan[low]), upper=_numbers(fan[high])))
            if 0.5 in levels:
                series.append(
                    Series(name="Median" if len(fans) == 1 and pairs else name, x=x, y=_numbers(fan[0.5]))
                )
        if actual is not None and variable in actual:
            seen = actual.loc[actual.index.isin(first.index), variable].dropna()
            if len(seen):
                series.append(Series(name=ACTUAL, x=_labels(seen.index), y=_numbers(seen), style="outcomes"))
        panels.append(
            Panel(title=str(variable), y_label=(units or {}).get(variable, ""), series=series, bands=bands)
        )
    return Chart(title=title or ", ".join(fans), panels=panels)


def _joined(past: "pd.Series[float]", fan: pd.DataFrame) -> pd.DataFrame:
    """The fan, opening from the last observation. A missing one leaves a gap."""
    start = pd.DataFrame(past.iloc[-1], index=past.index[-1:], columns=fan.columns)
    return pd.concat([start, fan])


def _labels(periods: Iterable[object]) -> list[str]:
    return [str(period) for period in periods]


def _numbers(values: Iterable[float]) -> Numbers:
    return [float(value) if math.isfinite(value) else None for value in values]
