"""The rule that says which scenario a stretch of history, or a generated path, belongs to."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from stresskit.arrays import Floats, Integers
from stresskit.assumptions import Assumptions
from stresskit.data.growth import last_years, log_change, yearly_growth
from stresskit.data.history import periods_per_year
from stresskit.data.seasons import seasonally_adjusted
from stresskit.data.variables import Role, Variable
from stresskit.prose import listed
from stresskit.settings import Settings

SCENARIOS = ("baseline", "adverse", "severely_adverse", "stagflation")

# A stress has started once it has gone this share of the way to adverse.
_STARTED = 0.25
# 4.9 - 3.9 must count as a whole point.
_ROUNDING = 1e-9
_DEFAULTS = Assumptions.read([Path(__file__).with_name("assumptions.toml")])


def _number(key: str, **limits: Any) -> Any:
    return Field(default=_DEFAULTS[f"labels.{key}"], **(limits or {"gt": 0}))


def _with_relative_inflation(stated: Mapping[str, Any]) -> dict[str, Any]:
    return {"relative_inflation": "stagflation_inflation" not in stated, **stated}


class LabelRule(Settings):
    """The `[labels]` table. Changes are from the jump-off. assumptions.toml explains each number."""

    adverse_unemployment_rise: float = _number("adverse_unemployment_rise")
    adverse_output_fall: float = _number("adverse_output_fall")
    severe_unemployment_rise: float = _number("severe_unemployment_rise")
    severe_output_fall: float = _number("severe_output_fall")
    stagflation_inflation: float = _number("stagflation_inflation")
    """A stress is stagflation only if annual inflation averages this much up to its worst period."""
    relative_inflation: bool = True
    """Whether it must also be well above usual. By default it must, unless the level above is set."""
    stagflation_margin: float = _number("stagflation_margin", ge=0)
    stagflation_ratio: float = _number("stagflation_ratio", ge=0)
    usual_inflation_years: float = _number("usual_inflation_years", gt=0, le=1000)
    recent_inflation_years: float = _number("recent_inflation_years", gt=0, le=1000)
    usual_above_recent: float = _number("usual_above_recent", ge=0)
    usual_below_recent: float = _number("usual_below_recent", ge=0)
    years: float = _number("years")
    onset_years: float = _number("onset_years")
    own: dict[str, list[str]] = {}
    """Scenarios of the user's own, each with the periods from which its examples jump off."""
    rules: dict[str, list[str]] = {}
    """Scenario -> the conditions that its paths meet. A new name is a new scenario."""

    @classmethod
    def of(cls, labels: Mapping[str, Any] | Self | None, assumptions: Assumptions | None = None) -> Self:
        """The rule with the user's `labels`, and otherwise any `assumptions` that they changed."""
        changed = {
            name.removeprefix("labels."): entry.value
            for name, entry in (assumptions or _DEFAULTS).entries.items()
            if name.startswith("labels.") and entry.value != entry.default
        }
        stated = (
            labels
            if isinstance(labels, Mapping)
            else cls.parse(labels, "labels").model_dump(exclude_unset=True)
        )
        return cls.parse(changed | _with_relative_inflation(stated), "labels")

    def recorded_in(self, assumptions: Assumptions) -> Assumptions:
        """`assumptions` with this rule's numbers, so that a report prints those in force."""
        own = {f"labels.{key}": value for key, value in self}
        entries = {name: replace(e, value=own.get(name, e.value)) for name, e in assumptions.entries.items()}
        return replace(assumptions, entries=entries)

    @model_validator(mode="before")
    @classmethod
    def _a_stated_level_is_fixed(cls, values: Any) -> Any:
        return _with_relative_inflation(values) if isinstance(values, Mapping) else values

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
    """A rule applied to particular variables, from one jump-off.

    Paths must come without their seasons (`Paths.adjusted`). A history may have them.

    Attributes
    ----------
    rule : LabelRule
    roles : dict of str to int
        The column that has each role.
    usual_inflation : float
        In percent a year, at the jump-off. NaN without a history or an inflation variable.
    """

    def __init__(self, rule: LabelRule, variables: Sequence[Variable], periods_per_year: int) -> None:
        self.rule = rule
        self.variables = tuple(variables)
        self.periods_per_year = periods_per_year
        self.roles = {variable.role: i for i, variable in enumerate(variables) if variable.role}
        self.span = max(1, int(np.ceil(rule.years * periods_per_year)))
        self.onset_steps = max(1, round(rule.onset_years * periods_per_year))
        self.usual_inflation: Any = np.nan
        self._last_years: dict[Role, Floats] = {}

    @classmethod
    def of(cls, rule: LabelRule, variables: Sequence[Variable], history: pd.DataFrame) -> Self:
        """For paths that follow `history`, whose columns are `variables`."""
        return cls(rule, variables, periods_per_year(history.index)).after(history)

    def after(self, history: pd.DataFrame) -> Self:
        """The same rule for paths that follow another history."""
        return self.from_rows(history.to_numpy(), -1)

    @property
    def stagflation_inflation(self) -> Any:
        """The average inflation, in percent a year, that makes a stress from this jump-off stagflation."""
        rule, usual = self.rule, self.usual_inflation
        well_above = np.maximum(usual + rule.stagflation_margin, usual * rule.stagflation_ratio)
        return np.fmax(rule.stagflation_inflation, well_above if rule.relative_inflation else np.nan)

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

    def sources(self) -> str:
        """Which variables set the labels, or that none does."""
        if not self.available:
            return (
                "No variable has the role of unemployment or output, so there are no scenario labels. "
                "To give one, set its `role` under [variables]."
            )
        named = listed(f"{self.variables[i].name!r} ({role})" for role, i in self.roles.items())
        lacking = "" if "inflation" in self.roles else " None has the role of inflation."
        return f"Scenario labels are set by {named}.{lacking}"

    def describe(self) -> str:
        """The rule in words."""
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
                f"{self.stagflation_inflation:.3g}% a year or more up to the worst period. "
            )
            if rule.relative_inflation and np.isfinite(self.usual_inflation):
                text += (
                    f"That is the greatest of {rule.stagflation_inflation:g}%, usual inflation "
                    f"({self.usual_inflation:.1f}%) plus {rule.stagflation_margin:g} points, and "
                    f"{rule.stagflation_ratio:g} times usual inflation; an episode of the past is judged by "
                    "the usual inflation of its day. "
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
        hot = found.inflation / self.stagflation_inflation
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
        count = len(history) - horizon
        if self.available and count > 0:
            values = self._adjusted(history)
            following = values[np.arange(count)[:, None] + np.arange(1, horizon + 1)]
            readable = ~np.isnan(values[:count, self.drivers]).all(axis=1)
            found = self.from_rows(values, slice(count)).label(following, values[:count])
            labels[:count][readable] = found[readable].tolist()
        return pd.Series(labels, index=history.index, name="label", dtype=object)

    def episodes(self, history: pd.DataFrame) -> list[Episode]:
        """The distinct spells of stress, in order of time, each aligned on its onset.

        The worst is claimed first, and no other window may reach into a claimed one.
        """
        if not self.available:
            return []
        values = self._adjusted(history)
        rows, from_each = np.arange(len(values)), self.from_rows(values, slice(None))
        ahead = rows[:, None] + np.arange(1, self.span + 1)
        following = np.vstack([values, np.full((self.span, values.shape[1]), np.nan)])[ahead]
        episodes: list[Episode] = []
        while True:
            found = from_each.measure(following, values)
            starts = np.flatnonzero((found.adverse >= 1) & (found.onset >= 1))
            if not len(starts):
                return sorted(episodes, key=lambda episode: episode.start)
            deepest = starts[found.severe[starts].argmax()]
            names, worsts = from_each._names(found), rows + found.worst_step + 1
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

    def _adjusted(self, history: pd.DataFrame) -> Floats:
        return seasonally_adjusted(history, [self.variables[i] for i in self.roles.values()]).to_numpy()

    def from_rows(self, values: Floats, rows: int | slice | Integers) -> Self:
        """For paths that jump off from one row of a history `(T, D)`, or one path from each of several."""
        labeller = copy(self)
        labeller._last_years = {
            role: last_years(self.variables[i], values[:, i], self.periods_per_year)[rows]
            for role, i in self.roles.items()
            if self.variables[i].year_on_year
        }
        if (i := self.roles.get("inflation")) is not None:
            yearly = yearly_growth(self.variables[i], values[:, i], self.periods_per_year)
            usual = self._median(yearly, self.rule.usual_inflation_years)
            recent = self._median(yearly, self.rule.recent_inflation_years)
            usual = usual.clip(recent - self.rule.usual_below_recent, recent + self.rule.usual_above_recent)
            labeller.usual_inflation = usual[rows]
        return labeller

    def _median(self, series: Floats, years: float) -> Floats:
        """Of the `years` up to each period. A period with fewer before it takes that of the first so many."""
        known = pd.Series(series).dropna()
        length = int(np.clip(years * self.periods_per_year, 1, max(1, len(known))))
        return known.rolling(length).median().reindex(range(len(series))).ffill().bfill().to_numpy()

    def _names(self, found: Measures) -> NDArray[np.str_]:
        hot = found.inflation >= self.stagflation_inflation
        return np.select(
            [found.adverse < 1, hot, found.severe >= 1],
            ["baseline", "stagflation", "severely_adverse"],
            "adverse",
        )

    def change(self, role: Role, values: Floats, jump_off: Floats) -> Floats:
        """Since the jump-off: in points for unemployment, in 100·log for output and prices."""
        i = self.roles.get(role)
        if i is None:
            return np.zeros(values.shape[:2])
        variable, path, start = self.variables[i], values[..., i], jump_off[..., i, None]
        if role == "unemployment":
            return (path - start) / variable.point
        return log_change(variable, path, start, self.periods_per_year, self._last_years.get(role))
