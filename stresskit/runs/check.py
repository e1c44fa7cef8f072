"""Validates a scenario that was made elsewhere, such as a vendor's or a supervisor's."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from stresskit.data.history import periods_per_year
from stresskit.data.labels import SCENARIOS, Labeller, LabelRule
from stresskit.data.library import Library, Scenario
from stresskit.data.library.files import read_scenario
from stresskit.data.reading import read
from stresskit.data.vintage import align
from stresskit.errors import StresskitError, unknown_name
from stresskit.evaluation.cases import ChecksScenarios, ScenarioCase
from stresskit.evaluation.results import Result
from stresskit.evaluation.validator import Validator, result_of
from stresskit.evaluation.verdicts import Verdict, verdicts
from stresskit.expressions.derivation import understand
from stresskit.files import read_toml
from stresskit.registry import PluginKind
from stresskit.runs.document.reporter import Reporter
from stresskit.runs.finished import Run
from stresskit.runs.folder import open_run_folder
from stresskit.runs.provenance import input_hashes, provenance
from stresskit.runs.publish import publish
from stresskit.runs.record import RunRecord
from stresskit.runs.suite import DataSettings, Sections, configure

Place = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    record: RunRecord
    notes: list[str]
    """What was changed in the table to fit the history, such as an index rebased from another vintage."""
    run: Run | None
    """The run folder, if one was written."""

    @property
    def results(self) -> list[Result]:
        return self.record.results

    @property
    def verdict(self) -> Verdict:
        return verdicts(self.results, self.results[0].generator).overall

    def __repr__(self) -> str:
        return "\n".join(f"{result.validator}: {result.status}. {result.summary}" for result in self.results)

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self.results)


def check(
    file: Place,
    history: Place | Sequence[Place] | pd.DataFrame,
    out: Place | None = None,
    *,
    scenario: str | None = None,
    label: str | None = None,
    suite: Place | Mapping[str, Any] | None = None,
    **options: Any,
) -> Check:
    """Run the validators that need no generator on the scenario table in `file`. Reports go to `out`.

    `history` must reach the scenario's jump-off, and `options` are those of `read_history`. `scenario`
    chooses among several in the file. `label` says what it claims to be, where the table and file name do
    not. Of a `suite`, the reading options, variables, labels, validators and reporters apply.
    """
    table = read_scenario(Path(file), scenario)
    if label is not None:
        if label not in SCENARIOS:
            raise unknown_name("label", label, SCENARIOS)
        table = replace(table, label=label)
    files = [] if suite is None or isinstance(suite, Mapping) else [Path(suite)]
    written = suite if isinstance(suite, Mapping) else read_toml(files[0]) if files else {}
    sections = Sections.parse(written, str(files[0]) if files else "the suite")
    beside = files[0].parent if files else Path()
    validators = configure("validator", Validator, sections.validators, beside)
    reporters = {} if out is None else configure("reporter", Reporter, sections.reporters, beside)
    sections = sections.model_copy(update={"data": sections.data | options})
    record, notes = _validate(table, history, sections, validators, list(reporters), files)
    if out is None:
        return Check(record, notes, None)
    with open_run_folder(out) as folder:
        return Check(record, notes, Run(Path(out), record, publish(record, reporters, folder, Path())))


def _validate(
    scenario: Scenario,
    history: Any,
    sections: Sections,
    configured: dict[str, Validator],
    reporters: list[str],
    files: list[Path],
) -> tuple[RunRecord, list[str]]:
    validators = {name: found for name, found in configured.items() if isinstance(found, ChecksScenarios)}
    if not validators:
        raise StresskitError("None of the suite's validators can check a table. Add [validators.scenarios].")
    options = DataSettings.parse(sections.data, "[data]").read_options
    reading = read(history, options)
    before, after = _split_at_jump_off(reading.history, scenario)
    understood = understand(before, sections.variables)
    inference, modelled = understood.inference, understood.history
    table, notes = align(scenario, modelled, inference.variables, len(scenario.path))
    rule = LabelRule.parse(sections.labels, "[labels]")
    labeller = Labeller(rule, inference.variables, periods_per_year(before.index))
    case = ScenarioCase(scenario.label, table.to_numpy(float)[None], modelled, labeller)
    settings = {"label": scenario.label, "data": options, "variables": sections.variables, "labels": rule}
    named = [value for name in validators for _, value in configured[name] if isinstance(value, Path)]
    hashes = input_hashes([*scenario.sources, *reading.sources, *files, *named], Path())
    used: list[tuple[PluginKind, str]] = [("validator", name) for name in validators]
    used += [("reporter", name) for name in reporters]
    record = RunRecord(
        history=before,
        results=[
            result_of(name, configured[name], scenario.name, partial(validator.check_scenario, case))
            for name, validator in validators.items()
        ],
        provenance=provenance(to_jsonable_python({**settings, "validators": validators}), hashes, used),
        source=", ".join(Path(source).name for source in reading.sources),
        held_out=None if after.empty else after,
        variables=inference.variables,
        left_out=inference.left_out,
        data_notes=[*notes, *reading.notes, *inference.notes],
        library=Library((replace(scenario, path=table.dropna(axis=1, how="all"), context=None),)),
    )
    return record, notes


def _split_at_jump_off(history: pd.DataFrame, scenario: Scenario) -> tuple[pd.DataFrame, pd.DataFrame]:
    if scenario.jump_off.freqstr != history.index[-1].freqstr or scenario.jump_off not in history.index:
        raise StresskitError(
            f"The scenario starts in {scenario.path.index[0]}, but the history runs from {history.index[0]} "
            f"to {history.index[-1]}. Give a history of the same frequency that reaches {scenario.jump_off}."
        )
    return history.loc[: scenario.jump_off], history.loc[scenario.jump_off + 1 :]
