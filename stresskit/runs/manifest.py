"""`manifest.json`: what went into a run, and the hash of every file that came out."""

import hashlib
import json
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar, Self

from pydantic import field_validator

from stresskit.errors import StresskitError
from stresskit.exhibits import Data

SCHEMA_VERSION = 2
_ADDED_IN = {"assumptions": 2, "pretrained_until": 2}


class StoredFile(Data):
    """One of the JSON files of a run folder."""

    file_name: ClassVar[str]
    schema_version: int = SCHEMA_VERSION

    def write(self, folder: Path) -> None:
        (folder / self.file_name).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / cls.file_name
        try:
            content = json.loads(path.read_bytes())
            newer = content["schema_version"] > SCHEMA_VERSION
            stored = None if newer else cls.model_validate(content)
        except OSError as error:
            raise StresskitError(
                f"Cannot read {path}: {error.strerror}. Give a finished run's folder."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise StresskitError(f"{path} is damaged, or stresskit did not write it.") from None
        if stored is None:
            raise NewerFormat(f"{path} was written by a newer stresskit. Upgrade to read it.")
        return stored


class NewerFormat(StresskitError):
    """A stored file that may be sound, but that this version cannot judge."""


class PluginVersion(Data):
    kind: str
    name: str
    distribution: str
    version: str
    code: str
    """The SHA-256 of its package's files."""


class Provenance(Data):
    """The facts of the manifest that are known before the reports are written."""

    created: str
    """The time in UTC, as ISO 8601."""
    seed: int | None = None
    settings: dict[str, Any] = {}
    """The suite with every default filled in."""
    settings_hash: str = ""
    inputs: dict[str, str] = {}
    """The SHA-256 of each input file, by its path from the suite's folder."""
    code: str = ""
    """The SHA-256 of stresskit's own files."""
    python: str = ""
    packages: dict[str, str] = {}
    plugins: list[PluginVersion] = []
    plugin_problems: list[str] = []
    assumptions: dict[str, dict[str, float]] = {}
    """By generator, the hand-set numbers that the suite changed."""
    pretrained_until: dict[str, str] = {}
    """By generator, the last period that its pre-trained weights saw."""


class Manifest(Provenance, StoredFile):
    file_name: ClassVar[str] = "manifest.json"

    suite: dict[str, Any] | None = None
    """The suite as written, with the command line's changes. A checked scenario has none."""
    inputs_folder: str = ""
    """The way from the run folder to where the paths of `inputs` start."""
    errors: list[str] = []
    outputs: dict[str, str] = {}
    """The SHA-256 of every other file of the run, models included."""
    seal: str = ""
    """The SHA-256 of all the above. Recorded elsewhere, it vouches for the whole folder."""

    @field_validator("outputs")
    @classmethod
    def _stay_inside_the_folder(cls, outputs: dict[str, str]) -> dict[str, str]:
        for name in outputs:
            path = PureWindowsPath(name)  # Knows both separators, and drives.
            if path.anchor or ".." in path.parts:
                raise ValueError(f"{name} is outside the run folder")
        return outputs

    def sealed(self) -> Self:
        later = {name for name, version in _ADDED_IN.items() if version > self.schema_version}
        content = self.model_dump_json(exclude={"seal", *later}).encode()
        return self.model_copy(update={"seal": hashlib.sha256(content).hexdigest()})
