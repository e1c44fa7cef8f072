"""How the user's table relates to the core that a generator models.

Inward, derived variables are dropped and each layer in turn takes out what it looks after. Outward, the
layers put that back in the reverse order, and the identities come last.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.data.history import as_history
from stresskit.data.library import Library, Scenario
from stresskit.data.same_units import check_same_units
from stresskit.data.seasons import SeasonalFactors
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.expressions.derivation import Understanding
from stresskit.expressions.identities import Identities, Identity
from stresskit.generators.layers import Layer
from stresskit.generators.long_run import LongRun
from stresskit.generators.satellites import Satellites
from stresskit.generators.seasons import Seasons
from stresskit.statespace.preparation import FEWEST_START_ROWS

LAYERS: dict[str, type[Layer]] = {"seasons": Seasons, "satellites": Satellites, "long_run": LongRun}
"""From the outside in, by the name under which a model file stores each."""


@dataclass(frozen=True, eq=False)
class Structure:
    history: pd.DataFrame
    variables: tuple[Variable, ...]
    identities: Identities
    layers: Mapping[str, Layer]
    unmodelled: tuple[str, ...] = ()
    """The user's columns that were too short to model. Given values of one pass through."""

    @classmethod
    def fit(cls, understood: Understanding, assumptions: Assumptions) -> Self:
        inference = understood.inference
        structure = cls(
            understood.history, inference.variables, understood.identities, {}, tuple(inference.left_out)
        )
        for name, kind in LAYERS.items():
            if layer := kind.fit(structure.core_history, structure.core_variables, assumptions):
                structure = structure._with(name, layer)
        return structure

    def _with(self, name: str, layer: Layer) -> Self:
        return replace(self, layers={**self.layers, name: layer})

    @cached_property
    def primary(self) -> list[str]:
        """The variables that are not derived."""
        return [v.name for v in self.variables if v.name not in self.identities.derived]

    @cached_property
    def core_variables(self) -> tuple[Variable, ...]:
        variables = tuple(v for v in self.variables if v.name not in self.identities.derived)
        for layer in self.layers.values():
            variables = layer.inner_variables(variables)
        return variables

    @property
    def satellites(self) -> Satellites | None:
        return next((layer for layer in self.layers.values() if isinstance(layer, Satellites)), None)

    @cached_property
    def core_history(self) -> pd.DataFrame:
        return self.inward(self.identities.filled(self.history, self.variables))[-1]

    def core_library(self, library: Library) -> Library:
        """The tables in the core's columns. Those of another frequency stay as they are, to be left out."""

        def inner(scenario: Scenario) -> Scenario:
            if scenario.path.index.dtype != self.history.index.dtype:
                return scenario
            context = None if scenario.context is None else self.inward(scenario.context)[-1]
            return replace(scenario, path=self.inward(scenario.path)[-1], context=context)

        return Library(tuple(inner(scenario.named_as(self.history.columns)) for scenario in library))

    @cached_property
    def seasons(self) -> SeasonalFactors | None:
        """Those of every column. Derived ones have seasons too, which no layer sees."""
        found = SeasonalFactors.fit(self.identities.filled(self.history, self.variables), self.variables)
        return found if found.variables else None

    def inward(self, table: pd.DataFrame) -> list[pd.DataFrame]:
        """A dated table as each layer is given it, and lastly as the core is."""
        tables = [table if list(table.columns) == self.primary else table.reindex(columns=self.primary)]
        for layer in self.layers.values():
            tables.append(layer.inner(tables[-1]))
        return tables

    def conform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Another history, checked against the fitted one and cut to its columns."""
        table = as_history(table)
        index, fitted = pd.PeriodIndex(table.index), pd.PeriodIndex(self.history.index)
        if index.freq != fitted.freq:
            raise StresskitError(
                f"The model's periods are like {fitted[-1]}, but this history's are like {index[-1]}. "
                "Read it at the model's frequency."
            )
        if not table.columns.equals(self.history.columns):
            table = table.reindex(columns=self.history.columns)
        table = self.identities.filled(table, self.variables)
        for variable, column in zip(self.variables, table.to_numpy().T, strict=True):
            if np.isnan(column).all():
                raise StresskitError(
                    f"The history has no values of {variable.name!r}, which the model needs."
                )
            if variable.logged and (column <= 0).any():
                raise StresskitError(
                    f"{variable.name!r} is modelled in logs, but is not positive in {index[column <= 0][0]}."
                )
        check_same_units(table, self.history, self.variables)
        if len(table) < FEWEST_START_ROWS:
            raise StresskitError(
                f"A jump-off needs {FEWEST_START_ROWS} periods of history; got {len(table)}."
            )
        return table

    def stored(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        index = pd.PeriodIndex(self.history.index)
        layers = {name: layer.stored() for name, layer in self.layers.items()}
        record = {
            "frequency": index.freqstr,
            "first_period": int(index.asi8[0]),
            "variables": [variable.model_dump(mode="json") for variable in self.variables],
            "identities": [identity.model_dump(mode="json") for identity in self.identities.members],
            "unmodelled": self.unmodelled,
            "layers": [[name, own] for name, (own, _) in layers.items()],
        }
        arrays = {f"{name}.{key}": array for name, (_, own) in layers.items() for key, array in own.items()}
        return record, {"history": self.history.to_numpy(), **arrays}

    @classmethod
    def restored(cls, record: Mapping[str, Any], arrays: Mapping[str, Floats]) -> Self:
        variables = tuple(Variable.parse(variable, "a model file") for variable in record["variables"])
        ordinals = record["first_period"] + np.arange(len(arrays["history"]))
        index = pd.PeriodIndex.from_ordinals(ordinals, freq=record["frequency"], name="period")
        history = pd.DataFrame(arrays["history"], index=index, columns=[v.name for v in variables])
        identities = Identities(tuple(Identity.parse(each, "a model file") for each in record["identities"]))
        structure = cls(history, variables, identities, {}, tuple(record.get("unmodelled", ())))
        for name, own in record["layers"]:
            layer = LAYERS[name].restored(own, under(f"{name}.", arrays), structure.core_variables)
            structure = structure._with(name, layer)
        return structure


def under(prefix: str, arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
