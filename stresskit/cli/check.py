"""`stresskit check`."""

from pathlib import Path

from stresskit.cli import Exit
from stresskit.cli.console import note, say, show
from stresskit.cli.options import ReadFlags, stated
from stresskit.exhibits import Table


def check(
    file: Path,
    /,
    *,
    history: list[Path],
    out: Path | None = None,
    scenario: str | None = None,
    label: str | None = None,
    vintage: str | None = None,
    condition: list[str] | None = None,
    suite: Path | None = None,
    strict: bool = False,
    reading: ReadFlags = None,
) -> Exit:
    """Validate a scenario that was made elsewhere.

    Parameters
    ----------
    file
        The scenario's table, or a file of many paths.
    history
        The data up to its jump-off, or beyond. Repeat it to join several files.
    out
        A folder for the reports. Without one, the results are only printed.
    scenario
        The label or name of the one to check, where the file holds several.
    label
        What the scenario claims to be, where its table and file name do not say.
    vintage
        The jump-off to check, where a file of paths holds several. By default the latest.
    condition
        What the scenario must meet, such as "peak(NAME) >= 9". Repeat it for more.
    suite
        A suite whose reading options, variables, labels, validators and reporters apply.
    strict
        Exit with status 1 if the scenario fails.
    """
    from stresskit.runs.check import check as check_scenario

    checked = check_scenario(
        file,
        history,
        out,
        scenario=scenario,
        label=label,
        vintage=vintage,
        conditions=condition or (),
        suite=suite,
        **stated(reading),
    )
    for change in checked.notes:
        note(f"Note: {change}")
    for result in checked.results:
        for exhibit in result.exhibits:
            if isinstance(exhibit, Table):
                show(exhibit)
    for result in checked.results:
        say(f"{result.validator}: {result.status}. {result.summary}")
        for finding in result.findings:
            say(f"  - {finding.text} {finding.evidence}")
    say(f"Overall: {checked.verdict.status}.")
    if checked.run:
        say(f"Wrote the reports to {checked.run.folder}")
        for error in checked.run.manifest.errors:
            note(f"Plugin error: {error}")
    if (checked.run and checked.run.errors) or any(result.status == "error" for result in checked.results):
        return Exit.PLUGIN_CRASHED
    return Exit.FAILED if strict and checked.verdict.status == "fail" else Exit.DONE
