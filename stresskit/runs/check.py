"""Validates a scenario that was made elsewhere, such as a vendor's or a supervisor's."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from stresskit.data.labels import SCENARIOS, Labeller, LabelRule
from stresskit.data.library import Library
from stresskit.data.reading import Reading, read
from stresskit.errors import StresskitError, unknown_name
from stresskit.evaluation.cases import ChecksScenarios, ScenarioCase
from stresskit.evaluation.results import Result
from stresskit.evaluation.validator import Validator, result_of
from stresskit.evaluation.verdicts import Verdict, verdicts
from stresskit.files import read_toml
from stresskit.registry import PluginKind
from stresskit.runs.document.reporter import Reporter
from stresskit.runs.finished import Run
from stresskit.runs.folder import open_run_folder
from stresskit.runs.provenance import input_hashes, provenance
from stresskit.runs.publish import publish
from stresskit.runs.record import RunRecord
from stresskit.runs.requirements import Requirements
from stresskit.runs.submitted import Submitted, submitted
from stresskit.runs.suite import DataSettings, RunSettings, Sections, configure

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
    vintage: str | None = None,
    conditions: Sequence[str] = (),
    suite: Place | Mapping[str, Any] | None = None,
    **options: Any,
) -> Check:
    """Run the validators that need no generator on a scenario that was made elsewhere.

    Parameters
    ----------
    file : path
        A scenario's table, or a file of many paths with a column `path` or `vintage`.
    history : path, list of paths or pandas.DataFrame
        It must reach the scenario's jump-off.
    out : path, optional
        A folder for the reports.
    scenario : str, optional
        Chooses among several in the file.
    label : str, optional
        What it claims to be, where the table and the file's name do not say.
    vintage : str, optional
        Chooses among several jump-offs. By default, the latest that the history reaches.
    conditions : sequence of str
        What the scenario must meet, such as `peak(NAME) >= 9`. An expression alone is only measured.
    suite : path or mapping, optional
        Its reading options, variables, labels, material variables, validators and reporters apply.
    **options
        Those of `read_history`.

    Returns
    -------
    Check
        With `results`, a `verdict` and `notes`.
    """
    files = [] if suite is None or isinstance(suite, Mapping) else [Path(suite)]
    written = suite if isinstance(suite, Mapping) else read_toml(files[0]) if files else {}
    sections = Sections.parse(written, str(files[0]) if files else "the suite")
    beside = files[0].parent if files else Path()
    validators = configure("validator", Validator, sections.validators, beside)
    reporters = {} if out is None else configure("reporter", Reporter, sections.reporters, beside)
    sections = sections.model_copy(update={"data": sections.data | options})
    reading = read(history, DataSettings.parse(sections.data, "[data]").read_options)
    subject = submitted(Path(file), reading.history, sections.variables, scenario, vintage)
    rule = LabelRule.parse(sections.labels, "[labels]")
    if label is not None:
        if label not in (*SCENARIOS, *rule.rules):
            raise unknown_name("label", label, (*SCENARIOS, *rule.rules))
        subject = replace(subject, scenario=replace(subject.scenario, label=label))
    texts = [conditions] if isinstance(conditions, str) else list(conditions)
    if texts := [*texts, *rule.rules.get(subject.scenario.label, ())]:
        validators["conditions"] = Requirements(conditions=tuple(texts))
    record = _validate(subject, reading, sections, rule, validators, list(reporters), files)
    notes = subject.notes
    if out is None:
        return Check(record, notes, None)
    with open_run_folder(out) as folder:
        return Check(record, notes, Run(Path(out), record, publish(record, reporters, folder, Path())))


def _validate(
    subject: Submitted,
    reading: Reading,
    sections: Sections,
    rule: LabelRule,
    configured: dict[str, Validator],
    reporters: list[str],
    files: list[Path],
) -> RunRecord:
    validators = {name: found for name, found in configured.items() if isinstance(found, ChecksScenarios)}
    if not validators:
        raise StresskitError("None of the suite's validators can check a table. Add [validators.scenarios].")
    scenario, understood = subject.scenario, subject.understood
    inference, modelled = understood.inference, understood.history
    before, after = reading.history.loc[: scenario.jump_off], reading.history.loc[scenario.jump_off + 1 :]
    material = RunSettings.parse(sections.run, "[run]").material
    for name in material or ():
        if name not in modelled:
            raise unknown_name("material variable:", name, modelled.columns)
    labeller = Labeller.of(rule, inference.variables, modelled)
    case = ScenarioCase(
        scenario.label,
        subject.values,
        modelled,
        labeller,
        material=material,
        identities=understood.identities,
    )
    if isinstance(required := validators.get("conditions"), Requirements):
        required.check_scenario(case)  # A mistake in an expression is the user's, and no crash.
    options = DataSettings.parse(sections.data, "[data]").read_options
    settings = {"label": scenario.label, "data": options, "variables": sections.variables, "labels": rule}
    named = [value for name in validators for _, value in configured[name] if isinstance(value, Path)]
    hashes = input_hashes([*scenario.sources, *reading.sources, *files, *named], Path())
    used: list[tuple[PluginKind, str]] = [("validator", name) for name in validators if name != "conditions"]
    used += [("reporter", name) for name in reporters]
    return RunRecord(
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
        data_notes=[*subject.notes, *reading.notes, *inference.notes],
        library=Library((scenario,)),
    )
