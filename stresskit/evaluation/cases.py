"""A named scenario as validators see it, whether a generator drew it or it came in a file."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import last_values
from stresskit.data.labels import Labeller, Measures
from stresskit.data.variables import Variable
from stresskit.evaluation.context import Context
from stresskit.evaluation.results import Outcome
from stresskit.evaluation.scales import reorder


@dataclass(frozen=True, eq=False)
class ScenarioCase:
    label: str
    """What the scenario claims to be; empty if it does not say."""
    values: Floats
    """(paths, steps, variables), NaN where the scenario has no value. A file has one path."""
    history: pd.DataFrame
    """Up to the jump-off, with the columns of the labeller's variables."""
    labeller: Labeller

    @classmethod
    def drawn(cls, context: Context, generator: str, scenario: str) -> "ScenarioCase":
        paths, names = context.paths(generator, scenario), context.scales().names
        values = reorder(paths.values, paths.variables, names)
        return cls(scenario, values, context.history[names], context.labeller())

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.labeller.variables

    @property
    def jump_off(self) -> Floats:
        """The last known value of each variable."""
        return last_values(self.history)

    @property
    def median(self) -> Floats:
        """(steps, variables)"""
        return np.asarray(np.median(self.values, axis=0))

    def measures(self) -> Measures:
        return self.labeller.measure(self.values, self.jump_off)


@runtime_checkable
class ChecksScenarios(Protocol):
    """A validator that `stresskit check` can run on a scenario made elsewhere."""

    def check_scenario(self, case: ScenarioCase) -> Outcome: ...
