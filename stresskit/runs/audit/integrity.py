"""Whether a run folder is as it was written."""

from dataclasses import dataclass, field
from pathlib import Path

from stresskit.errors import StresskitError
from stresskit.files import file_hash
from stresskit.runs.manifest import Manifest


@dataclass(frozen=True)
class Verification:
    problems: list[str]
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.problems


def intact_manifest(folder: Path) -> Manifest:
    """The manifest of a run whose numbers are to be relied on. Its reports may have been annotated."""
    manifest = Manifest.read(folder)
    evidence = {
        name: digest for name, digest in manifest.outputs.items() if name.endswith((".json", ".parquet"))
    }
    if problems := seal_changes(manifest) + file_changes(folder, evidence):
        raise StresskitError(
            f"The run in {folder} is not as it was written: {' '.join(problems)} Restore it."
        )
    return manifest


def seal_changes(manifest: Manifest) -> list[str]:
    return [] if manifest.sealed() == manifest else [f"{manifest.file_name} was changed."]


def file_changes(folder: Path, hashes: dict[str, str]) -> list[str]:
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
