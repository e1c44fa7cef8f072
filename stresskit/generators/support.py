"""How much evidence stands behind each scenario, and what a generator says of itself."""

from dataclasses import dataclass

import numpy as np

from stresskit.data.labels import Labeller
from stresskit.generators.training import Training


@dataclass(frozen=True)
class Description:
    """A generator's own account, in plain words, for the report."""

    method: str
    assumptions: tuple[str, ...] = ()
    limitations: tuple[str, ...] = ()


@dataclass(frozen=True)
class Support:
    windows: int
    episodes: int
    published: int
    extrapolated: bool
    follows_rule: bool
    """False where the user's labels, or most of the library's tables, define the scenario instead."""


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
