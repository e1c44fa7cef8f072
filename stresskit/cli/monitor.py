"""`stresskit monitor`."""

from pathlib import Path

from stresskit.cli import Exit
from stresskit.cli.console import note, say, show
from stresskit.cli.options import ReadFlags, stated
from stresskit.runs.audit import monitoring


def monitor(
    run_dir: Path, history: list[Path], /, *, strict: bool = False, reading: ReadFlags = None
) -> Exit:
    """Show where the actuals fell in a stored run's fans, and whether a trigger is breached.

    Parameters
    ----------
    run_dir
        The folder that `run` wrote.
    history
        The newer data, in one file or several. By default it is read as the run's own was.
    strict
        Exit with status 1 if a trigger is breached.
    """
    found = monitoring.monitor(run_dir, monitoring.read_newer_history(run_dir, history, stated(reading)))
    for line in found.notes:
        note(line)
    for table in found.tables:
        show(table)
    say(f"Breached: {', '.join(found.breached)}." if found.breached else "No trigger is breached.")
    return Exit.FAILED if strict and found.breached else Exit.DONE
