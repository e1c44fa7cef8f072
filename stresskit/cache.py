"""Keeps finished fits and backtest pieces under a hash of everything that went into them."""

from __future__ import annotations

import getpass
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stresskit import registry
from stresskit.files import atomic_write, file_hash, move
from stresskit.fingerprints import Unrepeatable, environment_hash, fingerprint, look_at_code_again

if TYPE_CHECKING:
    from stresskit.generators.base import Generator

_DIGITS = 24  # Of each hash in a name: 96 bits are ample, and Windows stops paths at 260 characters.


class Cache:
    """`Cache()` keeps nothing. Entries are written to `folder` only, and also looked for in `others`.

    An entry's name ends in the hash of its bytes, so a damaged one is a miss. Nothing is pickled.
    Keys differ by user, so that a validator never reuses the fits of the person whose model is validated.
    """

    def __init__(self, folder: Path | None = None, others: Iterable[Path] = ()) -> None:
        self.folder = folder
        self.others = list(others)
        self.hits = 0
        self._used: set[Path] = set()
        self._user = _user()
        look_at_code_again()

    def key(self, *parts: object) -> str | None:
        """The key for work that depends on `parts` alone, or None where it must not be cached.

        Pass every input: unfitted generator, tables, library, settings, seeds. Code and versions are added.
        """
        if self.folder is None:
            return None
        try:
            return fingerprint(environment_hash(), self._user, *parts)[:_DIGITS]
        except Unrepeatable:
            return None

    def read_arrays(self, key: str | None) -> dict[str, NDArray[Any]] | None:
        path = self._find(key)
        if path is None:
            return None
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)

    def write_arrays(self, key: str | None, arrays: Mapping[str, NDArray[Any]]) -> None:
        def write(path: Path) -> None:
            with path.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)

        self._store(key, write)

    def read_model(self, key: str | None) -> Generator | None:
        path = self._find(key)
        with suppress(Exception):  # A plugin that cannot load its own file is simply fitted again.
            return None if path is None else registry.load(path)
        return None

    def write_model(self, key: str | None, generator: Generator) -> None:
        self._store(key, generator.save)

    def keep(self, key: str | None) -> None:
        """Spare an entry from `prune` without reading it."""
        if key is not None and self.folder is not None:
            self._used.update(self.folder.glob(f"{key}-*"))

    def prune(self) -> None:
        """Delete the entries that were neither read nor written through this object."""
        for path in self.folder.glob("*") if self.folder else ():
            if path not in self._used:
                with suppress(OSError):  # One that is in use goes next time.
                    path.unlink()

    def _find(self, key: str | None) -> Path | None:
        if key is None or self.folder is None:
            return None
        for folder in (self.folder, *self.others):
            with suppress(OSError):  # Another run may prune its folder at any moment.
                for path in folder.glob(f"{key}-*"):
                    if path.name == _entry_name(key, path):
                        self.hits += 1
                        return self._keep(path, self.folder / path.name)
        return None

    def _keep(self, found: Path, own: Path) -> Path:
        if found != own:
            with atomic_write(own) as temporary:
                shutil.copyfile(found, temporary)
        self._used.add(own)
        return own

    def _store(self, key: str | None, write: Callable[[Path], object]) -> None:
        if key is None or self.folder is None:
            return
        draft = self.folder / f"{key}.draft"
        with suppress(Exception):  # The run goes on without the entry; its own files report a full disk.
            self.folder.mkdir(parents=True, exist_ok=True)
            write(draft)
            entry = self.folder / _entry_name(key, draft)
            move(draft, entry)
            self._used.add(entry)


def _entry_name(key: str, content: Path) -> str:
    return f"{key}-{file_hash(content)[:_DIGITS]}"


def _user() -> tuple[str, ...]:
    with suppress(KeyError, OSError, RuntimeError):  # A container's user may have a number alone.
        return getpass.getuser(), str(Path.home())
    return ()
