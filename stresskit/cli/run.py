"""`stresskit run`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import stresskit
from stresskit.cli import Exit
from stresskit.cli.console import note, say, show
from stresskit.exhibits import Cell, Table

if TYPE_CHECKING:
    from stresskit.runs.finished import Run


def run(
    suite: Path | None = None,
    /,
    *,
    out: Path | None = None,
    generator: list[str] | None = None,
    strict: bool = False,
    workers: int | None = None,
) -> Exit:
    """Fit, sample and validate a suite's generators, and write the report.

    Parameters
    ----------
    suite
        A suite file, such as `init` writes. Without one, the embedded US data is used.
    out
        The run folder. By default `reports/` and the suite's name.
    generator
        A plugin or a key of the suite, to validate in place of the first. Repeat it to add challengers.
    strict
        Exit with status 1 if the generator under validation fails.
    workers
        The number of processes. By default every core, unless the run is small.
    """
    finished = stresskit.run(suite, out, generator=generator or (), workers=workers, progress=True)
    record = finished.record
    if not (finished.manifest.suite or {}).get("data", {}).get("history"):
        note(f"No history was given, so this run uses the embedded data: {record.source}.")
    for line in record.data_notes:
        note(line)
    if record.subject.fitted is not None:
        note(record.subject.fitted.labeller_.sources())
    for name, reason in record.left_out.items():
        note(f"Left out {name!r}: {reason}.")
    return _conclude(finished, strict)


def _conclude(finished: Run, strict: bool) -> Exit:
    """Print the verdicts and where the report is, and choose the exit status."""
    subject = finished.verdicts.generator
    tests: list[list[Cell]] = [[r.validator, r.status] for r in finished.results if r.generator == subject]
    show(Table(title=f"Tests of {subject}", columns=["Validator", "Status"], rows=tests))
    verdicts: list[list[Cell]] = [
        [each.generator, each.overall.status, *(verdict.status for verdict in each.uses.values())]
        for each in finished.all_verdicts
    ]
    uses = [use.capitalize() for use in finished.verdicts.uses]
    show(Table(title="Verdicts", columns=["Generator", "Overall", *uses], rows=verdicts))
    overall = finished.verdicts.overall
    say(f"{subject}: {overall.status}. {overall.reason}")
    for key, generator in finished.record.generators.items():
        if generator.error and not generator.crashed:
            note(f"Warning: {key} cannot use this data, and is set aside. {generator.error}")
    for problem in finished.manifest.plugin_problems:
        note(f"Warning: {problem}")
    for error in finished.errors:
        note(f"Plugin error: {error}")
    if finished.reused:
        say(f"Fits, forecasts and results reused from earlier runs: {finished.reused}.")
    report = "report.html" if "report.html" in finished.manifest.outputs else "results.json"
    say(f"Wrote {len(finished.manifest.outputs) + 1} files. Start with {finished.folder / report}")
    if finished.errors:
        return Exit.PLUGIN_CRASHED
    return Exit.FAILED if strict and overall.status == "fail" else Exit.DONE
