"""Model files: safetensors arrays and one JSON record. Loading one runs no code from it."""

import hashlib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.files import atomic_write

FORMAT_VERSION = 2
_KEY = "stresskit"


def write_model_file(path: str | PathLike[str], record: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    # safetensors scrambles arrays that are not contiguous.
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    plain = json.loads(json.dumps({"format_version": FORMAT_VERSION, **record}, default=_plain))
    content = save(arrays, metadata={_KEY: json.dumps(plain | {"checksum": _checksum(plain, arrays)})})
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def read_model_file(path: str | PathLike[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record, brought up to the present format, and the arrays."""
    record, arrays = _read(Path(path))
    if record["format_version"] == 1:
        record |= {"identities": [], "layers": [], "notes": [["str", note] for note in record["notes"]]}
        record["settings"]["labels"] = {"relative_inflation": False, **(record["settings"]["labels"] or {})}
    return record, arrays


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    if not path.is_file():
        raise StresskitError(f"There is no model file {path}. `stresskit fit` writes one.")
    try:
        with safe_open(path, framework="numpy") as file:
            record = dict(json.loads((file.metadata() or {})[_KEY]))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer = record["format_version"] > FORMAT_VERSION
    except (KeyError, OSError, SafetensorError, TypeError, ValueError) as error:
        raise StresskitError(f"{path} is damaged, or is not a stresskit model file ({error}).") from error
    if newer:
        raise StresskitError(
            f"{path} has format {record['format_version']}, and this stresskit reads up to {FORMAT_VERSION}. "
            "Upgrade stresskit."
        )
    if record.pop("checksum", None) != _checksum(record, arrays):
        raise StresskitError(f"{path} is damaged: its checksum does not match. Restore it, or fit again.")
    return record, arrays


def _checksum(record: Mapping[str, Any], arrays: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(record, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].shape} {arrays[name].dtype}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=not isinstance(value, Variable))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.random.Generator | np.random.RandomState | np.random.SeedSequence):
        return None
    raise StresskitError(
        f"A model file cannot hold the setting {value!r}. Use numbers, text, lists and tables."
    )
