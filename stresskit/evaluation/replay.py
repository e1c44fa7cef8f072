"""History played again by a generator, so that its statistics can be compared like for like.

The history is cut into consecutive windows of one horizon. The generator redraws each from its true start.
Joined up, its k-th paths form a k-th alternative history, with the length and the gaps of the real one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from stresskit.arrays import Floats
from stresskit.errors import StresskitError
from stresskit.evaluation.attempts import seed_for
from stresskit.evaluation.context import Context, Fit
from stresskit.evaluation.statistics import thinned
from stresskit.evaluation.yardstick import reorder

if TYPE_CHECKING:
    from stresskit.generators.base import Generator

MAX_ROWS = 480
MAX_WINDOWS = 60
LEAD_IN = 2
"""The rows before a window that its first stationary values depend on."""


@dataclass(frozen=True, eq=False)
class Replay:
    """Stationary series. A cell that either side lacks is NaN on both."""

    variables: list[str]
    actual: Floats
    """(windows, steps, variables)"""
    simulated: Floats
    """(n, windows, steps, variables)"""
    note: str = ""
    """Which windows the generator could not redraw, and why."""

    def shared_with(self, other: Replay) -> Replay:
        """The cells that another generator's replay of the same windows has too."""
        return _masked(self.variables, np.where(np.isnan(other.actual), np.nan, self.actual), self.simulated)


def replay(context: Context, name: str, n: int, *, out_of_sample: bool = False) -> Replay:
    """Draw `n` alternative histories. Out of sample, each window comes from the last refit before it."""
    yardstick, horizon = context.yardstick(), context.horizon
    values = context.history[yardstick.names].to_numpy(float)
    earliest = max(min(context.origins, default=len(values)) if out_of_sample else 0, LEAD_IN - 1)
    every = np.arange(len(values) - 1 - horizon, earliest - 1, -horizon)[::-1]
    origins = thinned(every, min(max(MAX_ROWS // horizon, 1), MAX_WINDOWS)).tolist()
    actual = np.full((len(origins), horizon, len(yardstick.names)), np.nan)
    simulated = np.full((n, *actual.shape), np.nan, np.float32)
    refusals = []
    for window, origin in enumerate(origins):
        actual[window] = yardstick.stationary(values[origin + 1 - LEAD_IN : origin + 1 + horizon])
        last = max(row for row in context.origins if row <= origin) if out_of_sample else None
        (generator,) = context.fit_all([Fit(name, last)])
        try:
            simulated[:, window] = _redraw(context, generator, origin, n)
        except StresskitError as refusal:
            refusals.append(refusal)
    played = _masked(yardstick.names, actual, simulated)
    if not refusals:
        return played
    return replace(
        played, note=f"The model could not redraw {len(refusals)} of {len(origins)} windows. {refusals[-1]}"
    )


def _redraw(context: Context, generator: Generator | Exception, origin: int, n: int) -> Floats:
    if isinstance(generator, Exception):
        raise generator
    seed = seed_for(context.seed, "replay", origin)
    paths = generator.sample(n, history=context.history.iloc[: origin + 1], random_state=seed)
    if paths.values.shape[1] < context.horizon:
        raise StresskitError("Its horizon is shorter than the run's.")
    yardstick = context.yardstick()
    drawn = reorder(paths.values[:, : context.horizon], paths.variables, yardstick.names)
    before = context.history[yardstick.names].to_numpy(float)[origin + 1 - LEAD_IN : origin + 1]
    return yardstick.stationary(np.concatenate([np.broadcast_to(before, (n, *before.shape)), drawn], axis=1))


def _masked(variables: list[str], actual: Floats, simulated: Floats) -> Replay:
    gaps = np.isnan(actual + simulated[0])
    return Replay(variables, np.where(gaps, np.nan, actual), np.where(gaps, np.nan, simulated))
