"""Where the actuals after the jump-off fell among the paths."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stresskit.expressions.syntax import quoted
from stresskit.generators.paths import FORECAST, Paths
from stresskit.prose import listed, spoken, titled
from stresskit.runs.document.data import span
from stresskit.runs.document.outline import Outline
from stresskit.runs.record import RunRecord

_WORST = {
    "unemployment": ("peak", "Unemployment peaked at", ""),
    "output": ("percent_fall", "Output fell", "%"),
}


def section(outline: Outline, record: RunRecord) -> None:
    if (actual := _actuals(record)) is None:
        return
    outline.section("What happened after the jump-off")
    outline.text(
        f"{verdict(record)} This is a single stretch of history, so it is an illustration and not a test."
    )
    outline.table(
        "Actuals inside the 90% band",
        ["Paths", *record.generators],
        (
            [titled(name), *(_share_inside(g.paths.get(name), actual) for g in record.generators.values())]
            for name in record.subject.paths
        ),
        "The share of all variables and periods. Only the forecast's band is meant to hold 90% of outcomes.",
    )


def verdict(record: RunRecord) -> str:
    """What the held-out actuals showed, in a few sentences. Empty without any."""
    actual, paths = _actuals(record), record.subject.paths
    if actual is None or (share := _share_inside(paths[FORECAST], actual)) is None:
        return ""
    sentences = [f"From {span(actual.index)}, the forecast's 90% band held {share} of the actuals."]
    compared = [FORECAST, *[name for name in ("severely_adverse", "adverse") if name in paths][:1]]
    forecast = paths[FORECAST]
    came = actual.reindex(index=forecast.periods, columns=forecast.variables)
    seen = replace(forecast, values=came.ffill().to_numpy()[None])
    for variable in record.variables:
        if variable.role in _WORST and all(variable.name in paths[name].variables for name in compared):
            function, words, unit = _WORST[variable.role]
            expression = f"{function}({quoted(variable.name)}) in {forecast.periods[0]}:{actual.index[-1]}"
            if came.loc[: actual.index[-1], variable.name].hasnans:
                continue
            digits = 1 if variable.point >= 1 or unit else 3
            first, *medians = (
                f"{max(0, np.median(each.adjusted.evaluate(expression))):.{digits}f}{unit}"
                for each in (seen, *(paths[name] for name in compared))
            )
            against = listed(
                f"{median} in the {spoken(name)} median"
                for name, median in zip(compared, medians, strict=True)
            )
            sentences.append(f"{words} {first}, against {against}.")
    return " ".join(sentences)


def _actuals(record: RunRecord) -> pd.DataFrame | None:
    if record.held_out is None or FORECAST not in record.subject.paths:
        return None
    periods = record.subject.paths[FORECAST].periods
    actual = record.held_out[record.held_out.index.isin(periods)].dropna(how="all")
    return None if actual.empty else actual


def _share_inside(paths: Paths | None, actual: pd.DataFrame) -> str | None:
    """By counting the paths below each actual, which needs no sorting. A few paths have no band."""
    if paths is None or len(paths) < 20:
        return None
    values = actual.reindex(index=paths.periods, columns=paths.variables).to_numpy()
    seen = ~np.isnan(values)
    inside = ((paths.values <= values).mean(axis=0) >= 0.05) & ((paths.values >= values).mean(axis=0) >= 0.05)
    return f"{inside[seen].mean():.0%}" if seen.any() else None
