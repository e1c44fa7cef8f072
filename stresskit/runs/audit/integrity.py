"""Whether a run folder is as it was written."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from stresskit.errors import StresskitError
from stresskit.files import file_hash
from stresskit.runs.manifest import Manifest, NewerFormat


@dataclass(frozen=True)
class Verification:
    problems: list[str]
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.problems


def verify(run: str | os.PathLike[str], rerun: bool = False, progress: bool = False) -> Verification:
    """Check every file against the manifest. `rerun` also repeats the run and compares its numbers."""
    folder = Path(run)
    if not folder.is_dir():
        raise StresskitError(f"{folder} is not a folder. Give the folder that a run wrote.")
    try:
        manifest = Manifest.read(folder)
    except NewerFormat:
        raise
    except StresskitError as error:
        return Verification([str(error)])
    problems = _seal_changes(manifest) + _changes(folder, manifest.outputs)
    notes = [f"Checked {len(manifest.outputs)} files against the manifest, whose seal is {manifest.seal}."]
    moved_on = _changes(folder / manifest.inputs_folder, manifest.inputs)
    notes += [f"Since the run, its input {change}" for change in moved_on]
    if rerun and not problems:
        from stresskit.runs.audit.rerun import reproduce

        repeated = reproduce(folder, manifest, progress)
        return Verification(repeated.problems, notes + repeated.notes)
    return Verification(problems, notes)


def intact_manifest(folder: Path) -> Manifest:
    """The manifest of a run whose numbers are to be relied on. Its reports may have been annotated."""
    manifest = Manifest.read(folder)
    evidence = {
        name: digest for name, digest in manifest.outputs.items() if name.endswith((".json", ".parquet"))
    }
    if problems := _seal_changes(manifest) + _changes(folder, evidence):
        raise StresskitError(
            f"The run in {folder} is not as it was written: {' '.join(problems)} Restore it."
        )
    return manifest


def _seal_changes(manifest: Manifest) -> list[str]:
    return [] if manifest.sealed() == manifest else [f"{manifest.file_name} was changed."]


def _changes(folder: Path, hashes: dict[str, str]) -> list[str]:
    changes = []
    for name, digest in hashes.items():
        path = folder / name
        try:
            if not path.is_file():
                changes.append(f"{name} is missing.")
            elif file_hash(path) != digest:
                changes.append(f"{name} was changed.")
        except OSError as error:
            changes.append(f"{name} cannot be read: {error.strerror}.")
    return changes
