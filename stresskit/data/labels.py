"""The rule that says which scenario a stretch of history, or a generated path, belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from stresskit.arrays import Floats, Integers
from stresskit.data.growth import log_change
from stresskit.data.variables import Variable
from stresskit.settings import Settings

SCENARIOS = ("baseline", "adverse", "severely_adverse", "stagflation")

# A stress has started once it has gone this share of the way to adverse.
_STARTED = 0.25
# 4.9 - 3.9 must count as a whole point.
_ROUNDING = 1e-9


class LabelRule(Settings):
    """The `[labels]` table. Changes are from the jump-off, in percentage points or percent."""

    adverse_unemployment_rise: float = Field(default=1.0, gt=0)
    adverse_output_fall: float = Field(default=1.5, gt=0)
    severe_unemployment_rise: float = Field(default=3.0, gt=0)
    severe_output_fall: float = Field(default=4.0, gt=0)
    stagflation_inflation: float = Field(default=4.0, gt=0)
    """A stress is stagflation when annual inflation averages this much up to its worst period."""
    years: float = Field(default=3.25, gt=0)
    """How much of a path the rule reads."""
    onset_years: float = Field(default=0.5, gt=0)
    """How soon a generated stress must start."""
    own: dict[str, list[str]] = {}
    """Scenarios of the user's own, each with the periods from which its examples jump off."""
    rules: dict[str, list[str]] = {}
    """Scenario -> the conditions that its paths meet. A new name is a new scenario."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if (
            self.severe_unemployment_rise <= self.adverse_unemployment_rise
            or self.severe_output_fall <= self.adverse_output_fall
        ):
            raise ValueError("each severe threshold must exceed its adverse one")
        return self


@dataclass(frozen=True)
class Measures:
    """What the rule reads in each path. A measure that the variables cannot give is 0."""

    unemployment_rise: Floats
    output_fall: Floats
    inflation: Floats
    """The annual rate, averaged from the jump-off to the worst step."""
    worst_step: Integers
    adverse: Floats
    """The stress as a multiple of the adverse threshold; `severe` likewise."""
    severe: Floats
    onset: Floats
    """At least 1 if the stress starts in time."""


@dataclass(frozen=True)
class Episode:
    """One distinct spell of stress. `start` is the last period before it."""

    label: str
    start: pd.Period
    worst: pd.Period
    severity: float
    """As a multiple of the severe threshold."""
    inflation: float


class Labeller:
    """A rule applied to particular variables."""

    def __init__(self, rule: LabelRule, variables: Sequence[Variable], periods_per_year: int) -> None:
        self.rule = rule
        self.variables = tuple(variables)
        self.periods_per_year = periods_per_year
        self.roles = {variable.role: i for i, variable in enumerate(variables) if variable.role}
        self.span = max(1, int(np.ceil(rule.years * periods_per_year)))
        self.onset_steps = max(1, round(rule.onset_years * periods_per_year))

    @property
    def drivers(self) -> list[int]:
        """The columns from which severity is read."""
        return [i for role, i in self.roles.items() if role != "inflation"]

    @property
    def available(self) -> bool:
        return bool(self.drivers)

    @property
    def scenarios(self) -> tuple[str, ...]:
        """The scenarios that the rule can tell with these variables."""
        if not self.available:
            return ()
        return SCENARIOS if "inflation" in self.roles else SCENARIOS[:3]

    def describe(self) -> str:
        if not self.available:
            return "No variable has the role of unemployment or output, so history has no scenario labels."
        rule = self.rule
        name = {role: self.variables[i].name for role, i in self.roles.items()}

        def either(rise: float, fall: float) -> str:
            tests = {
                "unemployment": f"{name.get('unemployment')} rises by {rise:g} or more percentage points",
                "output": f"output ({name.get('output')}) falls by {fall:g}% or more",
            }
            return " or ".join(test for role, test in tests.items() if role in name)

        text = (
            f"A path is adverse if, within {rule.years:g} years of its jump-off, "
            f"{either(rule.adverse_unemployment_rise, rule.adverse_output_fall)}. It is severely adverse if "
            f"{either(rule.severe_unemployment_rise, rule.severe_output_fall)}. "
        )
        if "inflation" in name:
            text += (
                f"Either is stagflation instead if inflation ({name['inflation']}) averages "
                f"{rule.stagflation_inflation:g}% a year or more up to the worst period. "
            )
        return text + "Any other path is baseline."

    def measure(self, values: Floats, jump_off: Floats) -> Measures:
        """Read paths `(n, H, D)` that follow `jump_off`, `(D,)` or `(n, D)`. Gaps are passed over."""
        values, rule = values[:, : self.span], self.rule
        rise = np.nan_to_num(self.change("unemployment", values, jump_off))
        fall = -100 * np.expm1(np.nan_to_num(self.change("output", values, jump_off)).clip(None, 1e3) / 100)
        prices = self.change("inflation", values, jump_off)
        adverse = np.maximum(rise / rule.adverse_unemployment_rise, fall / rule.adverse_output_fall)
        severe = np.maximum(rise / rule.severe_unemployment_rise, fall / rule.severe_output_fall)
        worst = severe.argmax(axis=1)
        yearly = np.nan_to_num(prices[np.arange(len(worst)), worst]) * self.periods_per_year / (worst + 1)
        return Measures(
            unemployment_rise=rise.max(axis=1),
            output_fall=fall.max(axis=1),
            inflation=100 * np.expm1(yearly.clip(None, 1e3) / 100),
            worst_step=worst,
            adverse=adverse.max(axis=1) + _ROUNDING,
            severe=severe.max(axis=1) + _ROUNDING,
            onset=adverse[:, : self.onset_steps].max(axis=1) / _STARTED + _ROUNDING,
        )

    def label(self, values: Floats, jump_off: Floats) -> NDArray[np.str_]:
        """The scenario of each path."""
        return self._names(self.measure(values, jump_off))

    def shortfall(self, scenario: str, values: Floats, jump_off: Floats) -> Floats:
        """How far each path is from being `scenario` and, if a stress, starting in time. 0 when it is."""
        found = self.measure(values, jump_off)
        hot = found.inflation / self.rule.stagflation_inflation
        gaps = {
            "baseline": [found.adverse - 1],
            "adverse": [1 - found.adverse, found.severe - 1, hot - 1, (1 - found.onset) * _STARTED],
            "severely_adverse": [1 - found.severe, hot - 1, (1 - found.onset) * _STARTED],
            "stagflation": [1 - found.adverse, 1 - hot, (1 - found.onset) * _STARTED],
        }
        total: Floats = np.clip(gaps[scenario], 0, None).sum(axis=0)
        return total

    def windows(self, history: pd.DataFrame, horizon: int) -> pd.Series:
        """The label of the window after each period, missing where no whole window can be read."""
        labels = np.full(len(history), None, dtype=object)
        values = history.to_numpy()
        count = len(values) - horizon
        if self.available and count > 0:
            following = values[np.arange(count)[:, None] + np.arange(1, horizon + 1)]
            readable = ~np.isnan(values[:count, self.drivers]).all(axis=1)
            labels[:count][readable] = self.label(following, values[:count])[readable].tolist()
        return pd.Series(labels, index=history.index, name="label", dtype=object)

    def episodes(self, history: pd.DataFrame) -> list[Episode]:
        """The distinct spells of stress, in order of time, each aligned on its onset.

        The worst is claimed first, and no other window may reach into a claimed one.
        """
        if not self.available:
            return []
        values = history.to_numpy()
        rows = np.arange(len(values))
        ahead = rows[:, None] + np.arange(1, self.span + 1)
        following = np.vstack([values, np.full((self.span, values.shape[1]), np.nan)])[ahead]
        episodes: list[Episode] = []
        while True:
            found = self.measure(following, values)
            starts = np.flatnonzero((found.adverse >= 1) & (found.onset >= 1))
            if not len(starts):
                return sorted(episodes, key=lambda episode: episode.start)
            deepest = starts[found.severe[starts].argmax()]
            names, worsts = self._names(found), rows + found.worst_step + 1
            alike = (names == names[deepest]) & (worsts == worsts[deepest])
            # A slow drift before the stress is not its onset.
            row = max(int(r) for r in starts if alike[r] and found.severe[r] >= 0.95 * found.severe[deepest])
            worst = int(worsts[row])
            episodes.append(
                Episode(
                    str(names[row]),
                    history.index[row],
                    history.index[worst],
                    float(found.severe[row]),
                    float(found.inflation[row]),
                )
            )
            # The first year of recovery belongs to the episode too.
            claimed = (ahead > row) & (rows[:, None] < worst + self.periods_per_year)
            following[claimed] = np.nan

    def _names(self, found: Measures) -> NDArray[np.str_]:
        hot = found.inflation >= self.rule.stagflation_inflation
        return np.select(
            [found.adverse < 1, hot, found.severe >= 1],
            ["baseline", "stagflation", "severely_adverse"],
            "adverse",
        )

    def change(self, role: str, values: Floats, jump_off: Floats) -> Floats:
        """Since the jump-off: in points for unemployment, in 100·log for output and prices."""
        i = next((i for name, i in self.roles.items() if name == role), None)
        if i is None:
            return np.zeros(values.shape[:2])
        variable, path, start = self.variables[i], values[..., i], jump_off[..., i, None]
        if role == "unemployment":
            return (path - start) / variable.point
        return log_change(variable, path, start, self.periods_per_year)
