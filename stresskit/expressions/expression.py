"""The one type for a quantity of a path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.expressions.evaluation import Timeline
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import SUMMARIES, Call, Name, Node, Within, nodes, parse
from stresskit.limits import MAX_PERIODS


@dataclass(frozen=True)
class Expression:
    """A quantity of a path, such as `growth(Real GDP) in 2026`.

    Parameters
    ----------
    text : str
        It is read when it meets the variables that it names.
    """

    text: str

    def __str__(self) -> str:
        return self.text

    def tree(self, names: Sequence[str]) -> Node:
        return parse(self.text, tuple(names))

    def variables(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that it reads."""
        return list(dict.fromkeys(n.variable for n in nodes(self.tree(names)) if isinstance(n, Name)))

    def functions(self, names: Sequence[str]) -> set[str]:
        """The functions and operators that it uses, with "in" if it names a span."""
        found = [node for node in nodes(self.tree(names)) if isinstance(node, Call | Within)]
        return {node.function if isinstance(node, Call) else "in" for node in found}

    def is_formula(self, names: Sequence[str]) -> bool:
        """Whether it has a value in every period, from the values up to then."""
        return not self.functions(names) & {*SUMMARIES, "in", "deviation"}

    def evaluate(self, origin: Origin, columns: Mapping[str, Floats]) -> Floats:
        """On paths by variable `(n, H)`. The result is `(n, 1)`, or has a column for each period."""
        return Quantities([self], origin, next(iter(columns.values())).shape[1])(columns)[0]

    def over(self, table: pd.DataFrame, variables: Sequence[Variable]) -> Floats:
        """A formula's value `(T,)` in each row of a history, NaN where that lacks what it needs."""
        origin = Origin(tuple(variables), np.empty((0, len(variables))), table.index[0])
        values = self.evaluate(origin, origin.columns(table[list(origin.names)].to_numpy(float)[None]))[0]
        return np.where(np.isfinite(values), values, np.nan)


class Quantities:
    """Expressions that are bound to an origin, to be evaluated together and often."""

    def __init__(self, expressions: Sequence[Expression], origin: Origin, horizon: int) -> None:
        self.origin = origin
        self.trees = [expression.tree(origin.names) for expression in expressions]
        self.reach = max((self._reach(tree, horizon) for tree in self.trees), default=1)
        if self.reach > MAX_PERIODS:
            raise StresskitError(f"An expression may look back {MAX_PERIODS:,} periods at most.")

    def __call__(self, columns: Mapping[str, Floats]) -> list[Floats]:
        timeline = Timeline(self.origin, columns, self.reach)
        return [timeline.evaluate(tree) for tree in self.trees]

    def _reach(self, tree: Node, horizon: int) -> int:
        """No fewer periods before the first than the expression reads."""
        reach, per_year = 1, self.origin.periods_per_year
        for node in nodes(tree):
            match node:
                case Within(subject, span):
                    # History may be a point of comparison, but not the whole quantity.
                    steps = self.origin.steps(span, horizon, may_be_past=node is not tree)
                    looks_back = any(getattr(each, "function", "") == "growth" for each in nodes(subject))
                    reach += max(0, len(steps) * looks_back - steps.start)
                case Call("lag", (_, float() as periods)):
                    reach += int(periods)
                case Call("level" | "change" | "growth" | "annualised" | "yoy"):
                    reach += per_year
        return reach
