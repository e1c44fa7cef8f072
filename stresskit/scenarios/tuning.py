"""The likeliest path near a sample's mean that meets some demands.

The mean is moved along the sample's regression on the demanded measures, so every other variable follows.
Unlike a reweighting, that stays smooth where few of the paths meet the demands themselves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from stresskit.arrays import Floats
from stresskit.generators.paths import Paths
from stresskit.statespace.coordinates import Coordinates

# What a miss of one standard deviation costs, beside a move of one.
_FIRM, _YIELDING = 300.0, 20.0
_INDEPENDENT, _EXTREME = 1e-2, 2.5


@dataclass(frozen=True)
class Demand:
    """A measure of paths, `(n,)` or `(n, k)`, lies in a range. In a conflict, those that are `firm` win."""

    measure: Callable[[Paths], Floats]
    low: float
    high: float = np.inf
    firm: bool = True


def tuned(sample: Paths, demands: Sequence[Demand], finish: Callable[[Paths], Paths] | None = None) -> Paths:
    """One path, within the sample's range in every cell, that meets the demands after `finish`."""
    coordinates = Coordinates(sample.origin.variables)
    parts = [demand.measure(sample).reshape(len(sample), -1) for demand in demands]
    low, high, cost = np.repeat(
        [(each.low, each.high, _FIRM if each.firm else _YIELDING) for each in demands],
        [part.shape[1] for part in parts],
        axis=0,
    ).T
    found = np.hstack(parts)
    spread = np.where(np.ptp(found, axis=0) > 1e-9 * np.abs(found).max(axis=0), found.std(axis=0), np.inf)
    # A few extreme paths would otherwise set the directions, and bring their jitter along.
    features = ((found - np.median(found, axis=0)) / spread).clip(-_EXTREME, _EXTREME)
    factors, sizes, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    factors = factors[:, sizes > _INDEPENDENT * np.sqrt(len(sample))] / np.sqrt(len(sample))
    levels = coordinates.link(sample.values)
    mean, directions = levels.mean(axis=0, keepdims=True), np.tensordot(factors.T, levels, 1)
    lowest, highest = sample.values.min(axis=0), sample.values.max(axis=0)

    def moved(move: Floats) -> Paths:
        values = coordinates.bounded_values(mean + np.tensordot(move, directions, 1))
        path = sample.reconciled(values.clip(lowest, highest))
        return finish(path) if finish else path

    def misses(move: Floats) -> Floats:
        path = moved(move)
        now = np.concatenate([demand.measure(path).ravel() for demand in demands])
        return np.append(cost * (now - now.clip(low, high)) / spread, move)

    start = np.zeros(len(directions))
    return moved(least_squares(misses, start, ftol=1e-6, max_nfev=60).x if len(start) else start)
