"""Writing a file so that it is either whole or absent, hashing one, and reading a user's text."""

import hashlib
import os
import secrets
import time
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from stresskit.decoding import decode
from stresskit.errors import StresskitError
from stresskit.limits import MAX_FILE_BYTES

_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # Seconds. A virus scanner holds a new file for a moment.
_PARTIAL = f".*.{'[0-9a-f]' * 8}.partial"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once the block has finished without an error."""
    target = Path(os.path.realpath(path))  # Through a link, so that the link survives.
    if target.exists() and not target.is_file():
        raise StresskitError(f"Cannot write {path}: it is not a file. Give a file name.")
    with explaining_write_errors(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        with _claimed(target.with_name(f".{target.name[:16]}.{secrets.token_hex(4)}.partial")) as temporary:
            temporary.touch(exist_ok=False)
            mode = (target if target.exists() else temporary).stat().st_mode
            temporary.chmod(0o600)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.chmod(mode)  # Private until now, in case the earlier file was.
            move(temporary, target)


@contextmanager
def _claimed(partial: Path) -> Iterator[Path]:
    """Hold a partial file's lock, which the system frees if we are killed, and leave neither behind."""
    lock = partial.with_suffix(".lock")
    held = FileLock(lock).acquire(blocking=False)
    try:
        with held:
            try:
                yield partial
            finally:
                with suppress(OSError):
                    partial.unlink()
    finally:
        with suppress(OSError):
            lock.unlink()


def _remove_abandoned(folder: Path) -> None:
    for partial in folder.glob(_PARTIAL):
        with suppress(OSError), _claimed(partial):  # A live writer's lock raises a TimeoutError.
            pass


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder, replacing a file at `target`, and wait a few seconds if either is in use."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Make every move from source to target, in order, or none: where one is refused the rest are undone.

    No target may exist, so move a file out of the way first. Only an `OSError` means that undoing failed.
    """
    done: list[tuple[Path, Path]] = []
    for source, target in moves:
        try:
            with explaining_write_errors(source):
                target.parent.mkdir(parents=True, exist_ok=True)
                move(source, target)
        except StresskitError:
            for origin, place in reversed(done):
                move(place, origin)
            raise
        done.append((source, target))


@contextmanager
def explaining_write_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        in_use = isinstance(error, PermissionError)
        way_out = "Close it if another program has it open" if in_use else "Make room"
        raise StresskitError(
            f"Cannot write {path}: {error.strerror or error}. {way_out}, or choose another place."
        ) from error


@contextmanager
def replacing_only_our_own(path: Path, overwrite: bool = False) -> Iterator[None]:
    """Around a command's writing of `path`: refuse a file there, unless it is as such a block left it.

    A table has no room for a mark, so a receipt is kept in the user's cache. A lost one costs an --overwrite.
    """
    name = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
    receipt = user_cache_path("stresskit", appauthor=False) / "receipts" / name
    if path.is_file() and not overwrite:
        known = os.path.isfile(receipt)  # noqa: PTH113 (Path.is_file raises in a folder that cannot be read)
        if not known or receipt.read_bytes() != _state(path):
            cause = "has changed since stresskit wrote it" if known else "exists, and may not be stresskit's"
            raise StresskitError(f"{path} {cause}. Choose another name with --out, or pass --overwrite.")
    yield
    with suppress(OSError):
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_bytes(_state(path))


def _state(path: Path) -> bytes:
    """Not a hash, since a file of paths can run to many gigabytes."""
    found = path.stat()
    return f"{found.st_size} {found.st_mtime_ns}".encode()


def file_hash(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file's bytes."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path, encoding: str | None = None) -> str | None:
    """A file's text, in any encoding that editors and spreadsheets save in, or None if it is not text."""
    decoded = decode(path.read_bytes(), encoding)
    return None if decoded is None else decoded.text


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's tables. Any fault in it is a `StresskitError` that names the file."""
    try:
        text = read_text(path) if path.stat().st_size <= MAX_FILE_BYTES else None
    except OSError as error:
        raise StresskitError(f"Cannot read {path}: {error.strerror}.") from None
    if text is None:
        raise StresskitError(f"{path} is not a TOML file. Give one that is saved as plain text.")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Write paths with / or in 'single quotes'." if "\\" in text else ""
        raise StresskitError(f"{path} is not valid TOML: {error}.{hint}") from None
