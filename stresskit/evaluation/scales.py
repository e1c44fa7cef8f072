"""The scales on which forecasts are scored and paths are measured, set from training rows alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.growth import log_change
from stresskit.data.history import periods_per_year
from stresskit.data.seasons import SeasonalFactors
from stresskit.data.variables import Variable
from stresskit.evaluation.statistics import correlate_columns, ranks
from stresskit.expressions.derivation import understand
from stresskit.statespace.coordinates import Coordinates
from stresskit.statespace.scoring import step_scales, typical_size

PERSISTENT = 0.85
"""Above this autocorrelation, decades of a level hold only a few swings, so its changes are measured."""


class Scales:
    """What the training rows say about each variable that moves. Arrays end in (rows, variables)."""

    def __init__(self, training: pd.DataFrame, overrides: Any, horizon: int) -> None:
        understood = understand(training, overrides)
        self.variables: tuple[Variable, ...] = understood.inference.variables
        self.names = [variable.name for variable in self.variables]
        self.periods_per_year = periods_per_year(training.index)
        self.coordinates = Coordinates(self.variables)
        self.left_out = understood.inference.left_out
        self.identities = understood.identities
        self.seasons = SeasonalFactors.fit(understood.history, self.variables)
        self.history = self.seasons.adjusted_table(understood.history)
        """The training rows of these variables, without their seasons. Every scale is measured on it."""
        values = self.history.to_numpy(float)
        encoded = self.coordinates.encode(values)
        order = ranks(encoded)
        self.persistent = correlate_columns(order[1:], order[:-1]) > PERSISTENT
        self.spread = typical_size(self.stationary(values))
        """(variables,) the usual distance of a stationary series from its mean; NaN if it never moves."""
        self.step_scale = step_scales(self.coordinates.link(values), horizon)
        """(horizon, variables) the same for the change over each number of steps, on the scoring scale."""

    def link(self, values: Floats) -> Floats:
        """The scoring scale: 100·log for indices and prices, the published units for the rest."""
        return self.coordinates.link(values)

    def adjusted(self, values: Floats, periods: pd.Index) -> Floats:
        """Values `(..., periods, variables)` in the history's units, without their seasons."""
        return self.seasons.adjusted(values, periods, self.names) if self.seasons.variables else values

    def stationary(self, values: Floats) -> Floats:
        """The model's series, or their changes where they are persistent. The first two rows are dropped."""
        encoded = self.coordinates.encode(values)[..., 1:, :]
        return np.where(self.persistent, np.diff(encoded, axis=-2), encoded[..., 1:, :])

    def changes(self, linked: Floats, start: Floats) -> Floats:
        """How far paths `(..., steps, variables)` have moved from `start`, both on the scoring scale.

        Amounts move in 100·log, a growth rate as the level that it implies, and the rest in points.
        """
        return changes(self.variables, self.periods_per_year, linked, start)


def changes(variables: Sequence[Variable], periods_per_year: int, linked: Floats, start: Floats) -> Floats:
    """`Scales.changes`, for any variables."""
    points = np.array([1.0 if variable.logged else variable.point for variable in variables])
    moved: Floats = (linked - start) / points
    for i, variable in enumerate(variables):
        if compounds(variable):
            moved[..., i] = log_change(variable, linked[..., i], start[i], periods_per_year)
    return moved


def compounds(variable: Variable) -> bool:
    """Whether a growth rate is read as the level that it implies. Inflation is read as a rate."""
    return variable.kind == "growth_rate" and variable.role != "inflation" and variable.category != "prices"


def moves_in_percent(variable: Variable) -> bool:
    """Whether `changes` gives 100·log for it, as opposed to points."""
    return variable.logged or variable.is_logarithm or compounds(variable)


def reorder(values: Floats, names: Sequence[str], wanted: Sequence[str]) -> Floats:
    """Pick the last axis by name, with NaN for a name that is absent."""
    if list(names) == list(wanted):
        return values
    positions = pd.Index(names).get_indexer(pd.Index(wanted))
    return np.where(positions >= 0, values[..., positions], np.nan)
