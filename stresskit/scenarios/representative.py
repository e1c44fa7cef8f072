"""One smooth, coherent path that stands for a sample.

It is a weighted average of whole paths, so it keeps what they share: fixed cells, bounds, identities and
least spreads. A plain average would flatten peaks that come at different times. So the weights are tilted,
by mirror descent from equal ones, until the average meets the sample's conditions.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.labels import Labeller
from stresskit.errors import StresskitError
from stresskit.generators.base import Generator
from stresskit.generators.paths import PathCondition, Paths
from stresskit.scenarios.ranking import Between, Depth
from stresskit.statespace.coordinates import Coordinates

_MOST_AVERAGED = 4_000
_STEPS = 60
_STEP_SIZES = 0.5 ** np.arange(1, 11)
_PROBES = (0.05, 0.5, 1.0)


def representative(generator: Generator, paths: Paths) -> Paths:
    """The sample as one path that meets its conditions. A stress is as deep as the sample's median."""
    if paths.variables != [variable.name for variable in generator.variables_]:
        raise StresskitError(
            "These paths have other variables than the generator. Give the one that drew them."
        )
    typical = _typical_stress(paths, generator.labeller_) if generator.labeller_.available else []
    return blend(paths, generator.coordinates_, required=paths.conditions, wanted=typical)


def _typical_stress(paths: Paths, labeller: Labeller) -> list[Between]:
    """The median depth, with both unemployment and output taking their part. None for a calm sample."""
    start = paths.adjusted.jump_off
    found = labeller.measure(paths.adjusted.values, start)
    is_plain_forecast = paths.scenario is None and not paths.diagnostics
    # The depth of a calm path is only noise, which the average should lose.
    if is_plain_forecast or np.median(found.adverse) < 1:
        return []

    def rise(each: Paths) -> Floats:
        return labeller.measure(each.adjusted.values, start).unemployment_rise

    def fall(each: Paths) -> Floats:
        return labeller.measure(each.adjusted.values, start).output_fall

    return [
        Between(Depth(labeller), *np.quantile(found.severe, [0.47, 0.53])),
        Between(rise, float(np.quantile(found.unemployment_rise, 0.35))),
        Between(fall, float(np.quantile(found.output_fall, 0.35))),
    ]


def blend(
    paths: Paths,
    coordinates: Coordinates,
    required: Sequence[PathCondition] = (),
    wanted: Sequence[PathCondition] = (),
) -> Paths:
    """An average that meets `required`, as all the paths do, and comes as near to `wanted` as it can."""
    blender = _Blender(replace(paths, values=paths.values[:_MOST_AVERAGED]), coordinates)
    for conditions in ([*required, *wanted], required):
        weights = blender.tilted(conditions)
        path = paths.reconciled(blender.paths(weights[None] @ blender.levels).values)
        if not any(condition.shortfall(path).any() for condition in required):
            break
    else:
        weights = np.eye(1, len(weights), blender.nearest(weights))[0]
        path = replace(paths, values=blender.sample.values[weights > 0])
    return replace(path, diagnostics={**paths.diagnostics, "paths_averaged": float(1 / (weights**2).sum())})


class _Blender:
    def __init__(self, sample: Paths, coordinates: Coordinates) -> None:
        self.sample, self.coordinates = sample, coordinates
        self.levels = coordinates.link(sample.values).reshape(len(sample), -1)
        self.lowest, self.highest = sample.values.min(axis=0), sample.values.max(axis=0)

    def paths(self, levels: Floats) -> Paths:
        values = self.coordinates.unlink(levels.reshape(-1, *self.lowest.shape))
        # Rounding must not move a fixed cell or cross a bound.
        return replace(self.sample, values=values.clip(self.lowest, self.highest, out=values))

    def nearest(self, weights: Floats) -> int:
        spread = self.levels.std(axis=0)
        offsets = (self.levels - weights @ self.levels) / np.where(spread > 0, spread, 1)
        return int((offsets**2).sum(axis=1).argmin())

    def tilted(self, conditions: Sequence[PathCondition]) -> Floats:
        weights = np.full(len(self.levels), 1 / len(self.levels))
        if not conditions:
            return weights
        scales = [self._scale(condition) for condition in conditions]

        def miss(levels: Floats) -> Floats:
            paths = self.paths(levels)
            total: Floats = np.sum(
                [(c.shortfall(paths) / s) ** 2 for c, s in zip(conditions, scales, strict=True)], axis=0
            )
            return total

        for _ in range(_STEPS):
            centre = weights @ self.levels
            if (present := miss(centre[None])[0]) == 0:
                break
            # How the miss changes on the way toward each path. A longer way sees past a flat stretch.
            for probe in _PROBES:
                slope = miss(centre + probe * (self.levels - centre))
                if slope.std() > 0:
                    tried = _reweighted(weights, slope)
                    misses = miss(tried @ self.levels)
                    if misses.min() < present:
                        weights = tried[len(misses) - 1 - misses[::-1].argmin()]
                        break
            else:
                break
        return weights

    def _scale(self, condition: PathCondition) -> float:
        """The typical shortfall of paths pushed out to twice their distance from the mean."""
        outer = 2 * self.levels[:200] - self.levels.mean(axis=0)
        paths = replace(self.sample, values=self.coordinates.unlink(outer.reshape(-1, *self.lowest.shape)))
        return float(condition.shortfall(paths).std()) or 1.0


def _reweighted(weights: Floats, slope: Floats) -> Floats:
    """The weights after a step of each size, the longest first."""
    direction = ((slope - slope.mean()) / slope.std()).clip(-4, 4)
    tried: Floats = weights * np.exp(-_STEP_SIZES[:, None] * direction)
    tried /= tried.sum(axis=1, keepdims=True)
    return tried
