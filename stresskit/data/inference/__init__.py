"""Work out what each column of a history is, from its name and the rows given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.growth import link
from stresskit.data.history import periods_per_year
from stresskit.data.inference.column_statistics import ColumnStatistics
from stresskit.data.inference.columns import bounds, describe_column
from stresskit.data.inference.links import assign_bases, assign_roles
from stresskit.data.inference.names import Meaning, read_names
from stresskit.data.inference.units import assign_units
from stresskit.data.presets import concepts
from stresskit.data.seasons import has_seasons
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError, unknown_name
from stresskit.notes import SeasonNote
from stresskit.prose import listed

MIN_OBSERVATIONS = 8
_MIN_STEPS = 4
# Trade removes any seasons from these, so a pattern in one is chance.
_SET_BY_MARKETS = (
    "short_rate", "long_rate", "lending_rate", "credit_spread", "equity", "volatility", "exchange_rate",
)  # fmt: skip

Overrides = Mapping[str, Mapping[str, Any] | Variable]
"""Column -> fields of `Variable`. The text "none" clears a field, since TOML has no null."""

_CLEARABLE = {key for key, field in Variable.model_fields.items() if type(None) in get_args(field.annotation)}


@dataclass(frozen=True)
class Inference:
    variables: tuple[Variable, ...]
    """The columns that can be modelled, in the history's order."""
    left_out: dict[str, str]
    """The others, with the reason."""
    notes: list[str]

    @property
    def remarks(self) -> list[str]:
        """The notes, and one for each column that is left out."""
        return [*self.notes, *(f"Left out {name!r}: {why}." for name, why in self.left_out.items())]


def infer_variables(history: pd.DataFrame, overrides: Overrides | None = None) -> Inference:
    """Describe each column of a checked history (see `as_history`). `overrides` have the last word."""
    chosen = _checked_overrides(overrides, list(history.columns))
    columns = dict(zip(history.columns, history.to_numpy(dtype=float).T, strict=True))
    left_out = {
        name: f"only {count} of the {MIN_OBSERVATIONS} observations needed"
        for name, column in columns.items()
        if (count := np.count_nonzero(~np.isnan(column))) < MIN_OBSERVATIONS
    }
    left_out |= {
        name: "its observations are not in consecutive periods"
        for name, column in columns.items()
        if name not in left_out and np.count_nonzero(~np.isnan(np.diff(column))) < _MIN_STEPS
    }
    names = tuple(name for name in columns if name not in left_out)
    if not names:
        raise StresskitError(
            f"The history is too short: no column has {MIN_OBSERVATIONS} observations, "
            f"{_MIN_STEPS} of them in the period after another. Give more periods, or a lower frequency."
        )
    read, used = read_names(names)
    chosen = {name: chosen.get(name, {}) for name in names}
    meanings = {name: _redirected(meaning, chosen[name]) for name, meaning in zip(names, read, strict=True)}
    per_year = periods_per_year(pd.PeriodIndex(history.index))
    seasonal = _seasonal({name: columns[name] for name in names}, meanings, chosen, per_year)
    profiles = {name: ColumnStatistics(columns[name], per_year, name in seasonal) for name in names}
    fields = {name: describe_column(meanings[name], profiles[name], chosen[name]) for name in names}

    notes = [f"Column names match those of {title}." for title in used]
    if seasonal:
        notes.append(
            SeasonNote(
                f"Seasons were found in {listed(map(repr, seasonal), 12)}. Models and labels see each "
                "without them, and paths come back with them."
            )
        )
    notes += assign_roles(fields, meanings, profiles)
    notes += assign_units(fields, meanings, profiles)
    for name, own in fields.items():
        lower, upper = bounds(meanings[name], profiles[name], own)
        fields[name] = {"lower": lower, "upper": upper} | own
    notes += assign_bases(fields, meanings, columns)
    variables = tuple(Variable(**{**fields[name], "name": name}) for name in names)
    for variable in variables:
        _check(variable, history, profiles[variable.name])
    return Inference(variables, left_out, notes)


def _checked_overrides(overrides: Overrides | None, columns: list[str]) -> dict[str, dict[str, Any]]:
    if not isinstance(overrides, Mapping | None):
        raise StresskitError("`variables` maps columns to settings, such as {'GDP': {'role': 'output'}}.")
    checked = {}
    for name, override in (overrides or {}).items():
        if name not in columns:
            raise unknown_name("column in [variables]:", name, columns)
        if not isinstance(override, Mapping | Variable):
            raise StresskitError(
                f"[variables.{name!r}] must be a table of settings, such as role = 'output'."
            )
        given = {
            key: None if key in _CLEARABLE and value == "none" else value
            for key, value in dict(override).items()
        }
        whole = {"name": name, "kind": "level", "transform": "none", **given}
        parsed = Variable.parse(whole, f"[variables.{name!r}]")
        checked[name] = {key: getattr(parsed, key) for key in given}
    return checked


def _redirected(meaning: Meaning, override: dict[str, Any]) -> Meaning:
    """Let a role or category that the user gave stand in for a name that tells something else."""
    # Whoever declares a growth rate, and not its units, most likely means the default: a yearly rate.
    if override.get("kind") == "growth_rate" and meaning.preset_annualised is None:
        meaning = replace(meaning, preset_annualised=True)
    for key in ("role", "category"):
        wanted = override.get(key)
        if wanted and getattr(meaning.concept, key) != wanted:
            fitting = [each for each in concepts().values() if getattr(each, key) == wanted]
            concept = next((each for each in fitting if not each.stand_in), fitting[0])
            if key == "category":
                concept = concept.model_copy(update={"role": None, "over": []})
            return replace(meaning, concept=concept, is_stated=True)
    return replace(meaning, is_stated=True) if override.get("role") else meaning


def _seasonal(
    columns: dict[str, Floats], meanings: dict[str, Meaning], chosen: dict[str, dict[str, Any]], per_year: int
) -> list[str]:
    """The columns that have seasons, by the user's word or else by their values."""
    values = np.column_stack(list(columns.values()))
    found = has_seasons(link(values, np.nanmin(values, axis=0) > 0), per_year)
    for name, column in columns.items():
        if chosen[name].get("seasonal") and (per_year == 1 or np.isfinite(column).sum() < 3 * per_year):
            raise StresskitError(f"To be seasonal, {name!r} needs three years of quarters or months.")
    return [
        name
        for name, shows in zip(columns, found, strict=True)
        if chosen[name].get("seasonal", shows and meanings[name].concept.category not in _SET_BY_MARKETS)
    ]


def _check(variable: Variable, history: pd.DataFrame, profile: ColumnStatistics) -> None:
    name = variable.name
    if variable.logged and profile.low <= 0:
        raise StresskitError(
            f"{name!r} is {profile.low:g} in {history[name].idxmin()}, so it has no logarithm. "
            "Set its transform to 'none' or 'difference'."
        )
    if variable.lower is not None and variable.upper is not None and variable.lower >= variable.upper:
        raise StresskitError(
            f"The lower bound of {name!r} ({variable.lower:g}) must be below the upper ({variable.upper:g})."
        )
    if variable.logged and variable.upper is not None and variable.upper <= 0:
        raise StresskitError(f"{name!r} is modelled in logarithms, so its upper bound must be above 0.")
