"""Why a design's scenarios, weights and losses changed from one run to another.

The earlier design is repeated as its ingredients are replaced one by one, all on one seed that neither run
used. What that leaves of the actual change is noise. No code in either folder is run: the derivatives
that each run stored stand in for its loss.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from stresskit import registry
from stresskit.arrays import Floats
from stresskit.data.library import Scenario
from stresskit.errors import PluginError, StresskitError
from stresskit.evaluation.attempts import seed_for
from stresskit.expressions.conditions import Condition
from stresskit.expressions.origin import Origin
from stresskit.generators.base import Generator
from stresskit.generators.outside import OutsideGenerator
from stresskit.generators.paths import FORECAST, Paths
from stresskit.runs.audit.integrity import file_changes
from stresskit.runs.handover import Handover
from stresskit.runs.manifest import Manifest
from stresskit.runs.stored import frame_of, model_file
from stresskit.scenarios.design import run_design
from stresskit.scenarios.feed import dated
from stresskit.scenarios.measures import key_variables
from stresskit.scenarios.stated import spans_of

STEPS = ("Revisions", "New data", "Refit", "House view", "Other settings")
NOISE = "Noise"


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a design gave."""

    paths: Mapping[str, pd.DataFrame]
    """By scenario, from the jump-off on."""
    weights: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Round:
    """The ingredients of one run's design."""

    generator: Generator
    history: pd.DataFrame
    house: list[Scenario]
    handover: Handover
    stand_in: "_Tangents"

    @classmethod
    def read(cls, folder: Path, manifest: Manifest, key: str) -> Self:
        name = model_file(Path(), key).as_posix()
        if f"design/{Handover.file_name}" not in manifest.outputs:
            raise StresskitError(
                f"{folder} is of release 0.1.0, which did not store what its design was given."
            )
        if name not in manifest.outputs:
            raise StresskitError(f"{folder} has no model file, so its design cannot be repeated.")
        if problems := file_changes(folder, {name: manifest.outputs[name]}):
            raise StresskitError(f"In {folder}, {problems[0]}")
        generator, handover = registry.load(folder / name), Handover.read(folder / "design")
        if isinstance(generator, OutsideGenerator):
            raise StresskitError(f"The model in {folder} is an outside one, which `compare` does not run.")
        history = generator.history_
        house = _given(handover, "central", history)
        return cls(generator, history, house, handover, _Tangents(handover, history))

    @property
    def actual(self) -> Outcome:
        paths = {name: _joined(self.history, table.to_frame()) for name, table in self.handover.paths.items()}
        return Outcome(paths, pd.DataFrame(self.handover.weights))

    def repeated(self, seed: int) -> Outcome:
        names = [name for name in self.handover.sampled if name != FORECAST]
        result = run_design(self._design(), self.generator, seed=seed, scenarios=names, history=self.history)
        weighted = result.weighted
        return Outcome(
            {name: _joined(self.history, dated(path)) for name, path in result.scenarios.items()},
            weighted.figures if weighted else pd.DataFrame(),
        )

    def _design(self) -> dict[str, Any]:
        """Without what is dated outside this history's horizon."""
        design, handover = dict(self.handover.settings), self.handover
        design["scenarios"] = {
            name: own
            | {
                "given": self._rows_ahead(_given(handover, name, self.history)),
                "conditions": list(filter(self._is_about_the_future, own.get("conditions", ()))),
            }
            for name, own in design.get("scenarios", {}).items()
        }
        overlays = (
            each | {key: self._entries_ahead(each.get(key, {})) for key in ("values", "shifts")}
            for each in design.get("overlays", ())
            if not (self.house and each["scenario"] == FORECAST)
        )
        design["overlays"] = [each for each in overlays if each["values"] or each["shifts"]]
        if "weighted" in design:
            design["weighted"] = design["weighted"] | {"house_baseline": self._rows_ahead(self.house)}
        if loss := handover.loss:
            design["loss"] = {"function": self.stand_in, "units": loss.units, "horizon": loss.horizon}
        return design

    @cached_property
    def _origin(self) -> Origin:
        return Origin.after(self.history, self.generator.variables_)

    def _is_ahead(self, period: object) -> bool:
        with suppress(StresskitError):
            return bool(self._origin.steps(str(period), self.generator.horizon_))
        return False

    def _is_about_the_future(self, condition: str) -> bool:
        spans = spans_of(Condition.parse_text(condition).quantity, self._origin.names)
        return all(map(self._is_ahead, spans))

    def _entries_ahead(self, amounts: Mapping[str, float]) -> dict[str, float]:
        return {period: amount for period, amount in amounts.items() if self._is_ahead(period)}

    def _rows_ahead(self, tables: list[Scenario]) -> list[Scenario]:
        cut = (replace(each, path=each.path[list(map(self._is_ahead, each.path.index))]) for each in tables)
        return [each for each in cut if each.path.count().sum()]


class _Tangents:
    """Stands in for a run's loss: the highest of its tangent planes at the run's scenarios."""

    def __init__(self, handover: Handover, history: pd.DataFrame) -> None:
        self.planes = []
        for name, path in handover.paths.items() if (loss := handover.loss) else ():
            assert loss is not None
            slopes = pd.DataFrame(loss.slopes[name])
            at = _joined(history, path.to_frame()).reset_index(drop=True).reindex_like(slopes)
            self.planes.append((loss.by_scenario[name] - (at * slopes).sum().sum(), slopes))

    def __call__(self, paths: Paths) -> Floats:
        heights = np.zeros((len(self.planes), len(paths)))
        for height, (constant, slopes) in zip(heights, self.planes, strict=True):
            height += constant
            for name in slopes.columns.intersection(paths.variables):
                slope, start = slopes[name].to_numpy(), paths.jump_off[paths.origin.positions[name]]
                height += slope[0] * start + paths.columns[name] @ slope[1:]
        return np.asarray(heights.max(axis=0))


def _joined(history: pd.DataFrame, path: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([history.ffill().iloc[-1:], path])


def _given(handover: Handover, name: str, history: pd.DataFrame) -> list[Scenario]:
    """These tables have passed the checks of vintage once, and need not again."""
    return [
        Scenario(
            each.name, each.label, each.path.to_frame(), frame_of(each.context) if each.context else history
        )
        for each in handover.given.get(name, ())
    ]


class Causes:
    """Each table has the columns Before, After, the `STEPS` and Noise.

    A step that cannot be taken is NaN, and its effect is in the next one's.
    """

    def __init__(self, before: Round, after: Round, seed: int, is_same_model: bool) -> None:
        """`is_same_model`: whether the fits had the same data and settings, and only a seed parts them."""
        self.before, self.after = before, after
        known = after.history.reindex_like(before.history)
        revised = before.history.mask(before.history.notna() & known.notna(), known)
        changes: list[dict[str, Any]] = [
            {} if revised.equals(before.history) else {"history": revised},
            {} if revised.equals(after.history) else {"history": after.history},
            {} if is_same_model else {"generator": after.generator},
            {"house": after.house} if before.house or after.house else {},
            {}
            if _other_settings(before) == _other_settings(after)
            else {"handover": after.handover, "stand_in": after.stand_in},
        ]
        seed, state = seed_for(seed, "causes"), before
        self.chain: list[Outcome | None] = [state.repeated(seed)]
        for change in changes:
            state = replace(state, **change)
            try:
                self.chain.append(state.repeated(seed) if change else self.chain[-1])
            except (StresskitError, PluginError):
                self.chain.append(None)
        self.outcomes = [before.actual, after.actual, *self.chain]
        self.names = [name for name in after.handover.paths if name in before.handover.paths]
        starts = (each.history.index[-1] for each in (before, after))
        ends = (each.history.index[-1] + each.generator.horizon_ for each in (before, after))
        self.periods = pd.period_range(max(starts) + 1, min(ends))
        """Those that both models' horizons cover."""

    def scenarios(self) -> pd.DataFrame:
        """By scenario and main variable, the average over `periods`."""
        shared = [v for v in self.after.generator.variables_ if v.name in self.before.history]
        return self._table(
            {
                (name, variable): [
                    each.paths[name].reindex(self.periods)[variable].mean()
                    if each and variable in each.paths.get(name, ())
                    else np.nan
                    for each in self.outcomes
                ]
                for name in self.names
                for variable in key_variables(shared)
            }
        )

    def weights(self) -> pd.DataFrame:
        """In percent, by scenario and kind of weight. A kind that a run lacks is the model's."""
        both = pd.concat([each.weights for each in self.outcomes[:2] if each])
        return self._table(
            {
                (name, kind): [
                    100 * each.weights.get(kind, each.weights["model"]).get(name, 0)
                    if each and len(each.weights)
                    else np.nan
                    for each in self.outcomes
                ]
                for kind in ("model", "committee", "unmoved weight")
                if kind in both
                for name in both.index.unique()
            }
        )

    def losses(self) -> pd.DataFrame:
        """By scenario, and lastly weighted, with the further columns Loss model and Weights."""
        old, new = self.before.handover.loss, self.after.handover.loss
        if old is None or new is None or not self.names:
            return pd.DataFrame()
        table = self._table({name: self._linear_losses(name) for name in self.names})
        table["Before"], table["After"] = pd.Series(old.by_scenario), pd.Series(new.by_scenario)
        causes = [*STEPS, NOISE]
        left = table["After"] - table["Before"] - table[causes].sum(axis=1)
        sizes = table[causes].abs()
        if old.model == new.model:  # What is left is then only curvature, which goes with the moves.
            table[causes] += sizes.div(sizes.sum(axis=1), axis=0).fillna(0).mul(left, axis=0)
        table["Loss model"] = table["After"] - table["Before"] - table[causes].sum(axis=1)
        was, now = (_weights_in_force(each.handover) for each in (self.before, self.after))
        if len(was) and len(now):
            shared = ((was + now) / 2).dropna()
            row = table.loc[shared.index].mul(shared, axis=0).sum(min_count=1)
            row["Before"] = was @ pd.Series(old.by_scenario)[was.index]
            row["After"] = now @ pd.Series(new.by_scenario)[now.index]
            row["Weights"] = row["After"] - row["Before"] - row[[*causes, "Loss model"]].sum()
            table = pd.concat([table, row.to_frame("weighted").T])
        return table

    def _linear_losses(self, name: str) -> list[float]:
        """Each outcome's loss up to a constant, by the mean of the two runs' derivatives."""
        stored = (each.handover.loss for each in (self.before, self.after))
        old, new = (pd.DataFrame(each.slopes[name]) for each in stored if each)
        slopes = old.add(new, fill_value=0) / 2
        return [
            float((each.paths[name].reset_index(drop=True).reindex_like(slopes) * slopes).sum().sum())
            if each and name in each.paths
            else np.nan
            for each in self.outcomes
        ]

    def _table(self, rows: Mapping[Any, list[float]]) -> pd.DataFrame:
        """From each row's figure in every one of `outcomes`."""
        figures = pd.DataFrame(
            list(rows.values()), list(rows), dtype=float, columns=range(len(self.outcomes))
        )
        chain = figures.iloc[:, 2:]
        steps = (chain - chain.ffill(axis=1).shift(axis=1)).iloc[:, 1:].set_axis(STEPS, axis=1)
        table = figures.iloc[:, :2].set_axis(["Before", "After"], axis=1).join(steps)
        # Where the chain does not reach the later run, the rest is more than noise.
        rest = table["After"] - table["Before"] - steps.sum(axis=1)
        is_whole = chain.iloc[:, [0, -1]].notna().all(axis=1)
        table[STEPS[-1]] = table[STEPS[-1]].where(is_whole, rest + table[STEPS[-1]].fillna(0))
        return table.assign(**{NOISE: rest.where(is_whole)})


def _other_settings(run: Round) -> object:
    handover = run.handover
    given = {name: tables for name, tables in handover.given.items() if name != "central"}
    return handover.settings, given, handover.sampled, handover.loss and handover.loss.horizon


def _weights_in_force(handover: Handover) -> pd.Series:
    return pd.Series(handover.weights.get("committee") or handover.weights.get("model", {}), dtype=float)
