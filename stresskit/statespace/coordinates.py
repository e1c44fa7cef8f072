"""The reversible map between the user's units and stationary series.

    values --link--> levels --difference--> changes --subtract the base--> stationary series

Only the link is not linear, and it acts cell by cell. So a fixed or missing value is a linear statement about
the stationary series.
"""

from collections.abc import Sequence
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.data.growth import link
from stresskit.data.variables import Variable

_LARGEST_EXPONENT = 700.0


class Coordinates:
    """Arrays have variables on the last axis and periods on the one before."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = tuple(variables)
        self.logged = np.array([variable.logged for variable in variables])
        self.differenced = np.array([variable.differenced for variable in variables])
        position = {variable.name: i for i, variable in enumerate(variables)}
        self.bases = {i: position[v.base] for i, v in enumerate(variables) if v.base is not None}
        needs = {i: [self.bases[i]] if i in self.bases else [] for i in range(len(variables))}
        self._bases_first = list(TopologicalSorter(needs).static_order())

    @cached_property
    def subtract_bases(self) -> Floats:
        matrix = np.eye(len(self.variables))
        matrix[list(self.bases.values()), list(self.bases)] = -1
        return matrix

    @cached_property
    def add_bases(self) -> Floats:
        return np.linalg.inv(self.subtract_bases)

    def link(self, values: Floats) -> Floats:
        """100·log of the logged variables; the others as they are."""
        return link(values, self.logged)

    def unlink(self, levels: Floats) -> Floats:
        values = np.array(levels, dtype=float)
        values[..., self.logged] = np.exp(values[..., self.logged] / 100)
        return values

    def stationary(self, levels: Floats) -> Floats:
        """Differences and spreads of linked levels. The first period is NaN where differenced."""
        series = levels.copy()
        series[..., self.differenced] = np.diff(levels[..., self.differenced], axis=-2, prepend=np.nan)
        series[..., list(self.bases)] -= series[..., list(self.bases.values())]
        return series

    def encode(self, values: Floats) -> Floats:
        return self.stationary(self.link(values))

    def bounded_values(self, levels: Floats, fixed: Floats | None = None) -> Floats:
        """Linked levels `(n, H, D)` as values within their bounds, in place.

        Cells of `fixed` `(H, D)` that are not NaN are set exactly. A spread rides on its base after the base
        has been bounded, so the prime rate stops falling when the bill rate does.
        """
        spreads = {i: levels[..., i] - levels[..., base] for i, base in self.bases.items()}
        for i in self._bases_first:
            variable, column = self.variables[i], levels[..., i]
            if variable.logged:
                column /= 100
                np.exp(column.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT, out=column), out=column)
            if i in spreads:
                spread = np.clip(spreads[i], variable.min_spread, None, out=spreads[i])
                np.add(levels[..., self.bases[i]], spread, out=column)
            if fixed is not None:
                np.fmin(column, self._ceiling(i, fixed), out=column)
            if variable.lower is not None or variable.upper is not None:
                np.clip(column, variable.lower, variable.upper, out=column)
            if fixed is not None:
                np.copyto(column, fixed[:, i], where=~np.isnan(fixed[:, i]))
        return levels

    def at_bounds(self, values: Floats) -> Integers:
        """-1 for each value `(..., D)` that is at its lower bound, 1 at its upper, and otherwise 0."""
        lower, upper = np.array([[v.lower, v.upper] for v in self.variables], dtype=float).T
        return np.select([values == upper, values == lower], [1, -1])

    def _ceiling(self, base: int, fixed: Floats) -> Floats:
        """How high a base may go while the fixed rates above it keep their least spread. NaN is no limit."""
        ceiling = np.full(len(fixed), np.nan)
        for i, own_base in self.bases.items():
            least = self.variables[i].min_spread
            if own_base == base and least is not None:
                ceiling = np.fmin(ceiling, fixed[:, i] - least)
        return ceiling
