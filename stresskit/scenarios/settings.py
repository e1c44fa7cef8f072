"""The suite's `[design]` table."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, InstanceOf, StrictInt, StringConstraints, model_validator

from stresskit.data.library import Scenario
from stresskit.data.reading.options import ReadOptions
from stresskit.generators.paths import FORECAST, Paths
from stresskit.settings import Settings
from stresskit.shocks.narrative import Narrative, Policy, Shock

RAREST_SEVERITY = 10_000
MOST_WEIGHTED = 9

Summary = Literal["mean", "sum", "peak"]
Export = Literal["csv", "parquet", "xlsx", "fed", "committee"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Texts = Annotated[tuple[str, ...], _one_or_many]


class Source(ReadOptions):
    """A file, with any options of the reader."""

    file: str
    scenario: str | None = None
    """Which to take, where the file holds several."""


def _as_source(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return Source(file=os.fspath(value))
    return (
        Source.parse(value, "a file of [design]") if isinstance(value, Mapping) and "file" in value else value
    )


def _as_sources(value: Any) -> list[Any]:
    return [_as_source(each) for each in (value if isinstance(value, list | tuple) else [value])]


def _dated(value: Any) -> Any:
    """In Python a year may be a number, and a quarter a `Period`."""
    return {str(key): each for key, each in value.items()} if isinstance(value, Mapping) else value


ByPeriod = Annotated[dict[str, float], BeforeValidator(_dated)]
GivenTable = Source | dict[str, ByPeriod] | InstanceOf[Scenario] | InstanceOf[pd.DataFrame]
"""A file, variable or expression -> period -> value, or in Python a table."""
Given = Annotated[tuple[GivenTable, ...], BeforeValidator(_as_sources)]


class ScenarioDesign(Settings):
    """`[design.scenarios.NAME]`: a scenario of the user's own making."""

    scenario: str = FORECAST
    """The generator's scenario that it starts from."""
    given: Given | None = None
    conditions: Texts = ()
    shocks: dict[str, Shock] = {}
    narrative: str | Narrative | None = None
    """A ready narrative's name, or a file. `shocks` are added to its own."""
    policy: Policy | None = None
    moves_given: bool | None = None
    """Whether the shocks come on top of the given values, which otherwise hold after them."""
    one_in: float | None = Field(default=None, ge=2, le=RAREST_SEVERITY)
    """Scales the shocks if there are any, and otherwise selects paths of that rarity."""
    by: str | None = None
    """What the selection ranks by: "loss", or an expression such as "peak(NAME)". By default, depth."""

    @property
    def is_shocked(self) -> bool:
        return bool(self.shocks or self.narrative)

    @model_validator(mode="after")
    def _ranks_for_a_reason(self) -> Self:
        if self.by is not None and self.one_in is None:
            raise ValueError("`by` goes with `one_in`")
        if self.by is not None and self.is_shocked:
            raise ValueError("`one_in` scales shocks by the first one's own variable, so leave out `by`")
        if not self.is_shocked and (self.policy or self.moves_given is not None):
            raise ValueError("`policy` and `moves_given` go with `shocks` or a `narrative`")
        return self


class Overlay(Settings):
    """`[[design.overlays]]`: an expert's adjustment to one variable of one scenario."""

    scenario: str
    variable: str
    """A name or an expression."""
    values: ByPeriod = {}
    """Period, year or range -> the value to hold in every path."""
    shifts: ByPeriod = {}
    """The same -> what to add to every path."""
    reason: Text
    owner: Text

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.values and not self.shifts:
            raise ValueError("give values or shifts, such as values = { 2027Q2 = 9.5 }")
        return self


class WeightedDesign(Settings):
    """`[design.weighted]`: the forecast as a few scenarios with probabilities."""

    count: StrictInt | None = Field(default=None, ge=2, le=MOST_WEIGHTED)
    percentiles: tuple[float, ...] | None = None
    """Where each scenario stands: 90 is worse than 90% of the forecast's paths."""
    weights: tuple[float, ...] | None = None
    """The share of the forecast that each scenario stands for, from the best to the worst."""
    by: str | None = None
    house_baseline: Given | None = None
    committee: tuple[float, ...] | None = None
    """A committee's weights, from the best scenario to the worst. They change no path."""


class LongRunDesign(Settings):
    """`[design.long_run]`: the scenarios revert to long-run values, and go on past the model's horizon."""

    years: float = Field(default=30, gt=0, le=100)
    supportable_years: float | None = Field(default=None, ge=0)
    """How long the model's own paths stand. This and the next are by default the model's assumptions."""
    reversion_years: float | None = Field(default=None, ge=0)


class LossDesign(Settings):
    """`[design.loss]`: the user's function, or a regression of their loss series on the macro variables."""

    units: Text
    horizon: StrictInt | None = Field(default=None, ge=1)
    summary: Summary | None = None
    """How losses by period become one number. By default a function's are summed, a series' averaged."""
    function: str | Callable[[Paths], Any] | None = None
    """`file.py:name`, relative to the suite, or in Python the function itself."""
    series: Annotated[Source, BeforeValidator(_as_source)] | None = None
    """A file with the loss's history. Beside a function, it is only used to check that function."""
    drivers: Texts | None = None
    level: float = Field(default=0.99, ge=0.5, lt=1)
    """Of the value at risk and the expected shortfall."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.function is None and self.series is None:
            raise ValueError("give a function ('losses.py:name') or a series (a file) to regress")
        if self.function is not None and self.drivers is not None:
            raise ValueError("drivers belong to the regression, so leave out either them or the function")
        return self


class ReverseDesign(Settings):
    """`[design.reverse]`: what it takes to lose `threshold` or more."""

    threshold: float
    count: StrictInt = Field(default=3, ge=1, le=9)


class Design(Settings):
    scenarios: dict[str, ScenarioDesign] = {}
    overlays: tuple[Overlay, ...] = ()
    weighted: WeightedDesign | None = None
    loss: LossDesign | None = None
    reverse: ReverseDesign | None = None
    long_run: LongRunDesign | None = None
    tables: dict[str, Texts] = {}
    """Title -> expressions to show for every scenario."""
    checks: dict[str, Texts] = {}
    """Scenario -> conditions that its path is tested against, but not made to meet."""
    export: Annotated[tuple[Export, ...], _one_or_many] = ("csv", "xlsx", "fed", "committee")
    feed: Literal["quarterly", "monthly"] | None = None
    """The frequency of `feed.csv`. By default the model's."""

    @model_validator(mode="before")
    @classmethod
    def _inner_tables(cls, values: Any) -> Any:
        """Parse each table on its own, so that a misspelt key gets its suggestion."""
        if not isinstance(values, Mapping):
            return values
        parsed = dict(values)
        tables: dict[str, type[Settings]] = {
            "weighted": WeightedDesign,
            "loss": LossDesign,
            "reverse": ReverseDesign,
            "long_run": LongRunDesign,
        }
        for key, table in tables.items():
            if parsed.get(key) is not None:
                parsed[key] = table.parse(parsed[key], f"[design.{key}]")
        if isinstance(scenarios := parsed.get("scenarios"), Mapping):
            parsed["scenarios"] = {
                name: ScenarioDesign.parse(each, f"[design.scenarios.{name}]")
                for name, each in scenarios.items()
            }
        if isinstance(overlays := parsed.get("overlays"), list | tuple):
            parsed["overlays"] = [Overlay.parse(each, "[[design.overlays]]") for each in overlays]
        return parsed

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        rankings = [each.by for each in (*self.scenarios.values(), self.weighted) if each]
        if self.loss is None and (self.reverse or "loss" in rankings):
            raise ValueError("reverse stress and by = 'loss' need a loss. Add [design.loss]")
        if (
            self.weighted
            and self.weighted.house_baseline
            and any(o.scenario == FORECAST for o in self.overlays)
        ):
            raise ValueError(
                "a house baseline would undo an overlay on the forecast. Put the change in it instead"
            )
        for name in self.scenarios:
            if re.fullmatch(r"(upside|central|downside|reverse)(_\d)?", name):
                raise ValueError(f"the name {name!r} is kept for weighted and reverse-stress scenarios")
            if not re.fullmatch(r"\w[\w .+-]{0,59}", name):
                raise ValueError(f"{name!r} cannot name a file. Use up to 60 letters, digits, _ and -")
        return self
