"""What a scenario's given values and equalities hold, which later steps must leave alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stresskit.arrays import Booleans
from stresskit.data.library import Scenario
from stresskit.expressions.conditions import Condition
from stresskit.expressions.expression import Expression
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import Within, nodes
from stresskit.generators.given import Demands
from stresskit.generators.paths import PathCondition, Paths
from stresskit.generators.request import parsed


@dataclass(frozen=True, eq=False)
class Stated:
    cells: Booleans
    """`(H, D)`"""
    quantities: list[Expression]
    """Those of the other equalities, such as annual averages."""
    length: int
    """The number of periods up to the last one about which anything is said."""

    @classmethod
    def of(
        cls, paths: Paths, given: Sequence[Scenario], conditions: Sequence[PathCondition | str] = ()
    ) -> Self:
        demands = Demands(replace(paths, notes=[]), list(paths.prescribed.columns))
        demands.add_given(list(given))
        stated = [each for each in parsed(conditions) if isinstance(each, Condition)]
        for condition in stated:
            if condition.is_target:
                demands.add_target(condition)
        cells = ~np.isnan(demands.cells)
        spoken_of = cells.any(axis=1)
        for condition in (*demands.targets, *stated):
            spoken_of |= steps_of(condition.quantity, paths.origin, len(cells))
        quantities = [target.quantity for target in demands.targets if not target.spread]
        return cls(cells, quantities, int(np.flatnonzero(spoken_of).max(initial=-1)) + 1)


def spans_of(quantity: Expression, names: Sequence[str]) -> list[str]:
    return [node.span for node in nodes(quantity.tree(names)) if isinstance(node, Within)]


def steps_of(quantity: Expression, origin: Origin, horizon: int) -> Booleans:
    """The periods `(H,)` that a quantity is about: those of its spans, or all if it names none."""
    spans = spans_of(quantity, origin.names)
    steps = [step for text in spans for step in origin.steps(text, horizon)]
    return np.isin(np.arange(horizon), steps) | (not spans)
