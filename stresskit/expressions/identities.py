"""Relations between variables that hold in every period, and how paths are made to keep them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.expressions.expression import Expression
from stresskit.expressions.origin import Origin
from stresskit.settings import Settings


class Identity(Settings):
    """`name` equals `formula`, which reads `inputs`."""

    name: str
    formula: str
    inputs: tuple[str, ...]
    parts: dict[str, float] = {}
    """For a total that the model keeps: each part's coefficient. The parts then share out any gap."""
    inverses: dict[str, str] = {}
    """The formula for an input, to fill its gaps in a history."""
    rounding: float = 0.0
    """The most by which the history misses it."""

    def __str__(self) -> str:
        return f"{self.name} = {self.formula}"

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self.parts) or (self.name,)

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.name, *self.inputs) if self.parts else self.inputs

    def imposed(self, origin: Origin, columns: Mapping[str, Floats]) -> dict[str, Floats]:
        value = Expression(self.formula).evaluate(origin, columns)
        if not self.parts:
            return {self.name: value}
        size = sum(np.abs(coefficient * columns[name]) for name, coefficient in self.parts.items())
        share = (columns[self.name] - value) / np.maximum(size, 1e-300)
        return {
            name: columns[name] + np.sign(coefficient) * share * np.abs(columns[name])
            for name, coefficient in self.parts.items()
        }


@dataclass(frozen=True)
class Identities:
    """A set of identities, in which no variable is the output of two."""

    members: tuple[Identity, ...] = ()

    @cached_property
    def in_order(self) -> list[Identity]:
        """Each after those that it needs. Raises `CycleError` if there is no such order."""
        maker = {name: i for i, identity in enumerate(self.members) for name in identity.outputs}
        needs = {
            i: {maker[name] for name in identity.needs if name in maker and name not in identity.parts}
            for i, identity in enumerate(self.members)
        }
        return [self.members[i] for i in TopologicalSorter(needs).static_order()]

    @cached_property
    def derived(self) -> frozenset[str]:
        """The variables that no model sees."""
        return frozenset(identity.name for identity in self.members if not identity.parts)

    @cached_property
    def outputs(self) -> frozenset[str]:
        """The derived variables, and the parts that are fitted to a total."""
        return frozenset(name for identity in self.members for name in identity.outputs)

    def behind(self, names: Iterable[str]) -> set[str]:
        """These variables, and all that their values depend on."""
        found = set(names)
        for identity in reversed(self.in_order):
            if found.intersection(identity.outputs):
                found.update(identity.needs)
        return found

    def complete(self, origin: Origin, columns: Mapping[str, Floats]) -> dict[str, Floats]:
        """Paths by variable, after every identity for which they hold the inputs."""
        completed = dict(columns)
        for identity in self.in_order:
            if all(name in completed for name in identity.needs):
                completed |= identity.imposed(origin, completed)
        return completed

    def impose(self, origin: Origin, values: Floats) -> None:
        """Make paths `(n, H, D)` keep the identities, in place."""
        completed = self.complete(origin, origin.columns(values)) if self.members else {}
        for identity in self.in_order:
            for name in identity.outputs:
                if not np.isfinite(completed[name]).all():
                    raise StresskitError(
                        f"{identity} has no value in some paths: it divides by zero, takes the logarithm of "
                        "a negative number, or looks back past the history. Change it, or bound its inputs."
                    )
                values[..., origin.positions[name]] = completed[name]

    def filled(self, table: pd.DataFrame, variables: Sequence[Variable]) -> pd.DataFrame:
        """A history with each gap filled that an identity settles."""
        formulas = [
            pair for each in self.in_order for pair in [(each.name, each.formula), *each.inverses.items()]
        ]
        logged = {variable.name for variable in variables if variable.logged}
        # A level that follows from its growth gains one period in each round.
        while gaps := [(name, formula) for name, formula in formulas if table[name].hasnans]:
            before, table = table.count().sum(), table.copy()
            for name, formula in gaps:
                known, implied = table[name].to_numpy(), Expression(formula).over(table, variables)
                # A part that is 0 before its series begins has no logarithm.
                table[name] = np.where(
                    np.isnan(known) & ((implied > 0) | (name not in logged)), implied, known
                )
            if table.count().sum() == before:
                break
        return table

    def rounding_of(self, names: Collection[str]) -> float:
        return max((each.rounding for each in self.members if each.name in names), default=0.0)
