"""A named scenario as validators see it, whether a generator drew it or it came in a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.growth import link
from stresskit.data.history import last_values
from stresskit.data.labels import Labeller, Measures
from stresskit.data.seasons import SeasonalFactors
from stresskit.data.variables import Variable
from stresskit.evaluation.context import Context
from stresskit.evaluation.results import Outcome
from stresskit.evaluation.scales import changes
from stresskit.expressions.expression import Expression
from stresskit.expressions.identities import Identities, Identity
from stresskit.expressions.origin import Origin
from stresskit.generators.paths import FORECAST, Paths

_MOST_SERIES = 100_000
_FEWEST_PATHS = 100
"""Of a sample with very many variables, the first paths stand for all."""


@dataclass(frozen=True, eq=False)
class ScenarioCase:
    """A scenario with the history that it follows.

    Attributes
    ----------
    label : str
        What the scenario claims to be; empty if it does not say.
    values : ndarray of shape (paths, steps, variables)
        In the history's units, seasons included. NaN where the scenario has no value.
    history : pandas.DataFrame of shape (periods, variables)
        Up to the jump-off.
    labeller : Labeller
    material : sequence of str, optional
        The variables whose faults decide a verdict. By default, all but derived ones and satellites.
    identities : Identities
        Those that the history keeps.
    """

    label: str
    values: Floats
    history: pd.DataFrame
    labeller: Labeller
    material: Sequence[str] | None = None
    identities: Identities = field(default_factory=Identities)
    seasons: SeasonalFactors | None = None
    """By default they are estimated from the history."""

    @classmethod
    def drawn(cls, context: Context, generator: str, scenario: str | None) -> ScenarioCase:
        """The sample that the run hands on, after any design or overlay. `None` is the forecast."""
        designed = context.designed.get(scenario or FORECAST) if generator == context.subject else None
        paths = designed or context.paths(generator, scenario)
        case: ScenarioCase = context.remembered(
            ("case", paths, scenario), lambda: cls.of(context, generator, paths, scenario or "")
        )
        return case

    @classmethod
    def of(cls, context: Context, generator: str, paths: Paths, label: str) -> ScenarioCase:
        """Any sample of one of the run's generators."""
        values = paths.history[paths.variables].to_numpy(float, copy=True)
        values[-1] = paths.jump_off
        history = pd.DataFrame(values, paths.history.index, paths.variables)
        return cls(
            label,
            paths.values[: max(_MOST_SERIES // len(paths.variables), _FEWEST_PATHS)],
            history,
            Labeller.of(context.labeller().rule, paths.origin.variables, history),
            context.material,
            Identities(context.fitted(generator).identities_),
            paths.making.seasons if paths.making else None,
        )

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.labeller.variables

    @cached_property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @cached_property
    def material_names(self) -> list[str]:
        """`material`, and what stands in for it: a growth rate, say, where the scenario lacks the level."""
        core = [v.name for v in self.variables if not v.follows and v.name not in self.identities.derived]
        names = list(core if self.material is None else self.material)
        present = {
            name for name, gaps in zip(self.names, np.isnan(self.values[0]).T, strict=True) if not gaps.all()
        }
        lacking = set(names) - present
        return names + [each.name for each in self.identities.members if not lacking.isdisjoint(each.inputs)]

    @property
    def periods(self) -> pd.PeriodIndex:
        return pd.period_range(self.history.index[-1] + 1, periods=self.values.shape[1])

    @cached_property
    def jump_off(self) -> Floats:
        """The last known value of each variable."""
        return last_values(self.history)

    @cached_property
    def median(self) -> Floats:
        """(steps, variables)"""
        return np.asarray(np.median(self.values, axis=0))

    @cached_property
    def adjusted(self) -> ScenarioCase:
        """The same scenario and history without their seasons."""
        if not any(variable.seasonal for variable in self.variables):
            return self
        seasons = self._seasons
        index = pd.PeriodIndex(self.history.index)
        history = pd.DataFrame(
            seasons.adjusted(self.history.to_numpy(float), index, self.names), index, self.names
        )
        adjusted = replace(
            self, values=seasons.adjusted(self.values, self.periods, self.names), history=history
        )
        vars(adjusted)["adjusted"] = adjusted
        return adjusted

    @property
    def lacking_seasons(self) -> list[str]:
        """The variables that have seasons in the history, and plainly none here."""
        return self._seasons.lacking(self.values, self.periods, self.names)

    @cached_property
    def _seasons(self) -> SeasonalFactors:
        return self.seasons or SeasonalFactors.fit(self.history, self.variables)

    def link(self, values: Floats) -> Floats:
        """Values `(..., variables)` with indices and prices as 100·log. Those that have none become NaN."""
        logged = np.array([variable.logged for variable in self.variables])
        return link(np.where(logged & (values <= 0), np.nan, values), logged)

    def changes(self, values: Floats) -> Floats:
        """How far `(..., steps, variables)` lie from the jump-off, in the units of `Scales.changes`."""
        return changes(
            self.variables, self.labeller.periods_per_year, self.link(values), self.link(self.jump_off)
        )

    def measures(self) -> Measures:
        """What the label rule reads in each path."""
        return self._measures

    @cached_property
    def _measures(self) -> Measures:
        return self.labeller.measure(self.adjusted.values, self.adjusted.jump_off)

    @cached_property
    def labels(self) -> list[str]:
        """The scenario of each path, by the rule."""
        return [str(name) for name in self.labeller.label(self.adjusted.values, self.adjusted.jump_off)]

    @property
    def by_rule(self) -> str:
        """The commonest of `labels`."""
        return max(sorted(set(self.labels)), key=self.labels.count)

    def misses(self, identity: Identity, values: Floats) -> Floats:
        """By how much paths `(n, steps, variables)` miss an identity: `(n, steps)`."""
        origin = self._origin
        columns = origin.columns(values)
        with np.errstate(all="ignore"):
            missed: Floats = columns[identity.name] - Expression(identity.formula).evaluate(origin, columns)
        return missed

    @cached_property
    def _origin(self) -> Origin:
        return Origin.after(self.history, self.variables)


@runtime_checkable
class ChecksScenarios(Protocol):
    """A validator that `stresskit check` can run on a scenario made elsewhere."""

    def check_scenario(self, case: ScenarioCase) -> Outcome: ...
