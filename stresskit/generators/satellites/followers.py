"""Adds the satellites to the core's paths."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stresskit.arrays import Floats, Integers
from stresskit.generators.satellites.gaps import impulse_responses
from stresskit.generators.satellites.signals import PARTS, in_points, parts
from stresskit.generators.satellites.system import Outlook, System

_CELLS_AT_ONCE = 400_000


class Followers:
    """Its noise does not grow with the number of satellites: each draw is a blend of past rows of residuals.

    A path has one such draw for each period, each term's coefficient, the drift and an unobserved jump-off,
    and one number that makes all its noise larger or smaller.
    """

    def __init__(self, system: System, outlook: Outlook, given: Floats) -> None:
        """`given` is `(H, D)`, with NaN where free."""
        self.system, self.outlook, self.given = system, outlook, given
        equations, horizon = system.equations, len(given)
        self.terms, self.rank = equations.signals.shape[1], equations.loadings.shape[1]
        self.noise_size = self.rank * (horizon + self.terms + 2) + 1
        impulses = impulse_responses(equations.dynamics, horizon + outlook.stale.max(), system.pace)
        self.impulses = impulses[:, :horizon] * equations.volatility[:, None]
        variances = (impulses**2).cumsum(axis=1)
        missed = np.take_along_axis(variances, outlook.stale[:, None] + np.arange(horizon), axis=1)
        self.stale_spread = np.sqrt(missed - variances[:, :horizon]) * equations.volatility[:, None]
        self.is_given = np.isfinite(given).sum(axis=0) > 0

    def at_rest(self) -> "_AtRest":
        return _AtRest(self.system.core_places, self.outlook.filled[-1])

    def __call__(self, values: Floats, noise: Floats) -> Floats:
        system, (n, horizon, _) = self.system, values.shape
        paths = np.empty((len(system.variables), horizon, n))
        paths[system.core_places] = values.T
        # A limit reads the given values of a satellite that is still to come, and is silent on any other.
        for name in {other for limit in system.limits for other in limit.others}.intersection(system.names):
            paths[system.positions[name]] = self.given[:, system.positions[name], None]
        draws = noise.T[:-1].reshape(self.rank, -1)
        size = np.exp(system.volatility_spread * noise[:, -1] - system.volatility_spread**2 / 2)
        signals: dict[int, Floats] = {}
        for stage in system.stages:
            for rows in np.array_split(
                stage, min(len(stage), 1 + len(stage) * horizon * n // _CELLS_AT_ONCE)
            ):
                own = (system.equations.loadings[rows].astype(draws.dtype) @ draws).reshape(len(rows), -1, n)
                points = self._responses(rows, paths, signals, own[:, horizon:-2]) + self._gaps(
                    rows, own, size
                )
                for row, each in zip(rows, points, strict=True):
                    paths[system.places[row]] = self._finished(row, each, paths)
        return paths.T

    def _responses(self, rows: Integers, paths: Floats, signals: dict[int, Floats], noise: Floats) -> Floats:
        """`(rows, H, n)`: the outlook, and what the drivers' departure from it adds."""
        system, equations = self.system, self.system.equations
        used, weights = equations.weights(rows)
        for signal in set(used) - set(signals):
            place = system.source(signal)
            points = in_points(paths[place], system.variables[place], system.pace.periods_per_year)
            departure = np.pad(points - self.outlook.points[:, place, None], [(1, 0), (0, 0)])
            signals[signal] = parts(system.series(signal, departure), system.pace)[:, 1:]
        split = np.stack([signals[signal] for signal in used])
        responses = (weights @ split.reshape(PARTS * len(used), -1)).reshape(len(rows), *paths.shape[1:])
        responses += self.outlook.points[:, system.places[rows]].T[..., None]
        moves = split.sum(axis=1) + self.outlook.moves[used, :, None]
        for term in range(self.terms):
            if len(some := np.flatnonzero(spreads := equations.spreads[rows, term])):
                errors = spreads[some, None] * noise[some, term]
                responses[some] += (
                    errors[:, None] * moves[np.searchsorted(used, equations.signals[rows[some], term])]
                )
        return np.asarray(responses)

    def _gaps(self, rows: Integers, noise: Floats, size: Floats) -> Floats:
        """`(rows, H, n)`: what the satellites' own noise adds."""
        horizon = len(self.given)
        trend = np.outer(self.system.equations.drift_spread[rows], np.arange(1, horizon + 1))
        lasting = np.stack([trend, self.stale_spread[rows]], axis=-1).astype(noise.dtype) @ noise[:, -2:]
        return np.asarray(self._kernels(rows).astype(noise.dtype) @ noise[:, :horizon] * size + lasting)

    def _kernels(self, rows: Integers) -> Floats:
        """`(rows, H, H)`: the gap in each period from the noise of each."""
        horizon = len(self.given)
        return sliding_window_view(np.pad(self.impulses[rows], [(0, 0), (horizon - 1, 0)]), horizon, 1)[
            ..., ::-1
        ]

    def _finished(self, row: int, points: Floats, paths: Floats) -> Floats:
        """In the user's units and within its limits, through any values that are given."""
        system, place = self.system, self.system.places[row]
        if self.is_given[place]:
            points = self._through_given(row, points)
        values, variable = system.bounded(row, points), system.variables[place]
        if limits := system.limits_of.get(variable.name):
            for limit in limits:
                others = paths[[system.positions[other] for other in limit.others]]
                if limit.below is not None:
                    lowest = others.min(axis=0)
                    # A rate that is near its floor has little room to sag into.
                    room = np.inf if variable.lower is None else (lowest - variable.lower).clip(0) / 2
                    values = np.fmax(values, lowest - np.minimum(limit.below, room))
                if limit.above is not None:
                    values = np.fmin(values, others.max(axis=0) + limit.above)
            values = values.clip(
                1e-9 if variable.logged and not variable.lower else variable.lower, variable.upper
            )
        if self.is_given[place]:
            values = np.where(np.isnan(given := self.given[:, place, None]), values, given)
        return values

    def _through_given(self, row: int, points: Floats) -> Floats:
        """The likeliest change in the noise that meets the given values, so that none comes as a jump."""
        place = self.system.places[row]
        steps = np.flatnonzero(~np.isnan(given := self.given[:, place]))
        if len(steps) == len(given) or not self.impulses[row, 0]:
            return points
        kernel = self._kernels(np.array([row]))[0] / self.impulses[row, 0]
        wanted = in_points(given[steps], self.system.variables[place], self.system.pace.periods_per_year)
        covariance = kernel @ kernel[steps].T
        return np.asarray(
            points + covariance @ np.linalg.solve(covariance[steps], wanted[:, None] - points[steps])
        )


@dataclass(frozen=True, eq=False)
class _AtRest:
    core_places: Integers
    jump_off: Floats

    noise_size = 0

    def __call__(self, values: Floats, noise: Floats) -> Floats:
        paths = np.tile(self.jump_off, (*values.shape[:2], 1))
        paths[..., self.core_places] = values
        return paths
