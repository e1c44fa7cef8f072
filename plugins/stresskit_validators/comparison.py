"""A generator's backtest beside its challengers'."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from stresskit.api import Booleans, Floats, counted
from stresskit.api.validators import Backtest, Context, Interval, NotOffered, mean_of, ratio, ratio_interval
from stresskit_validators.wording import Concern


@dataclass(frozen=True, eq=False)
class Contest:
    own: Backtest
    others: dict[str, Backtest]
    absent: dict[str, str]
    """Why each of the remaining challengers has no forecasts to compare."""
    confidence: float
    material: Booleans
    """(variables,) those that the ratios cover."""
    periods_per_year: int

    def scores(self, first: Backtest, second: Backtest) -> tuple[Floats, Floats]:
        """Their CRPS. Unless both give a sample, it is that of each central forecast: its absolute error."""
        if first.is_sample and second.is_sample:
            return first.crps, second.crps
        return np.abs(first.error), np.abs(second.error)

    def ratio(self, challenger: str, score: str = "crps", cells: Booleans | None = None) -> Interval:
        """The generator's score over the challenger's. `cells` broadcasts to (origins, steps, variables)."""
        rival = self.others[challenger]
        if score == "crps":
            own, other = self.scores(self.own, rival)
        elif self.own.is_sample and rival.is_sample:
            own, other = getattr(self.own, score), getattr(rival, score)
        else:
            return Interval(np.nan, np.nan, np.nan)
        if own.ndim > 1:
            own = np.where(self.material if cells is None else self.material & cells, own, np.nan)
        return ratio_interval(own, other, self.own.overlap_with(rival), self.confidence)

    def first_year(self, challenger: str) -> Interval:
        return self.first_steps(challenger, self.periods_per_year)

    def first_steps(self, challenger: str, steps: int) -> Interval:
        """The CRPS ratio so far ahead. Those forecasts overlap less, so its interval is narrower."""
        rival, steps = self.others[challenger], min(steps, self.own.crps.shape[1])
        own, other = (scores[:, :steps, self.material] for scores in self.scores(self.own, rival))
        overlap = self.own.overlap_with(rival) * steps / self.own.crps.shape[1]
        return ratio_interval(own, other, max(overlap, 1), self.confidence)

    def ratios_along(self, challenger: str, axis: int) -> list[float]:
        """The CRPS ratio for each step (axis 1) or each variable (axis 2), material or not."""
        own, other = self.scores(self.own, self.others[challenger])
        means = [mean_of(np.where(np.isnan(own + other), np.nan, side), axis=0) for side in (own, other)]
        logs = np.log(ratio(np.where(means[0] > 0, means[0], np.nan), means[1]))
        return list(np.exp(mean_of(logs, axis=2 - axis)))

    def shared_origins(self, challenger: str) -> int:
        return int((self.own.scored & self.others[challenger].scored).sum())

    def confidence_set(self, own_name: str) -> list[str]:
        """The models that no other clearly beats, allowing for the number of comparisons.

        The usual bootstrap version drops good models too often when there are so few independent windows.
        """
        field = {own_name: self.own, **self.others}
        each = 1 - (1 - self.confidence) / max(len(self.others), 1)
        beaten = set()
        for first, second in combinations(field, 2):
            ours, theirs = self.scores(field[first], field[second])
            overlap = field[first].overlap_with(field[second])
            interval = ratio_interval(np.where(self.material, ours, np.nan), theirs, overlap, each)
            if interval.excludes(1):
                beaten.add(first if interval.estimate > 1 else second)
        return [name for name in field if name not in beaten]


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
        try:
            other = context.backtest(name, given, per_refit)
        except NotOffered as reason:
            absent[name] = str(reason)
            continue
        if other.crash or np.isnan(own.crps + other.crps).all():
            absent[name] = str(other.crash or first_problem(other.problems))
        else:
            others[name] = other
    material = np.isin(own.variables, context.material) & ~np.isnan(own.crps).all(axis=(0, 1))
    covered = material if material.any() else ~material
    return Contest(own, others, absent, confidence, covered, context.periods_per_year)


def first_problem(problems: Mapping[str, str]) -> str:
    return next((f"At {origin}: {why}" for origin, why in problems.items()), "No outcome could be scored.")


def lost_origins(backtest: Backtest) -> list[Concern]:
    """A generator cannot pass by declining the origins that it finds hard."""
    lost, asked = len(backtest.problems), len(backtest.rows) - len(backtest.not_offered)
    if not lost:
        return []
    return [
        Concern(
            "inconclusive" if lost > asked / 3 else "pass",
            f"The model gave no forecast at {lost} of {counted(asked, 'origin')}.",
            first_problem(backtest.problems),
            "Check that the origins left out are not the hard ones. Supply more history if it was too short.",
        )
    ]
