"""History played again by a generator, so that its statistics can be compared like for like.

The history is cut into consecutive windows of one horizon. The generator redraws each from its true start.
Joined up, its k-th paths form a k-th alternative history, with the length and the gaps of the real one.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.errors import PluginError, StresskitError
from stresskit.evaluation.attempts import Arrays, seed_for
from stresskit.evaluation.context import Context, Fit
from stresskit.evaluation.scales import Scales, reorder
from stresskit.evaluation.statistics import thinned
from stresskit.generators.affordable import distinct_sample
from stresskit.generators.protocols import NotOffered

if TYPE_CHECKING:
    from stresskit.generators.base import Generator

MAX_ROWS = 480
MAX_WINDOWS = 60
DRAWN = 64
"""At least so many histories are drawn, so that validators which want fewer share one set."""
WINDOWS_IN_A_TASK = 4
LEAD_IN = 2
"""The rows before a window that its first stationary values depend on."""


@dataclass(frozen=True, eq=False)
class Replay:
    """Stationary series without seasons. A cell that either side lacks is NaN on both."""

    variables: list[str]
    actual: Floats
    """(windows, steps, variables)"""
    simulated: Floats
    """(n, windows, steps, variables)"""
    note: str = ""
    """Which windows the generator could not redraw, and why."""

    def only(self, names: list[str]) -> Replay:
        actual, simulated = (reorder(side, self.variables, names) for side in (self.actual, self.simulated))
        return Replay(names, actual, simulated, self.note)

    def shared_with(self, other: Replay) -> Replay:
        """The cells that another generator's replay of the same windows has too."""
        actual = np.where(np.isnan(other.actual), np.nan, self.actual)
        return Replay(self.variables, *_masked(actual, self.simulated))


def replay(context: Context, name: str, n: int, *, out_of_sample: bool = False) -> Replay:
    """Draw `n` alternative histories, or as many as an outside model has.

    Out of sample, each window comes from the last refit before it. An outside model is never in sample, so
    its windows are always among the backtest's origins.
    """
    context.require(name, simulations=True)
    if not context.offering(name).rerunnable and not _windows(context, out_of_sample):
        raise NotOffered("No vintage of the model has all its outcomes in the history yet.")
    request = (name, max(n, DRAWN), out_of_sample)
    whole: Replay = context.remembered(("replay", *request), lambda: _replay(context, *request))
    return Replay(whole.variables, whole.actual, whole.simulated[:n], whole.note)


def _replay(context: Context, name: str, n: int, out_of_sample: bool) -> Replay:
    scales, horizon, history = context.scales(), context.horizon, context.history
    origins = _windows(context, out_of_sample)
    is_outside, first_refit = (
        not context.offering(name).fitted_here,
        min(context.origins, default=len(history)),
    )
    groups: dict[tuple[int | None, int], list[int]] = defaultdict(list)
    for window, origin in enumerate(origins):
        if out_of_sample and not is_outside:
            groups[max(row for row in context.origins if row <= origin), 0].append(origin)
        elif origin >= first_refit or not is_outside:
            groups[None, window // WINDOWS_IN_A_TASK].append(origin)
    jobs = [
        (
            Fit(name, last),
            _Redraw(history.iloc[: rows[-1] + 1], tuple(rows), scales.names, horizon, n, context.seed),
        )
        for (last, _), rows in groups.items()
    ]
    values = history[scales.names].to_numpy(float)
    drawn = np.full((n, len(origins), LEAD_IN + horizon, len(scales.names)), np.nan)
    refusals: list[str] = []
    for rows, answer in zip(groups.values(), context.from_fits(f"replaying {name}", jobs), strict=True):
        if isinstance(answer, PluginError):
            raise answer
        if isinstance(answer, Exception):
            refusals += [str(answer)] * len(rows)
        else:
            drawn[:, [origins.index(row) for row in rows], LEAD_IN:] = answer["values"]
            refusals += filter(None, answer["refusals"])
            n = min(n, int(answer["fewest"]))
    came = values[np.array(origins, int)[:, None] + np.arange(1 - LEAD_IN, horizon + 1)]
    drawn[:, :, :LEAD_IN] = came[:, :LEAD_IN]
    for window, origin in enumerate(origins):
        periods = history.index[origin + 1 - LEAD_IN : origin + 1 + horizon]
        came[window], drawn[:, window] = (
            scales.adjusted(v, periods) for v in (came[window], drawn[:, window])
        )
    note = (
        f"The model could not redraw {len(refusals)} of {len(origins)} windows. {refusals[-1]}"
        if refusals
        else ""
    )
    simulated = scales.stationary(drawn[:n]).astype(np.float32)
    return Replay(scales.names, *_masked(scales.stationary(came), simulated), note)


def _windows(context: Context, out_of_sample: bool) -> list[int]:
    """The origins of windows that do not overlap. They are the same for every generator."""
    rows, horizon = len(context.history), context.horizon
    earliest = max(min(context.origins, default=rows) if out_of_sample else 0, LEAD_IN - 1)
    candidates: list[int] = list(range(earliest, rows - horizon))
    if not context.offering(context.subject).fitted_here:
        candidates = [row for group in context.origins.values() for row in group if row in candidates]
    chosen: list[int] = []
    for row in reversed(candidates):
        if not chosen or row <= chosen[0] - horizon:
            chosen.insert(0, row)
    return [int(row) for row in thinned(np.array(chosen, int), min(max(MAX_ROWS // horizon, 1), MAX_WINDOWS))]


@dataclass(frozen=True, eq=False)
class _Redraw:
    history: pd.DataFrame
    origins: tuple[int, ...]
    names: list[str]
    horizon: int
    n: int
    seed: int

    def __call__(self, generator: Generator, scales: Scales) -> Arrays:
        values = np.full((self.n, len(self.origins), self.horizon, len(self.names)), np.nan)
        refusals, fewest = [""] * len(self.origins), self.n
        for window, origin in enumerate(self.origins):
            past, seed = self.history.iloc[: origin + 1], seed_for(self.seed, "replay", origin)
            try:
                paths = distinct_sample(generator, self.n, history=past, random_state=seed)
            except StresskitError as refusal:
                refusals[window] = str(refusal)
            else:
                drawn = reorder(paths.values[:, : self.horizon], paths.variables, self.names)
                values[: len(drawn), window, : drawn.shape[1]], fewest = drawn, min(fewest, len(drawn))
        return {"values": values, "refusals": np.array(refusals), "fewest": np.array(fewest)}


def _masked(actual: Floats, simulated: Floats) -> tuple[Floats, Floats]:
    gaps = np.isnan(actual + simulated[0])
    return np.where(gaps, np.nan, actual), np.where(gaps, np.nan, simulated)
