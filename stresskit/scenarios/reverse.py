"""Reverse stress: how likely a loss is, and the ways in which it comes about."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward

from stresskit.arrays import Floats, Integers
from stresskit.data.library import Scenario
from stresskit.errors import StresskitError
from stresskit.generators import checks
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths
from stresskit.generators.protocols import CanCondition
from stresskit.scenarios.ranking import Between, Score, as_score
from stresskit.scenarios.representative import blend
from stresskit.scenarios.sensitivity import effects_by_variable
from stresskit.statespace.subset_simulation import RAREST, NoPath

DRAWS = 200_000
"""Enough to meet a 1 in 10,000 event twenty times, whatever the generator and however flat the loss."""
_ENOUGH = 1_500
_FEW = 200
_SEARCHES = 4
_LEAST_SHARE = 0.05
# Ways whose variables all average within this many forecast standard deviations of each other are one.
_LEAST_DIFFERENCE = 1.0


@dataclass(frozen=True, eq=False)
class ReverseStress:
    threshold: float
    probability: float
    """Under the forecast. 0 if no breach was found."""
    error: float
    """Its Monte Carlo standard error."""
    scenarios: dict[str, Paths]
    """A path for each distinct way to breach, the likeliest first."""
    ways: pd.DataFrame
    """By path: its `share` of the breaches and its `loss`."""
    drivers: pd.DataFrame
    """By variable and path: the loss that goes when the variable alone follows the forecast's median."""
    notes: list[str]

    @property
    def found(self) -> bool:
        return bool(self.scenarios)


def reverse_stress(
    generator: Generator,
    loss: Score,
    threshold: float,
    count: int = 3,
    given: pd.DataFrame | Scenario | None = None,
    random_state: Any = 0,
    adjust: Callable[[Paths], Paths] = lambda paths: paths,
) -> ReverseStress:
    """The probability that `loss` reaches `threshold`, and up to `count` distinct paths on which it does.

    `adjust` is applied to every path first, as an overlay on the forecast is.
    """
    checks.whole_number(count, "count", 1, 9)
    if not np.isfinite(threshold):
        raise StresskitError(f"The threshold must be a number; got {threshold}.")
    loss = as_score(loss)
    breach = Between(loss, threshold)
    seeds = checks.seed(random_state).generate_state(_SEARCHES + 1).tolist()
    forecast, hits, drawn = _plain_search(
        map(adjust, generator.sample_batches(DRAWS, given=given, random_state=seeds[0])), breach
    )
    probability = len(hits) / drawn
    error = np.sqrt(probability * (1 - probability) / drawn)
    reach = f"in {drawn:,} paths, so its probability is below about 1 in {drawn // 3:,}"
    if len(hits) < _FEW and isinstance(generator, CanCondition):
        reach += f", nor by a directed search toward 1 in {1 / RAREST:.0e}"
        unadjusted = Between(lambda paths: loss(adjust(paths)), threshold)
        if searches := _directed_searches(generator, unadjusted, given, seeds[1:]):
            if len(hits) < _FEW / 4:
                estimates = [search.diagnostics["probability"] for search in searches]
                estimates += [0.0] * (_SEARCHES - len(searches))
                probability, error = float(np.mean(estimates)), np.std(estimates, ddof=1) / np.sqrt(_SEARCHES)
            hits = np.concatenate([hits, *(adjust(search).values for search in searches)])
    if not len(hits):
        none = f"No loss of {threshold:g} or more was found {reach}."
        return ReverseStress(threshold, 0.0, 0.0, {}, pd.DataFrame(), pd.DataFrame(), [none])

    groups = _distinct_ways(generator, forecast, hits, count)
    scenarios = {}
    for place in range(groups.max() + 1):
        members = replace(forecast, values=hits[groups == place], scenario=f"reverse_{place + 1}")
        # The likeliest breach is one that only just breaches.
        barely = Between(loss, threshold, float(np.quantile(loss(members), 0.25)))
        scenarios[members.name] = blend(members, generator.coordinates_, required=[breach], wanted=[barely])
    ways = pd.DataFrame(
        {"share": np.bincount(groups) / len(groups), "loss": [loss(path)[0] for path in scenarios.values()]},
        index=pd.Index(scenarios, name="path"),
    )
    median = np.median(forecast.values, axis=0)
    drivers = pd.DataFrame(
        {name: -effects_by_variable(loss, path, median) for name, path in scenarios.items()},
        index=pd.Index(forecast.variables, name="variable"),
    )
    drivers = drivers.iloc[np.argsort(-drivers.abs().to_numpy() @ ways["share"].to_numpy(), kind="stable")]
    notes = _extrapolation(generator, probability)
    return ReverseStress(threshold, probability, float(error), scenarios, ways, drivers, notes)


def _plain_search(batches: Iterable[Paths], breach: Between) -> tuple[Paths, Floats, int]:
    """A first batch of the forecast, the paths that breach, and how many were drawn to find them."""
    first, hits, drawn = None, [], 0
    for batch in batches:
        first = first or batch
        hits.append(batch.values[breach.shortfall(batch) == 0])
        drawn += len(batch)
        if sum(map(len, hits)) >= _ENOUGH:
            break
    assert first is not None
    return first, np.concatenate(hits), drawn


def _directed_searches(
    generator: Generator, breach: Between, given: pd.DataFrame | Scenario | None, seeds: list[int]
) -> list[Paths]:
    """Independent runs of subset simulation, whose spread gives the error of their estimate."""
    searches = []
    for seed in seeds:
        try:
            searches.append(generator.sample(500, given=given, conditions=[breach], random_state=seed))
        except NoPath:
            if not searches:
                break
    return searches


def _distinct_ways(generator: Generator, forecast: Paths, hits: Floats, count: int) -> Integers:
    """A group for each path, numbered from the largest: the most groups that all differ in some variable."""

    usual, means = (generator.coordinates_.link(values).mean(axis=1) for values in (forecast.values, hits))
    spread = usual.std(axis=0)
    features = np.arcsinh((means - usual.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf))
    step = -(-len(hits) // _ENOUGH)
    for wanted in range(min(count, len(hits) // 10), 1, -1):
        cut = fcluster(ward(features[::step]), wanted, "maxclust")
        centres = np.array([features[::step][cut == group].mean(axis=0) for group in np.unique(cut)])
        groups = ((centres**2).sum(axis=1) - 2 * features @ centres.T).argmin(axis=1)
        sizes = np.bincount(groups, minlength=len(centres))
        apart = np.abs(centres[:, None] - centres).max(axis=2)[np.triu_indices(len(centres), 1)]
        if sizes.min() >= _LEAST_SHARE * len(hits) and (apart >= _LEAST_DIFFERENCE).all():
            ranks: Integers = np.argsort(np.argsort(-sizes, kind="stable"))[groups]
            return ranks
    return np.zeros(len(hits), int)


def _extrapolation(generator: Generator, probability: float) -> list[str]:
    windows = max(1, len(generator.history_) // generator.horizon_)
    if probability >= 1 / windows:
        return []
    return [
        f"The history holds about {windows} separate stretches as long as a path, too few to show so "
        "rare an event. The probability is the model's extrapolation, and rests on the tails that it assumes."
    ]
