"""A supervisor's guides for the depth and timing of a scenario, read from a data file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from stresskit.api import Role, Settings, Variable, read_toml
from stresskit.api.validators import ScenarioCase, as_period, log_change


@dataclass(frozen=True)
class GuideReading:
    """Where a scenario stands against one guide. Values are levels, or percent changes from a start of 0."""

    start: float
    reached: float
    low: float
    high: float
    quarter: int


class Guide(Settings):
    """One entry of the file, whose header explains the fields."""

    name: str
    columns: list[str] = []
    role: Role | None = None
    over: list[str] = []
    per: list[str] = []
    extreme: Literal["peak", "trough"]
    change: tuple[float, float]
    percent: bool = False
    level: tuple[float, float] | None = None
    or_as_in: str | None = None
    quarters: tuple[int, int]
    note: str = ""

    def read(self, case: ScenarioCase) -> GuideReading | None:
        """None if the scenario lacks a variable that the guide needs."""
        series = self._series(case)
        if series is None:
            return None
        past, path = series.iloc[: len(case.history)].dropna(), series.iloc[len(case.history) :].to_numpy()
        if past.empty or np.isnan(path).all():
            return None
        if self.percent:
            past, path = 100 * (past / past.iloc[-1] - 1), 100 * (path / past.iloc[-1] - 1)
        start = float(past.iloc[-1])
        low, high = np.maximum(start + np.array(self.change), self.level or -np.inf)
        if self.or_as_in:
            quarters = pd.PeriodIndex(past.index).asfreq("Q")
            then = past[quarters == as_period(self.or_as_in, "Q")].mean()
            # That quarter counts only while it lies on the stressed side of the jump-off.
            if self.extreme == "trough" and then < start:
                high = max(high, then)
            elif self.extreme == "peak" and then > start:
                low = min(low, then)
        step = int(np.nanargmax(path) if self.extreme == "peak" else np.nanargmin(path))
        quarter = int(np.ceil((step + 1) * 4 / case.labeller.periods_per_year))
        return GuideReading(start, float(path[step]), float(low), float(high), quarter)

    def _series(self, case: ScenarioCase) -> pd.Series | None:
        """History and the median path, joined, with rates in percent."""
        points = [1.0 if variable.logged else variable.point for variable in case.variables]
        values = np.vstack([case.history.to_numpy(float), case.median]) / points
        index = pd.period_range(case.history.index[0], periods=len(values))
        table = pd.DataFrame(values, index, [variable.name.casefold() for variable in case.variables])
        by_role = [variable.name for variable in case.variables if self.role and variable.role == self.role]
        series, base, growth = (
            _first(table, names) for names in ([*self.columns, *by_role], self.over, self.per)
        )
        if series is None or (self.over and base is None) or (self.per and growth is None):
            return None
        if base is not None:
            series = series - base
        if growth is not None:
            rate = Variable(name=str(growth.name), kind="growth_rate", transform="none")
            grown = log_change(rate, growth.to_numpy(), 0.0, case.labeller.periods_per_year)
            series = series / np.exp(grown / 100)
        return series


class Guides(Settings):
    economy: str
    source: str
    guides: list[Guide]

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls.parse(read_toml(file), str(file))


def _first(table: pd.DataFrame, names: list[str]) -> pd.Series | None:
    return next((table[name.casefold()] for name in names if name.casefold() in table), None)
