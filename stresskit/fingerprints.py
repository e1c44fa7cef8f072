"""Hashes of data, settings and code, which are equal only where a computation would give the same answer."""

import dataclasses
import hashlib
import json
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import cache, lru_cache, wraps
from importlib.metadata import distributions
from pathlib import Path
from pickle import PicklingError
from typing import Any, ParamSpec, TypeVar

import joblib
import numpy as np
import pandas as pd
from pydantic import BaseModel

from stresskit import _IMPORTED_AT
from stresskit.files import file_hash

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
_REMEMBERED = 16


class Unrepeatable(TypeError):
    """A value whose effect cannot be told from its content, such as a function or a missing seed."""


def fingerprint(*parts: object) -> str:
    """The SHA-256 of tables, arrays, settings, libraries, unfitted generators and plain values."""
    return _sha256(json.dumps(_plain(parts)).encode())


def once_for_same_content(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Remember a pure function's latest answers, since a run's generators all prepare the same tables."""
    answers: dict[str, Answer] = {}

    @wraps(function)
    def remembering(*arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        try:
            key = joblib.hash((arguments, options))
        except PicklingError:
            return function(*arguments, **options)
        answer = answers[key] = answers.pop(key, None) or function(*arguments, **options)
        for oldest in list(answers)[:-_REMEMBERED]:
            answers.pop(oldest, None)
        return deepcopy(answer)

    return remembering


def files_at(paths: Iterable[Path]) -> list[Path]:
    """These files, and all that is in these folders but for hidden, lock and compiled files."""
    found: list[Path] = []
    for path in paths:
        inside = (
            file
            for file in sorted(path.rglob("*"))
            if not any(part.startswith((".", "~$", "__pycache__")) for part in file.relative_to(path).parts)
        )
        found += filter(Path.is_file, inside if path.is_dir() else [path])
    return list(dict.fromkeys(found))


def file_state(path: Path) -> tuple[int, ...]:
    """What changes whenever the file does, and is quicker to get than its hash."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def code_hash(package: str) -> str:
    """The SHA-256 of every file of an imported package, so that an edit counts even without a new version."""
    return fingerprint({name: file_hash(path) for name, path in _files_of(package).items()})


@cache
def environment_hash() -> str:
    """Covers stresskit's code, the platform and the version of every installed package."""
    described = (distribution.metadata for distribution in distributions())
    packages = sorted(f"{metadata['Name']} {metadata['Version']}" for metadata in described)
    return fingerprint(_running_code_hash("stresskit"), sys.version, platform.machine(), packages)


def look_at_code_again() -> None:
    """Forget the remembered hashes: a notebook may outlive many edits."""
    environment_hash.cache_clear()
    _running_code_hash.cache_clear()


@cache
def _running_code_hash(package: str) -> str:
    files = _files_of(package).values()
    # After an edit there is no telling whether the old code or the new is in memory.
    if not files or any(_IMPORTED_AT < path.stat().st_mtime <= time.time() for path in files):
        raise Unrepeatable(f"the code of {package} that is running may not be that on disk")
    return code_hash(package)


def _files_of(package: str) -> dict[str, Path]:
    module = sys.modules[package]
    if hasattr(module, "__path__"):
        found = sorted((path, root) for root in module.__path__ for path in Path(root).rglob("*"))
        files = {path.relative_to(root).as_posix(): path for path, root in found}
    else:
        files = {package: Path(getattr(module, "__file__", None) or "")}
    return {name: path for name, path in files.items() if "__pycache__" not in name and path.is_file()}


def _plain(value: object) -> object:
    match value:
        case None | bool() | int() | float() | str():
            return value
        case np.generic():
            return _plain(value.item())
        case np.ndarray() if value.dtype.kind in "biuf":
            return ["array", str(value.dtype), value.shape, _sha256(value.tobytes())]
        case pd.PeriodIndex():
            return ["periods", value.freqstr, _plain(value.asi8)]
        case np.ndarray() | pd.Index():
            return _plain(value.tolist())
        case pd.DataFrame():
            return ["table", _plain(value.columns), _plain(value.index), _plain(value.to_numpy())]
        case pd.Series():
            return _plain(value.to_frame())
        case pd.Period():
            return ["period", value.freqstr, value.ordinal]
        case Mapping():
            return ["mapping", [[_plain(key), _plain(item)] for key, item in value.items()]]
        case list() | tuple():
            return ["sequence", [_plain(item) for item in value]]
        case BaseModel():
            return [_class(value), _plain(dict(value))]
        case _ if hasattr(value, "get_params"):
            return [_class(value), _parameters(value)]
        case _ if dataclasses.is_dataclass(value):
            return [_class(value), [_plain(getattr(value, f.name)) for f in dataclasses.fields(value)]]
    raise Unrepeatable(f"a {type(value).__name__} has no fingerprint")


def _class(value: object) -> list[str]:
    """The class's name and the code of each package that it inherits from, the libraries apart."""
    kind = type(value)
    packages = {parent.__module__.partition(".")[0] for parent in kind.__mro__}
    own = packages - sys.stdlib_module_names - {"sklearn", "pydantic", "torch"}
    return [kind.__module__, kind.__qualname__, *map(_running_code_hash, sorted(own))]


def _parameters(generator: Any) -> object:
    parameters = generator.get_params(deep=False)
    if parameters.get("random_state", 0) is None:
        raise Unrepeatable("the generator has no seed")
    if hasattr(generator, "input_paths"):
        files = files_at(generator.input_paths())
    else:
        files = [Path(v) for v in parameters.values() if isinstance(v, str) and os.path.isfile(v)]  # noqa: PTH113
    return _plain([parameters, [(file.name, _file_hash(file, file_state(file))) for file in files]])


@lru_cache(maxsize=10_000)
def _file_hash(path: Path, state: tuple[int, ...]) -> str:
    return file_hash(path)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
