"""Everything that a run found out, from which its documents are built."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from stresskit.data.library import Library
from stresskit.data.variables import Variable
from stresskit.evaluation.results import Result
from stresskit.exhibits import Data
from stresskit.settings import Settings

if TYPE_CHECKING:
    from stresskit.generators.base import Description, Generator
    from stresskit.generators.paths import Paths
    from stresskit.scenarios.design import DesignResult

FORECAST = "forecast"
"""The name, among scenarios, of the paths sampled with `scenario=None`."""


class ModelRecord(Settings):
    """The suite's `[model]` table: the model's entry in the owner's inventory."""

    name: str = ""
    version: str = ""
    owner: str = ""
    purpose: str = ""
    tier: str = ""
    framework: str = "SR 26-2"
    """The framework that the report maps to: a built-in one's name, or the path of a file."""


class Monitoring(Settings):
    """The suite's `[monitoring]` table: when later data should send the model back for review."""

    band: float = 0.9
    """The forecast's central band, in which actuals are expected."""
    max_share_outside: float = 0.3
    """The first trigger: more than this share of all actuals lies outside the band."""
    extreme_band: float = 0.998
    """The second trigger: any actual lies outside this band."""


class PluginVersion(Data):
    kind: str
    name: str
    distribution: str
    version: str
    code: str
    """The SHA-256 of its package's files."""


class Provenance(Data):
    """The facts of the manifest that are known before the reports are written."""

    created: str
    """The time in UTC, as ISO 8601."""
    seed: int | None = None
    settings: dict[str, Any] = {}
    """The suite with every default filled in."""
    settings_hash: str = ""
    inputs: dict[str, str] = {}
    """The SHA-256 of each input file, by its path from the suite's folder."""
    python: str = ""
    packages: dict[str, str] = {}
    plugins: list[PluginVersion] = []
    plugin_problems: list[str] = []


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
    """By scenario, `FORECAST` first."""
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why each of the other scenarios has no paths."""
    error: str | None = None
    """Why it could not be fitted or sampled."""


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
    model: ModelRecord = field(default_factory=ModelRecord)
    monitoring: Monitoring = field(default_factory=Monitoring)

    @property
    def subject(self) -> GeneratorRecord:
        return next(iter(self.generators.values()))
