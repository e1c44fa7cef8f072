"""`stresskit verify` and `stresskit compare`."""

from pathlib import Path

import stresskit
from stresskit.cli import Exit
from stresskit.cli.console import say, show


def verify(run_dir: Path, /, *, rerun: bool = False, trust: bool = False) -> Exit:
    """Check that a run folder is as it was written.

    Parameters
    ----------
    run_dir
        The folder that `run` or `check` wrote.
    rerun
        Also repeat the run without the cache, and compare its results and paths.
    trust
        Let the rerun execute the commands and the loss function that the folder names.
    """
    verification = stresskit.verify(run_dir, rerun=rerun, progress=True, trust=trust)
    for line in (*verification.notes, *verification.problems):
        say(line)
    say("Verified." if verification.passed else "Verification failed.")
    return Exit.DONE if verification.passed else Exit.FAILED


def compare(before: Path, after: Path, /) -> None:
    """Show what changed between two runs: data, settings, software, verdicts, scores and scenarios.

    Where both have a design, it also shows why that changed.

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
