"""Model files: safetensors arrays and one JSON record. Loading one runs no code from it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stresskit.data.coordinates import Coordinates
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.files import atomic_write
from stresskit.generators.autoregression import Autoregression
from stresskit.generators.base import Generator
from stresskit.generators.basis import Basis
from stresskit.generators.protocols import CanSave
from stresskit.generators.support import Support

FORMAT_VERSION = 1
_KEY = "stresskit"
_OWN = "generator."


def save_model(generator: Generator, path: str | PathLike[str]) -> None:
    if not isinstance(generator, CanSave):
        raise StresskitError(
            f"{type(generator).__name__} cannot be saved: it has no get_arrays and set_arrays."
        )
    basis, index = generator.basis_, pd.PeriodIndex(generator.history_.index)
    arrays = {_OWN + name: array for name, array in generator.get_arrays().items()}
    arrays |= {"history": generator.history_.to_numpy(), "center": basis.center, "loading": basis.loading}
    if np.isnan(arrays["history"]).any():
        gap_model = generator.preparation_.gap_model
        arrays |= {"gaps.coefficients": gap_model.coefficients, "gaps.covariance": gap_model.covariance}
    # safetensors scrambles arrays that are not contiguous.
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    record = {
        "format_version": FORMAT_VERSION,
        "class": f"{type(generator).__module__}:{type(generator).__qualname__}",
        "settings": generator.get_params(deep=False),
        "horizon": generator.horizon_,
        "frequency": index.freqstr,
        "first_period": int(index.asi8[0]),
        "variables": generator.variables_,
        "kept": basis.kept.tolist(),
        "scenarios": [[name, asdict(support)] for name, support in generator.scenarios_.items()],
        "empty_labels": generator.empty_labels_,
        "notes": generator.notes_,
    }
    record = json.loads(json.dumps(record, default=_plain))
    content = save(arrays, metadata={_KEY: json.dumps(record | {"checksum": _checksum(record, arrays)})})
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def load_model(path: str | PathLike[str], resolve: Callable[[str], type[Generator]]) -> Generator:
    """`resolve` gives the class for a stored `module:Class`, and refuses those of no installed plugin."""
    record, arrays = _read(Path(path))
    kind = resolve(record["class"])
    try:
        generator = kind(**record["settings"])
        variables = [Variable.parse(variable, str(path)) for variable in record["variables"]]
        ordinals = record["first_period"] + np.arange(len(arrays["history"]))
        index = pd.PeriodIndex.from_ordinals(ordinals, freq=record["frequency"], name="period")
        history = pd.DataFrame(arrays["history"], index=index, columns=[v.name for v in variables])
        basis = Basis(Coordinates(variables), np.array(record["kept"]), arrays["center"], arrays["loading"])
        gap_model = None
        if "gaps.coefficients" in arrays:
            gap_model = Autoregression(arrays["gaps.coefficients"], arrays["gaps.covariance"])
        generator.adopt(history, basis, record["horizon"], gap_model)
        generator.scenarios_ = {name: Support(**support) for name, support in record["scenarios"]}
        generator.empty_labels_, generator.notes_ = record["empty_labels"], record["notes"]
        assert isinstance(generator, CanSave)
        generator.set_arrays({k.removeprefix(_OWN): v for k, v in arrays.items() if k.startswith(_OWN)})
    except (AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise StresskitError(
            f"{path} does not fit the installed {record['class']} ({error!r}). Upgrade it, or fit again."
        ) from error
    return generator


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
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.random.Generator | np.random.RandomState | np.random.SeedSequence):
        return None
    raise StresskitError(
        f"A model file cannot hold the setting {value!r}. Use numbers, text, lists and tables."
    )
