"""How each variable has moved with downturns in the history. No generator has a say in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stresskit.api import Booleans, Floats
from stresskit.api.validators import (
    ScenarioCase,
    correlate_columns,
    mean_of,
    moves_in_percent,
    quantiles_of,
    ratio,
)

DOWNTURN_YEARS = 1.5
CLIP = 3.0
"""In standard deviations, so that no one crisis decides a correlation."""
_WORSE = {"unemployment": 1, "output": -1}


@dataclass(frozen=True, eq=False)
class Comovement:
    """A variable's *move* is its average change over the next `DOWNTURN_YEARS`. Arrays are (variables,).

    A downturn is measured by the moves of unemployment and output, each in its standard deviations.
    """

    typical: Floats
    spread: Floats
    """The median and a robust standard deviation of the moves in history."""
    correlation: Floats
    """Of the moves with the downturn."""
    z: Floats
    """The correlation over its standard error under the null of none, by Bartlett's formula."""
    ordinary: Floats
    """The move to expect from the jump-off without any stress: a trend, or a return toward the mean."""
    weights: Floats
    """Each variable's part in the downturn."""

    @classmethod
    def of(cls, case: ScenarioCase) -> Self:
        """From a case without seasons."""
        levels = as_spreads(case, case.changes(case.history.to_numpy(float)))
        past = moves(case, levels)[: max(len(levels) - window(case), 1)]
        low, typical, high = quantiles_of(past, [0.05, 0.5, 0.95])
        spread = np.where(high > low, (high - low) / 3.29, np.nan)
        scores = ((past - typical) / spread).clip(-CLIP, CLIP)
        weights = np.array([_WORSE.get(variable.role or "", 0) for variable in case.variables], float)
        drivers = np.flatnonzero(weights)
        downturn = mean_of(scores[:, drivers] * weights[drivers], axis=1)[:, None]
        correlation = correlate_columns(scores, downturn)
        lags = range(1, min(2 * window(case), len(past) - 1))
        overlap = 1 + 2 * np.nansum(
            [
                correlate_columns(scores[k:], scores[:-k]) * correlate_columns(downturn[k:], downturn[:-k])
                for k in lags
            ],
            axis=0,
        )
        windows = (~np.isnan(scores + downturn)).sum(axis=0) / np.maximum(overlap, 1)
        # Levels are measured from the jump-off, so the mean lies at their average.
        distance = levels[: len(past)] - mean_of(levels, axis=0)
        pull = ratio(mean_of(distance * (past - typical), axis=0), mean_of(distance**2, axis=0)).clip(-1, 0)
        ordinary = np.where(trends(case), typical, -pull * mean_of(levels, axis=0))
        return cls(
            typical, spread, correlation, correlation * np.sqrt(windows), np.nan_to_num(ordinary), weights
        )

    def effect(self, found: Floats) -> Floats:
        """What history adds to each variable's move in a downturn as deep as the one in the moves `found`."""
        scores = ((found - self.typical) / self.spread * self.weights)[self.weights != 0]
        return np.asarray(np.nan_to_num(self.correlation * self.spread * mean_of(scores).clip(0, CLIP)))


def window(case: ScenarioCase) -> int:
    return max(round(DOWNTURN_YEARS * case.labeller.periods_per_year), 1)


def moves(case: ScenarioCase, levels: Floats) -> Floats:
    """From each row of `(rows, variables)`, the average change over the window that follows."""
    following = np.pad(levels[1:], ((0, window(case)), (0, 0)), constant_values=np.nan)
    return mean_of(sliding_window_view(following, window(case), axis=0), axis=-1) - levels


def trends(case: ScenarioCase) -> Booleans:
    return np.array([v.differenced or (moves_in_percent(v) and not v.logged) for v in case.variables])


def credit_bases(case: ScenarioCase) -> dict[int, int]:
    """The lending rates that are read as a credit spread, and the yield that each is over.

    One that is set over the short rate, such as the prime rate, carries no credit premium.
    """
    place = {name: i for i, name in enumerate(case.names)}
    bases = {
        i: place[v.base]
        for i, v in enumerate(case.variables)
        if v.category == "lending_rate" and v.base in place
    }
    return {i: base for i, base in bases.items() if case.variables[base].category == "long_rate"}


def as_spreads(case: ScenarioCase, changes: Floats) -> Floats:
    bases, spreads = credit_bases(case), changes.copy()
    spreads[..., list(bases)] -= changes[..., list(bases.values())]
    return spreads
