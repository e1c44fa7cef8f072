"""A generator's backtest beside its challengers'."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from stresskit.api import Booleans, counted
from stresskit.api.validators import Backtest, Context, Interval, ratio_interval
from stresskit_validators.wording import Concern


@dataclass(frozen=True, eq=False)
class Contest:
    own: Backtest
    others: dict[str, Backtest]
    absent: dict[str, str]
    """Why each of the remaining challengers has no forecasts to compare."""
    confidence: float

    def ratio(self, challenger: str, score: str = "crps", cells: Booleans | None = None) -> Interval:
        """The generator's score over the challenger's. `cells` broadcasts to (origins, steps, variables)."""
        own, other = getattr(self.own, score), getattr(self.others[challenger], score)
        if cells is not None:
            own = np.where(cells, own, np.nan)
        return ratio_interval(own, other, self.own.overlap, self.confidence)

    def ratios_along(self, challenger: str, axis: int) -> list[float]:
        """The CRPS ratio for each step (axis 1) or each variable (axis 2)."""
        pairs = (np.moveaxis(backtest.crps, axis, 0) for backtest in (self.own, self.others[challenger]))
        return [ratio_interval(a, b, np.inf, self.confidence).estimate for a, b in zip(*pairs, strict=True)]

    def shared_origins(self, challenger: str) -> int:
        return int((self.own.scored & self.others[challenger].scored).sum())

    def confidence_set(self, own_name: str) -> list[str]:
        """The models that no other clearly beats, allowing for the number of comparisons.

        The usual bootstrap version drops good models too often when there are so few independent windows.
        """
        scores = {name: backtest.crps for name, backtest in {own_name: self.own, **self.others}.items()}
        each = 1 - (1 - self.confidence) / max(len(self.others), 1)
        beaten = set()
        for first, second in combinations(scores, 2):
            interval = ratio_interval(scores[first], scores[second], self.own.overlap, each)
            if interval.excludes(1):
                beaten.add(first if interval.estimate > 1 else second)
        return [name for name in scores if name not in beaten]


def own_backtest(
    context: Context, key: str, given: Sequence[str] = (), per_refit: int | None = None
) -> Backtest:
    """The backtest of the generator being judged, whose crash ends the test."""
    backtest = context.backtest(key, given, per_refit)
    if backtest.crash:
        raise backtest.crash
    return backtest


def contest(
    context: Context,
    own: Backtest,
    challengers: Iterable[str],
    confidence: float,
    given: Sequence[str] = (),
    per_refit: int | None = None,
) -> Contest:
    others, absent = {}, {}
    for name in challengers:
        other = context.backtest(name, given, per_refit)
        if other.crash or np.isnan(own.crps + other.crps).all():
            absent[name] = str(other.crash or first_problem(other.problems))
        else:
            others[name] = other
    return Contest(own, others, absent, confidence)


def first_problem(problems: Mapping[str, str]) -> str:
    return next((f"At {origin}: {why}" for origin, why in problems.items()), "No outcome could be scored.")


def lost_origins(backtest: Backtest) -> list[Concern]:
    """A generator cannot pass by declining the origins that it finds hard."""
    lost = len(backtest.problems)
    if not lost:
        return []
    return [
        Concern(
            "inconclusive" if lost > len(backtest.rows) / 3 else "pass",
            f"The model gave no forecast at {lost} of {counted(len(backtest.rows), 'origin')}.",
            first_problem(backtest.problems),
            "Check that the origins left out are not the hard ones. Supply more history if it was too short.",
        )
    ]
