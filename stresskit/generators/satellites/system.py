"""The fitted satellites, and what a history says of where each stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from stresskit.arrays import Floats, Integers
from stresskit.data.variables import Variable
from stresskit.generators.satellites.equations import Equations
from stresskit.generators.satellites.gaps import carried_on, check_overlap
from stresskit.generators.satellites.plan import Limit
from stresskit.generators.satellites.pooling import recency, weighted_mean
from stresskit.generators.satellites.signals import (
    PARTS,
    Pace,
    Signal,
    bridged,
    from_points,
    in_points,
    parts,
    trend,
)


@dataclass(frozen=True, eq=False)
class Outlook:
    """A history `(T, D)` with its gaps filled, and the `H` periods after it if the core stood still."""

    filled: Floats
    points: Floats
    """`(H, D)`"""
    moves: Floats
    """`(signals, H)`: how far each signal then is from where the satellites have adapted to it."""
    stale: Integers
    """`(S,)`: the periods since each satellite was last observed."""


@dataclass(frozen=True, eq=False)
class System:
    variables: tuple[Variable, ...]
    """All of the table's."""
    names: Sequence[str]
    """The satellites, in the order of `equations`."""
    signals: Sequence[Signal]
    equations: Equations
    limits: Sequence[Limit]
    pace: Pace
    volatility_spread: float

    @cached_property
    def positions(self) -> dict[str, int]:
        return {variable.name: i for i, variable in enumerate(self.variables)}

    @cached_property
    def places(self) -> Integers:
        """Each satellite's column in the table."""
        return np.array([self.positions[name] for name in self.names])

    @cached_property
    def core_places(self) -> Integers:
        return np.setdiff1d(np.arange(len(self.variables)), self.places)

    @cached_property
    def stages(self) -> list[Integers]:
        """The satellites in groups, each of which follows only the core and the groups before it."""
        rows = {name: row for row, name in enumerate(self.names)}
        order = TopologicalSorter(
            {row: {rows[d] for d in self.drivers(row) if d in rows} for row in rows.values()}
        )
        order.prepare()
        stages = []
        while ready := order.get_ready():
            stages.append(np.sort(ready))
            order.done(*ready)
        return stages

    @cached_property
    def limits_of(self) -> Mapping[str, list[Limit]]:
        found: dict[str, list[Limit]] = {}
        for limit in self.limits:
            found.setdefault(limit.name, []).append(limit)
        return found

    def drivers(self, row: int) -> list[str]:
        return [self.signals[i].driver for i in self.equations.signals[row] if i >= 0]

    def series(self, signal: int, points: Floats) -> Floats:
        """A signal from its driver's points."""
        return self.signals[signal].series(points, self.variables[self.source(signal)], self.pace)

    def source(self, signal: int) -> int:
        return self.positions[self.signals[signal].driver]

    def bounded(self, row: int, points: Floats) -> Floats:
        """In the user's units. Beyond the values seen, a share slows as it nears its bound; a rate stops."""
        variable = self.variables[self.places[row]]
        values = from_points(points, variable, self.pace.periods_per_year)
        for bound, seen, sign in zip(
            (variable.lower, variable.upper), self.equations.ranges[row], (1, -1), strict=True
        ):
            if bound is None:
                continue
            room = 0 if variable.kind == "interest_rate" else max(0, sign * (seen - bound))
            distance = sign * (values - bound)
            if (beyond := distance < room).any():
                values[beyond] = bound + (sign * room * np.exp(distance[beyond] / room - 1) if room else 0)
        return values

    def outlook(self, history: pd.DataFrame, core_filled: pd.DataFrame, horizon: int) -> Outlook:
        count, year, equations = len(history), self.pace.periods_per_year, self.equations
        values = history.to_numpy(float, copy=True)
        values[:, self.core_places] = core_filled.reindex(history.index).to_numpy()
        known = [in_points(column, v, year) for column, v in zip(values.T, self.variables, strict=True)]
        points = np.pad(np.column_stack(known), [(0, horizon), (0, 0)], constant_values=np.nan)
        for place in self.core_places:
            points[count:, place] = bridged(known[place])[-1]
        moves, stale = np.zeros((len(self.signals), horizon)), np.zeros(len(self.names), int)
        for rows in self.stages:
            used, weights = equations.weights(rows)
            sources = points[:, [self.source(signal) for signal in used]].T
            split = np.stack(
                [parts(self.series(i, bridged(p)), self.pace) for i, p in zip(used, sources, strict=True)]
            )
            for i, each in zip(used, split, strict=True):
                start = each.sum(axis=0) if self.signals[i].form == "level" else each[-1]
                moves[i] = each.sum(axis=0)[count:] - start[count - 1]
            explained = (weights @ (split + 0 * sources[:, None]).reshape(PARTS * len(used), -1)).T
            explained += trend(
                equations.drift[rows], equations.lasting_drift[rows], count, horizon, self.pace
            )
            own = points[:, self.places[rows]]
            gaps = own - explained
            check_overlap(gaps, [self.names[row] for row in rows])
            usual = weighted_mean(gaps, recency(len(gaps), equations.memory[rows]))
            expected = explained + carried_on(gaps, usual, equations.dynamics[rows], self.pace)
            points[:, self.places[rows]] = np.where(np.isnan(own), expected, own)
            stale[rows] = np.isfinite(gaps[:count][::-1]).argmax(axis=0)
        for row, place in enumerate(self.places):
            if (missing := np.isnan(values[:, place])).any():
                values[missing, place] = self.bounded(row, points[:count][missing, place])
        return Outlook(values, points[count:], moves, stale)
