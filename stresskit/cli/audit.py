"""`stresskit verify`, `compare` and `monitor`."""

from pathlib import Path

import stresskit
from stresskit.cli import Exit
from stresskit.cli.console import note, say, show


def verify(run_dir: Path, /, *, rerun: bool = False) -> Exit:
    """Check that a run folder is as it was written.

    Parameters
    ----------
    run_dir
        The folder that `run` or `check` wrote.
    rerun
        Also repeat the run without the cache, and compare its results and paths. This runs the suite's own
        loss function, if it names one.
    """
    verification = stresskit.verify(run_dir, rerun=rerun, progress=True)
    for line in (*verification.notes, *verification.problems):
        say(line)
    say("Verified." if verification.passed else "Verification failed.")
    return Exit.DONE if verification.passed else Exit.FAILED


def compare(before: Path, after: Path, /) -> None:
    """Show what changed between two runs: data, settings, software, verdicts, scores and scenarios.

    Parameters
    ----------
    before
        The earlier run's folder.
    after
        The later run's folder.
    """
    tables = stresskit.compare(before, after)
    for table in tables:
        show(table)
    if not tables:
        say("The runs have the same data, settings, software, verdicts, scores and scenarios.")


def monitor(run_dir: Path, history: list[Path], /, *, sheet: str | None = None, strict: bool = False) -> Exit:
    """Show where the actuals fell in a stored run's fans, and whether a trigger is breached.

    Parameters
    ----------
    run_dir
        The folder that `run` wrote.
    history
        The newer data, in one file or several. It is read with the run's columns, frequency and aggregation.
    sheet
        The workbook's sheet, if it is not the one that the run read.
    strict
        Exit with status 1 if a trigger is breached.
    """
    from stresskit.runs.audit.monitoring import read_newer_history

    found = stresskit.monitor(run_dir, read_newer_history(run_dir, history, sheet))
    for line in found.notes:
        note(line)
    for table in found.tables:
        show(table)
    say(f"Breached: {', '.join(found.breached)}." if found.breached else "No trigger is breached.")
    return Exit.FAILED if strict and found.breached else Exit.DONE
