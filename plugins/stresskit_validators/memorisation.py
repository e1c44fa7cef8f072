"""Whether the paths are new, and differ from each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stresskit import StresskitError
from stresskit.api import Booleans, Floats, listed, spoken
from stresskit.api.validators import (
    Context,
    NotOffered,
    Outcome,
    Validator,
    mean_of,
    ratio,
    reorder,
    squared_distances,
    thinned,
    threshold,
)
from stresskit.exhibits import Table
from stresskit_validators.wording import Concern, conclude, percent, rounded

MAX_PATHS = 500
FEWEST_PATHS = 10
MAX_WINDOWS_AS_PATHS = 200
MIN_CELLS = 12
"""With fewer numbers in a path, close neighbours arise by chance."""
CLIP = 5.0
"""In usual moves. One huge cell must not hide that the rest of a path is a copy."""
SAME = 0.1
"""Two paths are the same if they are this much closer than a typical pair."""


@dataclass(frozen=True)
class Novelty:
    copies: float
    repeats: float
    variety: float


class Memorisation(Validator):
    title = "Memorisation and diversity"
    purpose = (
        "Are the paths new, or replays of what the model was trained on? Do they differ from each other?"
    )
    method = (
        "Each path is set beside every window of the history and every library scenario, on standardised "
        "stationary series. It is a copy if the nearest is far closer than any other that does not overlap "
        "it. Real windows, set beside the rest of history, show how often that happens by chance. A path is "
        "a repeat if an earlier one is ten times closer to it than a typical pair. Variety is the distance "
        "between a typical pair of paths, over that between a typical pair of real windows."
    )
    uses = ("forecast", "scenarios")
    challengers_too = False

    copy_ratio: float = threshold(
        0.5,
        "A new path is about equally far from its two nearest windows; a copy is under half as far.",
        gt=0,
        lt=1,
    )
    max_copies: float = threshold(
        0.05, "Beyond the share found by chance. 5% of the paths is enough to fill a whole tail.", ge=0, le=1
    )
    max_repeats: float = threshold(
        0.1, "With more repeats, the number of paths overstates how precise the results are.", ge=0, le=1
    )
    min_variety: float = threshold(
        0.25,
        "One starting point and one label rightly narrow the paths. Under a quarter of history's variety, "
        "they are in effect a single path.",
        ge=0,
    )

    def check(self, context: Context, generator: str) -> Outcome:
        context.require(generator, simulations=True)
        history = context.scales().history.to_numpy(float)
        moving = np.count_nonzero(~np.isnan(context.scales().spread))
        if (context.horizon - 2) * moving < MIN_CELLS or len(history) < 4 * context.horizon:
            summary = "The paths or the history are too short to tell a copy from a coincidence."
            return Outcome(status="inconclusive", summary=summary)
        real = _standardised(context, sliding_window_view(history, context.horizon, axis=0).swapaxes(1, 2))
        sources = np.vstack([real, *(_standardised(context, table[None]) for table in _library(context))])
        # A library scenario overlaps nothing but itself.
        places = np.concatenate(
            [np.arange(len(real)), context.horizon * np.arange(len(real) - len(sources), 0)]
        )
        apart = np.abs(places[:, None] - places) >= context.horizon
        some = thinned(np.arange(len(real)), MAX_WINDOWS_AS_PATHS)
        between = np.where(apart[some], _distances(real[some], sources), np.inf)
        by_chance = self._copies(between, apart)
        usual = float(np.median(between[:, : len(real)][np.isfinite(between[:, : len(real)])]))
        found = {
            name: Novelty(self._copies(_distances(paths, sources), apart), *_diversity(paths, usual))
            for name, paths in _samples(context, generator)
        }
        if not found:
            raise NotOffered(
                "The model has no sample of paths from the jump-off, so this test does not apply."
            )
        metrics = {
            "copies": max(novelty.copies for novelty in found.values()),
            "copies_by_chance": by_chance,
            "repeats": max(novelty.repeats for novelty in found.values()),
            "variety": min(novelty.variety for novelty in found.values()),
        }
        table = Table(
            title="Copies, repeats and variety",
            columns=["Paths", "Copies of training data", "Repeats", "Variety"],
            rows=[
                *(
                    [name, percent(n.copies), percent(n.repeats), rounded(n.variety)]
                    for name, n in found.items()
                ),
                ["real windows", percent(by_chance), None, 1.0],
            ],
        )
        copies, repeats = (
            f"Up to {percent(metrics[key])} of a scenario's paths {verb}"
            if metrics[key]
            else f"No path {one}"
            for key, verb, one in (("copies", "copy", "copies"), ("repeats", "repeat", "repeats"))
        )
        headline = f"{copies} the training data. {repeats} another."
        return conclude(headline, self._judge(found, by_chance), metrics, [table])

    def _copies(self, distances: Floats, apart: Booleans) -> float:
        runner_up = np.where(apart[distances.argmin(axis=1)], distances, np.inf).min(axis=1)
        return float(np.mean((distances.min(axis=1) < self.copy_ratio * runner_up) & np.isfinite(runner_up)))

    def _judge(self, found: dict[str, Novelty], by_chance: float) -> Iterator[Concern]:
        if copying := {k: n.copies for k, n in found.items() if n.copies > by_chance + self.max_copies}:
            yield Concern(
                "fail",
                "The model replays its training data.",
                f"Copies: {_shares(copying)}; by chance, {by_chance:.0%}.",
                "Do not rely on the model for stresses unlike those of the past.",
            )
        action = "Do not read percentiles or averages from these paths."
        if repeating := {k: n.repeats for k, n in found.items() if n.repeats > self.max_repeats}:
            yield Concern("fail", "Many paths repeat each other.", f"Repeats: {_shares(repeating)}.", action)
        if alike := {k: n.variety for k, n in found.items() if n.variety < self.min_variety}:
            evidence = f"Variety, as a share of history's: {_shares(alike)}."
            yield Concern("fail", "The paths are nearly all alike.", evidence, action)


def _shares(shares: dict[str, float]) -> str:
    return listed(f"{share:.0%} in {name}" for name, share in shares.items())


def _samples(context: Context, generator: str) -> Iterator[tuple[str, Floats]]:
    for scenario in (None, *context.fitted(generator).scenarios_):
        try:
            paths = context.paths(generator, scenario)
        except StresskitError:
            if scenario is None:
                raise
            continue  # The test of the scenarios reports it.
        # An outside model's named scenario may be one designed path, or a few that repeat by their weights.
        is_designed = not context.offering(generator).fitted_here and scenario is not None
        if is_designed and len(np.unique(np.nan_to_num(paths.values), axis=0)) < FEWEST_PATHS:
            continue
        drawn = reorder(
            paths.adjusted.values[:MAX_PATHS, : context.horizon], paths.variables, context.scales().names
        )
        values = np.pad(
            drawn, [(0, 0), (0, context.horizon - drawn.shape[1]), (0, 0)], constant_values=np.nan
        )
        yield spoken(scenario), _standardised(context, values)


def _library(context: Context) -> Iterator[Floats]:
    for scenario in context.library:
        table = scenario.path.reset_index(drop=True)
        yield table.reindex(index=range(context.horizon), columns=context.scales().names).to_numpy(float)


def _standardised(context: Context, values: Floats) -> Floats:
    """(n, cells). The first two steps drop out, so a copy is found whatever level it starts from."""
    scales = context.scales()
    centre = mean_of(scales.stationary(scales.history.to_numpy(float)), axis=0)
    series = (scales.stationary(values) - centre) / scales.spread
    return series.clip(-CLIP, CLIP).reshape(len(values), -1)


def _distances(left: Floats, right: Floats) -> Floats:
    """Root mean square over the cells that both rows have; infinite if those are too few."""
    has_left, has_right = (1.0 - np.isnan(side) for side in (left, right))
    left, right = np.nan_to_num(left), np.nan_to_num(right)
    squares = left**2 @ has_right.T - 2 * left @ right.T + has_left @ (right**2).T
    shared = has_left @ has_right.T
    return np.where(shared >= MIN_CELLS, np.sqrt(ratio(squares.clip(0), shared)), np.inf)


def _diversity(paths: Floats, usual: float) -> tuple[float, float]:
    """The share of repeats, and the variety."""
    filled = paths[:, ~np.isnan(paths[0])]
    distances = np.sqrt(squared_distances(filled, filled) / filled.shape[1])
    earlier = np.tri(len(paths), k=-1, dtype=bool)
    typical = float(np.median(distances[earlier])) if len(paths) > 1 else np.nan
    return float((earlier & (distances <= SAME * typical + 1e-6)).any(axis=1).mean()), typical / usual
