"""Whether a loss model reproduces the worst episode of its own series."""

from dataclasses import dataclass, replace

import pandas as pd

from stresskit.errors import StresskitError
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths
from stresskit.scenarios.loss_regression import loss_history
from stresskit.scenarios.losses import Loss

TOLERANCE = 0.25
"""The share of the episode's rise by which the modelled peak may miss."""


@dataclass(frozen=True, eq=False)
class LossReplay:
    """The run-up to a series' peak, simulated from the low before it on the drivers that came."""

    actual: pd.Series
    """From the jump-off on."""
    modelled: pd.Series

    @property
    def share_of_rise(self) -> float:
        start = self.actual.iloc[0]
        return float((self.modelled.max() - start) / (self.actual.max() - start))

    @property
    def reproduced(self) -> bool:
        return abs(self.share_of_rise - 1) <= TOLERANCE


def replay_worst_episode(loss: Loss, series: pd.Series, generator: Generator) -> LossReplay:
    """The model is told the losses up to the jump-off at most, and must find the rest from the economy."""
    history = generator.history_
    actual = loss_history(series, history).reset_index(drop=True)
    horizon = generator.horizon_
    # Start where the rise to come is largest, after a year or more of history for any lags.
    ahead = actual[::-1].rolling(horizon, min_periods=1).max()[::-1].shift(-1)
    rises = (ahead - actual).iloc[generator.labeller_.periods_per_year + 1 :]
    if not rises.max() > 0:
        raise StresskitError("The loss series never rises, so it has no episode to check a model against.")
    rising = rises[rises >= 0.5 * rises.max()]
    start = int(rising[ahead[rising.index] == ahead[rising.index].max()].idxmax())
    window = history.ffill().bfill().iloc[start + 1 : start + 1 + horizon]
    came = Paths(
        window.to_numpy()[None],
        pd.PeriodIndex(window.index),
        list(history.columns),
        None,
        history[: start + 1],
    )
    modelled = replace(loss, horizon=None).by_period(came)
    if modelled.ndim != 2:
        raise StresskitError(
            "To be checked against a series, a loss function must give a loss for each period."
        )
    return LossReplay(
        actual.set_axis(history.index).iloc[start : start + 1 + horizon], pd.Series(modelled[0], window.index)
    )
