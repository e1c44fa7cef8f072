"""What changed between two runs: data, settings, software, verdicts, scores and scenarios, and why."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from stresskit.errors import PluginError, StresskitError
from stresskit.exhibits import Cell, Table
from stresskit.prose import titled
from stresskit.runs.audit.causes import Causes, Round
from stresskit.runs.audit.differences import differences
from stresskit.runs.audit.integrity import intact_manifest
from stresskit.runs.manifest import Manifest, Provenance
from stresskit.runs.stored import StoredData, StoredResults, frame_of, read_paths

Rows = Iterator[list[Cell]]
SHORT_HASH = 12
ABSENT = ("none", "none")


@dataclass(frozen=True)
class _Run:
    folder: Path
    manifest: Manifest
    data: StoredData
    results: StoredResults

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        folder = Path(path)
        return cls(folder, intact_manifest(folder), StoredData.read(folder), StoredResults.read(folder))

    @property
    def subject(self) -> str:
        return self.results.verdicts[0].generator if self.results.verdicts else ""


def compare(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> list[Table]:
    """Say what changed between two runs and, if both have a design, why.

    Parameters
    ----------
    first, second : path
        The earlier and the later run's folder. Their generators under validation are paired, whatever
        their keys.

    Returns
    -------
    list of Table
        One for each part that differs. The last ones split the change in the designed scenarios, their
        weights and their losses into revisions, new data, the refit, the house view, settings and noise.
    """
    before, after = _Run.read(first), _Run.read(second)
    subjects = " → ".join(dict.fromkeys([before.subject, after.subject]))
    tables = [
        _table("Data", _data(before, after)),
        _table("Settings", _rows(_settings(before), _settings(after))),
        _table("Software", software_changes(before.manifest, after.manifest)),
        _table("Verdicts", _rows(_verdicts(before), _verdicts(after))),
        _table(f"Scores of {subjects}", _rows(_scores(before), _scores(after))),
        Table(
            title=f"Scenarios of {subjects}: the median path",
            columns=["Scenario", "Variable", "Low", "High"],
            rows=list(_scenarios(before, after)),
        ),
        *_causes(before, after),
    ]
    return [table for table in tables if table.rows]


def _causes(before: _Run, after: _Run) -> list[Table]:
    designs = [
        {n: h for n, h in run.manifest.outputs.items() if n.startswith("design/")} for run in (before, after)
    ]
    if not all(designs) or designs[0] == designs[1]:
        return []
    is_same_model = _fit(before) == _fit(after)
    try:
        old, new = (Round.read(run.folder, run.manifest, run.subject) for run in (before, after))
        causes = Causes(old, new, before.manifest.seed or 0, is_same_model)
    except (StresskitError, PluginError) as error:
        return [
            Table(title="The change in the design is not explained", columns=["Why"], rows=[[str(error)]])
        ]
    blank = (
        "Noise is what the steps leave, which is mostly sampling error. A "
        "blank step could not be taken alone, and is in the next one."
    )
    tables = []
    if len(causes.periods):
        note = f"Averages from {causes.periods[0]} to {causes.periods[-1]}, which both runs cover. {blank}"
        tables.append(_by_cause("Designed scenarios", "Variable", causes.scenarios(), note))
    note = (
        "In percent. The model's and the committee's weights are settings. An unmoved weight is the band's "
        "probability by the model's own forecast, so it shows the balance of risks around the house view."
    )
    tables.append(_by_cause("Weights", "Kind", causes.weights(), note))
    if new.handover.loss:
        note = (
            f"In {new.handover.loss.units}, each from its own run's jump-off. The loss model's part is "
            "that of another function, or of new data for its regression."
        )
        tables.append(_by_cause("Losses", None, causes.losses(), note))
    return tables


def _fit(run: _Run) -> object:
    """All that a fit depends on, but its seed."""
    settings = run.manifest.settings["generators"][run.subject] | {"random_state": None}
    return run.data.history, run.data.library, settings, run.manifest.code


def _by_cause(title: str, label: str | None, table: pd.DataFrame, note: str) -> Table:
    rows: list[list[Cell]] = []
    for key, figures in zip(table.index, table.to_numpy(), strict=True):
        name, *more = key if label else (key,)
        least = 1e-9 * np.nan_to_num(np.abs(figures[:2])).max()
        cells = (None if np.isnan(x) else float(x) if abs(x) > least else 0.0 for x in figures)
        rows.append([titled(name), *more, *cells])
    columns = ["Scenario", *filter(None, [label]), *table.columns]
    return Table(title=f"{title}: the change by cause", columns=columns, rows=rows, note=note)


def software_changes(before: Provenance, after: Provenance) -> Rows:
    def versions(run: Provenance) -> dict[str, str]:
        code = {f"code of the {p.kind} {p.name}": p.code[:SHORT_HASH] for p in run.plugins}
        return {"Python": run.python, **run.packages, "code of stresskit": run.code[:SHORT_HASH], **code}

    return (row for row in _rows(versions(before), versions(after)) if None not in row)


def _table(title: str, rows: Rows) -> Table:
    return Table(title=title, columns=["What", "Before", "After"], rows=list(rows))


def _rows(before: dict[str, Any], after: dict[str, Any]) -> Rows:
    return ([place, _cell(old), _cell(new)] for place, old, new in differences(before, after))


def _cell(value: Any) -> Cell:
    if isinstance(value, dict):
        return "present"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list) else value


def _data(before: _Run, after: _Run) -> Rows:
    def facts(run: _Run) -> dict[str, Any]:
        periods = run.data.history.periods
        return {
            "file": {name: digest[:SHORT_HASH] for name, digest in run.manifest.inputs.items()},
            "first period": periods[0],
            "jump-off": periods[-1],
            "last held-out period": run.data.held_out.periods[-1] if run.data.held_out else None,
            "variable": {variable.name: variable.model_dump() for variable in run.data.variables},
            "library": {f"{s.name} ({s.label}, from {s.path.periods[0]})": {} for s in run.data.library},
        }

    yield from _rows(facts(before), facts(after))
    yield from _revisions(*(_all_rows(run.data) for run in (before, after)))


def _all_rows(data: StoredData) -> pd.DataFrame:
    return pd.concat([data.history.to_frame(), frame_of(data.held_out)]).rename(index=str)


def _revisions(before: pd.DataFrame, after: pd.DataFrame) -> Rows:
    before, after = before.align(after, join="inner")
    for name in before:
        old, new = before[name], after[name]
        revised = (old != new) & (old.notna() | new.notna())
        if revised.any():
            worst = str((new - old)[revised].abs().fillna(np.inf).idxmax())
            what = f"{name}: {revised.sum()} revised, most in {worst}"
            yield [what, *(None if np.isnan(value) else float(value) for value in (old[worst], new[worst]))]


def _settings(run: _Run) -> dict[str, Any]:
    return {"under validation": run.subject, **run.manifest.settings}


def _verdicts(run: _Run) -> dict[str, Any]:
    statuses: dict[str, Any] = {}
    for verdicts in run.results.verdicts[:1]:
        statuses["overall"] = verdicts.overall.status
        statuses |= {f"use: {use}": verdict.status for use, verdict in verdicts.uses.items()}
    for result in run.results.results:
        challenger = "" if result.generator == run.subject else f"challenger {result.generator}: "
        statuses[challenger + result.validator] = result.status
    return statuses


def _scores(run: _Run) -> dict[str, Any]:
    return {r.validator: r.metrics for r in run.results.results if r.generator == run.subject}


def _scenarios(before: _Run, after: _Run) -> Rows:
    old, new = _median_ranges(before), _median_ranges(after)
    for key in old | new:
        if old.get(key) != new.get(key):
            pairs = zip(old.get(key, ABSENT), new.get(key, ABSENT), strict=True)
            yield [*key, *(" → ".join(pair) for pair in pairs)]


def _median_ranges(run: _Run) -> dict[tuple[str, str], tuple[str, str]]:
    ranges = {}
    for scenario, paths in read_paths(run.folder, run.subject).items():
        for name, median in paths.groupby(level="period").median().items():
            ranges[scenario, str(name)] = (f"{median.min():.5g}", f"{median.max():.5g}")
    return ranges
