"""Ways to say that one path is worse than another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.labels import Labeller
from stresskit.errors import StresskitError
from stresskit.expressions.conditions import Condition
from stresskit.expressions.expression import Expression
from stresskit.generators.paths import Paths
from stresskit.scenarios.losses import Loss

Score = Callable[[Paths], Floats]
"""A number for each path, higher for a worse one."""


def _need_roles(labeller: Labeller) -> None:
    if not labeller.available:
        raise StresskitError(
            "No variable has the role of unemployment or output, so paths have no order of severity. Give "
            "one a role, or say what to rank by, such as by = 'percent_fall(NAME)' or by = 'loss'."
        )


@dataclass(frozen=True)
class Depth:
    """The worst rise in unemployment or fall in output, as a multiple of the rule's severe threshold."""

    labeller: Labeller

    def __post_init__(self) -> None:
        _need_roles(self.labeller)

    def __call__(self, paths: Paths) -> Floats:
        return self.labeller.measure(paths.adjusted.values, paths.adjusted.jump_off).severe

    def __str__(self) -> str:
        return "depth"


@dataclass(frozen=True)
class AverageStress:
    """Like `Depth`, but averaged over the rule's span and both measures, so it also orders good paths."""

    labeller: Labeller

    def __post_init__(self) -> None:
        _need_roles(self.labeller)

    def __call__(self, paths: Paths) -> Floats:
        rule, (rise, fall) = self.labeller.rule, rise_and_fall(self.labeller, paths)
        stress: Floats = rise / rule.severe_unemployment_rise + fall / rule.severe_output_fall
        return np.asarray(stress.mean(axis=1))

    def __str__(self) -> str:
        return "the average rise in unemployment and fall in output"


def rise_and_fall(labeller: Labeller, paths: Paths) -> tuple[Floats, Floats]:
    """Unemployment's rise in points and output's fall in 100·log `(n, periods)`, over the rule's span."""
    values, start = paths.adjusted.values[:, : labeller.span], paths.adjusted.jump_off
    return labeller.change("unemployment", values, start), -labeller.change("output", values, start)


class Statistic:
    """An expression, averaged if it has several periods. Higher is worse, except for a trough."""

    def __init__(self, text: str) -> None:
        self.condition = Condition(Expression(text))
        self.sign = -1 if text.lstrip().startswith("trough(") else 1
        self.text = f"minus {text}" if self.sign < 0 else text

    def __call__(self, paths: Paths) -> Floats:
        quantity = self.condition.quantity
        if not quantity.functions(paths.variables):
            raise StresskitError(
                f"Cannot rank by {self.text!r}. Write a statistic, such as 'peak({quantity})'."
            )
        found: Floats = self.condition.measure(paths).mean(axis=1)
        return self.sign * found

    def __str__(self) -> str:
        return self.text


def as_score(by: Score | str) -> Score:
    """A loss ranks without its own noise, so that a path always has the same rank."""
    return Statistic(by) if isinstance(by, str) else by.expected if isinstance(by, Loss) else by


@dataclass(frozen=True)
class Between:
    """The path condition that a score lies in a range."""

    score: Score
    low: float
    high: float = np.inf

    def shortfall(self, paths: Paths) -> Floats:
        found = self.score(paths)
        distance: Floats = np.abs(found - found.clip(self.low, self.high))
        return distance

    def __str__(self) -> str:
        subject = getattr(self.score, "__name__", self.score)
        if self.high == np.inf:
            return f"{subject} >= {self.low:.4g}"
        return f"{subject} between {self.low:.4g} and {self.high:.4g}"
