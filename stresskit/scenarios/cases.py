"""What the design asks of a generator for each scenario, and the files that it reads for that."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from stresskit.data.history import periods_per_year
from stresskit.data.library import Scenario
from stresskit.data.library.files import read_scenario
from stresskit.data.reading import read
from stresskit.data.reading.options import ReadOptions
from stresskit.data.vintage import as_scenario, by_frequency
from stresskit.errors import StresskitError
from stresskit.evaluation.attempts import seed_for_paths
from stresskit.generators.base import Generator
from stresskit.generators.paths import FORECAST, PathCondition, Paths
from stresskit.scenarios.settings import Given, GivenTable, ScenarioDesign, Source
from stresskit.shocks.narrative import READY, Narrative, narrative


@dataclass(frozen=True, eq=False)
class Case:
    """How one scenario is sampled."""

    name: str
    scenario: str = FORECAST
    """The generator's scenario that it starts from."""
    given: tuple[Scenario, ...] = ()
    conditions: tuple[PathCondition | str, ...] = ()
    shocks: Narrative | None = None
    history: pd.DataFrame | None = None
    seed: int = 0
    """The run's."""

    @property
    def arguments(self) -> dict[str, Any]:
        """All the arguments of `sample` but `n`."""
        # A shocked case shares its draws with what it starts from, so that their difference is the effect.
        drawn_as = self.scenario if self.shocks else self.name
        return {
            "scenario": None if self.scenario == FORECAST else self.scenario,
            "history": self.history,
            "given": self.given or None,
            "conditions": self.conditions,
            "shocks": self.shocks,
            "random_state": seed_for_paths(self.seed, None if drawn_as == FORECAST else drawn_as),
        }

    def sample(self, generator: Generator, n: int) -> Paths:
        paths = generator.sample(n, **self.arguments)
        return replace(paths, scenario=None if self.name == FORECAST else self.name)


class Files:
    """Reads what a design names, and remembers which files those were."""

    def __init__(self, folder: Path, history: pd.DataFrame) -> None:
        self.folder, self.history = folder, history
        self.read: list[Path] = []

    def given(self, given: Given | None) -> tuple[Scenario, ...]:
        return tuple(scenario for table in given or () for scenario in self._scenarios(table))

    def shocks(self, settings: ScenarioDesign) -> Narrative | None:
        if not settings.is_shocked:
            return None
        changes = {key: getattr(settings, key) for key in ("shocks", "policy", "one_in", "moves_given")}
        story = narrative(settings.narrative or {}, folder=self.folder, **changes)
        if isinstance(settings.narrative, str) and settings.narrative not in READY:
            self.read.append(self.folder / settings.narrative)
        self.read += story.files
        return story

    def series(self, source: Source) -> pd.Series:
        frequency = {1: "annual", 4: "quarterly", 12: "monthly"}[periods_per_year(self.history.index)]
        options = ReadOptions.parse({"frequency": frequency} | _reading_options(source), source.file)
        reading = read(self.path(source.file), options)
        self.read += reading.sources
        if reading.history.shape[1] > 1:
            raise StresskitError(
                f"{source.file} holds {reading.history.shape[1]} series. Choose the loss, as in series = "
                f"{{ file = {source.file!r}, columns = [{reading.history.columns[0]!r}] }}."
            )
        return reading.history.iloc[:, 0]

    def path(self, name: str) -> Path:
        return self.folder / os.path.expanduser(name)  # noqa: PTH111  (Path's raises on "~$a.xlsx")

    def _scenarios(self, table: GivenTable) -> list[Scenario]:
        if isinstance(table, Source):
            scenario = read_scenario(self.path(table.file), table.scenario, **_reading_options(table))
            self.read += map(Path, scenario.sources)
            return [scenario]
        tables = by_frequency(table) if isinstance(table, dict) else [table]
        return [as_scenario(each, self.history) for each in tables]


def _reading_options(source: Source) -> dict[str, object]:
    return source.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
