"""`stresskit verify`: the files of a run folder and, if asked, its numbers."""

import os
from pathlib import Path

from stresskit.errors import StresskitError
from stresskit.runs.audit.integrity import Verification, file_changes, seal_changes
from stresskit.runs.manifest import Manifest, NewerFormat


def verify(
    run: str | os.PathLike[str], rerun: bool = False, progress: bool = False, *, trust: bool = False
) -> Verification:
    """Check every file of a run against its manifest.

    Parameters
    ----------
    run : path
        The folder that `run` or `check` wrote.
    rerun : bool
        Also repeat the run, and compare its numbers.
    progress : bool
    trust : bool
        Let the rerun execute the commands and the loss function that the folder names.

    Returns
    -------
    Verification
        With `passed`, `problems` and `notes`.
    """
    folder = Path(run)
    if not folder.is_dir():
        raise StresskitError(f"{folder} is not a folder. Give the folder that a run wrote.")
    try:
        manifest = Manifest.read(folder)
    except NewerFormat:
        raise
    except StresskitError as error:
        return Verification([str(error)])
    problems = seal_changes(manifest) + file_changes(folder, manifest.outputs)
    notes = [f"Checked {len(manifest.outputs)} files against the manifest, whose seal is {manifest.seal}."]
    moved_on = file_changes(folder / manifest.inputs_folder, manifest.inputs)
    notes += [f"Since the run, its input {change}" for change in moved_on]
    if rerun and not problems:
        from stresskit.runs.audit.rerun import reproduce  # A plain check starts without pandas.

        repeated = reproduce(folder, manifest, progress, trust)
        return Verification(repeated.problems, notes + repeated.notes)
    return Verification(problems, notes)
