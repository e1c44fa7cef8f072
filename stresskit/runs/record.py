"""Everything that a run found out, from which its documents are built."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import ConfigDict, Field

from stresskit.data.library import Library
from stresskit.data.variables import Variable
from stresskit.evaluation.results import Result
from stresskit.runs.framework import Framework, load_framework
from stresskit.runs.manifest import Provenance
from stresskit.settings import Settings

if TYPE_CHECKING:
    from stresskit.generators.attribution import Attribution
    from stresskit.generators.base import Generator
    from stresskit.generators.paths import Paths
    from stresskit.generators.support import Description
    from stresskit.scenarios.design import DesignResult


class ModelRecord(Settings):
    """The suite's `[model]` table: the model's entry in the owner's inventory."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = ""
    version: str = ""
    owner: str = ""
    purpose: str = ""
    tier: str = ""
    framework: str = "SR 26-2"
    """The framework that the report maps to: a built-in one's name, or the path of a file."""


class Monitoring(Settings):
    """The suite's `[monitoring]` table: when later data should send the model back for review."""

    band: float = Field(default=0.9, gt=0, lt=1)
    """The forecast's central band, in which actuals are expected."""
    false_alarm: float = Field(default=0.05, gt=0, lt=1)
    """How often a correct model may breach any of the triggers."""

    def triggers(self) -> dict[str, str]:
        """Each trigger's name, and its meaning in words. The limits come from the forecast's own paths."""
        return {
            "Breadth": f"Too many actuals lie outside the {100 * self.band:g}% band.",
            "Depth": "The worst actual lies too far from the median, for the width of its band.",
            "Each variable": "Its actuals lie too far from the median over all the periods so far. The "
            "limits are tightest for the suite's material variables, or else for output, unemployment and "
            "inflation.",
        }


@dataclass(frozen=True, eq=False)
class GeneratorRecord:
    key: str
    """Its name in the suite."""
    plugin: str
    settings: dict[str, Any]
    fitted: Generator | None = None
    """None where the fit failed. Its `notes_`, `scenarios_` and `labeller_` tell what it learned from."""
    description: Description | None = None
    paths: dict[str, Paths] = field(default_factory=dict)
    """By scenario, the forecast first."""
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why each of the other scenarios has no paths."""
    error: str | None = None
    """Why it could not be fitted or sampled."""
    crashed: bool = False
    """Whether that error is the plugin's fault, as opposed to data that it cannot use."""


@dataclass(frozen=True, eq=False)
class RunRecord:
    history: pd.DataFrame
    """Up to the jump-off."""
    results: list[Result]
    provenance: Provenance
    source: str = ""
    """Where the history came from, in words."""
    held_out: pd.DataFrame | None = None
    """The rows after the jump-off, which no fit has seen."""
    variables: tuple[Variable, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    """The columns that are not modelled, and why."""
    data_notes: list[str] = field(default_factory=list)
    library: Library = field(default_factory=Library)
    generators: dict[str, GeneratorRecord] = field(default_factory=dict)
    """The first is under validation, and the others challenge it."""
    not_run: list[str] = field(default_factory=list)
    """Installed validators that the suite left out."""
    design: DesignResult | None = None
    attributions: dict[str, Attribution] = field(default_factory=dict)
    """What makes the path of each named and designed scenario of the generator under validation."""
    errors: list[str] = field(default_factory=list)
    """One sentence for each crash of a generator or of the design. A validator's is among the results."""
    model: ModelRecord = field(default_factory=ModelRecord)
    framework: Framework = field(default_factory=lambda: load_framework(ModelRecord().framework))
    monitoring: Monitoring = field(default_factory=Monitoring)

    @property
    def subject(self) -> GeneratorRecord:
        return next(iter(self.generators.values()))
