"""Which share of the forecast each weighted scenario stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.errors import StresskitError
from stresskit.generators import checks
from stresskit.scenarios.settings import MOST_WEIGHTED

_LEAST_WEIGHT = 0.01


@dataclass(frozen=True, eq=False)
class Bands:
    """Slices of the forecast's paths by rank, from the best to the worst."""

    weights: Floats
    central: int
    percentiles: Floats | None = None
    """The rank that each path must have, if the user chose it."""

    @classmethod
    def of(
        cls,
        count: int | None,
        percentiles: Sequence[float] | None,
        weights: Sequence[float] | None,
        assumptions: Assumptions,
    ) -> Self:
        counts = {len(each) for each in (percentiles, weights) if each is not None} | {count} - {None}
        if len(counts) > 1:
            raise StresskitError("The count, the percentiles and the weights must be for as many scenarios.")
        count = checks.whole_number(counts.pop() if counts else 3, "count", 2, MOST_WEIGHTED)
        ranks = None if percentiles is None else _ranks(percentiles)
        if weights is not None:
            shares = as_shares(weights, f"The weights must add up to 1 or 100; got {list(weights)}.")
        elif ranks is not None:
            shares = np.diff([0, *(ranks[1:] + ranks[:-1]) / 2, 100]) / 100
        else:
            shares = _usual_weights(count, assumptions)
        if shares.min() < _LEAST_WEIGHT - 1e-9:
            raise StresskitError(f"Each scenario needs a weight of {_LEAST_WEIGHT:.0%} or more. Use fewer.")
        edges = 100 * np.append(0, shares.cumsum())
        if ranks is None:
            return cls(shares.round(12), int(np.searchsorted(edges[1:], 50 - 1e-9)))
        if ((ranks <= edges[:-1]) | (ranks >= edges[1:])).any():
            raise StresskitError(
                f"The weights cut the forecast at the percentiles {edges[1:-1].round(1).tolist()}, so "
                f"{ranks.tolist()} do not lie one in each band. Give such weights as `committee`."
            )
        return cls(shares.round(12), int(np.abs(ranks - 50).argmin()), ranks)

    @property
    def edges(self) -> Floats:
        return np.append(0, self.weights.cumsum()).clip(0, 1)

    @property
    def names(self) -> list[str]:
        def side(word: str, size: int) -> list[str]:
            return [word if place == 1 else f"{word}_{place}" for place in range(1, size + 1)]

        worse = len(self.weights) - self.central - 1
        return [*side("upside", self.central)[::-1], "central", *side("downside", worse)]


def as_shares(weights: Sequence[float], complaint: str) -> Floats:
    if min(weights) < 0 or not any(abs(sum(weights) - whole) <= 0.011 * whole for whole in (1, 100)):
        raise StresskitError(complaint)
    return np.divide(weights, sum(weights))


def _ranks(percentiles: Sequence[float]) -> Floats:
    ranks = np.array(percentiles, dtype=float)
    ranks *= 100 if ranks.max() < 1 else 1
    if not ((np.diff(ranks) > 0).all() and ranks[0] >= 0.5 and ranks[-1] <= 99.5):
        raise StresskitError(
            "Percentiles rise from the best scenario to the worst, between 0.5 and 99.5, as [10, 50, 90] do: "
            f"90 is worse than 90% of the forecast's paths. Got {list(percentiles)}."
        )
    return ranks


def _usual_weights(count: int, assumptions: Assumptions) -> Floats:
    def side(size: int) -> Floats:
        shares = assumptions["weighted.outward_ratio"] ** np.arange(size)
        return np.asarray(assumptions["weighted.side_weight"] * shares / shares.sum()).round(2)

    better, worse = side((count - 1) // 2)[::-1], side(count // 2)
    return np.array([*better, 1 - better.sum() - worse.sum(), *worse])
