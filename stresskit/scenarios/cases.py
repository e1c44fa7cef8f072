"""What the design asks of a generator for each scenario, and the files that it reads for that."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stresskit.data.history import as_period, periods_per_year
from stresskit.data.library import Scenario
from stresskit.data.library.files import read_scenario
from stresskit.data.reading import read
from stresskit.data.reading.dates import span
from stresskit.data.reading.options import ReadOptions
from stresskit.data.vintage import align
from stresskit.errors import StresskitError, unknown_name
from stresskit.generators.base import Generator
from stresskit.generators.paths import FORECAST, PathCondition, Paths
from stresskit.scenarios.settings import Given, Overlay, Source

Table = pd.DataFrame | Scenario


@dataclass(frozen=True, eq=False)
class SampleRequest:
    """The arguments of one call of `sample`, under a name."""

    name: str
    scenario: str = FORECAST
    given: Table | None = None
    conditions: tuple[PathCondition | str, ...] = ()

    def sample(self, generator: Generator, n: int, seed: int) -> Paths:
        scenario = None if self.scenario == FORECAST else self.scenario
        paths = generator.sample(n, scenario, given=self.given, conditions=self.conditions, random_state=seed)
        return replace(paths, scenario=None if self.name == FORECAST else self.name)


class Files:
    """Reads what a design names, and remembers which files those were."""

    def __init__(self, folder: Path, history: pd.DataFrame) -> None:
        self.folder, self.history = folder, history
        self.read: list[Path] = []

    def given(self, given: Given | None) -> Table | None:
        if not isinstance(given, Source):
            return None if given is None else cells_table(given, self.history)
        scenario = read_scenario(self.path(given.file), given.scenario, **_reading_options(given))
        self.read += map(Path, scenario.sources)
        return scenario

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


def _reading_options(source: Source) -> dict[str, object]:
    return source.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)


def cells_table(cells: Mapping[str, Mapping[str, float]], history: pd.DataFrame) -> pd.DataFrame:
    """Variable -> period -> value, as a table."""
    columns = {}
    for name, values in cells.items():
        periods = _periods(values, history)
        if not periods.is_unique:
            raise StresskitError(f"{name!r} is given twice for {periods[periods.duplicated()][0]}. Keep one.")
        columns[name] = pd.Series(list(values.values()), periods, dtype=float)
    return pd.DataFrame(columns).sort_index()


def _periods(texts: Collection[str], history: pd.DataFrame) -> pd.PeriodIndex:
    frequency = history.index[-1].freq
    for text in texts:
        if span(text).asfreq(frequency, "start") != span(text).asfreq(frequency, "end"):
            raise StresskitError(
                f"{text!r} covers several periods. Name each, as {history.index[-1] + 1} is named."
            )
    return pd.PeriodIndex([as_period(text, frequency) for text in texts], freq=frequency)


def overlaid(
    generator: Generator, before: Paths, overlays: Sequence[Overlay], given: Table | None = None
) -> Scenario:
    """The `given` that applies `overlays` to the one path `before`, on top of what was given for it.

    Sampling with it makes the other variables follow.
    """
    history = before.history
    periods = before.periods
    cells = np.full(before.values.shape[1:], np.nan)
    for overlay in overlays:
        name = overlay.variable
        if name not in before.variables:
            raise unknown_name("variable in an overlay:", name, before.variables)
        for amounts, shifts in ((overlay.values, False), (overlay.shifts, True)):
            for period, amount in zip(_periods(amounts, history), amounts.values(), strict=True):
                if period not in periods:
                    raise StresskitError(
                        f"The overlay on {name!r} is for {period}, outside the horizon of {periods[0]} to "
                        f"{periods[-1]}."
                    )
                at = (period - periods[0]).n, before.variables.index(name)
                if not np.isnan(cells[at]):
                    raise StresskitError(f"Two overlays set {name!r} in {period} of {before.name}. Keep one.")
                cells[at] = amount + before.values[0][at] if shifts else amount
    table = pd.DataFrame(cells, periods, before.variables)
    if given is not None:
        table = table.fillna(align(given, history, generator.variables_, generator.horizon_)[0])
    # An overlay is in the model's own vintage, however large its step.
    return Scenario(before.name, "", table.dropna(axis=1, how="all"), context=history)
