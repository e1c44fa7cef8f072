"""How much evidence stands behind each scenario, and what a generator says of itself."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from stresskit.data.labels import SCENARIOS, Labeller
from stresskit.errors import BadSetting, StresskitError, unknown_name
from stresskit.expressions.conditions import Condition
from stresskit.expressions.origin import Origin
from stresskit.generators.paths import FORECAST
from stresskit.notes import RoleNote
from stresskit.statespace.training import Training


@dataclass(frozen=True)
class Description:
    """A generator's own account, in plain words, for the report."""

    method: str
    assumptions: tuple[str, ...] = ()
    limitations: tuple[str, ...] = ()
    hindsight: str = ""
    """What the model or its makers knew of the periods that it is tested on. It goes on the first page."""


@dataclass(frozen=True)
class Support:
    windows: int
    episodes: int
    published: int
    extrapolated: bool
    follows_rule: bool
    """False where the user's labels, or most of the library's tables, define the scenario instead."""
    elsewhere: int = 0
    """The episodes in other data that pre-trained weights learned it from."""


def scenario_support(training: Training, labeller: Labeller, learns_labels: bool) -> dict[str, Support]:
    """What can be sampled: the rule's scenarios and, if the generator learns labels, any with examples."""
    library = training.library
    own = training.own_labels if learns_labels else frozenset()
    support = {}
    for name in dict.fromkeys([*labeller.scenarios, *sorted(own), *(table.label for table in library)]):
        labelled = training.labels == name
        tables = [table for table in library if table.label == name]
        if name == "baseline" or name in own:
            episodes = int((labelled & ~np.append(False, labelled[:-1])).sum())
        else:
            episodes = sum(episode.label == name for episode in training.episodes.values())
        if name in labeller.scenarios or episodes or tables:
            agreed = not tables or 2 * sum(table.meets_rule for table in tables) >= len(tables)
            support[name] = Support(
                windows=int(labelled.sum()),
                episodes=episodes,
                published=len(tables),
                extrapolated=not (episodes or tables),
                follows_rule=name in labeller.scenarios and name not in own and agreed,
            )
    return support


def ruled_support(labeller: Labeller, history: pd.DataFrame, horizon: int) -> dict[str, Support]:
    """How many windows of the history meet the conditions of each scenario in `labels.rules`."""
    support, names = {}, list(history.columns)
    for name, texts in labeller.rule.rules.items():
        try:
            conditions = [Condition.parse_text(text) for text in texts]
            dated = [each for each in conditions if each.quantity.functions(names) & {"in", "deviation"}]
        except StresskitError as error:
            raise BadSetting(f"In the rule for {name!r}: {error}") from None
        if dated or not conditions or name == FORECAST:
            raise BadSetting(
                f"The rule for {name!r} needs a name of its own, and conditions that can be read from any "
                "jump-off: with no `in` and no `deviation`."
            )
        met = np.array(
            [_meets(conditions, labeller, history, row, horizon) for row in range(len(history) - horizon)]
        )
        episodes = int((np.diff(met.astype(int), prepend=0) > 0).sum())
        support[name] = Support(int(met.sum()), episodes, 0, extrapolated=not episodes, follows_rule=False)
    return support


def _meets(
    conditions: list[Condition], labeller: Labeller, history: pd.DataFrame, row: int, horizon: int
) -> bool:
    values = history.to_numpy()
    origin = Origin(labeller.variables, values[: row + 1], history.index[row + 1])
    columns = origin.columns(values[None, row + 1 : row + 1 + horizon])
    found = ((each.in_units_of(origin), each.quantity.evaluate(origin, columns)) for each in conditions)
    return all(((each.at_least <= value) & (value <= each.at_most)).all() for each, value in found)


class _Fitted(Protocol):
    horizon_: int
    labeller_: Labeller
    scenarios_: dict[str, Support]
    empty_labels_: list[str]
    notes_: list[str]
    learns_labels: ClassVar[bool]


def unavailable(scenario: object, generator: _Fitted) -> StresskitError:
    """Why a scenario cannot be sampled."""
    if scenario in generator.empty_labels_:
        if generator.learns_labels:
            return StresskitError(
                f"The scenario {scenario!r} has no windows: none of its jump-offs is followed by "
                f"{generator.horizon_} periods of history. Label earlier periods, or shorten the horizon."
            )
        return StresskitError(
            f"{type(generator).__name__} cannot learn your scenario {scenario!r}. Use the cvae."
        )
    if scenario in SCENARIOS:
        needed = "'inflation'" if generator.labeller_.available else "'unemployment' or 'output'"
        reasons = "".join(f" {note}" for note in generator.notes_ if isinstance(note, RoleNote))
        return StresskitError(
            f"The scenario {scenario!r} needs a variable with the role {needed}. Set one in `variables`, or "
            f"under [variables.NAME] in a suite.{reasons}"
        )
    return unknown_name("scenario", scenario, generator.scenarios_)
