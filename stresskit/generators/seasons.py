"""Takes the seasons out of a table, and puts them back into paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.data.seasons import SeasonalFactors
from stresskit.data.variables import Variable
from stresskit.generators.layers import Layer


@dataclass(frozen=True, eq=False)
class Seasons(Layer):
    """The seasons of the fitted history. Later periods repeat those of its last year."""

    factors: SeasonalFactors

    @classmethod
    def fit(cls, table: pd.DataFrame, variables: Sequence[Variable], assumptions: Assumptions) -> Self | None:
        factors = SeasonalFactors.fit(table, variables)
        return cls(factors) if factors.variables else None

    @property
    def notes(self) -> Sequence[str]:
        return ()  # Inference has named the seasonal variables.

    def inner_variables(self, variables: Sequence[Variable]) -> tuple[Variable, ...]:
        return tuple(v.model_copy(update={"seasonal": False}) if v.seasonal else v for v in variables)

    def inner(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.factors.adjusted_table(table)

    def filled(self, history: pd.DataFrame, inner_filled: pd.DataFrame) -> pd.DataFrame:
        values = _WithSeasons(self.factors, history)(inner_filled.to_numpy(), np.empty(0))
        return pd.DataFrame(values, history.index, history.columns)

    def restorer(
        self, history: pd.DataFrame, inner_filled: pd.DataFrame, given: pd.DataFrame
    ) -> "_WithSeasons":
        return _WithSeasons(self.factors, given)

    def stored(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        return {"first": self.factors.first}, {"factors": self.factors.factors}

    @classmethod
    def restored(
        cls, record: Mapping[str, Any], arrays: Mapping[str, Floats], variables: Sequence[Variable]
    ) -> Self:
        seasonal = tuple(variable for variable in variables if variable.seasonal)
        return cls(SeasonalFactors(seasonal, record["first"], arrays["factors"]))


@dataclass(frozen=True, eq=False)
class _WithSeasons:
    factors: SeasonalFactors
    known: pd.DataFrame
    """The periods and columns of the values. Cells that are not NaN come back as they are."""

    noise_size = 0

    def __call__(self, values: Floats, noise: Floats) -> Floats:
        names, known = list(self.known.columns), self.known.to_numpy()
        values = self.factors.unadjusted(values, self.known.index, names)
        for variable in self.factors.variables:
            i = names.index(variable.name)
            bounded = np.clip(values[..., i], variable.lower, variable.upper)
            values[..., i] = np.where(np.isnan(known[:, i]), bounded, known[:, i])
        return values
