"""Places the actuals that came after a run in that run's stored fans."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import as_history
from stresskit.data.library import Scenario
from stresskit.data.reading import read_history
from stresskit.data.vintage import align
from stresskit.errors import StresskitError
from stresskit.evaluation.statistics import percentile_of
from stresskit.exhibits import Cell, Table
from stresskit.generators.paths import FORECAST
from stresskit.runs.audit.integrity import intact_manifest
from stresskit.runs.audit.triggers import Triggers, band_of
from stresskit.runs.manifest import Manifest
from stresskit.runs.record import Monitoring
from stresskit.runs.stored import StoredData, StoredResults, read_paths

FEWEST_PATHS = 20


@dataclass(frozen=True, eq=False)
class Monitor:
    actuals: pd.DataFrame
    """By period and variable: the actual, the forecast's band and median, and the actual's percentile."""
    tables: list[Table]
    breached: list[str]
    """The triggers that were breached: Breadth, Depth, and the names of single variables."""
    notes: list[str]


def monitor(run: str | os.PathLike[str], history: pd.DataFrame) -> Monitor:
    """Hold the periods of `history` after a stored run's jump-off against that run's forecast."""
    folder = Path(run)
    suite, data = intact_manifest(folder).settings, StoredData.read(folder)
    settings = Monitoring.parse(suite.get("monitoring"), "[monitoring]")
    fans = next((read_paths(folder, v.generator) for v in StoredResults.read(folder).verdicts), {})
    if FORECAST not in fans:
        raise StresskitError(f"The run in {folder} holds no forecast to monitor.")
    forecast = fans[FORECAST].dropna(axis=1, how="all")
    if len(forecast.iloc[:100_000].drop_duplicates()) < FEWEST_PATHS * len(forecast.index.unique("period")):
        raise StresskitError(
            f"The forecast in {folder} has under {FEWEST_PATHS} different paths, so no band to monitor."
        )
    actual, notes = _actuals(as_history(history), data, forecast)
    shaped = {name: _as_array(paths, forecast) for name, paths in fans.items()}
    seen = actual.notna().to_numpy() & ~np.isnan(shaped[FORECAST][0])
    outcome = actual.to_numpy()[seen]
    draws = {name: paths[:, seen] for name, paths in shaped.items()}
    band = band_of(draws[FORECAST], settings.band)
    cells = pd.DataFrame(
        {"actual": outcome, **dict(zip(("lower", "median", "upper"), band, strict=True))},
        index=pd.MultiIndex.from_product([actual.index, actual.columns], names=["period", "variable"])[
            seen.ravel()
        ],
    ).assign(percentile=percentile_of(outcome, draws[FORECAST]))
    key = suite.get("run", {}).get("material") or [
        variable.name for variable in data.variables if variable.role
    ]
    names = cells.index.get_level_values("variable")
    triggers = Triggers(draws[FORECAST], names, key, settings).table(outcome)
    tables = [_by_variable(cells, settings.band), _by_scenario(draws, outcome, settings.band), triggers]
    return Monitor(cells, tables, [str(row[0]) for row in triggers.rows if row[-1] == "breached"], notes)


def read_newer_history(run: Path, files: list[Path], overrides: dict[str, Any]) -> pd.DataFrame:
    """Read files as the run read its own, so that a quarter is made from its months in the same way."""
    stored = Manifest.read(run).settings.get("data", {})
    workbook = any(file.suffix.lower().startswith((".xls", ".ods")) for file in files)
    keys = ["columns", "frequency", "aggregate", "missing", *["sheet"] * workbook]
    return read_history(files, **{key: stored[key] for key in keys if key in stored} | overrides)


def _as_array(paths: pd.DataFrame, forecast: pd.DataFrame) -> Floats:
    """(paths, steps, variables), on the forecast's steps and variables."""
    periods = forecast.index.unique("period")
    whole = pd.MultiIndex.from_product([paths.index.unique("path"), periods])
    return (
        paths.reindex(index=whole, columns=forecast.columns)
        .to_numpy()
        .reshape(-1, len(periods), forecast.shape[1])
    )


def _actuals(newer: pd.DataFrame, data: StoredData, forecast: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The horizon's actuals, on the run's own vintage."""
    known = data.history.to_frame()[forecast.columns]
    jump_off, horizon = known.index[-1], len(forecast.index.unique("period"))
    if newer.index.dtype != known.index.dtype:
        raise StresskitError(
            f"The run's periods are like {jump_off}, but the new data's like {newer.index[-1]}. "
            "Read it at the run's frequency, with `frequency` and `aggregate`."
        )
    shared = newer[[name for name in known if name in newer]]
    if shared.columns.empty:
        raise StresskitError(f"The new data has none of the run's variables: {', '.join(known.columns)}.")
    later, earlier = shared.loc[jump_off + 1 : jump_off + horizon], shared.loc[:jump_off]
    if later.isna().to_numpy().all():
        raise StresskitError(f"The new data has no value from {jump_off + 1} to {jump_off + horizon}.")
    table = Scenario("the new data", "", later, None if earlier.empty else earlier)
    actual, notes = align(table, known, data.variables, horizon)
    if absent := [name for name in known.columns if name not in newer]:
        notes = [*notes, f"Not in the new data, so not monitored: {', '.join(absent)}."]
    return actual, notes


def _by_variable(cells: pd.DataFrame, width: float) -> Table:
    rows: list[list[Cell]] = []
    for name, own in cells.groupby(level="variable", sort=False):
        outside = (own["actual"] < own["lower"]) | (own["actual"] > own["upper"])
        furthest = int((own["percentile"] - 50).abs().argmax())
        numbers = own.iloc[furthest][["actual", "lower", "upper", "percentile"]].tolist()
        rows.append([str(name), f"{outside.sum()} of {len(own)}", str(own.index[furthest][0]), *numbers])
    return Table(
        title=f"Actuals in the forecast's {100 * width:g}% band",
        columns=["Variable", "Outside", "Furthest", "Actual", "Lower", "Upper", "Percentile"],
        rows=rows,
    )


def _by_scenario(draws: dict[str, Floats], outcome: Floats, width: float) -> Table:
    rows: list[list[Cell]] = []
    for name, paths in draws.items():
        lower, _, upper = band_of(paths, width)
        inside = (lower <= outcome) & (outcome <= upper)
        rows.append([name, f"{inside.sum()} of {np.isfinite(lower).sum()}"])
    return Table(
        title=f"Actuals inside each fan's {100 * width:g}% band", columns=["Fan", "Inside"], rows=rows
    )
