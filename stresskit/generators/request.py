"""From the arguments of `sample` to a sampler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.labels import SCENARIOS, Labeller
from stresskit.data.library import Scenario
from stresskit.data.vintage import align
from stresskit.errors import StresskitError, unknown_name
from stresskit.generators import checks
from stresskit.generators.conditions import Condition, PathCondition
from stresskit.generators.expansion import ConditionalSource, Constraints
from stresskit.generators.linear import LinearSource
from stresskit.generators.paths import Paths
from stresskit.generators.protocols import CanCondition
from stresskit.generators.sampling import Drawer, Sampler
from stresskit.generators.threads import single_threaded
from stresskit.prose import spoken

if TYPE_CHECKING:
    from stresskit.generators.base import Generator


@dataclass(frozen=True)
class _Rule:
    labeller: Labeller
    scenario: str
    jump_off: Floats

    def shortfall(self, paths: Paths) -> Floats:
        return self.labeller.shortfall(self.scenario, paths.values, self.jump_off)

    def __str__(self) -> str:
        return f"the rule for {self.scenario}"


@single_threaded()
def build_sampler(
    generator: Generator,
    n: int,
    scenario: str | None,
    history: pd.DataFrame | None,
    given: pd.DataFrame | Scenario | None,
    conditions: Sequence[PathCondition | str],
    random_state: Any,
) -> Sampler:
    n = checks.path_count(n)
    seed = checks.seed(generator.random_state if random_state is None else random_state)
    basis, horizon, labeller = generator.basis_, generator.horizon_, generator.labeller_
    preparation = generator.preparation_
    table = generator.history_ if history is None else preparation.conform(history)
    start = preparation.own_start if history is None else preparation.start(table)
    periods = pd.period_range(table.index[-1] + 1, periods=horizon, name="period")
    template = Paths(np.empty((0, horizon, table.shape[1])), periods, list(table.columns), scenario, table)
    template.notes.extend([*_scenario_notes(generator, scenario), *_jump_off_notes(table)])

    source: LinearSource | ConditionalSource | None = None
    if isinstance(generator, CanCondition):
        source = LinearSource(generator, start, scenario, horizon, basis.differenced)
    fixed = _fixed_cells(generator, given, template)
    if fixed is not None:
        if not isinstance(source, LinearSource):
            raise StresskitError(
                f"{type(generator).__name__} cannot hold values fixed. Use cvae, bvar or var."
            )
        constraints = Constraints.of_levels(basis.coordinates.link(fixed), basis, start.anchor)
        constraints = constraints.whitened(source, np.random.default_rng(seed.spawn(1)[0]))
        if len(constraints.targets):
            source = ConditionalSource(source, constraints, n, np.random.default_rng(seed.spawn(1)[0]))
            template.diagnostics["plausibility"] = source.plausibility
            if source.plausibility < 0.01:
                template.notes.append(
                    f"Under 1% of the model's {spoken(template.name)} paths are as unusual as the given "
                    "values, so the other variables are an extrapolation."
                )

    def simulate(count: int, rng: np.random.Generator) -> Floats:
        return generator._simulate(count, start, scenario, rng)

    rule = None
    if scenario is not None and scenario in labeller.scenarios:
        rule = _Rule(labeller, scenario, basis.coordinates.unlink(start.anchor))
    return Sampler(
        Drawer(simulate, source, basis, start.anchor, horizon, fixed),
        template,
        n,
        _parsed(conditions),
        rule,
        enforce_rule=scenario is not None and generator.selects(scenario),
        rule_may_yield=fixed is not None and not np.isnan(fixed[:, list(labeller.roles.values())]).all(),
        seed=seed,
    )


def _scenario_notes(generator: Generator, scenario: str | None) -> list[str]:
    """What to know of a scenario that can be sampled, or the reason why it cannot."""
    if scenario is None:
        return []
    if isinstance(scenario, str) and scenario in generator.scenarios_:
        if generator.scenarios_[scenario].extrapolated:
            return [f"The history has no {spoken(scenario)} episode, so the scenario is extrapolated."]
        return []
    if scenario in generator.empty_labels_:
        if generator.learns_labels:
            raise StresskitError(
                f"The scenario {scenario!r} has no windows: none of its jump-offs is followed by "
                f"{generator.horizon_} periods of history. Label earlier periods, or shorten the horizon."
            )
        raise StresskitError(
            f"{type(generator).__name__} cannot learn your scenario {scenario!r}. Use the cvae."
        )
    if scenario in SCENARIOS:
        needed = "'inflation'" if generator.labeller_.available else "'unemployment' or 'output'"
        raise StresskitError(
            " ".join(
                [
                    f"The scenario {scenario!r} needs a variable with the role {needed}. Set one in "
                    "`variables`, or under [variables.NAME] in a suite.",
                    *(note for note in generator.notes_ if "role" in note),
                ]
            )
        )
    raise unknown_name("scenario", scenario, generator.scenarios_)


def _jump_off_notes(history: pd.DataFrame) -> list[str]:
    missing = history.columns[np.isnan(history.to_numpy()[-1])]
    if missing.empty:
        return []
    return [f"{history.index[-1]} lacks {', '.join(missing)}; the jump-off is estimated from the other data."]


def _fixed_cells(
    generator: Generator, given: pd.DataFrame | Scenario | None, template: Paths
) -> Floats | None:
    if given is None:
        return None
    table, notes = align(given, template.history, generator.variables_, generator.horizon_)
    template.notes.extend(notes)
    fixed = table.to_numpy(dtype=float)
    return None if np.isnan(fixed).all() else fixed


def _parsed(conditions: Any) -> list[PathCondition]:
    if isinstance(conditions, str | Mapping | PathCondition):
        conditions = [conditions]
    return [
        condition
        if isinstance(condition, PathCondition)
        else Condition.parse_text(condition)
        if isinstance(condition, str)
        else Condition.parse(condition, "conditions")
        for condition in conditions or ()
    ]
