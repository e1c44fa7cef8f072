"""Where a path stands, and paths of a chosen rarity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.labels import Labeller
from stresskit.data.library import Library
from stresskit.errors import StresskitError
from stresskit.evaluation.statistics import percentile_of
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths
from stresskit.scenarios.ranking import Between, Depth, Score, as_score
from stresskit.scenarios.settings import RAREST_SEVERITY

_DRAWS = 20_000
_MOST_CELLS = 20_000_000
_BAND = 1.25
_LATEST_PUBLISHED = 8


def forecast_size(generator: Generator) -> int:
    """Enough paths to read a tail, unless they would crowd the memory."""
    return min(_DRAWS, max(1000, _MOST_CELLS // (generator.horizon_ * len(generator.variables_))))


def one_in(
    generator: Generator,
    odds: float,
    by: Score | str | None = None,
    random_state: Any = 0,
    history: pd.DataFrame | None = None,
) -> Between:
    """The condition that a path is about as bad as the worst 1 in `odds` of the forecast's, for `sample`.

    "About" means that between 1 in 0.8·odds and 1 in 1.25·odds of the forecast's paths are worse.
    """
    if not 2 <= odds <= RAREST_SEVERITY:
        raise StresskitError(f"A severity lies between 1 in 2 and 1 in {RAREST_SEVERITY:,}; got {odds}.")
    score = Depth(generator.labeller_) if by is None else as_score(by)
    batches = generator.sample_batches(
        max(_DRAWS, int(100 * odds)), history=history, random_state=random_state
    )
    scores = np.concatenate([score(batch) for batch in batches])
    low, high = np.quantile(scores, [1 - _BAND / odds, 1 - 1 / (_BAND * odds)])
    if low == high:
        raise StresskitError(
            f"Too many of the forecast's paths tie at {low:g} to tell which are 1 in {odds:g}. "
            "Ask for a rarer severity, or rank by something else."
        )
    return Between(score, float(low), float(high))


def extremes(path: Paths, forecast: Paths, variables: Sequence[str] | None = None) -> pd.DataFrame:
    """For each variable of one path: its peak and trough, their periods and their forecast percentiles.

    Seasons are taken out first.
    """
    path, forecast = path.adjusted, forecast.adjusted
    names = list(variables or path.variables)
    places = [path.variables.index(name) for name in names]
    values, others = _only(path)[:, places], forecast.values[..., places]
    columns: dict[str, Any] = {"jump-off": path.jump_off[places]}
    for name, pick, locate in (("peak", np.max, np.argmax), ("trough", np.min, np.argmin)):
        columns[name] = pick(values, axis=0)
        columns[f"{name} period"] = path.periods[locate(values, axis=0)]
        columns[f"{name} percentile"] = percentile_of(columns[name], pick(others, axis=1))
    return pd.DataFrame(columns, index=pd.Index(names, name="variable"))


def severity(
    generator: Generator,
    paths: Paths | Sequence[Paths],
    library: Library | None = None,
    forecast: Paths | None = None,
) -> pd.DataFrame:
    """Single paths beside the history's episodes and the latest published stresses.

    Each is measured from its own jump-off. `percentile` is the share of forecast paths that are less deep.
    """
    labeller, paths = generator.labeller_, [paths] if isinstance(paths, Paths) else paths
    if forecast is None:
        forecast = generator.sample(forecast_size(generator), history=paths[0].history, random_state=0)
    depths = Depth(labeller)(forecast)
    stretches = [(path.name, "model", _only(path.adjusted), path.adjusted.jump_off) for path in paths]
    stretches += _episodes(forecast.adjusted.history, labeller)
    stretches += _published(library or Library(), forecast.history)
    rows = [
        {"source": source, **_measures(values, start, labeller, depths)}
        for _, source, values, start in stretches
    ]
    return pd.DataFrame(rows, index=pd.Index([name for name, *_ in stretches], name="scenario"))


def _only(path: Paths) -> Floats:
    if len(path) != 1:
        raise StresskitError(f"This takes one path, not {len(path):,}. Reduce them with `representative`.")
    values: Floats = path.values[0]
    return values


Stretch = tuple[str, str, Floats, Floats]


def _episodes(history: pd.DataFrame, labeller: Labeller) -> list[Stretch]:
    return [
        (
            f"{episode.start + 1} to {episode.worst}",
            "history",
            history.loc[episode.start + 1 : episode.start + labeller.span].to_numpy(),
            history.loc[episode.start : episode.start].to_numpy()[0],
        )
        for episode in labeller.episodes(history)
    ]


def _published(library: Library, history: pd.DataFrame) -> list[Stretch]:
    stretches = []
    for scenario in sorted(library, key=lambda each: (each.jump_off.end_time, each.name)):
        if scenario.label == "baseline" or scenario.path.index.dtype != history.index.dtype:
            continue
        before = history if scenario.context is None else scenario.context
        start = before.reindex(index=[scenario.jump_off], columns=history.columns).to_numpy()[0]
        stretches.append(
            (scenario.name, "library", scenario.path.reindex(columns=history.columns).to_numpy(), start)
        )
    return stretches[-_LATEST_PUBLISHED:]


def _measures(values: Floats, start: Floats, labeller: Labeller, depths: Floats) -> dict[str, Any]:
    found = labeller.measure(values[None], start)
    known = {role for role, i in labeller.roles.items() if not np.isnan(values[:, i]).all()}
    row: dict[str, Any] = {}
    for role, title, measure in (
        ("unemployment", "unemployment rise", found.unemployment_rise),
        ("output", "output fall", found.output_fall),
        ("inflation", "inflation", found.inflation),
    ):
        if role in labeller.roles:
            row[title] = float(measure[0]) if role in known else np.nan
    if known - {"inflation"}:
        row["periods to worst"] = int(found.worst_step[0]) + 1
        row["depth"] = float(found.severe[0])
        row["percentile"] = float(percentile_of(found.severe[0], depths))
    return row
