"""Which paths are kept: those that meet the scenario's rule and the ranges, and that lie near a target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from stresskit.arrays import Floats
from stresskit.data.labels import Labeller
from stresskit.errors import StresskitError
from stresskit.expressions.conditions import Condition
from stresskit.generators.finishing import Finisher
from stresskit.generators.paths import PathCondition, Paths

# Paths within this many standard deviations of an exact target are moved on to it.
_NEAR = 0.05


@dataclass(frozen=True)
class Rule:
    """The label rule as a condition."""

    labeller: Labeller
    scenario: str

    def shortfall(self, paths: Paths) -> Floats:
        return self.labeller.shortfall(self.scenario, paths.adjusted.values, paths.adjusted.jump_off)

    def __str__(self) -> str:
        return f"the rule for {self.scenario}"


@dataclass(frozen=True)
class WithoutSeasons:
    """A least move, which the seasons alone must not make."""

    condition: Condition

    def shortfall(self, paths: Paths) -> Floats:
        return self.condition.shortfall(paths.adjusted)

    def __str__(self) -> str:
        return f"{self.condition} without seasons"


@dataclass(frozen=True)
class CoreRule:
    """The same on the core's paths, so that those which miss it need not be finished."""

    labeller: Labeller
    scenario: str
    jump_off: Floats

    def shortfall(self, core: Floats) -> Floats:
        return self.labeller.shortfall(self.scenario, core, self.jump_off)


@dataclass(frozen=True)
class Nearness:
    """A target that the model cannot be conditioned on directly, such as the height of a peak."""

    target: Condition
    width: float

    @classmethod
    def of(cls, target: Condition, pilot: Paths) -> "Nearness":
        found = target.measure(pilot)
        # Many paths meet a trough at the floor exactly, and one that is merely near has no slope to it.
        is_common = (found == target.at_least).all(axis=1).any()
        return cls(target, 0.0 if is_common else _NEAR * float(np.nanstd(found)))

    def shortfall(self, paths: Paths, normal: Floats) -> Floats:
        """A soft target keeps each path with the probability that its likelihood gives."""
        distance = np.linalg.norm(self.target.measure(paths) - self.target.at_least, axis=1)
        allowed = self.target.spread * np.sqrt(-2 * log_ndtr(normal)) if self.target.spread else self.width
        shortfall: Floats = np.nan_to_num(distance - allowed, nan=1e6).clip(0)
        return shortfall


@dataclass(frozen=True)
class Selection:
    """Noise holds the finisher's, and then one variable for each nearness."""

    template: Paths
    finisher: Finisher
    ranges: Sequence[PathCondition] = ()
    nearness: Sequence[Nearness] = ()
    rule: CoreRule | None = None
    outcomes: Sequence[PathCondition] = ()
    """Ranges that hold after the shocks. The rest hold before them."""
    reads_satellites: bool = True
    """If not, they are drawn only for the paths that are kept, and have no part in which those are."""

    @cached_property
    def tried(self) -> Finisher:
        """What finishes a path that is only being tried."""
        return self.finisher if self.reads_satellites else self.finisher.without_satellites()

    def __bool__(self) -> bool:
        return bool(self.ranges or self.nearness or self.rule or self.outcomes)

    def __str__(self) -> str:
        rule = [f"the rule for {self.rule.scenario}"] if self.rule else []
        targets = [each.target for each in self.nearness]
        return " and ".join(map(str, [*self.ranges, *self.outcomes, *targets, *rule]))

    @property
    def noise_size(self) -> int:
        return self.tried.noise_size + len(self.nearness)

    def shortfalls(self, core: Floats, noise: Floats) -> Floats:
        """`(conditions, n)`"""
        rows = [self.rule.shortfall(core)] if self.rule else []
        if self.ranges or self.nearness:
            reconciler = self.finisher.reconciler
            values = self.tried.rough(core.copy() if reconciler.projection else core, noise)
            paths = replace(self.template, values=reconciler.derived(values))
            normals = noise[:, self.tried.noise_size :].T
            near = [
                each.shortfall(paths, normal) for each, normal in zip(self.nearness, normals, strict=True)
            ]
            if self.ranges and reconciler.projection and (close := sum(near, np.zeros(len(core))) == 0).any():
                values[close] = reconciler.nearly(values[close])
            rows += [*near, *(condition.shortfall(paths) for condition in self.ranges)]
        if self.outcomes:
            paths = replace(self.template, values=self.tried.last.nearly(self.tried.shocked(core, noise)))
            rows += [condition.shortfall(paths) for condition in self.outcomes]
        return np.array(rows)

    def finished(self, core: Floats, noise: Floats) -> Floats:
        values, shocker = self.finisher(core, noise), self.finisher.shocker
        if shocker is not None and shocker.bounds:
            paths = replace(self.template, values=values)
            met = np.all([bound.shortfall(paths) == 0 for bound in shocker.bounds], axis=0)
            if met.mean() < 0.5:
                broken = next(bound for bound in shocker.bounds if bound.shortfall(paths).any())
                raise StresskitError(f"The shocks break the bound {broken} in most paths. Make them smaller.")
            # Drawing again would part every later path from its unshocked twin.
            values[~met] = values[met][: (~met).sum()]
        return values
