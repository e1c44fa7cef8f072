"""Gathers the hashes and versions that say what a run was made from."""

import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any

from stresskit.files import file_hash
from stresskit.fingerprints import code_hash, fingerprint
from stresskit.generators.base import Generator
from stresskit.registry import DISTRIBUTION, PluginKind, installed
from stresskit.runs.manifest import PluginVersion, Provenance


def provenance(
    settings: dict[str, Any],
    inputs: dict[str, str],
    plugins: Iterable[tuple[PluginKind, str]],
    seed: int | None = None,
    fitted: Mapping[str, Generator] | None = None,
) -> Provenance:
    """`inputs` is what `input_hashes` gave, and `plugins` holds the kind and name of each one used."""
    used = [installed().find(kind, name) for kind, name in dict.fromkeys(plugins)]
    packages = {plugin: plugin.load().__module__.partition(".")[0] for plugin in used}
    code = {package: code_hash(package) for package in {*packages.values()}}
    return Provenance(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=seed,
        settings=settings,
        settings_hash=fingerprint(settings),
        inputs=inputs,
        code=code_hash("stresskit"),
        python=platform.python_version(),
        packages=_package_versions({DISTRIBUTION, *(plugin.distribution for plugin in used)}),
        plugins=[
            PluginVersion(
                kind=plugin.kind,
                name=plugin.name,
                distribution=plugin.distribution,
                version=plugin.version,
                code=code[packages[plugin]],
            )
            for plugin in used
        ],
        plugin_problems=installed().problems,
        assumptions={
            key: changed
            for key, generator in (fitted or {}).items()
            if (
                changed := {
                    n: e.value for n, e in generator.assumptions_.entries.items() if e.value != e.default
                }
            )
        },
        pretrained_until={
            key: str(generator.pretrained_until_)
            for key, generator in (fitted or {}).items()
            if generator.pretrained_until_ is not None
        },
    )


def input_hashes(files: Iterable[str | Path], folder: Path) -> dict[str, str]:
    return {path_from(folder, Path(file)): file_hash(file) for file in files}


def path_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # Another drive, on Windows.
        return path.resolve().as_posix()


def _package_versions(distributions: set[str]) -> dict[str, str]:
    """The versions of these distributions and of what they require directly."""
    required = {
        re.split(r"[^\w.-]", requirement)[0]
        for name in distributions
        for requirement in requires(name) or ()
        if "extra ==" not in requirement
    }
    versions = {}
    for name in sorted(distributions | required):
        with suppress(PackageNotFoundError):  # Required on another platform only.
            versions[name] = version(name)
    return versions
