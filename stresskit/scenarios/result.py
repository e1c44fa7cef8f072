"""What a design produces."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.library import Library
from stresskit.evaluation.attempts import Failure
from stresskit.fingerprints import fingerprint
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths
from stresskit.scenarios.cases import Case
from stresskit.scenarios.feed import dated
from stresskit.scenarios.loss_check import LossReplay
from stresskit.scenarios.losses import Loss
from stresskit.scenarios.measures import first_periods
from stresskit.scenarios.overlays import Overlaid
from stresskit.scenarios.reverse import ReverseStress
from stresskit.scenarios.reversion import Reversion
from stresskit.scenarios.settings import Design
from stresskit.scenarios.weighting import WeightedSet

if TYPE_CHECKING:
    from stresskit.evaluation.results import Finding
    from stresskit.exhibits import Exhibit
    from stresskit.runs.document.design import Part


@dataclass(frozen=True, eq=False)
class Recipe:
    """How one scenario came about, over the model's horizon."""

    case: Case
    is_sampled: bool
    """False for a weighted or reverse-stress scenario, which is cut from the sample of its case."""
    before: Paths
    """Its path before any overlay."""
    after: Paths


@dataclass(frozen=True, eq=False)
class LossFigures:
    loss: Loss
    model: str
    """A hash of its settings, its function's file and its series."""
    replay: LossReplay | None
    measures: pd.DataFrame
    """The `risk_measures` by scenario and generator, the designing one first."""
    refusals: dict[tuple[str, str], Failure]
    """Why a scenario and generator have none."""
    distributions: dict[str, Floats]
    """By scenario, the loss of each path in its sample."""
    single: pd.Series
    """The expected loss of each path that is handed on."""


@dataclass(frozen=True, eq=False, repr=False)
class DesignResult:
    """The scenarios of a design, and the numbers behind them.

    Attributes
    ----------
    scenarios : dict of str to Paths
        One path each, as handed on: after overlays and any reversion.
    recipes : dict of str to Recipe
    weighted : WeightedSet or None
    losses : LossFigures or None
    reverse : ReverseStress or None
    tables : dict of str to pandas.DataFrame
        By title, each expression by scenario.
    checks : pandas.DataFrame
        A row for each check, with `met`.
    sources : tuple of Path
        The files that were read.
    """

    design: Design
    generator: Generator
    forecast: Paths
    scenarios: dict[str, Paths]
    recipes: dict[str, Recipe]
    all_samples: dict[str, Paths]
    overlaid: dict[str, Overlaid]
    weighted: WeightedSet | None
    losses: LossFigures | None
    reverse: ReverseStress | None
    reversion: Reversion | None
    tables: dict[str, pd.DataFrame]
    checks: pd.DataFrame
    library: Library | None
    sources: tuple[Path, ...]

    @property
    def samples(self) -> dict[str, Paths]:
        """The full samples of the scenarios that the design made or overlaid."""
        changed = {*self.design.scenarios, *self.overlaid}
        return {name: sample for name, sample in self.all_samples.items() if name in changed}

    @property
    def weights(self) -> pd.DataFrame | None:
        """By weighted scenario: the `model`'s probability and, if given, the `committee`'s weight."""
        return self.weighted.weights if self.weighted else None

    @property
    def weights_in_force(self) -> pd.Series:
        """The committee's if there are any, or else the model's. Empty without weighted scenarios."""
        return pd.Series(dtype=float) if self.weights is None else self.weights.iloc[:, -1]

    @property
    def weighted_loss(self) -> float:
        """The losses of the weighted scenarios as handed on, at the weights in force. NaN without either."""
        weights = self.weights_in_force
        return float(self.losses.single[weights.index] @ weights) if self.losses and len(weights) else nan

    def within_horizon(self, name: str) -> Paths:
        """A scenario as handed on, up to the model's horizon."""
        return first_periods(self.scenarios[name], self.generator.horizon_)

    @cached_property
    def run_id(self) -> str:
        """The jump-off and a hash of the history, paths and weights, so it changes whenever they do."""
        paths = {name: dated(path) for name, path in self.scenarios.items()}
        history = self.forecast.history
        return f"{history.index[-1]}-{fingerprint(history, paths, self.weights)[:12]}"

    @cached_property
    def parts(self) -> list[Part]:
        """The design's sections of the report."""
        # Words and workbooks belong to the layer above, which is loaded only when they are asked for.
        from stresskit.runs.document.design import design_parts

        return design_parts(self)

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for part in self.parts for exhibit in part.exhibits]

    @property
    def findings(self) -> list[Finding]:
        return [finding for part in self.parts for finding in part.findings]

    def write(self, folder: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write the hand-over, whole or not at all. With `overwrite` it takes the place of an earlier one."""
        from stresskit.runs.handover import write_handover

        return write_handover(self, Path(folder), overwrite)

    def __repr__(self) -> str:
        return f"<DesignResult {self.run_id}: {', '.join(self.scenarios)}>"

    def _repr_html_(self) -> str:
        return "".join(part._repr_html_() for part in self.parts)
