"""The scenario that `check` is given: one table, or many paths."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import as_period
from stresskit.data.inference import Overrides
from stresskit.data.library import Scenario
from stresskit.data.library.files import read_scenario
from stresskit.data.path_files import Vintage, holds_many_paths, read_path_files
from stresskit.data.reading.conventions import known_label, plain
from stresskit.data.vintage import align
from stresskit.errors import StresskitError, unknown_name
from stresskit.evaluation.scales import reorder
from stresskit.expressions.derivation import Understanding, understand
from stresskit.generators.outside import completed
from stresskit.generators.paths import FORECAST
from stresskit.prose import counted, listed


@dataclass(frozen=True, eq=False)
class Submitted:
    scenario: Scenario
    """On the history's base. Of many paths, it holds the median."""
    values: Floats
    """(paths, steps, the variables of `understood`), NaN where the scenario has no value."""
    understood: Understanding
    """The history up to the jump-off."""
    notes: list[str]


def submitted(
    file: Path, history: pd.DataFrame, overrides: Overrides, scenario: str | None, vintage: str | None
) -> Submitted:
    if holds_many_paths(file, list(history.columns)):
        return _many(file, history, overrides, scenario, vintage)
    if vintage is not None:
        raise StresskitError(f"{file} has no column `vintage` to choose from.")
    table = read_scenario(file, scenario)
    understood = understand(_up_to(table.jump_off, history), overrides)
    path, notes = align(table, understood.history, understood.inference.variables, len(table.path))
    values = completed(
        path.to_numpy(float)[None], understood.history, understood.inference.variables, understood.identities
    )
    return Submitted(
        replace(table, path=path.dropna(axis=1, how="all"), context=None), values, understood, notes
    )


def _many(
    file: Path, history: pd.DataFrame, overrides: Overrides, scenario: str | None, wanted: str | None
) -> Submitted:
    found = read_path_files([file], history)
    reached = [jump_off for jump_off in found.vintages if jump_off <= history.index[-1]]
    jump_off = as_period(wanted, history.index[-1].freq) if wanted else max(reached or found.vintages)
    if jump_off not in found.vintages:
        raise unknown_name("vintage", str(jump_off), map(str, found.vintages))
    understood = understand(_up_to(jump_off, history), overrides)
    variables = understood.inference.variables
    found = found.in_same_units(understood.history, variables)
    vintage = found.vintages[jump_off]
    label = _chosen(vintage, scenario, file)
    own = vintage.rebased(vintage.values[vintage.scenarios == label], understood.history, variables)
    own = reorder(
        own[:, : 1 + np.flatnonzero(~np.isnan(own[0]).all(axis=1))[-1]],
        vintage.variables,
        list(understood.history.columns),
    )
    values = completed(own, understood.history, variables, understood.identities)
    periods = pd.period_range(jump_off + 1, periods=values.shape[1], name="period")
    median = pd.DataFrame(np.median(values, axis=0), periods, understood.history.columns).dropna(
        axis=1, how="all"
    )
    name = f"{label or file.stem} from {periods[0]}"
    note = f"Checked {counted(len(values), 'path')} of the vintage {jump_off}. Tables show the median."
    table = Scenario(name, label, median, sources=tuple(map(str, found.sources)))
    return Submitted(table, values, understood, [note, *found.notes])


def _chosen(vintage: Vintage, scenario: str | None, file: Path) -> str:
    labels = {label or FORECAST: label for label in vintage.scenarios}
    if scenario is None:
        if len(labels) > 1:
            choices = listed(map(repr, labels), 20)
            raise StresskitError(
                f"{file} gives {len(labels)} scenarios. Choose one with `scenario`: {choices}."
            )
        return str(vintage.scenarios[0])
    for name in ("_".join(plain(scenario).split()), known_label(scenario, weak=True)):
        if name in labels:
            return str(labels[name])
    raise unknown_name("scenario", scenario, labels)


def _up_to(jump_off: pd.Period, history: pd.DataFrame) -> pd.DataFrame:
    if jump_off.freqstr != history.index[-1].freqstr or jump_off not in history.index:
        raise StresskitError(
            f"The scenario starts in {jump_off + 1}, but the history runs from {history.index[0]} "
            f"to {history.index[-1]}. Give a history of the same frequency that reaches {jump_off}."
        )
    return history.loc[:jump_off]
