"""`stresskit init`."""

from __future__ import annotations

import os
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tomli_w
from cyclopts import Parameter

from stresskit.cli.console import CONTROL_CHARACTERS, note, say
from stresskit.cli.options import ReadFlags, refuse_to_overwrite, stated
from stresskit.errors import StresskitError
from stresskit.files import atomic_write
from stresskit.limits import MAX_HORIZON

if TYPE_CHECKING:
    from stresskit.data.inference import Inference
    from stresskit.data.library import Scenario
    from stresskit.runs.inputs import Inputs
    from stresskit.runs.suite import DataSettings


def init(
    data: list[Path],
    /,
    *,
    out: Path = Path("suite.toml"),
    library: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    as_of: str | None = None,
    overwrite: bool = False,
    reading: ReadFlags = None,
) -> None:
    """Write a commented suite for a data file. It runs as it is.

    Parameters
    ----------
    data
        The history, in one file or several.
    out
        The suite's file.
    library
        Files or folders of published scenarios.
    as_of
        The jump-off, such as 2019Q4. By default the last period.
    overwrite
        Replace that file if it exists.
    """
    from stresskit.data.inference import infer_variables
    from stresskit.generators import checks
    from stresskit.runs.inputs import read_inputs
    from stresskit.runs.suite import DataSettings

    if out.exists() and not overwrite:
        raise StresskitError(f"{out} exists. Choose another name with --out, or replace it with --overwrite.")
    options = stated(reading, as_of=as_of)
    places = {"history": data} | ({"library": library} if library else {})
    here = {key: list(map(str, paths)) for key, paths in places.items()}
    settings = DataSettings.parse(here | options, "the options")
    inputs = read_inputs(settings, Path())
    refuse_to_overwrite(out, inputs.files)
    inference = infer_variables(checks.history(inputs.history))

    there = {key: [_seen_from(out.parent, path) for path in paths] for key, paths in places.items()}
    table = {key: paths[0] if len(paths) == 1 else paths for key, paths in there.items()} | options
    run = _run(inputs, _scenario_ahead(settings, inputs))
    sections = [_data(table, inputs), run, _variables(inference), _labels(), _design(), _model()]
    with atomic_write(out) as temporary:
        temporary.write_text("\n".join(sections), encoding="utf-8")
    for line in (*inputs.notes, *inference.remarks):
        note(line)
    # Double quotes are the ones that every shell knows.
    argument = out if re.fullmatch(r"[\w./\\:-]+", str(out)) else f'"{out}"'
    say(f"Wrote {out} for {len(inference.variables)} variables. Next: stresskit run {argument}")


def _seen_from(folder: Path, path: Path) -> str:
    """A relative path stays relative, so that the suite can move with its data."""
    if path.is_absolute():
        return path.as_posix()
    absolute = path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(absolute, folder.resolve())).as_posix()
    except ValueError:  # Another drive, on Windows.
        return absolute.as_posix()


def _scenario_ahead(settings: DataSettings, inputs: Inputs) -> Scenario | None:
    """The longest scenario that starts at the jump-off, in the history's own files or else in the library."""
    from stresskit.data.library.files import read_scenarios

    beside: list[Scenario] = []
    for file in filter(os.path.isfile, settings.history or ()):
        with suppress(StresskitError):  # Most histories hold none.
            beside += read_scenarios(file, **settings.read_options.model_dump(exclude={"start", "end"}))
    for scenarios in (beside, inputs.library):
        ahead = [s for s in scenarios if str(s.jump_off) == str(inputs.history.index[-1])]
        if ahead:
            return max(ahead, key=lambda scenario: len(scenario.path))
    return None


def _comment(*paragraphs: str) -> str:
    lines = (line for text in paragraphs for line in textwrap.wrap(CONTROL_CHARACTERS.sub(" ", text), 105))
    return "".join(f"## {line}\n" for line in lines)


def _switched_off(tables: dict[str, Any]) -> str:
    return "".join(f"# {line}\n" if line else "\n" for line in tomli_w.dumps(tables).split("\n")[:-1])


def _data(table: dict[str, Any], inputs: Inputs) -> str:
    periods = inputs.history.index
    examples = {"library": ["scenarios"], "as_of": str(periods[-1])}
    return (
        _comment("A line with one # is a setting that is switched off. Paths are relative to this file.", "")
        + "\n"
        + _comment(f"{inputs.history.shape[1]} series, {periods[0]} to {periods[-1]}.", *inputs.notes)
        + tomli_w.dumps({"data": table})
        + _switched_off({key: value for key, value in examples.items() if key not in table})
    )


def _run(inputs: Inputs, ahead: Scenario | None) -> str:
    from stresskit.data.history import periods_per_year
    from stresskit.generators import checks
    from stresskit.runs.suite import DEFAULT_GENERATORS, RunSettings

    horizon = checks.horizon(
        ahead and min(len(ahead.path), MAX_HORIZON), periods_per_year(inputs.history.index)
    )
    run = {"horizon": horizon, **RunSettings().model_dump(include={"seed", "paths"})}
    return (
        _comment(f"The horizon is that of the scenario {ahead.name!r}." if ahead else "")
        + tomli_w.dumps({"run": run})
        + "\n"
        + _comment("The first generator is under validation, and the others challenge it.")
        + "".join(f"[generators.{name}]\n" for name in DEFAULT_GENERATORS)
    )


def _variables(inference: Inference) -> str:
    tables = {v.name: v.model_dump(exclude={"name"}, exclude_defaults=True) for v in inference.variables}
    intro = (
        "What was inferred. To change a setting, switch on its line and its header; 'none' clears one. "
        "Leave the rest off: each refit of a backtest then infers them from the data of its day."
    )
    return _comment(intro, *inference.remarks) + _switched_off({"variables": tables})


def _labels() -> str:
    from stresskit.data.labels import LabelRule

    intro = "The rule that labels scenarios, in percentage points or percent from the jump-off."
    return _comment(intro) + _switched_off({"labels": LabelRule().model_dump(exclude={"own", "rules"})})


def _design() -> str:
    intro = (
        "One path for each scenario, weighted scenarios, losses and overlays: see docs/scenario-design.md."
    )
    return _comment(intro) + _switched_off({"design": {"weighted": {"count": 3}}})


def _model() -> str:
    from stresskit.runs.record import ModelRecord

    return _comment("The model's record in the report.") + _switched_off(
        {"model": ModelRecord().model_dump()}
    )
